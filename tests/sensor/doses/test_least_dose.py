"""With a stated effect, on records in which operators only answered the results."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import clearwell
from benchmarks import dose_plants as plants
from benchmarks.doses import Run
from clearwell import ClearwellError
from clearwell.sensor import NoAnswerError
from clearwell.simulate import ContactTank
from tests.plants import with_values

DOSE, RESIDUAL = ContactTank.DOSE, ContactTank.RESIDUAL


class Brief(plants.Aluminate):
    history, later = 150, 60


def advise(sensor, rows, wanted=None, **options):
    return sensor.least_dose(rows, DOSE, wanted, **{"effect": "hypochlorite"} | options)


def test_advice_that_is_followed_keeps_the_limit_and_saves_though_the_effect_is_stated_at_half():
    operator = Run.by_hand(Brief(0))
    advised = operator.advised(np.array(Brief.effect) / 2)
    assert advised.breaches <= 0.1
    assert advised.used() < 0.95 * operator.used()
    assert np.abs(np.diff(advised.doses)).max() <= np.abs(np.diff(operator.doses[:150])).max() + 1e-9


def test_the_expected_result_is_what_the_tank_then_gives(residual, tank):
    advice = advise(residual, tank[-8:])
    doses = np.append(tank[DOSE], np.full(11, advice.dose))
    results = [ContactTank().measure(hour, doses) for hour in range(len(tank) + 3, len(tank) + 11)]
    assert advice.expected_lower < np.mean(results) < advice.expected_upper
    assert (advice.hold, advice.confidence, advice.keeps) == ("8h", 0.95, True)
    assert advice.saving > 0
    assert "more margin than it needs" in advice.why


def test_a_rise_in_the_water_s_demand_raises_the_dose_and_is_given_as_the_reason(residual, tank):
    rows = tank[-8:].with_columns(
        pl.col("Raw colour (Hazen)") * pl.Series([1.0, 1, 1, 1, 1.1, 1.2, 1.3, 1.3])
    )
    wish = f">={advise(residual, tank[-8:]).expected_lower + 0.15}"
    calm, coloured = (advise(residual, each, wish) for each in (tank[-8:], rows))
    assert coloured.dose > calm.dose + 0.05
    assert "need more than it has lately. That goes by the change in Raw colour" in coloured.why


@pytest.mark.parametrize(
    ("column", "rows", "value", "status"),
    [
        (RESIDUAL, [-1], 2.0, "result unconfirmed"),
        (RESIDUAL, [-1], 9.0, "result unconfirmed"),
        (RESIDUAL, slice(None), 1.0, "stuck"),
        (RESIDUAL, slice(None), np.nan, "no recent result"),
        ("Raw colour (Hazen)", [-1], np.nan, "input missing"),
    ],
)
def test_no_dose_is_lowered_in_doubt(residual, tank, column, rows, value, status):
    advice = advise(residual, with_values(tank[-8:], column, rows, value), ">=0.3")
    assert status in advice.status
    assert advice.dose >= advice.present


def test_with_a_failed_pump_the_dose_does_not_run_away_and_the_limit_is_not_promised(residual, tank):
    water, random = ContactTank().water, np.random.default_rng(0)
    rows, dose = tank[-8:], tank[DOSE][-1]
    for start in range(len(tank), len(tank) + 80, 8):
        failed = {DOSE: dose, RESIDUAL: random.uniform(0.01, 0.04, 8).round(2)}
        rows = pl.concat([rows, water[start : start + 8].with_columns(**failed)])
        advice = advise(residual, rows)
        assert dose <= advice.dose <= 1.1 * tank[DOSE].max() + 1e-9
        assert not advice.keeps
        dose = advice.dose
    assert dose == pytest.approx(1.1 * tank[DOSE].max())
    assert "cannot be trusted to keep" in advice.summary
    assert any("check the pump" in note for note in advice.notes)


def test_a_dose_that_has_stopped_is_advised_from_where_it_was(residual, tank):
    advice = advise(residual, with_values(tank[-8:], DOSE, [-1], 0.0))
    assert advice.present == 0
    assert advice.dose == pytest.approx(tank[DOSE][-2], abs=0.4)
    assert "has stopped" in advice.why


def test_an_effect_of_the_wrong_sign_gets_no_advice(residual):
    with pytest.raises(NoAnswerError, match="contradict the stated effect"):
        advise(residual, None, effect="-1..-0.5")


@pytest.mark.parametrize(
    ("lever", "wanted", "message"),
    [
        ("Flow", None, "nobody can set it"),
        (DOSE, "Flow>=3", "names the sensor's target"),
        (DOSE, ">=high", "must be a number"),
    ],
)
def test_a_bad_question_is_told_why(residual, lever, wanted, message):
    with pytest.raises(ClearwellError, match=message):
        residual.least_dose(None, lever, wanted, effect=1)


def test_results_from_before_the_dose_was_recorded_do_not_count(tank):
    sensor = clearwell.fit(
        with_values(tank, DOSE, slice(-100), np.nan), RESIDUAL, [DOSE], floor=0.5, model="linear"
    )
    with pytest.raises(ClearwellError, match="takes 7d of records to learn from, and there are 100h"):
        advise(sensor, None)


def test_a_stop_is_not_forgotten_while_the_dose_is_blank(residual, tank):
    advice = advise(residual, with_values(tank[-8:], DOSE, [-3, -2, -1], [0, np.nan, np.nan]))
    assert "has stopped" in advice.why


def test_nothing_is_promised_after_days_without_a_result(residual, tank):
    later = ContactTank().water[len(tank) : len(tank) + 120].with_columns(**{DOSE: tank[DOSE][-1]})
    advice = advise(residual, pl.concat([tank[-8:], later], how="diagonal"), ">=0.1")
    assert not advice.keeps
    assert "so long without a result" in advice.summary


def test_a_wish_that_endangers_the_sensor_s_own_limit_says_so(residual):
    sensor = replace(residual, engine=replace(residual.engine, task=replace(residual.task, floor=1.2)))
    assert any("own limit, Chlorine residual over 1.2" in note for note in advise(sensor, None, 0.4).notes)
