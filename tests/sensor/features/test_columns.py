"""Each feature against a value worked by hand. Row k has the result k, and the input k squared."""

import math

import numpy as np
import polars as pl
import pytest

import clearwell
from clearwell.sensor.evaluation.backtest import Backtest
from clearwell.sensor.features.columns import FeatureSpec, Setting, list_features
from clearwell.sensor.features.dynamics import InputDynamics
from clearwell.sensor.features.maker import FeatureMaker, Recipe
from clearwell.sensor.features.view import AsOfView
from clearwell.sensor.request import Request
from clearwell.timeutils import HOUR
from tests.plants import plant

ANCHOR = 10


def features_at(row, step, columns="rich", steps=1, dynamics=(), **request):
    """Row 0 is midnight on Monday, 1 January 2024."""
    count = np.arange(row + 1.0)
    table = clearwell.read(plant(row + 1, step).select("time", y=pl.Series(count), a=pl.Series(count**2)))
    engine = Backtest.prepare(table, Request("y", "a", **request)).engine
    task = engine.task
    rows = AsOfView(engine.history, task, task.horizons[0], dynamics=dynamics).rows(
        table.columns[0].times[-1:]
    )
    spec = FeatureSpec(columns, steps=steps)
    setting = Setting(
        task.target.spacing, task.continuous, 1, (0,), (task.forecasts and not task.inputs[0].ahead,), row
    )
    features = list_features(spec, setting)
    # The anchor is the newest reading, which is put at ANCHOR.
    maker = FeatureMaker(spec, setting, np.full(2, np.nan), median=0, reach=np.inf, anchor=5)
    rows.shape[:] = ANCHOR - rows.results[:, :1]
    values, _ = maker.make(Recipe.of(features), rows)
    return {feature.name(["a"]): value.item() for feature, value in zip(features, values, strict=True)}


def sloped_mean(values):
    """With weights that fall linearly from the first value."""
    return np.average(values, weights=np.arange(len(values), 0, -1))


def test_results_and_their_means_end_at_the_delay():
    found = features_at(60, "1d", delay="5d")
    assert found["a: now"] == 3600
    assert (found["last result"], found["result 1 back"], found["result 2 back"]) == (45, 44, 43)
    assert found["mean of 4 results"] == (4 * 55 + 3 * 54 + 2 * 53 + 52) / 10 - ANCHOR
    assert (found["median of 3 results"], found["median of 7 results"]) == (44, 42)
    assert (found["volatility"], found["results missed"]) == (1, 0)


def test_a_soft_sensor_sees_how_an_input_has_changed_since_the_last_result():
    found = features_at(60, "1d", delay="5d")
    mean_then = sloped_mean([k**2 for k in range(55, 43, -1)])
    mean_now = sloped_mean([60**2, 59**2, 58**2, 57**2])
    assert found["a: other change"] == 60**2 - 55**2
    assert found["a: change"] == pytest.approx(60**2 - mean_then)
    assert found["a: slow change"] == pytest.approx(mean_now - mean_then)


def test_a_forecast_sees_an_inputs_latest_changes_up_to_its_origin():
    found = features_at(800, "1h", horizon="3h")
    slow_mean = sloped_mean([k**2 for k in range(797, 761, -1)])
    assert found["a: now"] == 797**2
    assert (found["a: change"], found["a: other change"]) == (797**2 - 796**2, 796**2 - 795**2)
    assert found["a: slow change"] == pytest.approx(797**2 - slow_mean)


def test_cycles_give_this_time_on_earlier_days_and_weeks():
    found = features_at(800, "1h", horizon="3h")
    assert found["same time, 1 day"] == 800 - 24 - ANCHOR
    assert found["same time, 4 days"] == 800 - 60 - ANCHOR
    assert found["same time, 14 days"] == 800 - 180 - ANCHOR
    assert found["same time, 1 week"] == 800 - 168 - ANCHOR
    assert found["same time, 4 weeks"] == 800 - 420 - ANCHOR
    assert found["usual change, 1 day"] == found["usual change, 4 weeks"] == 3


def test_a_cycle_skips_the_days_that_are_not_yet_known():
    assert features_at(800, "1h", horizon="30h")["same time, 1 day"] == 800 - 48 - ANCHOR
    assert features_at(60, "1d", delay="8d")["same time, 4 weeks"] == (46 + 39 + 32 + 25) / 4 - ANCHOR


@pytest.mark.parametrize(
    ("row", "marked"),
    [(56, ["Monday"]), (58, []), (60, ["Friday"]), (61, ["weekend"]), (62, ["weekend", "Sunday"])],
)
def test_the_calendar_marks_the_days_of_the_week(row, marked):
    found = features_at(row + 7, "1d")
    assert [day for day in ("weekend", "Monday", "Friday", "Sunday") if found[day]] == marked
    assert found["sine of week"] == pytest.approx(math.sin(2 * math.pi * (row - 3) / 7))


def test_the_calendar_gives_the_time_of_day():
    found = features_at(24 * 30 + 6, "1h", horizon="1h")
    assert [found[f"sine of day/{k}"] for k in (1, 2, 3)] == [1, 0, -1]
    assert [found[f"cosine of day/{k}"] for k in (1, 2, 3)] == [0, -1, 0]


def test_a_window_runs_from_its_oldest_step():
    found = features_at(40, "1h", "window", 2, horizon="1h")
    assert list(found.items()) == [
        ("result 1 back", 38),
        ("a: 1 back", 38**2),
        ("result now", 39),
        ("a: now", 39**2),
    ]


def test_a_response_is_the_input_after_its_dead_time_and_mixing():
    found = features_at(800, "1h", dynamics=(InputDynamics(14 * HOUR, HOUR),), horizon="6h")
    now, a_step_before, at_last_result = (sloped_mean(np.arange(k, k - 4, -1) ** 2) for k in (786, 785, 780))
    assert found["a: response"] == pytest.approx(now)
    assert found["a: last change of its response"] == pytest.approx(now - a_step_before)
    assert found["a: response since the last result"] == pytest.approx(now - at_last_result)


def test_a_dead_time_shorter_than_the_horizon_reads_nothing_after_the_origin():
    assert features_at(800, "1h", dynamics=(InputDynamics(2 * HOUR),), horizon="6h")["a: response"] == 794**2


def test_an_input_known_ahead_is_read_up_to_the_predicted_time():
    found = features_at(800, "1h", horizon="6h", ahead="a")
    assert (found["a: now"], found["a: other change"]) == (800**2, 800**2 - 794**2)
    assert found["last result"] == 794 - ANCHOR


def test_a_model_without_results_reads_the_inputs_at_several_time_scales():
    found = features_at(800, "1h", "wide", delay="1h")
    assert [found[f"a: {lag} back"] for lag in (1, 2, 3, 5, 7)] == [k**2 for k in (799, 798, 797, 795, 793)]
    assert found["a: mean of 144 steps"] == pytest.approx(sloped_mean(np.arange(800, 656, -1) ** 2))
    assert not any("result" in name for name in found)
