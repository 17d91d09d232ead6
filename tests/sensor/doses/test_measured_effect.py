import numpy as np
import pytest

import clearwell
from benchmarks import lever_plants as plants
from clearwell import ClearwellError
from clearwell.sensor.doses.least_dose import find_least_dose
from clearwell.sensor.doses.question import Other, Question
from tests.plants import plant, with_values


def trial(slope):
    """A dose drawn afresh each day, and a result of 15 + slope × dose with a noise of 0.4."""
    random = np.random.default_rng(0)
    dose = random.uniform(0, 4, 400).round(2)
    dose[-1] = 3.5
    frame = plant(400).select("time", dose=dose, result=15 + slope * dose + random.normal(0, 0.4, 400))
    return clearwell.fit(frame, "result", model="linear")


@pytest.mark.parametrize("slope", [-2, 2])
def test_the_least_dose_reaches_the_value_and_a_limit_takes_more(slope):
    sensor, wanted = trial(slope), 15 + 2.5 * slope
    advice = sensor.least_dose(None, "dose", wanted)
    assert (advice.dose, advice.saving, advice.expected) == pytest.approx((2.5, 1, wanted), abs=0.1)
    assert advice.lower < advice.dose < advice.upper
    safe = sensor.least_dose(None, "dose", f"{'<' if slope < 0 else '>'}={wanted}", confidence="95%")
    assert safe.dose == pytest.approx(2.5 + 1.645 * 0.4 / 2, abs=0.15)


def test_the_advised_dose_keeps_the_limit_about_as_often_as_promised():
    plant = plants.simulate(plants.planned, 0, days=600)
    sensor, kept = clearwell.fit(plant.frame[:200], "Result", model="linear"), []
    doses, results = plant.frame["Dose"].to_numpy(), plant.frame["Result"].to_numpy()
    for day in range(200, 590, 13):
        sensor.update(plant.frame[day : day + 13])
        dose = sensor.least_dose(None, "Dose", "<=17.5", confidence=0.8, hold="3d").dose
        coming = slice(day + 13, day + 16)
        weights = np.diff(plant.effect(0, 1, 3), prepend=0)[::-1]
        kept.append(results[day + 15] + weights @ (dose - doses[coming]) <= 17.5)
    assert 0.7 <= np.mean(kept) < 1


def test_a_result_far_over_its_prediction_leaves_no_room_to_save(nitrogen, basin):
    assert nitrogen.least_dose(basin[-1:], "Carbon", "<=13", confidence=0.9).saving > 0
    with pytest.raises(ClearwellError, match="the most on record"):
        nitrogen.least_dose(
            with_values(basin[-1:], "Effluent TN (mg/L)", 0, 19), "Carbon", "<=13", confidence=0.9
        )


def test_a_dose_goes_no_further_than_it_has_at_once_nor_below_those_on_record(nitrogen, basin):
    largest = basin["Carbon (L/h)"].diff().abs().max()
    assert nitrogen.least_dose(None, "Carbon", 30).saving == largest
    advice = nitrogen.least_dose(with_values(basin[-1:], "Carbon (L/h)", 0, 100), "Carbon", 30)
    assert (advice.dose, advice.bound) == (40, "record")


@pytest.mark.parametrize(
    ("wanted", "confidence", "message"),
    [
        (2, None, "up to 140, the most on record"),
        (float("nan"), None, "must be a number"),
        (12, 1, "not a confidence"),
        (12, "high", "not a confidence"),
        ("<=12", 0.999, "Ask for less confidence"),
    ],
)
def test_advice_is_refused_without_grounds(nitrogen, wanted, confidence, message):
    with pytest.raises(ClearwellError, match=message):
        nitrogen.least_dose(None, "Carbon", wanted, confidence=confidence)


def test_a_dose_of_no_clear_effect_gets_no_advice():
    with pytest.raises(ClearwellError, match="no clear effect"):
        trial(0).least_dose(None, "dose", 15)


def test_the_side_of_a_limit_is_never_taken_from_the_lever(nitrogen):
    with pytest.raises(ClearwellError, match="an upper limit or a lower one"):
        nitrogen.least_dose(None, "Air", 11.5, confidence=0.9)
    advice = nitrogen.least_dose(None, "Air", "<=11.5", confidence=0.9)
    assert advice.dose <= advice.present
    assert "Effluent TN under 11.5" in advice.summary
    assert nitrogen.least_dose(None, "Air", "<=30").dose == advice.present


def test_less_air_for_nitrogen_does_not_break_ammonia(basin):
    rows, loads = basin[:-3], ["Flow", "Temperature", "Influent TN"]
    nitrogen = clearwell.fit(rows, "Effluent TN", [*loads, "Carbon", "Air"], model="linear")
    ammonia = {
        clearwell.fit(rows, "Effluent ammonia", loads, limit=2.7, model="linear"): None
    }  # without the air
    wish = f"<={nitrogen.least_dose(None, 'Air', '<=30').expected_upper - 0.9}"
    alone, both = (nitrogen.least_dose(None, "Air", wish, others=others) for others in ({}, ammonia))
    assert alone.keeps
    assert alone.dose < both.dose
    assert (both.bound, both.keeps) == ("conflict", False)
    assert any(note.startswith("No dose does both: Effluent ammonia under") for note in both.notes)
    roomy = nitrogen.least_dose(None, "Air", "<=30", others=ammonia)
    assert (roomy.binding, roomy.keeps) == ("Effluent ammonia (mg/L)", True)


def test_no_dose_is_lowered_while_another_limit_cannot_be_weighed(nitrogen, basin):
    brief = clearwell.fit(basin[-50:-1], "Nitrate", ["Flow", "Carbon"], limit=9, model="linear")
    assert nitrogen.least_dose(None, "Carbon", "<=15").saving > 0
    advice = nitrogen.least_dose(None, "Carbon", "<=15", others={brief: None})
    assert (advice.saving, advice.keeps) == (0, False)
    assert "The limit of Nitrate could not be weighed" in advice.notes[0]


def test_no_dose_is_lowered_while_another_sensor_s_readings_are_overdue(nitrogen, basin):
    nitrate = clearwell.fit(basin[:-1], "Nitrate", ["Flow", "Carbon"], limit=30, model="linear")
    asked = Question.read(nitrogen.engine, "Carbon", "<=15")
    prompt, late = (
        find_least_dose(asked, [Other(nitrate.engine, lever="Carbon (L/h)", is_behind=behind)])
        for behind in (False, True)
    )
    assert prompt.saving > 0
    assert (late.saving, late.keeps) == (0, False)


def test_planned_moves_narrow_a_stated_effect_or_contradict_it():
    sensor = trial(-2)
    assert sensor.least_dose(None, "dose", "<=11", effect=(-4, -1)).effect == pytest.approx((-2, -2), abs=0.1)
    for effect in "1..3", "-0.8..-0.4", "-8..-4":
        with pytest.raises(ClearwellError, match=r"contradict the stated effect.*past moves show -2"):
            sensor.least_dose(None, "dose", "<=11", effect=effect)


def test_moves_that_answered_the_results_contradict_only_a_far_stronger_effect():
    sensor = clearwell.fit(plants.simulate(plants.operator, 1).frame, "Result", model="linear")
    assert sensor.least_dose(None, "Dose", "<=20", effect=3 * plants.GAIN).dose
    with pytest.raises(ClearwellError, match="contradict the stated effect"):
        sensor.least_dose(None, "Dose", "<=20", effect=12 * plants.GAIN)


@pytest.mark.parametrize(("seed", "days"), [(1012, 120), (1031, 300)])
def test_a_controller_s_stages_give_no_effect_to_dose_by(seed, days):
    """These records show the wrong sign, and advice that trusted them would lower the dose into a breach."""
    plant = plants.simulate(plants.coarse_feedforward, seed, days=days)
    sensor = clearwell.fit(plant.frame, "Result", model="linear")
    with pytest.raises(ClearwellError, match="as under a controller"):
        sensor.least_dose(None, "Dose", "<=17", confidence=0.8)
