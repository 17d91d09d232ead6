"""Grace periods, slow refits, faults and new models."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import polars as pl
import pytest

import clearwell
from clearwell import ClearwellError, Sensor
from clearwell.live.record import blocks
from clearwell.live.sensors import runner as runners
from clearwell.live.sensors.service import Service
from clearwell.sensor.online.horizon import HorizonModel
from clearwell.sensor.online.output import as_records
from tests.live import rig
from tests.live.rig import (
    BOD,
    PLANTS,
    TRAINED,
    assert_same,
    eventually,
    expected,
    later,
    readings,
    running,
    sensor,
)
from tests.plants import plant


def after_tending(client, name):
    client.service.find_runner(name).tick()
    return client.predictions(name)


def test_a_step_that_lacks_an_input_is_issued_when_its_grace_ends_and_revised_when_it_comes(tmp_path):
    clock = rig.Clock("2025-01-07T07:01")
    with running(tmp_path, {"cod": sensor("cod")}, 'grace = "10min"', clock) as client:
        client.send_to("cod", {"time": "2025-01-07T07:00", "values": {"COD": 25}})
        clock.set("2025-01-07T07:10")
        assert after_tending(client, "cod") == []
        clock.set("2025-01-07T07:11")
        (issued,) = eventually(lambda: client.predictions("cod"))
        assert issued["status"] == "input missing (Flow (m3/h))"
        client.send_to("cod", {"time": "2025-01-07T07:00", "values": {"Flow": 1000}})
        (revised,) = after_tending(client, "cod")
        assert "missing" not in revised["status"]
        assert client.get("/api/sensors/cod/predictions", params={"revision": "first"}).json() == [issued]


def test_grace_does_not_cut_a_step_short(tmp_path):
    clock = rig.Clock("2025-01-07T06:05")
    with running(tmp_path, {"cod": sensor("cod")}, clock=clock) as client:
        client.send_to("cod", {"time": "2025-01-07T06:05", "values": {"COD": 25, "Flow": 1000}})
        clock.set("2025-01-07T07:14")
        assert after_tending(client, "cod") == []
        clock.set("2025-01-07T07:15")
        assert [row["issued"] for row in after_tending(client, "cod")] == ["2025-01-07T07:00:00"]


def test_a_result_alone_does_not_end_the_wait_for_earlier_inputs(tmp_path):
    clock, rows = rig.Clock(), readings(later("bod", 5))
    with running(tmp_path, {"bod": sensor("bod")}, clock=clock) as client:
        client.send_to("bod", {"time": rows[4]["time"], "values": {BOD: rows[4]["values"][BOD]}})
        clock.now += 10 * 86_400
        assert after_tending(client, "bod") == []
        client.send_to("bod", rows)
        assert_same(client.predictions("bod"), expected("bod", 5))


def test_during_a_slow_refit_readings_are_accepted_and_other_sensors_predict(tmp_path, monkeypatch):
    wanted, rows = expected("cod", 20), readings(later("cod", 20))
    with running(tmp_path, {"bod": sensor("bod"), "cod": sensor("cod")}) as client:
        refit, release = HorizonModel.refit, threading.Event()

        def slow(track, *arguments, **options):
            assert not track.horizon or release.wait(rig.WAIT)
            return refit(track, *arguments, **options)

        monkeypatch.setattr(HorizonModel, "refit", slow)
        monkeypatch.setattr(runners, "REFIT_TIMEOUT", 0.05)
        answers = [client.send_to("cod", row) for row in rows]
        assert [answer["stored"] for answer in answers] == [2] * 20
        assert answers[-1]["waiting"]
        assert client.get("/api/sensors/cod").json()["refitting"]
        assert len(client.get("/api/sensors/cod/predictions").json()) < 10
        client.send_to("bod", readings(later("bod", 3)))
        assert len(client.predictions("bod")) == 3
        release.set()
        assert_same(client.predictions("cod"), wanted)


def test_a_request_that_comes_while_a_sensor_catches_up_is_taken_whole(tmp_path, monkeypatch):
    read_since, sending = blocks.read_written_since, []

    def read_and_let_it_in(*arguments):
        rows = read_since(*arguments)
        if not sending:
            sending.append(pool.submit(rig.accept, eventually(lambda: service.runners.get("s")), sent))
            wait(sending, timeout=0.3)
        return rows

    monkeypatch.setattr(blocks, "read_written_since", read_and_let_it_in)
    sent, wanted = readings(later("bod", 12)), expected("bod", 12)
    with ThreadPoolExecutor(1) as pool, Service(tmp_path) as service:
        runner = service.install("s", sensor("bod"))
        eventually(lambda: sending)[0].result()
        assert_same(rig.predictions(runner, as_issued=True), wanted)


def test_senders_side_by_side_each_get_their_readings_in(tmp_path, monkeypatch):
    monkeypatch.setattr(runners, "CHECKPOINT_AFTER", 1e-9)
    with running(tmp_path, dict.fromkeys("abc", sensor("cod"))) as client, ThreadPoolExecutor(6) as pool:
        for row in readings(later("cod", 25)):
            tags = [{"time": row["time"], "values": {name: value}} for name, value in row["values"].items()]
            list(pool.map(client.send_to, "aabbcc", tags * 3))
        for name in "abc":
            assert_same(client.predictions(name), expected("cod", 25))


@pytest.mark.parametrize(("pause", "factor", "saved"), [(0, 1e18, True), (1e6, 1e18, False), (1e6, 1, True)])
def test_a_checkpoint_waits_for_a_pause_but_not_for_ever(tmp_path, monkeypatch, pause, factor, saved):
    for name, value in {"CHECKPOINT_AFTER": 1e-9, "PAUSE": pause, "BUSY_FACTOR": factor}.items():
        monkeypatch.setattr(runners, name, value)
    with rig.live(tmp_path, sensor("cod")) as runner:
        rig.accept(runner, readings(later("cod", 2)))
        eventually(runner.wait_until_applied)
        runner.tick()
        eventually(lambda: runner.is_saved == saved)


def test_a_step_that_the_model_cannot_predict_does_not_stop_later_ones(tmp_path, monkeypatch):
    def fail(*_):
        raise ClearwellError("The model gave no number.")

    rows = readings(later("cod", 2))
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        with monkeypatch.context() as patch:
            patch.setattr(HorizonModel, "predict_times", fail)
            client.send_to("cod", rows[0])
        assert client.get("/health").json()["problems"] == ["cod: The model gave no number."]
        client.send_to("cod", rows[1])
        assert [row["prediction"] is None for row in client.predictions("cod")] == [True, False]
        assert client.get("/health").status_code == 200


def test_a_new_model_keeps_the_history_and_learns_what_was_stored(tmp_path):
    frame, task = PLANTS["cod"]
    new = rig.fitted(
        frame[: TRAINED + 5].rename({"Flow (m3/h)": "flow [m3/h]"}), "last-value", **task | {"floor": 10}
    )
    rows, old = readings(later("cod", 750)), sensor("cod", "last-value")
    with running(tmp_path, {"cod": old}) as client:
        client.send_to("cod", rows[:740])
        before = client.predictions("cod")
        client.service.install("cod", new)
        client.send_to("cod", rows[740:])
        after = client.predictions("cod")
        kept = client.get("/api/sensors/cod/model", params={"number": 1}).content
    assert [row | {"chance_under_floor": None} for row in before[:-1]] == after[:739]
    assert_same(after[740:], as_records(new.predict(later("cod", 750)[5:]))[-10:])
    assert Sensor.from_bytes(kept).to_bytes() == old.to_bytes()


def test_a_stopped_sensor_stays_stopped_and_its_history_returns(tmp_path):
    rows = readings(later("cod", 8))
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        client.send_to("cod", rows[:4])
        client.post("/sensors/cod/stop")
    with running(tmp_path) as client:
        assert client.get("/api/sensors").json() == []
        client.service.install("cod", sensor("cod"))
        client.send_to("cod", rows[4:])
        assert_same(client.predictions("cod"), expected("cod", 8))


def test_what_cannot_go_live_is_refused(tmp_path):
    frame, task = PLANTS["cod"]
    elsewhere = clearwell.fit(
        clearwell.read(frame[:TRAINED], timezone="Europe/Madrid"), model="linear", **task
    )
    refused = [
        ("cod", sensor("bod"), "has a history of"),
        ("cod", elsewhere, "keeps its times in Asia/Shanghai"),
        ("new", rig.fitted(plant().drop("time"), target="y"), "without times"),
        *((name, sensor("cod"), "cannot name") for name in ("", "..", "../a", "a/b", "a\\b", "a#", "a" * 65)),
    ]
    with Service(tmp_path) as service:
        service.install("cod", sensor("cod"))
        for name, model, reason in refused:
            with pytest.raises(ClearwellError, match=reason):
                service.install(name, model)
        assert list(service.runners) == ["cod"]


def test_repeating_a_row_with_a_blank_does_not_prolong_its_grace(tmp_path):
    clock = rig.Clock()
    with running(tmp_path, {"cod": sensor("cod")}, 'grace = "10min"', clock) as client:
        for minute in ("01", "06", "11"):
            clock.set(f"2025-01-07T07:{minute}")
            client.send_to("cod", {"time": "2025-01-07T07:00", "values": {"COD": 25, "Flow": None}})
        assert len(after_tending(client, "cod")) == 1


def test_a_new_model_with_longer_steps_leaves_earlier_predictions_their_own_results(tmp_path):
    frame = plant(700, "1h")[1:]
    with running(tmp_path, {"s": rig.fitted(frame[:600], target="y", horizon="1h")}) as client:
        client.send_to("s", readings(frame[600:660]))
        before = client.predictions("s")
        client.service.install("s", rig.fitted(frame[:600], target="y", horizon="6h", every="6h"))
        client.send_to("s", readings(frame[660:672]))
        *earlier, first, _ = client.predictions("s")
    assert [row["measured"] for row in earlier] == [row["measured"] for row in before]
    assert first["measured"] == pytest.approx(frame["y"][666:672].mean())


@pytest.mark.parametrize(("name", "factor"), [("Flow", 1), ("Flow (L/min)", 1000 / 60)])
def test_a_new_model_has_the_stored_readings_in_its_own_unit(tmp_path, name, factor):
    frame, task = PLANTS["cod"]
    rows = frame[:TRAINED].rename({"Flow (m3/h)": name, rig.COD: "COD"}).with_columns(pl.col(name) * factor)
    with running(tmp_path, {"cod": sensor("cod")}) as client:
        client.send_to("cod", readings(later("cod", 5)))
        runner = client.service.install("cod", rig.fitted(rows, **task))
        eventually(runner.wait_until_applied)
        flows = runner.sensor.engine.history[1].bins.measured
    assert flows[-5:] / factor == pytest.approx(later("cod", 5)["Flow (m3/h)"].to_list())
