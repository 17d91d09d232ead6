from dataclasses import replace

import numpy as np
import pytest

from clearwell import ClearwellError
from clearwell.live.readings import check_readings
from clearwell.live.web.entry.entries import read_typed
from clearwell.records import Loaded, read
from tests.live import rig
from tests.live.rig import COD

FLOW = "Flow (m3/h)"


@pytest.mark.parametrize(("word", "flow"), [("OFF", 0), ("on", 1)])
def test_an_analysers_state_is_blank_in_a_message_as_in_a_file(word, flow):
    row = {"time": "2025-01-02T08:00", "values": {COD: word, FLOW: word}}
    sent = check_readings(row, rig.sensor("cod"), rig.Clock("2025-06-10T12:00")()).columns
    rows = [f"Time,{COD},{FLOW}", *(f"2025-01-01 0{hour}:00,20,300" for hour in range(5))]
    filed = read(Loaded("log.csv", "\n".join([*rows, f"2025-01-02 08:00,{word},{word}"]).encode()))
    for name, expected in ((COD, np.nan), (FLOW, flow)):
        np.testing.assert_equal([sent[name].values[-1], filed.column(name).values[-1]], [expected] * 2)


def test_an_analysers_state_cannot_be_typed_as_its_result():
    cod = rig.sensor("cod").task.target
    with pytest.raises(ClearwellError, match='"OFF" is no value'):
        read_typed("2025-01-02T08:00", {cod: "OFF"}, dated=False)
    [entry] = read_typed("2025-01-02T08:00", {replace(cod, name="Pump", unit=""): "OFF"}, dated=False)
    assert entry.values[0][1] == 0
