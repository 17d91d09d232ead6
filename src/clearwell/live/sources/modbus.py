"""Readings from a meter or controller, over Modbus TCP. It sends the two requests that read registers."""

import logging
import math
from datetime import UTC, datetime
from typing import NamedTuple, get_args

import numpy as np
from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import PDUexception

from clearwell.errors import ClearwellError
from clearwell.language import join_with, say
from clearwell.live.config import Modbus, Register
from clearwell.live.config.sources import ByteOrder
from clearwell.live.sensors.service import Service
from clearwell.live.sources.base import PollingConnector
from clearwell.live.sources.source import LiveSource
from clearwell.timeutils import SECOND, format_duration

# By exception code, from section 7 of the Modbus Application Protocol Specification.
_REFUSALS = {
    1: say("The device has no such table of registers. Try the other table."),
    2: say("The device has no such address. Addresses start at 0, so a manual's 40001 or 30001 is 0."),
    4: say("The device reports a failure of its own."),
    6: say("The device is busy."),
    10: say("The gateway has no path to this unit. Check the unit's number."),
    11: say("The device behind the gateway did not answer. Check the unit's number."),
}
_DIGITS = 15  # that a scaled number keeps, so that 1205 times 0.1 is 120.5


class _Point(NamedTuple):
    register: Register
    source: LiveSource


class ModbusConnector(PollingConnector):
    def __init__(self, settings: Modbus, service: Service, *, trial: bool = False, label: str = "") -> None:
        name = say(
            "Modbus {host}:{port}, unit {unit}", host=settings.host, port=settings.port, unit=settings.unit
        )
        super().__init__(join_with(" ", (name, label)), service, settings.every, trial=trial)
        self._settings = settings
        self._points = [
            _Point(each, self._add_source(each.tag, settings, each.tag)) for each in settings.registers
        ]
        self.orders: dict[str, dict[str, float]] = {}  # on trial, each tag's value in each byte order
        self._client = ModbusTcpClient(
            settings.host, port=settings.port, timeout=settings.timeout / SECOND, retries=0
        )
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # each failure is a fault of ours

    def _look(self) -> None:
        for register, source in self._points:
            if self._closing.is_set():
                return
            try:
                words = self._read(register)
                number, fault = decode(words, register, register.order), ""
                if self._trial:
                    self.orders[register.tag] = {
                        each: decode(words, register, each) for each in get_args(ByteOrder)
                    }
            except ClearwellError as error:
                number, fault = math.nan, str(error)
            source.bad_quality = "" if math.isfinite(number) else str(number)
            time = datetime.fromtimestamp(int(self.service.shared.clock()), UTC).isoformat()
            values = {register.tag: number if math.isfinite(number) else None}
            # A clock that is set back must not make a reading the correction of an earlier one.
            self._deliver(source, [{"time": time, "values": values}], old=True, fault=fault)

    def _release(self) -> None:
        self._client.close()

    def _read(self, register: Register) -> list[int]:
        """One request for each number, so its words belong together and a wrong address costs no other."""
        client, settings = self._client, self._settings
        read = client.read_input_registers if register.table == "input" else client.read_holding_registers
        was_open = client.connected
        if not client.connect():
            raise ConnectionError(say("No connection. Check the host, the port and the firewall."))
        try:
            answer = read(register.address, count=register.count, device_id=settings.unit)
        except (ModbusException, OSError):
            client.close()  # or a late answer could be taken for that to the next request
            if was_open:  # many devices drop a connection that has been idle
                return self._read(register)
            raise ClearwellError(
                say(
                    "The device did not answer within {length}. Check the unit's number and the address.",
                    length=format_duration(settings.timeout),
                )
            ) from None
        if isinstance(answer, PDUexception):
            code = answer.exception_code
            raise ClearwellError(
                _REFUSALS.get(code, say("The device refused the request (exception {code}).", code=code))
            )
        if len(answer.registers) != register.count:
            raise ClearwellError(
                say("The device answered with another number of registers than was asked for.")
            )
        return list(answer.registers)


def decode(words: list[int], register: Register, order: ByteOrder) -> float:
    """The scaled number. In one of 64 bits, CDAB and DCBA reverse all four words."""
    if order in ("CDAB", "DCBA"):
        words = words[::-1]
    content = np.array(words, "<u2" if order in ("BADC", "DCBA") else ">u2").tobytes()
    (raw,) = np.frombuffer(content, np.dtype(register.type).newbyteorder(">"))
    number = float(str(raw))  # 7.2, and not the 7.199999809 that a float32 holds
    return float(f"{number * register.scale + register.offset:.{_DIGITS}g}")
