"""Over HTTP, the same rows give the numbers that `predict` gives."""

import io
import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families

import clearwell
from clearwell.live.record.merging import Sender
from clearwell.live.record.messages import Scope, receive
from clearwell.sensor.online.output import as_records
from tests.live import rig
from tests.live.rig import BOD, assert_same, expected, later, readings, running, sensor
from tests.plants import plant


@pytest.fixture
def client(tmp_path):
    with running(tmp_path, {"bod": sensor("bod"), "cod": sensor("cod")}, clock=rig.Clock()) as client:
        yield client


@pytest.mark.parametrize(("name", "model"), [("bod", "auto"), ("cod", "linear")])
def test_rows_tags_and_batches_all_give_what_predict_gives(tmp_path, name, model):
    rows = readings(later(name, 30))
    tags = [{"time": row["time"], "values": {k: v}} for row in rows for k, v in row["values"].items()]
    ways = {
        "batch": [rows],
        "rows": [[row] for row in rows],
        "tags-twice": [[tag] for tag in tags for _ in "12"],
    }
    for way, batches in ways.items():
        with running(tmp_path / way, {name: sensor(name, model)}) as client:
            for batch in batches:
                client.send_to(name, batch)
            assert_same(client.predictions(name), expected(name, 30, model))


def minutes():
    return plant(150 * 60, "1min")[1:]


def with_daily_results():
    hours = plant(24 * 70, "1h")[1:]
    days = hours.group_by(pl.col("time").dt.truncate("1d")).agg(pl.col("y").mean()).sort("time")
    return hours.drop("y").join(days, "time", "left")


@pytest.mark.parametrize(
    ("frame", "trained", "task"),
    [
        (plant(130, gaps=0.2), 90, {"delay": "2d", "floor": 120}),
        (plant(200, "1h", gaps=0.1), 150, {"horizon": "1h,6h"}),
        (minutes(), 140 * 60 + 17, {"horizon": "1h", "every": "1h"}),
        (plant(130).with_columns(pl.col("time") + pl.duration(minutes=pl.int_range(130) * 7 % 90)), 90, {}),
    ],
    ids=["gaps", "horizons", "bins", "irregular"],
)
def test_other_kinds_of_sensor_give_what_predict_gives(tmp_path, frame, trained, task):
    fitted = rig.fitted(frame[:trained], target="y", **task)
    rows, last = readings(frame[trained:]), frame["time"][-1] + timedelta(days=1)
    with running(tmp_path, {"s": fitted}) as client:
        size = max(len(rows) // 40, 1)
        for start in range(0, len(rows), size):
            client.send_to("s", rows[start : start + size])
        client.send_to("s", [{"time": last.isoformat(), "values": {}}])  # a later step begins
        wanted = as_records(fitted.predict(frame[trained:]))
        assert_same(client.predictions("s")[: len(wanted)], wanted)


def test_daily_results_beside_hourly_inputs_give_what_predict_gives(tmp_path):
    frame = with_daily_results()

    def table(rows):
        return clearwell.read(rows.drop("y"), rows.select("time", "y").drop_nulls(), timezone="UTC")

    fitted, rest = clearwell.fit(table(frame[: 24 * 66]), "y", model="linear"), frame[24 * 66 :]
    with running(tmp_path, {"s": fitted}) as client:
        for row in readings(rest):
            client.send_to("s", row)
        assert_same(client.predictions("s"), as_records(fitted.predict(table(rest))))


def test_the_latest_daily_summary_of_a_fast_signal_can_be_corrected(tmp_path):
    frame = with_daily_results()[: 24 * 66]
    table = clearwell.read(frame.drop("y"), frame.select("time", "y").drop_nulls())
    with running(tmp_path, {"s": clearwell.fit(table, "y", model="linear")}) as client:
        client.send_to("s", [{"time": f"2024-03-{day}", "values": {"a": day}} for day in (10, 11)])
        client.send_to("s", {"time": "2024-03-11", "values": {"a": 50}})
        assert client.service.find_runner("s").sensor.engine.history[1].bins.measured[-2:].tolist() == [
            10,
            50,
        ]


def test_a_prediction_is_stored_before_the_last_input_is_acknowledged(client):
    runner = client.service.find_runner("cod")
    client.send_to("cod", {"time": "2025-01-07T07:00", "values": {"COD": 25}})
    assert runner.queries.issued_since(0).is_empty()
    answer = client.send_to("cod", {"time": "2025-01-06T23:00Z", "values": {"flow": 1000, "Colour": 3}})
    assert len(runner.queries.issued_since(0)) == 1
    assert answer == {"stored": 1, "ignored": ["Colour"], "waiting": False}
    assert client.predictions("cod")[0]["time"] == "2025-01-07T08:00:00"


def test_a_result_counts_from_its_arrival_and_never_before_its_delay(tmp_path):
    frame = later("bod", 12).fill_null(strategy="forward")
    inputs = readings(frame.drop(BOD))
    result = {"time": inputs[0]["time"], "values": {BOD: 400}}

    def issue(arrival):
        with rig.live(tmp_path / str(arrival), sensor("bod")) as runner:
            for day, row in enumerate(inputs):
                rig.accept(runner, [result, row] if day == arrival else [row])
                runner.wait_until_applied()
            return [row["prediction"] for row in rig.predictions(runner, as_issued=True)][-12:]

    never, at_once, late = issue(99), issue(0), issue(8)
    assert np.flatnonzero(np.not_equal(never, at_once))[0] == 5
    assert np.flatnonzero(np.not_equal(never, late))[0] == 8


def test_a_result_can_be_corrected_to_not_detected(client):
    rows = readings(later("bod", 3).fill_null(strategy="forward"))
    client.send_to("bod", [*rows, {"time": rows[0]["time"], "values": {BOD: "<8"}}])
    client.send_to("bod", {"time": rows[2]["time"], "values": {BOD: "ND"}})
    assert client.predictions("bod")[2]["measured"] == 4


def test_a_late_reading_joins_a_bin_older_than_the_engine_remembers(tmp_path):
    frame = minutes()
    rows = readings(frame[100 * 60 :])
    hour = frame[100 * 60 : 101 * 60]["y"].to_list()
    fitted = rig.fitted(frame[: 100 * 60], target="y", delay="1h", every="1h")
    with running(tmp_path, {"s": fitted}) as client:
        client.send_to("s", rows[:7] + rows[8:])
        assert client.predictions("s")[0]["measured"] == pytest.approx(
            np.mean([*hour[:7], hour[6], *hour[8:]])
        )
        client.send_to("s", rows[7])
        assert client.predictions("s")[0]["measured"] == pytest.approx(np.mean(hour))


def test_the_order_within_a_batch_does_not_matter(client):
    client.send_to("cod", readings(later("cod", 20))[::-1])
    assert_same(client.predictions("cod"), expected("cod", 20))


GOOD = {"time": "2025-01-07T07:00", "values": {"COD": 25, "Flow": 1000}}


def beside_good(time='"2025-01-07T08:00"', value="1"):
    return f'[{json.dumps(GOOD)}, {{"time": {time}, "values": {{"COD": {value}}}}}]'


REFUSED = [
    ("{", "not JSON"),
    ("[" * 100_000, "not JSON"),
    ("7", "list of readings"),
    (f"[{json.dumps(GOOD)}, 3]", "Reading 2 must look like"),
    (beside_good(time="17"), "Reading 2 must look like"),
    (beside_good(time='"yesterday"'), 'Reading 2: "yesterday" is not a time'),
    (beside_good(time='"\\ud800"'), "is not a time"),
    (beside_good(time='"2026-06-01T13:00"'), "is in the future: it is now 2026-06-01 12:00 in Asia/Shanghai"),
    *(
        (beside_good(value=v), "not a finite number")
        for v in ("NaN", "-Infinity", "1e999", "9" * 400, '"NaN"')
    ),
    (beside_good(value='"inf"'), '"inf" is not a value'),
    *((beside_good(value=v), "must be a number") for v in ("true", "[1]", "{}")),
    (beside_good(value='"high"'), '"high" is not a value'),
    (beside_good(value='"1,234"'), "could be"),
    ('{"time": "2025-01-07T07:00", "values": {"Flwo": 1}}', 'Did you mean "Flow (m3/h)"'),
    ('{"time": "2025-01-07T07:00", "values": {"Flow (mg/L)": 1}}', "learned it in m3/h"),
]


def test_a_bad_reading_is_refused_with_its_reason_and_harms_nothing(client):
    for body, reason in REFUSED:
        response = client.post("/api/sensors/cod/readings", content=body)
        assert response.status_code == 422
        assert reason in response.json()["detail"]
    assert rig.list_stored(client.service.find_runner("cod")) == {}
    client.send_to("cod", readings(later("cod", 5)))
    assert_same(client.predictions("cod"), expected("cod", 5))


def test_a_reading_in_another_unit_is_converted(client):
    client.send_to("cod", {"time": "2025-01-07T07:00", "values": {"COD": "0.025 g/L", "Flow (L/s)": 100}})
    assert client.get("/api/sensors/cod/readings.csv").text.split()[-1] == "2025-01-07T07:00:00,25.0,360.0"


def test_an_unknown_sensor_names_those_there_are(client):
    response = client.post("/api/sensors/bdo/readings", json=[GOOD])
    assert (response.status_code, response.json()["detail"][-16:]) == (404, '"bod" and "cod".')


def test_predictions_can_be_narrowed_and_exported(client):
    client.send_to("cod", readings(later("cod", 10)))
    rows, address = expected("cod", 10), "/api/sensors/cod/predictions"
    assert_same(
        client.get(address, params={"since": rows[3]["time"], "until": rows[5]["time"]}).json(), rows[3:6]
    )
    assert_same(client.get(address, params={"last": 2}).json(), rows[-2:])
    assert_same(pl.read_csv(io.BytesIO(client.get(f"{address}.csv").content)).to_dicts(), rows)
    assert client.get(address, params={"since": "noon"}).status_code == 422
    assert client.get("/api/sensors/bod/predictions").json() == []
    assert_same(client.get("/api/sensors").json()[1]["newest"], rows[-1:])


def test_exported_readings_read_back_with_their_flags(client, tmp_path):
    cells = {"2025-05-31": 210.5, "2025-06-01": "<4", "2025-06-02": ">300"}
    client.send_to(
        "bod", [{"time": day, "values": {"BOD5": cell, "COD": 400}} for day, cell in cells.items()]
    )
    (tmp_path / "out.csv").write_bytes(client.get("/api/sensors/bod/readings.csv").content)
    column = clearwell.read(tmp_path / "out.csv").column("BOD5")
    assert (column.values.tolist(), column.flags.tolist()) == ([210.5, 2, 300], [0, 1, 3])


def test_the_exported_model_goes_on_where_the_service_is(client):
    client.send_to("cod", readings(later("cod", 10)))
    exported = clearwell.Sensor.from_bytes(client.get("/api/sensors/cod/model").content)
    assert_same(as_records(exported.predict(later("cod", 20)[10:])), expected("cod", 20)[10:])


def test_health_metrics_and_the_description(client):
    client.send_to("cod", readings(later("cod", 3)))
    client.post("/api/sensors/cod/readings", content="[1]")
    samples = {
        sample.name: sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
        if sample.labels.get("sensor") == "cod"
    }
    assert (samples["clearwell_readings_total"], samples["clearwell_refused_total"]) == (6, 1)
    assert samples["clearwell_prediction"] == pytest.approx(expected("cod", 3)[-1]["prediction"])
    age = datetime(2026, 6, 1, 12) - datetime(2025, 1, 7, 9)
    assert (samples["clearwell_prediction_age_seconds"], samples["clearwell_prediction_ok"]) == (
        age.total_seconds(),
        0,
    )
    assert client.get("/health").json() == {"status": "ok", "problems": []}
    posting = client.get("/openapi.json").json()["paths"]["/api/sensors/{name}/readings"]["post"]
    assert posting["requestBody"]["content"]["application/json"]["schema"]["items"]["required"] == [
        "time",
        "values",
    ]


def test_marks_for_not_measured_are_blanks(client):
    client.send_to("cod", GOOD)
    for mark in ("", " ", "Bad", "-", "/", "#N/A", "#DIV/0!"):
        assert client.send_to("cod", GOOD | {"values": {"COD": mark}})["stored"] == 0
    assert client.get("/api/sensors/cod/readings.csv").text.split()[-1] == "2025-01-07T07:00:00,25.0,1000.0"


@pytest.mark.parametrize("start", ["2024-03-22", "2024-10-18"], ids=["forward", "back"])
def test_no_reading_is_lost_when_the_clocks_change(tmp_path, start):
    frame = plant(235, "1h", start=start).with_columns(pl.col("time").dt.replace_time_zone("UTC"))
    table, rest = clearwell.read(frame[:205], timezone="Europe/Madrid"), frame[205:]
    fitted = clearwell.fit(table, "y", horizon="1h,3h", model="linear")
    with running(tmp_path, {"s": fitted}) as client:
        for row in readings(rest):
            assert [client.send_to("s", row)["stored"] for _ in "12"] == [3, 0]
        assert_same(client.predictions("s"), as_records(fitted.predict(rest)))
        exported = pl.read_csv(client.get("/api/sensors/s/readings.csv").content, try_parse_dates=True)
    local = rest["time"].dt.convert_time_zone("Europe/Madrid").dt.replace_time_zone(None)
    assert exported.select("time", "y").rows() == list(zip(local, rest["y"], strict=True))


@pytest.mark.parametrize("day", [3, 12], ids=["a day that is predicted", "a day without readings"])
def test_a_withdrawn_result_is_as_if_it_had_never_come(tmp_path, day):
    rows = readings(later("bod", 30).fill_null(strategy="forward"))
    wrong = rows[day]["time"]
    del rows[3]["values"][BOD], rows[12]
    with running(tmp_path / "plain", {"s": sensor("bod")}) as client:
        client.send_to("s", rows)
        plain = client.predictions("s"), client.get("/api/sensors/s/readings.csv").text
    with running(tmp_path / "mistaken", {"s": sensor("bod")}) as client:
        slip = {"time": f"{wrong}T08:30", "values": {BOD: 400}}
        client.send_to("s", [*rows[:5], slip])
        answers = [client.delete("/api/sensors/s/results", params={"time": wrong}) for _ in "12"]
        assert [answer.json() for answer in answers] == [{"withdrawn": 1}, {"withdrawn": 0}]
        with client.service.record.editing(Sender("A retained message", old=True)) as edit:
            receive(edit, slip, Scope("s"))
        client.send_to("s", rows[5:])
        assert_same(client.predictions("s"), plain[0])
        assert client.get("/api/sensors/s/readings.csv").text == plain[1]


def test_withdrawing_one_reading_leaves_the_rest_of_its_step(client):
    values = {"06:20": 20, "06:40": 90, "07:00": 30, "08:00": 25}
    client.send_to("cod", [{"time": f"2025-01-07T{t}", "values": {"COD": v}} for t, v in values.items()])
    client.delete("/api/sensors/cod/results", params={"time": "2025-01-07T06:40"})
    assert rig.results(client.service.find_runner("cod")) == [25, 25]
