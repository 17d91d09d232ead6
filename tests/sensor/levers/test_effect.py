"""Against simulated plants, whose true effect is known."""

import numpy as np
import polars as pl
import pytest

from benchmarks import lever_plants as plants
from benchmarks.levers import ask, make_record
from clearwell.sensor import NoAnswerError
from clearwell.sensor.levers.effect import measure_effect
from tests.plants import with_values


def change(frame, steps=3, start=2.5, end=3.5, lever="Dose", target="Result"):
    """The last step's change, and half its interval."""
    response = measure_effect(make_record(frame, target, lever), steps)
    changes, errors = response.predict_change(start, end)
    return changes[-1], response.reach * errors[-1]


@pytest.mark.parametrize(
    ("policy", "options"),
    [
        (plants.planned, {}),
        (plants.randomised, {}),
        (plants.planned, {"probe": True}),
        (plants.planned, {"gain": 0.0}),
        (plants.planned, {"bend": 0.5}),
        (plants.operator, {}),
        (plants.watchful_operator, {}),
    ],
)
def test_narrow_intervals_hold_the_truth(policy, options):
    answers = [ask(plants.simulate(policy, seed, **options), 3) for seed in range(20)]
    errors, widths = np.array([answer for answer in answers if answer]).T
    assert len(errors) >= 18
    assert np.mean(np.abs(errors) <= widths) >= 0.75
    assert np.median(widths) < 0.3 * abs(plants.GAIN)


@pytest.mark.parametrize("every", [1, 24])
def test_the_path_follows_a_slow_tank_from_hourly_results_or_one_a_day(every):
    plant = plants.simulate(plants.planned, 0, hourly=True)
    frame = with_values(plant.frame, "Result", np.arange(len(plant.frame)) % every != 0, np.nan)
    changes, _ = measure_effect(make_record(frame), 72).predict_change(2.5, 3.5)
    assert changes[[23, 71]] == pytest.approx(plant.effect(2.5, 3.5, 72)[[23, 71]], abs=0.45)


def test_a_hold_that_no_result_fell_within_is_refused():
    frame = plants.simulate(plants.planned, 0, hourly=True, days=120).frame
    hours = np.arange(len(frame))
    frame = frame.with_columns(Dose=frame["Dose"].gather((hours - 8).clip(min=0) // 24 * 24))  # set at 08:00
    with pytest.raises(NoAnswerError, match="followed 0 of its moves"):
        measure_effect(make_record(with_values(frame, "Result", hours % 24 != 0, np.nan)), 4)


def test_a_metered_dose_with_a_slip_and_gaps_gives_the_same_effect():
    frame, random = plants.simulate(plants.planned, 1).frame, np.random.default_rng(0)
    metered = frame.with_columns(Dose=pl.col("Dose") + random.normal(0, 0.03, len(frame)))
    metered = with_values(with_values(metered, "Dose", 100, 45.0), "Dose", random.random(300) < 0.05, np.nan)
    assert change(metered)[0] == pytest.approx(change(frame)[0], abs=0.2)


def test_the_trial_that_is_proposed_gives_an_answer_about_as_precise_as_promised():
    with pytest.raises(NoAnswerError, match="hardly moved") as refusal:
        measure_effect(
            make_record(plants.simulate(lambda day, *_: 3 + (day == 1) / 100, 0).frame), 3, size=0.9
        )
    trial = refusal.value.trial
    assert (trial.size, trial.hold) == (0.9, "3d")

    def follow(day, *_):
        return 3 + trial.size * (100 <= day < 100 + 3 * trial.moves and (day - 100) % 6 < 3)

    plant = plants.simulate(follow, 0)
    found, doubt = change(plant.frame, start=3, end=3.9)
    assert found == pytest.approx(plant.effect(3, 3.9, 3)[-1], abs=doubt)
    assert doubt < 1.5 * trial.precision


def three_moves(day, *_):
    return 3 + day // 30 % 2


def timer(day, *_):
    return 3 + (day % 1 >= 0.5)


def thermostat(day, step, random, dose, result, load):
    return 4 if result > 16.5 else 2 if result < 13.5 else dose


def every_six_hours(day, step, random, dose, result, load):
    return 3 + 0.5 * load if round(day / step) % 6 == 0 else dose


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        (three_moves, "hardly moved: the records hold 3 clear moves"),
        (lambda day, step, random, *_: 3 + random.normal(0, 0.03), "hardly moved: it stayed between"),
        (plants.controller, "as under a controller"),
        (plants.feedforward, "as under a controller"),
        (plants.coarse_feedforward, "as under a controller"),
        (thermostat, "as under a controller"),
        (every_six_hours, "as under a controller"),
        (timer, "same times each day"),
    ],
)
def test_a_refusal_gives_the_true_reason(policy, reason):
    with pytest.raises(NoAnswerError, match=reason):
        change(plants.simulate(policy, 0, hourly=True, days=100).frame, steps=6)


def test_two_levers_that_always_move_together_are_not_told_apart():
    frame = plants.simulate(plants.planned, 0).frame.with_columns(Ferric=2 * pl.col("Dose"))
    with pytest.raises(NoAnswerError, match='only moves with "Ferric"'):
        change(frame)


def test_air_is_never_said_to_raise_ammonia():
    frame = plants.simulate(plants.planned, 0, gain=2.0).frame
    assert change(frame)[0] > 1
    with pytest.raises(NoAnswerError, match="followed by higher results"):
        change(frame.rename({"Dose": "Air", "Result": "Ammonia"}), lever="Air", target="Ammonia")
