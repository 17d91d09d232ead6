from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import clearwell
from clearwell.report import sensor_report
from clearwell.report.cautions import find_weaknesses
from clearwell.report.scorecard import Scorecard
from clearwell.report.summary import summarize
from clearwell.report.tables import tabulate_errors
from clearwell.report.verdict import SensorVerdict
from clearwell.sensor import Sensor
from clearwell.sensor.distribution import Distribution
from clearwell.sensor.evaluation.backtest import BacktestRows
from clearwell.timeutils import DAY
from tests.plants import plant, with_values

FITTED = 100  # rows of `FRAME`
FRAME = plant(200)


@pytest.fixture(scope="module")
def fitted():
    return clearwell.fit(FRAME[:FITTED], "y", delay="2d", model="linear")


@pytest.fixture
def sensor(fitted):
    return Sensor.from_bytes(fitted.to_bytes())


def assess(task, ours, last, line, horizon=0, level=100.0):
    """200 results, beside predictions whose errors have these standard deviations."""
    noise = np.random.default_rng(0).normal(size=(4, 200))
    measured = level + 10 * noise[0]
    prediction, last_value, linear = measured + np.array([[ours], [last], [line]]) * noise[1:]
    quantiles = Distribution.from_interval(
        prediction, prediction - 1.65 * ours, prediction + 1.65 * ours
    ).quantiles
    unused = np.zeros(200)
    rows = BacktestRows(DAY * np.arange(200), measured, unused > 0, prediction, quantiles, unused, last_value)
    return Scorecard(task, horizon, rows, linear)


@pytest.mark.parametrize(
    ("last", "line", "standing", "tone"),
    [
        (3, 2, "beats the last known value and a straight line.", "good"),
        (3, 1.08, "beats the last known value. It is not clearly better than a straight line.", "good"),
        (3, 0.97, "beats the last known value. It does not beat a straight line.", "good"),
        (3, 0.5, "beats the last known value. It is worse than a straight line.", "mixed"),
        (1.08, 1.08, "is not clearly better than the last known value or a straight line.", "mixed"),
        (0.5, 2, "beats a straight line. It is worse than the last known value.", "poor"),
    ],
)
def test_beats_and_worse_are_said_only_of_clear_differences(fitted, last, line, standing, tone):
    verdict = SensorVerdict([assess(fitted.task, 1, last, line)], [])
    assert verdict.headline.endswith(f"The sensor {standing}")
    assert verdict.tone == tone


def test_several_horizons_get_one_verdict_that_hides_no_weak_one(fitted):
    task = replace(fitted.task, horizons=(DAY, 2 * DAY, 3 * DAY))
    period = [assess(task, ours, 2, 9, days * DAY) for days, ours in enumerate((1, 1.95, 4), 1)]
    verdict = SensorVerdict(period, [])
    assert "beats the last known value at 1d only" in verdict.headline
    assert "beats a straight line at every horizon" in verdict.headline
    assert "It is worse than the last known value at 3d." in verdict.headline
    assert verdict.tone == "mixed"
    rows = tabulate_errors(period).rows
    assert [(row[0], row[3].endswith("*")) for row in rows] == [("1d", False), ("2d", True), ("3d", False)]


def test_a_target_near_zero_has_no_relative_errors(fitted):
    far, near = (assess(fitted.task, 1, 3, 2, level=level) for level in (100, 5))
    assert far.scores.mean_relative == pytest.approx(0.008, abs=0.001)  # the mean of |z| is 0.8
    assert "Mean relative error" in tabulate_errors([far]).header
    assert np.isnan(near.scores.mean_relative)
    assert "%" not in str(tabulate_errors([near]))


def test_an_interval_that_misses_is_a_caution(fitted):
    sound = assess(fitted.task, 1, 3, 2)
    halved = replace(
        sound,
        rows=replace(sound.rows, quantiles=sound.rows.quantiles.clip(max=sound.rows.prediction[:, None])),
    )
    assert not list(find_weaknesses([sound]))
    assert "interval is too narrow" in next(find_weaknesses([halved]))


def test_a_sensor_that_reads_low_throughout_is_a_caution(fitted):
    sound = assess(fitted.task, 1, 9, 9)
    low = replace(sound, rows=replace(sound.rows, prediction=sound.rows.measured - 2))
    assert list(find_weaknesses([low])) == ["It reads too low, by 2.00 on average."]


def test_the_verdict_itself_admits_perfect_foresight():
    sensor = clearwell.fit(plant(60), "y", horizon="1d", ahead="a", model="linear")
    assert 'perfect foresight of "a"' in SensorVerdict.of(sensor).headline


def test_the_verdict_names_what_was_excluded():
    table = clearwell.read(plant(60), exclude="2024-02-20..2024-02-22: storm")
    verdict = SensorVerdict.of(clearwell.fit(table, "y", model="linear"))
    assert 'excluded: "2024-02-20..2024-02-22: storm"' in verdict.sentences[-1]


def test_a_new_sensor_has_only_its_first_test(fitted):
    summary = summarize(fitted)
    assert summary["since_fit"] == []
    assert summary["verdict"]["headline"].startswith("y is typically off by")
    assert summary["tests"][0]["sensor"]["rmse"] == fitted.validations[0].scores.rmse


def test_the_errors_since_the_fit_are_those_of_what_update_returned(sensor):
    issued = pl.concat([sensor.update(FRAME[first : first + 50]) for first in (100, 150)])
    measured = FRAME["y"].to_numpy()
    summary = summarize(Sensor.from_bytes(sensor.to_bytes()))
    (since,) = summary["since_fit"]
    assert since["scored"] == 100
    assert since["sensor"]["mae"] == pytest.approx((issued["prediction"] - measured[100:]).abs().mean())
    assert since["last_value"]["mae"] == pytest.approx(np.abs(measured[100:] - measured[98:-2]).mean())
    assert summary["verdict"]["headline"].startswith("Since the fit,")
    assert summary["verdict"]["tone"] == "good"


def test_each_horizon_is_scored_on_its_own_forecasts():
    sensor = clearwell.fit(FRAME[:60], "y", horizon="1d,3d", model="linear")
    issued = sensor.update(FRAME[60:90]).drop_nulls("measured")
    for each, horizon in zip(SensorVerdict.of(sensor).since_fit, ("1d", "3d"), strict=True):
        theirs = issued.filter(pl.col("horizon") == horizon)["prediction"].to_numpy()
        assert each.rows.prediction[-len(theirs) :] == pytest.approx(theirs)
        assert len(each.rows) == 30


def test_rows_without_times_are_held_against_the_earlier_mean():
    frame = FRAME.drop("time")
    sensor = clearwell.fit(frame[:60], "y", model="linear")
    sensor.update(frame[60:100])
    (since,) = SensorVerdict.of(sensor).since_fit
    assert since.rows.last_value == pytest.approx([frame["y"][:60].mean()] * 40)


@pytest.mark.filterwarnings("error")
def test_one_new_result_of_a_forecast_without_inputs_can_be_reported():
    frame = FRAME.select("time", "y")
    sensor = clearwell.fit(frame[:50], "y", horizon="1d,2d", limit=160, model="linear")
    sensor.update(frame[50:51])
    assert [each["scored"] for each in summarize(sensor)["since_fit"]] == [1, 1]
    assert "on 1 result: too few" in sensor_report(sensor, "s")


def test_a_few_new_results_do_not_take_over_the_verdict(sensor):
    sensor.update(FRAME[FITTED : FITTED + 5])
    verdict = SensorVerdict.of(sensor)
    assert verdict.headline.startswith("By its first test,")
    assert "on 5 results: too few" in verdict.sentences[-1]


@pytest.mark.parametrize("good_days", [0, 90])
def test_good_months_do_not_hide_a_bad_last_week(sensor, good_days):
    end = FITTED + good_days + 7
    bad = slice(end - 7, end)
    sensor.update(with_values(FRAME, "a", bad, FRAME["b"].to_numpy()[bad])[FITTED:end])
    verdict = SensorVerdict.of(sensor)
    assert "Its errors have grown" in verdict.cautions[0]
    assert verdict.tone != "good"


def test_a_sensor_whose_results_have_stopped_is_not_called_good(sensor):
    sensor.update(with_values(FRAME, "y", slice(140, None), np.nan)[FITTED:])
    verdict = SensorVerdict.of(sensor)
    assert "no usable result since 2024-05-19" in verdict.cautions[0]
    assert verdict.tone == "mixed"


def test_an_analyser_that_reads_half_is_a_caution_however_well_it_is_followed():
    sensor = clearwell.fit(FRAME[:60], "y")
    sensor.update(FRAME[60:75].with_columns(pl.col("y") / 2))
    verdict = SensorVerdict.of(sensor)
    assert "the results disagree with the inputs" in verdict.cautions[0]


def test_faulty_results_since_the_fit_are_left_out_and_counted(sensor):
    sensor.update(with_values(FRAME, "y", [120, 130], -9999)[FITTED:])
    (since,) = SensorVerdict.of(sensor).since_fit
    assert (len(since.rows), since.left_out) == (98, 2)


@pytest.mark.parametrize(
    ("inputs", "flattered"), [("a,b,removal", True), ("a,b,removal@2d", False), ("a,b", False)]
)
def test_an_input_that_gives_the_result_away_is_a_caution(inputs, flattered):
    frame = FRAME[:FITTED].with_columns(removal=100 * (1 - pl.col("y") / pl.col("a")))
    verdict = SensorVerdict.of(clearwell.fit(frame, "y", inputs, delay="2d", model="linear"))
    assert any('worked out from "removal"' in caution for caution in verdict.cautions) == flattered


def test_results_that_were_filled_in_are_a_caution():
    weekly = pl.when(pl.int_range(pl.len()) % 7 == 0).then("y")
    frame = FRAME.with_columns(weekly.interpolate().round(2))
    verdict = SensorVerdict.of(clearwell.fit(frame, "y", delay="1d", model="linear"))
    assert "seem to be calculated" in verdict.cautions[0]
