"""Nothing looks ahead, and any way of cutting the rows gives the same predictions."""

import os
import subprocess
import sys
from datetime import datetime, timedelta
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clearwell
from clearwell import Sensor
from clearwell.sensor.ensemble import training
from clearwell.sensor.online import horizon, prediction_log, refit, upsets
from tests.plants import assert_same, plant, with_values

DAY, HOUR = timedelta(days=1), timedelta(hours=1)


def jittered():
    frame = plant(130, gaps=0.08)
    minutes = np.random.default_rng(1).integers(420, 660, len(frame))
    return frame.with_columns(pl.col("time") + pl.duration(minutes=pl.Series(minutes)))


# Name: the rows, the number trained on, the options, and how late each column is known to a prediction.
CASES = {
    "daily": (
        plant(130, gaps=0.08),
        80,
        {"delay": "5d", "inputs": ["a", "b@2d"]},
        (5 * DAY, 0 * DAY, 2 * DAY),
    ),
    "irregular": (jittered(), 70, {"delay": "2d", "model": "svr"}, (2 * DAY, 0 * DAY, 0 * DAY)),
    "forecast": (plant(260, "1h", gaps=0.05), 200, {"horizon": "3h"}, (3 * HOUR,) * 3),
    "recurrent": (
        plant(200, "1h", gaps=0.05),
        140,
        {"horizon": "1h", "model": "qwmgu", "settings": {"epochs": 20}},
        (HOUR,) * 3,
    ),
    "binned": (
        plant(900, "1min", gaps=0.05),
        600,
        {"horizon": "20min", "every": "10min", "model": "linear"},
        (HOUR / 3,) * 3,
    ),
}


@cache
def fitted(case):
    frame, trained, options, _ = CASES[case]
    sensor = clearwell.fit(frame[:trained], "y", **options)
    return sensor.to_bytes(), frame[trained:], sensor.predict(frame[trained:])


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=6)
@given(share=st.floats(0.1, 0.9), change=st.sampled_from([1.3, -50.0, 0.0, None]))
def test_altering_later_values_never_changes_an_earlier_prediction(case, share, change):
    stored, rows, honest = fitted(case)
    cut = honest["time"][int(share * len(honest))]
    altered = rows.with_columns(
        pl.when(pl.col("time") > cut - lag).then(pl.col(name) * change).otherwise(name).alias(name)
        for name, lag in zip("yab", CASES[case][3], strict=True)
    )
    again = Sensor.from_bytes(stored).predict(altered)
    assert_same(again.filter(pl.col("time") <= cut), honest.filter(pl.col("time") <= cut))
    assert again["prediction"][-1] != honest["prediction"][-1]


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=5)
@given(shares=st.lists(st.floats(0, 1), min_size=1, max_size=5), reload=st.booleans())
def test_neither_blocks_nor_saving_between_them_change_a_prediction(case, shares, reload):
    stored, rows, whole = fitted(case)
    sensor, parts = Sensor.from_bytes(stored), []
    for start, end in pairwise(sorted({0, len(rows), *(int(share * len(rows)) for share in shares)})):
        parts.append(sensor.update(rows[start:end]))
        sensor = Sensor.from_bytes(sensor.to_bytes()) if reload else sensor
    assert_same(pl.concat(parts), whole)


@pytest.mark.parametrize("case", ["daily", "binned"])
def test_one_row_at_a_time_gives_the_same_predictions(case):
    stored, rows, whole = fitted(case)
    sensor = Sensor.from_bytes(stored)
    assert_same(pl.concat(sensor.update(rows[i : i + 1]) for i in range(len(rows))), whole)


def test_blank_rows_change_no_other_forecast():
    frame = plant(140, "1h")
    blanked = frame.with_columns(pl.when(~pl.int_range(140).is_between(110, 112)).then(pl.exclude("time")))
    sensor = clearwell.fit(frame[:100], "y", horizon="2h", model="linear")
    with_blanks, without = sensor.predict(blanked[100:]), sensor.predict(blanked[100:].drop_nulls())
    assert with_blanks["prediction"].count() == 40
    assert_same(with_blanks[13:], without[10:])


def test_forgetting_old_rows_changes_no_prediction(monkeypatch):
    assert upsets.MEMORY < refit.JUDGED_RESULTS < horizon._LOGGED_RESULTS < training.WINDOW
    monkeypatch.setattr(upsets, "MEMORY", 550)
    monkeypatch.setattr(prediction_log, "MEMORY", 500)
    monkeypatch.setattr(refit, "JUDGED_RESULTS", 600)
    monkeypatch.setattr(horizon, "_LOGGED_RESULTS", 650)
    monkeypatch.setattr(training, "WINDOW", 700)
    frame = plant(2100, gaps=0.05)
    sensor = clearwell.fit(frame[:900], "y", delay="3d", model="linear")
    whole = sensor.predict(frame[900:])
    assert_same(pl.concat(sensor.update(block) for block in frame[900:].iter_slices(300)), whole)
    assert len(sensor.engine.history[0].bins) < 1400
    assert len(sensor.engine.horizon_models[0].log) < 750


def test_the_scores_come_from_rows_that_no_tuning_saw():
    frame, options = (
        plant(100),
        {"delay": "1d", "model": "ga-svr", "settings": {"population": 20, "generations": 5}},
    )
    honest = clearwell.fit(frame, "y", **options).validations[0].scored
    altered = clearwell.fit(with_values(frame, "y", slice(80, None), np.arange(20.0)), "y", **options)
    assert len(honest) == 30
    assert altered.validations[0].scored.prediction[:11] == pytest.approx(honest.prediction[:11])


def test_results_not_yet_due_at_the_end_of_training_do_not_reach_the_next_prediction():
    frame = plant(81)
    altered = with_values(frame, "y", slice(76, None), [1.0, 2, 3, 4, 5])
    first, second = (
        clearwell.fit(f[:80], "y", delay="5d", model="svr").predict(f[80:]) for f in (frame, altered)
    )
    assert_same(first, second)


def test_a_lag_is_a_duration_and_not_a_count_of_rows():
    frame = plant(60).filter(pl.col("time").dt.weekday() < 6)
    predicted = clearwell.fit(frame[:30], "y", delay="3d", model="last-value").predict(frame[30:])
    result = dict(frame.select("time", "y").iter_rows())
    prediction = dict(predicted.select("time", "prediction").iter_rows())
    monday = datetime(2024, 2, 19)
    assert [prediction[monday + k * DAY] for k in range(4)] == [result[monday - 3 * DAY]] * 3 + [
        result[monday]
    ]


def test_a_result_filled_in_later_counts_as_if_it_had_always_been_there():
    stored, rows, whole = fitted("daily")
    sensor = Sensor.from_bytes(stored)
    sensor.update(with_values(rows[:20], "y", slice(17, None), np.nan))
    assert_same(sensor.predict(rows[17:])[3:], whole[20:])


def test_a_corrected_result_replaces_the_stored_one_and_a_blank_does_not():
    frame = plant(41)
    sensor = clearwell.fit(frame[:40], "y", delay="1d", model="last-value")
    assert sensor.predict(with_values(frame, "y", 39, 123.0))["prediction"][-1] == 123
    assert sensor.predict(with_values(frame, "y", 39, np.nan))["prediction"][-1] == frame["y"][39]


def test_an_unfinished_row_can_be_completed_after_an_update():
    stored, rows, whole = fitted("daily")
    sensor, today = Sensor.from_bytes(stored), int(rows["a"].is_not_null().arg_true()[5])
    assert (
        "input missing (a" in sensor.update(with_values(rows, "a", today, np.nan)[: today + 1])["status"][-1]
    )
    assert_same(sensor.predict(rows[today:]), whole[today:])


def test_training_rows_get_their_backtest_value_or_none():
    frame = plant(100)
    sensor = clearwell.fit(frame[:90], "y", delay="1d", model="linear")
    predicted, scored = sensor.predict(frame), sensor.validations[0].scored
    assert set(predicted["status"][:90]) == {"training"}
    assert "training" not in predicted["status"][90:]
    assert predicted["prediction"][0] is None
    assert predicted["prediction"][90 - len(scored) : 90].to_list() == scored.prediction.tolist()


def test_bins_end_at_their_stamp_and_an_unfinished_one_waits():
    frame = plant(605, "1min")
    sensor = clearwell.fit(frame[:400], "y", horizon="10min", every="10min", model="last-value")
    last = sensor.predict(frame[400:]).row(-1, named=True)
    assert (last["issued"], last["time"]) == (datetime(2024, 1, 1, 10), datetime(2024, 1, 1, 10, 10))
    assert last["prediction"] == pytest.approx(frame["y"][591:601].mean())


def test_a_daily_result_keeps_its_date_and_is_issued_at_the_end_of_the_day():
    fast = plant(24 * 60 + 7, "1h").select("time", "a")
    means = fast[1:].group_by_dynamic("time", every="1d", closed="right").agg(y=2 * pl.col("a").mean())[:60]
    sensor = clearwell.fit(clearwell.read(fast[: 24 * 50 + 7], means[:50]), "y", "a", model="linear")
    predicted = sensor.predict(fast[24 * 50 + 7 :])
    assert predicted["time"].to_list() == means["time"][50:].to_list()
    assert predicted["issued"].to_list() == (means["time"][50:] + DAY).to_list()
    assert predicted["prediction"].to_numpy() == pytest.approx(means["y"][50:].to_numpy(), abs=0.3)
    one_summary = means[50:51].select("time", a=pl.col("y") / 2)
    clean = clearwell.fit(clearwell.read(fast[: 24 * 49 + 1], means[:49]), "y", "a", model="linear")
    assert clean.predict(one_summary)["time"].to_list() == [means["time"][50]]


def test_predicting_leaves_the_sensor_as_it_was():
    stored, rows, _ = fitted("daily")
    sensor = Sensor.from_bytes(stored)
    sensor.predict(rows)
    assert sensor.to_bytes() == stored


def test_the_same_data_and_seed_give_the_same_file_whatever_the_threads(tmp_path):
    plant(90, gaps=0.05).write_csv(tmp_path / "plant.csv")
    script = "import clearwell, sys; clearwell.fit('plant.csv', 'y', seed=3).save(sys.argv[1])"
    for threads in "13":
        env = os.environ | {"NUMBA_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads}
        subprocess.run([sys.executable, "-c", script, threads], cwd=tmp_path, env=env, check=True)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()
