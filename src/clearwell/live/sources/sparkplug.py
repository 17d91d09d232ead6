"""Sparkplug B, as Ignition publishes it. Names and numbers are those of the Sparkplug 3.0 specification."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.sources.messages import MessageValue

_Field = descriptor_pb2.FieldDescriptorProto

# The fields that we read, by message: each one's number and type. A list stands for a repeated field.
_MESSAGES: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    "Payload": {
        "timestamp": (1, "uint64"),
        "metrics": (2, ["Metric"]),
        "seq": (3, "uint64"),
        "body": (5, "bytes"),
    },
    "Metric": {
        "name": (1, "string"),
        "alias": (2, "uint64"),
        "timestamp": (3, "uint64"),
        "datatype": (4, "uint32"),
        "is_null": (7, "bool"),
        "properties": (9, "PropertySet"),
        "int_value": (10, "uint32"),
        "long_value": (11, "uint64"),
        "float_value": (12, "float"),
        "double_value": (13, "double"),
        "boolean_value": (14, "bool"),
        "string_value": (15, "string"),
        "template_value": (18, "Template"),
    },
    "Template": {"metrics": (2, ["Metric"]), "is_definition": (5, "bool")},
    "PropertySet": {"keys": (1, ["string"]), "values": (2, ["PropertyValue"])},
    "PropertyValue": {"int_value": (3, "uint32")},
}
_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # by datatype: these travel unsigned, in two's complement
_CARRIER_BITS = {"int_value": 32, "long_value": 64}
_BOOLEAN = 11  # a datatype
_REBIRTH = "Node Control/Rebirth"
_SESSION = "bdSeq"  # pairs an edge node's death with its birth
_SEQUENCE = 256  # an edge node numbers its messages, and its devices', from 0 to 255 and round again


def _make_payload_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug.proto", package="sparkplug")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            label = _Field.LABEL_REPEATED if isinstance(kind, list) else _Field.LABEL_OPTIONAL
            type_name = kind[0] if isinstance(kind, list) else kind
            added = message.field.add(name=field_name, number=number, label=label)
            if type_name in _MESSAGES:
                added.type, added.type_name = _Field.TYPE_MESSAGE, f".sparkplug.{type_name}"
            else:
                added.type = _Field.Type.Value(f"TYPE_{type_name.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("sparkplug.Payload"))


_Payload = _make_payload_class()


class MissedBirthError(ClearwellError):
    """A value cannot be read without the birth message that declared it."""

    def __init__(self) -> None:
        super().__init__(
            say(
                "The edge node's birth message, which explains its values, came before Clearwell was "
                "listening. Have the node publish it again, or set rebirth = true."
            )
        )


@dataclass
class EdgeNode:
    """What one edge node's births have declared, for itself and its devices."""

    heard: float = 0.0  # when its latest message came
    lacks_birth: bool = False  # whether that had an alias which no birth has explained
    _next: int | None = None  # the number of the message that is due
    _session: object = None
    _names: dict[int, str] = field(default_factory=dict)  # by alias, which is unique within the edge node
    _datatypes: dict[tuple[str, str], int] = field(default_factory=dict)  # by device and name

    def follow(self, kind: str, content: bytes) -> bool:
        """Count a birth, data or device's death. False if a message before it was lost."""
        payload, due = _decode(content), self._next
        self._next = (payload.seq + 1) % _SEQUENCE if payload.HasField("seq") else None
        return kind == "NBIRTH" or due is None or self._next is None or payload.seq == due

    def read(self, kind: str, device: str, content: bytes) -> list[MessageValue]:
        """The values of a birth or data message. `kind` is as in the topic, such as "DDATA".

        In place of a number whose sign only the birth could tell, there is a `MissedBirthError`.
        """
        payload, self.lacks_birth = _decode(content), False
        if kind == "NBIRTH":
            self._forget()
            self._session = _find_session(payload)
        return list(self._read_metrics(payload.metrics, device, "", payload.timestamp))

    def note_death(self, content: bytes) -> bool:
        """False if the death is that of an earlier session, which a broker may announce late."""
        if self._session is not None and _find_session(_decode(content)) not in (None, self._session):
            return False
        self._forget()
        return True

    def _forget(self) -> None:
        self._session = None
        self._names.clear()
        self._datatypes.clear()

    def _read_metrics(self, metrics: Any, device: str, prefix: str, sent: int) -> Iterator[MessageValue]:
        for metric in metrics:
            if metric.name and metric.HasField("alias"):
                self._names[metric.alias] = metric.name
            if not (metric.name or metric.alias in self._names):
                self.lacks_birth = True
                continue
            name, time = prefix + (metric.name or self._names[metric.alias]), metric.timestamp or sent
            if metric.datatype:
                self._datatypes[device, name] = metric.datatype
            if not metric.HasField("template_value"):
                value = _read_value(metric, self._datatypes.get((device, name)))
                yield MessageValue(name, time or None, value, _read_quality(metric))
            elif not metric.template_value.is_definition:
                yield from self._read_metrics(metric.template_value.metrics, device, f"{name}/", time)


def make_rebirth_request(now: float) -> bytes:
    payload = _Payload(timestamp=round(now * 1000))
    payload.metrics.add(name=_REBIRTH, datatype=_BOOLEAN, boolean_value=True)
    return bytes(payload.SerializeToString())


def _decode(content: bytes) -> Any:
    try:
        payload = _Payload.FromString(content)
    except DecodeError:
        raise ClearwellError(say("The message is not Sparkplug B.")) from None
    if payload.body and not any(metric.HasField("timestamp") for metric in payload.metrics):
        raise ClearwellError(say("The message is compressed. Turn compression off in the edge node."))
    return payload


def _find_session(payload: Any) -> object:
    return next((m.long_value or m.int_value for m in payload.metrics if m.name == _SESSION), None)


def _read_value(metric: Any, datatype: int | None) -> object:
    if metric.is_null:
        return None
    for carrier, width in _CARRIER_BITS.items():
        if metric.HasField(carrier):
            return _read_integer(getattr(metric, carrier), width, datatype)
    if metric.HasField("float_value"):
        return float(str(np.float32(metric.float_value)))  # 7.2, and not 7.199999809
    others = ("double_value", "boolean_value", "string_value")
    return next((getattr(metric, carrier) for carrier in others if metric.HasField(carrier)), None)


def _read_integer(number: int, width: int, datatype: int | None) -> int | MissedBirthError:
    if datatype is None and number >> (width - 1):  # negative, or very large
        return MissedBirthError()
    if bits := _SIGNED_BITS.get(datatype or 0):
        half = 1 << (bits - 1)
        return (number + half) % (2 * half) - half
    return number


def _read_quality(metric: Any) -> int | None:
    """192 is good, 0 bad and 500 stale. A metric without the property is good."""
    properties = zip(metric.properties.keys, metric.properties.values, strict=False)
    return next((value.int_value for key, value in properties if key == "Quality"), None)
