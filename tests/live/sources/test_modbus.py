"""Against a meter that is built on libmodbus."""

import pytest

from clearwell.live.config import Modbus, Register
from clearwell.live.sources.modbus import ModbusConnector, decode
from tests.live import rig
from tests.live.sources.plant import empty_plant, list_values
from tests.live.sources.servers import meter


def test_each_order_is_read_and_a_failure_is_no_value_and_costs_no_other(tmp_path):
    orders = ("ABCD", "CDAB", "BADC", "DCBA")
    registers = [
        {"tag": "Count", "address": 20},
        {"tag": "Absent", "address": 500},
        {"tag": "Broken", "address": 9, "type": "float32"},
        {"tag": "ORP (mV)", "address": 8, "type": "int16", "scale": 0.1},
        {"tag": "Total", "address": 0, "table": "input", "type": "uint32", "offset": 5},
        *(
            {"tag": order, "address": 2 * k, "type": "float32", "order": order}
            for k, order in enumerate(orders)
        ),
    ]
    settings = Modbus(host="127.0.0.1", port=rig.free_port(), timeout="0.5s", registers=registers)
    clock = rig.Clock()
    with empty_plant(tmp_path, clock) as service:
        connector = ModbusConnector(settings, service)

        def look():
            clock.now += 10
            connector.look()
            return " ".join(connector.problems())

        with meter(tmp_path, settings.port) as functions:
            problems = look()
            assert "Absent: The device has no such address" in problems
            assert "Broken: It sends only blanks" in problems
            assert "Count: The device did not answer" in look()
            assert "Count" not in look()
        assert "No connection" in look()
        with meter(tmp_path, settings.port):
            assert "No connection" not in look()
        connector._release()
        found = list_values(service)
    assert functions == {3, 4}
    assert found == {"Count": ["1", "4", "1"], "ORP (mV)": ["-120.5"] * 4, "Total": ["70005"] * 4} | {
        order: ["1234.5"] * 4 for order in orders
    }


@pytest.mark.parametrize(
    ("words", "type", "order", "number"),
    [
        ([0x40E6, 0x6666], "float32", "ABCD", 7.2),
        ([0x0100], "uint16", "BADC", 1),
        ([0xFFFE, 0xFFFF], "int32", "CDAB", -2),
        ([0, 0, 0x4A00, 0x4093], "float64", "CDAB", 1234.5),
    ],
)
def test_numbers_are_those_worked_by_hand(words, type, order, number):
    assert decode(words, Register(tag="x", address=0, type=type), order) == number
