import numpy as np
import polars as pl
import pytest

from benchmarks import lever_plants as plants
from benchmarks.levers import make_record
from clearwell.sensor import NoAnswerError
from clearwell.sensor.levers.effect import measure_effect
from clearwell.timeutils import DAY, parse_duration

DRIFTING = plants.simulate(plants.feedforward, 0).frame


def refuse(frame, lever="Dose", steps=3):
    with pytest.raises(NoAnswerError) as refusal:
        measure_effect(make_record(frame, lever=lever), steps)
    return refusal.value


def test_a_chemical_that_is_mostly_off_is_tried_at_a_dose_that_it_is_given_at():
    alum = np.zeros(300)
    alum[50:59] = [15, 40, 165, 60, 30, 20, 90, 45, 15]
    assert 15 <= refuse(DRIFTING.with_columns(Dose=alum)).trial.size <= 165


def test_a_trial_of_rare_results_ends_within_three_months():
    monthly = DRIFTING.with_columns(Result=pl.when(pl.int_range(300) % 14 == 0).then("Result"))
    refusal = refuse(monthly, steps=60)
    assert refusal.trial.moves * parse_duration(refusal.trial.hold, "") <= 90 * DAY
    assert "Sample Result at the end of each hold" in refusal.proposal


def test_a_trial_of_shorter_holds_than_were_asked_about_says_so():
    refusal = refuse(DRIFTING, steps=60)
    assert refusal.trial.hold == "9d"
    assert "the effect after 9d, and not after 60d" in refusal.proposal


def test_sound_moves_need_no_trial_for_a_hold_that_is_too_long_for_them(nitrogen):
    with pytest.raises(NoAnswerError, match="Ask about a hold of up to 45d") as refusal:
        nitrogen.what_if(None, "Carbon", "+20", "60d")
    assert refusal.value.trial is None
    assert len(nitrogen.what_if(None, "Carbon", "+20", "45d").steps) == 45


def test_no_trial_is_proposed_that_would_be_too_rough_to_use():
    wild = DRIFTING.with_columns(Result=np.random.default_rng(0).lognormal(0, 1.2, 300))
    refusal = refuse(wild)
    assert refusal.trial is None
    assert "varies too much" in refusal.proposal


@pytest.mark.parametrize("name", ["COD", "Influent COD", "UV254"])
def test_only_a_lever_can_be_moved(name):
    refusal = refuse(DRIFTING.rename({"Dose": name}), name)
    assert refusal.trial is None
    assert "Only a lever can be moved" in refusal.proposal


def test_a_trial_for_a_setting_beyond_the_record_goes_beyond_the_record(nitrogen):
    for proposed in 5, 200:
        with pytest.raises(NoAnswerError) as refusal:
            nitrogen.what_if(None, "Carbon", proposed, "3d")
        present = nitrogen.what_if(None, "Carbon", 100, "3d").present
        assert not 40 <= present + refusal.value.trial.size <= 140
