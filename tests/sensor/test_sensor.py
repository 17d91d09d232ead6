from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import clearwell
from clearwell import ClearwellError, Sensor, models
from clearwell.sensor.ensemble.registry import MODELS
from tests.plants import assert_same, plant, with_values

QUICK = {
    "ga-svr": {"population": 20, "generations": 4},
    **{name: {"population": 4, "iterations": 2} for name in MODELS if name.startswith(("lxsawoa", "pso"))},
}


@pytest.fixture(scope="module")
def frame():
    return plant(260)


@pytest.fixture(scope="module")
def sensor(frame):
    return clearwell.fit(frame[:200], "y", delay="2d", limit=170, floor=125)


def test_the_blend_comes_close_to_the_noise_and_beats_the_last_value(sensor, frame):
    errors = sensor.predict(frame[200:])["prediction"] - frame["y"][200:]
    assert np.sqrt((errors**2).mean()) < 3.2  # the noise is 2, and the drift adds to it
    assert sensor.validations[0].scores.rmse < sensor.validations[0].last_value_scores.rmse / 5
    assert sensor.validations[0].influence[0] > 2.5 * sensor.validations[0].influence[1] > 0


@pytest.mark.parametrize("model", MODELS)
def test_every_model_fits_24_rows_and_survives_saving(model):
    frame = plant(30)
    sensor = clearwell.fit(frame[:24], "y", delay="5d", model=model, settings=QUICK.get(model))
    predicted = sensor.predict(frame[24:])
    assert predicted.select((pl.col("lower") <= pl.col("prediction")).sum()).item() == 6
    assert predicted.select((pl.col("prediction") <= pl.col("upper")).sum()).item() == 6
    assert_same(Sensor.from_bytes(sensor.to_bytes()).predict(frame[24:]), predicted)


def test_the_chance_of_a_breach_agrees_with_the_interval_and_with_what_happened(sensor, frame):
    rows = sensor.predict(frame[200:])
    assert rows.filter(pl.col("lower") > 170)["chance_over_limit"].min() > 0.95
    assert rows.filter(pl.col("upper") < 170)["chance_over_limit"].max() < 0.05
    assert rows.filter(pl.col("upper") < 125)["chance_under_floor"].min() > 0.95
    assert ((rows["chance_over_limit"] > 0.5) == (rows["measured"] > 170)).mean() > 0.9


def test_intervals_hold_when_the_noise_trebles():
    frame = plant(900)
    frame = frame.with_columns(
        pl.col("y") + np.random.default_rng(1).normal(0, 6, 900) * (np.arange(900) > 500)
    )
    rows = clearwell.fit(frame[:500], "y", delay="1d", model="linear").predict(frame[500:])
    assert 0.86 < rows.select(pl.col("measured").is_between("lower", "upper").mean()).item() < 0.94


def test_a_level_shift_is_followed_and_a_spike_is_not(sensor, frame):
    y = frame["y"].to_numpy()
    shifted = sensor.predict(with_values(frame, "y", slice(205, None), y[205:] + 40)[200:])
    assert (shifted["prediction"] - shifted["measured"])[-20:].abs().mean() < 6
    assert "drifting" in "".join(shifted["status"][5:20])
    spiked = sensor.predict(with_values(frame, "y", 205, 1500)[200:])
    assert (spiked["prediction"] - y[200:]).abs().mean() < 3.5


def test_a_mistyped_result_does_not_widen_the_interval_for_long(sensor, frame):
    clean, typo = (
        sensor.predict(f[200:]).row(-1, named=True) for f in (frame, with_values(frame, "y", 205, 15_000))
    )
    assert typo["upper"] - typo["lower"] < 1.5 * (clean["upper"] - clean["lower"])


@pytest.mark.parametrize("slip", ["1mo", "10y"])
def test_a_mistyped_date_cannot_put_later_rows_in_the_past(frame, slip):
    stray = frame[50:51].with_columns(pl.col("time").dt.offset_by(slip))
    updated = clearwell.fit(frame[:50], "y", model="last-value")
    expected = updated.predict(frame[50:56])
    assert updated.update(stray)["prediction"].count() == 1
    for sensor in (updated, clearwell.fit(pl.concat([frame[:50], stray]), "y", model="last-value")):
        rows = pl.concat(sensor.update(row) for row in frame[50:56].iter_slices(1))
        assert_same(rows, expected, ["time", "prediction", "status"])


@pytest.mark.parametrize("back", [1, 12])
def test_a_corrected_input_is_predicted_again(frame, back):
    sensor = clearwell.fit(frame[:50], "y", model="linear")
    sensor.update(with_values(frame, "a", 70 - back, 500)[50:70])
    rows = sensor.predict(frame[50:70])
    assert set(rows["status"]) == {"ok"}
    assert (rows["prediction"] - rows["measured"]).abs().max() < 9


def test_a_corrected_result_is_unlearned_at_once(frame):
    sensor = clearwell.fit(with_values(frame, "y", 40, 17_000)[:50], "y", model="linear")
    assert_same(
        sensor.predict(frame[:51])[-1:],
        clearwell.fit(frame[:50], "y", model="linear").predict(frame[50:51]),
        ["prediction"],
    )


def test_rows_that_await_their_results_are_predicted_with_a_real_status(frame):
    sheet = with_values(frame, "y", slice(55, None), np.nan)[:60]
    rows = clearwell.fit(sheet, "y", delay="5d", model="linear").predict(sheet)
    assert rows["status"][54:].to_list() == ["training", *["ok"] * 5]


@pytest.mark.parametrize("options", [{"delay": "2d"}, {"horizon": "1d"}])
def test_a_sample_taken_minutes_late_keeps_its_day(frame, options):
    minutes = pl.Series([480] * 50 + [490, 470, 510])
    rows = frame[:53].with_columns(pl.col("time") + pl.duration(minutes=minutes))
    rows = with_values(rows, "a", 51, np.nan)
    predicted = clearwell.fit(rows[:50], "y", model="linear", **options).predict(rows[50:])
    assert predicted["issued" if "horizon" in options else "time"].dt.day().to_list() == [20, 21, 22]
    assert predicted["status"].to_list() == ["ok", "input missing (a)", "ok"]


def test_a_missing_input_widens_the_interval_and_is_named(sensor, frame):
    whole, lacking = (
        sensor.predict(f[200:210]) for f in (frame, with_values(frame, "a", slice(202, 210), np.nan))
    )
    assert lacking["status"][2] == "input missing (a)"
    assert lacking["status"][9].startswith("input stale (a)")
    assert (lacking["upper"] - lacking["lower"])[2] > 2 * (whole["upper"] - whole["lower"])[2]


def test_missing_results_widen_the_interval(sensor, frame):
    rows = sensor.predict(frame[200:].drop("y"))
    assert (rows["status"][1], rows["status"][30]) == ("ok", "no recent result")
    assert (rows["upper"] - rows["lower"])[30] > (rows["upper"] - rows["lower"])[:5].mean()


def test_an_input_far_outside_the_training_range_is_named(sensor, frame):
    rows = sensor.predict(with_values(frame, "b", 201, 5000)[200:203])
    assert rows["status"].to_list() == ["ok", "input outside the training range (b)", "ok"]
    assert abs(rows["prediction"][1] - frame["y"][201]) < 30


def test_a_dead_input_is_named_and_not_used():
    frame = plant(400, "1h")
    sensor = clearwell.fit(frame[:300], "y", delay="1h", model="linear")
    last = sensor.predict(with_values(frame, "a", slice(320, None), 0.0)[300:]).row(-1, named=True)
    assert "input stuck (a)" in last["status"]
    assert last["prediction"] > 100


def test_nothing_falls_below_zero_unless_a_result_has():
    frame = plant(150).with_columns(pl.col("y") - 140)
    for rows, negative in ((frame, True), (frame.with_columns(pl.col("y").clip(0)), False)):
        lower = clearwell.fit(rows[:100], "y", model="linear").predict(rows[100:])["lower"]
        assert (lower.min() < 0) is negative


def test_several_horizons_match_sensors_of_one_each():
    frame = plant(200, "1h")
    both = clearwell.fit(frame[:150], "y", horizon="6h,1h", model="linear").predict(frame[150:])
    assert both["horizon"][:4].to_list() == ["1h", "6h", "1h", "6h"]
    assert both["time"][1] - both["issued"][1] == timedelta(hours=6)
    for horizon in ("1h", "6h"):
        alone = clearwell.fit(frame[:150], "y", horizon=horizon, model="linear").predict(frame[150:])
        assert_same(both.filter(horizon=horizon), alone)


def test_a_forecast_needs_no_inputs():
    frame = plant(300, "1h").select("time", y=pl.col("a") / 200 + 10 + np.sin(np.arange(300) * np.pi / 12))
    validation = clearwell.fit(frame, "y", horizon="6h").validations[0]
    assert validation.scores.rmse < 0.1 < validation.last_value_scores.rmse


def test_a_table_without_times_gets_a_row_for_each_row_in_order(frame):
    rows = frame.drop("time").with_columns(y=pl.col("a") * pl.col("b") / 50)
    sensor = clearwell.fit(rows[:200], "y", "a,b")
    predicted = sensor.predict(with_values(rows, "a", 203, np.nan)[200:].drop("y"))
    assert predicted["row"].to_list() == list(range(1, 61))
    assert predicted["status"][3] == "input missing (a)"
    assert (predicted["prediction"] - rows["y"][200:]).abs().median() < 0.5
    columns = ["prediction", "lower", "upper"]
    assert_same(sensor.predict(rows[200:].reverse()).reverse(), sensor.predict(rows[200:]), columns)


def test_updating_without_times_learns_each_row_once(frame):
    rows = frame.drop("time")
    sensor = clearwell.fit(rows[:100], "y", model="linear")
    for _ in range(2):
        sensor.update(rows[:150])
        assert sensor.engine.horizon_models[0].ensemble.training.count == 150
    assert sensor.predict(rows[148:152])["status"].to_list() == ["training", "training", "ok", "ok"]


def test_a_frame_comes_back_in_the_kind_given(sensor, frame):
    given = pd.DataFrame(frame[200:].to_dict(as_series=False)).set_index("time")
    predicted = sensor.predict(given)
    assert isinstance(predicted, pd.DataFrame)
    assert predicted["prediction"].tolist() == sensor.predict(frame[200:])["prediction"].to_list()
    assert predicted["time"].tolist() == given.index.tolist()


def test_a_sensor_remembers_how_dates_and_non_detects_were_written(tmp_path):
    frame = plant(40).with_columns(pl.col("time").dt.to_string("%d/%m/%Y"), pl.col("y").cast(pl.String))
    frame[5, "y"] = "<8"
    frame.write_csv(tmp_path / "lab.csv")
    (tmp_path / "new.csv").write_text("time,a,b,y\n03/04/2024,50,50,ND\n")
    row = (
        clearwell.fit(tmp_path / "lab.csv", "y", model="linear")
        .predict(tmp_path / "new.csv")
        .row(0, named=True)
    )
    assert (row["time"].month, row["measured"]) == (4, 4)


def test_dates_without_a_year_go_on_from_the_latest_update(tmp_path):
    frame = plant(460).with_columns(pl.col("time").dt.to_string("%-m月%-d日"))
    for name, rows in {"old": frame[:60], "new": frame[60:350], "newer": frame[450:]}.items():
        rows.write_csv(tmp_path / name)
    sensor = clearwell.fit(clearwell.read(tmp_path / "old", year=2024), "y", model="last-value")
    sensor.update(tmp_path / "new")
    assert sensor.predict(tmp_path / "newer")["time"].to_list() == plant(460)["time"][450:].to_list()


def test_times_with_an_offset_are_converted_to_the_sensors_zone():
    frame = plant(61, "1h")
    sensor = clearwell.fit(
        clearwell.read(frame[:60], timezone="Asia/Shanghai"), "y", delay="1h", model="linear"
    )
    in_utc = frame[60:].with_columns(pl.col("time").dt.offset_by("-8h").dt.replace_time_zone("UTC"))
    assert_same(sensor.predict(in_utc), sensor.predict(frame[60:]))
    with pytest.raises(ClearwellError, match="runs on Asia/Shanghai time"):
        sensor.predict(clearwell.read(in_utc, timezone="Europe/Oslo"))


def test_another_unit_is_refused_and_another_spelling_is_not(frame):
    sensor = clearwell.fit(frame[:50].rename({"a": "COD (mg/L)"}), "y", model="linear")
    assert sensor.predict(frame[50:51].rename({"a": "cod [mg/l]"}))["status"][0] == "ok"
    with pytest.raises(ClearwellError, match="kg/d, but the sensor learned it in mg/L"):
        sensor.predict(frame[50:51].rename({"a": "COD (kg/d)"}))


def test_an_estimator_can_be_given_and_is_left_unfitted(frame):
    estimator = models.SVR(C=7, gamma="xue")
    given = clearwell.fit(frame[:60], "y", model=estimator).predict(frame[60:70])
    assert_same(given, clearwell.fit(frame[:60], "y", model="svr", settings={"C": 7}).predict(frame[60:70]))
    assert not hasattr(estimator, "n_features_in_")


def test_a_pandas_frame_keeps_its_index(frame):
    rows = pd.DataFrame({column.name: column.to_numpy() for column in frame}).set_index("time")
    assert clearwell.fit(rows[:60], "y", model="linear").predict(rows[60:]).index.equals(rows.index[60:])


def test_without_times_the_last_few_errors_do_not_set_the_interval():
    rows = plant(700).drop("time").with_columns(y=pl.col("a") + plant(700, seed=1)["a"] / 4)
    rows = with_values(rows, "y", slice(280, 300), rows["a"][280:300].to_numpy() + 12.5)
    predicted = clearwell.fit(rows[:300], "y", "a,b", model="linear").predict(rows[300:])
    assert 0.8 < predicted.select(pl.col("measured").is_between("lower", "upper").mean()).item() < 0.95


def test_a_sensor_remembers_the_columns_that_an_update_points_out(tmp_path):
    frame = plant(60)
    sensor = clearwell.fit(frame[:40], "y", model="linear")
    for name, rows in {"first": frame[40:50], "next": frame[50:]}.items():
        rows.unpivot(index="time", variable_name="Was", value_name="Zahl").with_columns(Max=9.5).write_csv(
            tmp_path / name
        )
    sensor.update(clearwell.read(tmp_path / "first", test="Was", result="Zahl"))
    sensor.save(tmp_path / "s.cwm")
    assert len(clearwell.load(tmp_path / "s.cwm").predict(tmp_path / "next")) == 10


def test_no_part_of_a_sensor_prints_more_than_a_screen():
    wide = plant(60).with_columns(pl.col("a").shift(lag).alias(f"a{lag}") for lag in range(1, 20))
    sensor = clearwell.fit(wide, "y", horizon="1d", model="linear")
    test = sensor.validations[0]
    parts = [sensor, sensor.task, *vars(sensor).values(), test.scored, test.scored.distribution, test.scores]
    assert max(len(repr(part)) for part in parts) < 1000
    assert repr(test).startswith(f"<Validation on 18 results, 1d ahead: RMSE {test.scores.rmse:.4g}, against")
