"""A sensor that rests on the disk does all that one in memory does."""

import numpy as np
import pytest

from clearwell import Sensor
from clearwell.live.sensors import service
from clearwell.sensor.online.output import as_records
from tests.live import rig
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
        rig.end_grace(runner, clock)
        *whole, _ = client.predictions("s")
        assert_same(whole, as_records(model.predict(LATER)))
        exported = Sensor.from_bytes(client.get("/api/sensors/s/model").content)
    assert exported.engine.history[0].bins.measured[-1] == pytest.approx(np.mean(LATER["y"][-3:].to_list()))
