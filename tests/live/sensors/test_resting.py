"""A sensor that rests on the disk does all that one in memory does."""

import numpy as np
import polars as pl
import pytest

from clearwell import Sensor
from clearwell.live.alarms.conditions import AlarmKind
from clearwell.live.sensors import resting, service
from clearwell.sensor.online.output import as_records
from tests.live import rig
from tests.live.alarms.rig import watching
from tests.live.rig import assert_same, eventually, readings
from tests.plants import plant

FRAME = plant(18_000, "1min").gather_every(15)[1:]
KNOWN, LATER = FRAME[:1180], FRAME[1180:1191]


@pytest.fixture(autouse=True)
def all_rest(monkeypatch):
    monkeypatch.setattr(service, "MAX_AWAKE", 0)


@pytest.fixture(scope="module")
def model():
    return rig.fitted(KNOWN, target="y", horizon="1h", every="1h", limit=1000)


def test_it_wakes_only_when_a_step_begins_and_ends_and_predicts_the_same(tmp_path, model):
    clock, woken = rig.Clock(LATER["time"][-1].isoformat()), []
    with rig.running(tmp_path, {"s": model}, 'grace = "2h"', clock) as client:
        runner = client.service.runners["s"]
        for row in readings(LATER):
            eventually(runner.wait_until_applied)
            before = runner.revision
            client.send_to("s", row)
            woken.append(runner.revision > before)
        assert woken == [time.minute in (0, 15) for time in LATER["time"]]
        for page in ("/", "/sensors/s", "/sensors/s/report", "/metrics"):
            assert client.get(page).status_code == 200
        client.alarms.look()
        resting._look_at.cache_clear()
        client.get("/")
        assert not resting._look_at.cache_info().misses
        rig.end_grace(runner, clock)
        *whole, _ = client.predictions("s")
        assert_same(whole, as_records(model.predict(LATER)))
        exported = Sensor.from_bytes(client.get("/api/sensors/s/model").content)
    assert exported.engine.history[0].bins.measured[-1] == pytest.approx(np.mean(LATER["y"][-3:].to_list()))


@pytest.mark.parametrize("awake", [0, 1])
def test_a_result_within_a_step_clears_an_alarm_only_if_it_is_believed(tmp_path, model, awake, monkeypatch):
    monkeypatch.setattr(service, "MAX_AWAKE", awake)
    with watching(tmp_path, rig.Clock("2024-01-13T07:00"), sensor=False) as watched:
        rig.set_bounds(watched.service.install("s", model), None, 10)

        def post(time, **values):
            watched.clock.set(f"2024-01-13T{time}")
            watched.post({f"2024-01-13T{time}": values})
            return watched.told(AlarmKind.MEASURED)

        assert post("08:00", a=50, b=50, y=5) == ["raised"]
        post("12:15", a=51, b=49)
        assert post("12:30", y=900) == ["raised"]
        post("13:15", a=49, b=51)
        assert post("13:30", y=60) == ["raised", "cleared"]


def test_a_sample_is_looked_at_before_its_step_is_over(tmp_path):
    daily = KNOWN.with_columns(y=pl.when(pl.int_range(pl.len()) % 24 == 1).then("y"))
    model = rig.fitted(daily, target="y", delay="1h", every="1h")
    with rig.live(tmp_path, model, rig.Clock("2024-01-13T07:30")) as runner:
        for time, values in ("07:15", {"a": 50, "b": 50}), ("07:30", {"y": 9000}):
            rig.accept(runner, [{"time": f"2024-01-13T{time}", "values": values}])
            eventually(runner.wait_until_applied)
        assert runner.state.begun in runner.state.surprising_steps


def test_readings_are_not_overdue_once_a_slow_clock_is_put_right(tmp_path, model):
    clock = rig.Clock("2024-01-10T12:00")
    with rig.live(tmp_path, model, clock) as runner:
        eventually(runner.wait_until_applied)
        runner.last_good()
        clock.set(KNOWN["time"][-1].isoformat())
        assert not runner.silent()
