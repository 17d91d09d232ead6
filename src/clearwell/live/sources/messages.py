"""MQTT messages in the shapes that gateways give them, as one topic's readings."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.config import Mqtt, Topic
from clearwell.live.sources.source import LiveSource, Rows
from clearwell.messages import list_names
from clearwell.records import QualityFlag, QualityReader, find_name, read_quality_flag, read_unix_seconds
from clearwell.records.cells.number import read_value
from clearwell.records.column_names import split_unit

_TIME_FIELDS = ("time", "timestamp", "ts")
_TAG_FIELDS = ("tag", "tagname", "tag_name", "id", "name", "metric")
_RANGE_SIGNS = {QualityFlag.ABOVE: ">", QualityFlag.BELOW: "<"}
# What a Sparkplug edge node says of itself.
_HOUSEKEEPING = re.compile(r"bdSeq$|(?:Node|Device) (?:Control|Info)/|Properties/")
_MAX_DEPTH = 4  # of lists and objects within a message
_TAGS_NAMED = 6  # in a fault


class MessageValue(NamedTuple):
    """One value of a message."""

    tag: str | None
    time: object
    value: object
    quality: object = None
    others: object = None  # the fields beside it that mean nothing to us


def read_samples(content: Any, settings: Mqtt) -> list[MessageValue]:
    """The values of a JSON message."""
    return list(_read(content, settings, MessageValue(None, None, None), _MAX_DEPTH))


def _read(content: Any, settings: Mqtt, outer: MessageValue, depth: int) -> Iterator[MessageValue]:
    """What `content` does not say of itself, it has from the object around it."""
    if not (depth and isinstance(content, list | dict)):
        yield outer._replace(value=content)
        return
    if isinstance(content, list):
        for item in content:
            yield from _read(item, settings, outer, depth - 1)
        return
    if "id" in content and "v" in content:  # Kepware's IoT Gateway
        yield MessageValue(str(content["id"]), content.get("t", outer.time), content["v"], content.get("q"))
        return
    fields = dict(content)
    time = _take(fields, (settings.time_field, *_TIME_FIELDS), outer.time)
    own = outer._replace(time=time, quality=_take(fields, (settings.quality_field,), outer.quality))
    if (value := _take(fields, (settings.value_field,), fields)) is not fields:
        names = (settings.tag_field,) if settings.tag_field else _TAG_FIELDS
        tag = outer.tag or _take(fields, names, None)
        yield own._replace(tag=None if tag is None else str(tag), value=value, others=fields)
    elif not fields and outer.tag is None:
        raise ClearwellError(
            say(
                'The message has no "{field}". Check the sender, and value_field.', field=settings.value_field
            )
        )
    elif isinstance(values := fields.get("values", fields), dict):
        for tag, value in values.items():
            name = f"{outer.tag}/{tag}" if outer.tag else tag
            yield from _read(value, settings, own._replace(tag=name), depth - 1)
    else:
        yield from _read(values, settings, own, depth - 1)


def _take(fields: dict[str, Any], names: Sequence[str], absent: object) -> Any:
    """Remove and give the first of the fields `names` that there is, in any case of letters."""
    spellings = {field.casefold(): field for field in fields}
    found = next((spellings[name.casefold()] for name in names if name.casefold() in spellings), None)
    return absent if found is None else fields.pop(found)


class TopicReader:
    """Picks one topic's own values from each message. A tag that was not asked for is never taken."""

    def __init__(self, topic: Topic, settings: Mqtt, source: LiveSource) -> None:
        self.topic, self.source, self._settings = topic, source, settings
        convention = "opc-da" if topic.sparkplug else topic.quality or settings.quality
        self._qualities = QualityReader(settings.quality_field, convention)
        self._has_matched = False

    def read(self, samples: list[MessageValue], published: str, now: float) -> tuple[Rows, str]:
        """The readings in a message on the topic `published`, and why any value is left out."""
        rows, fault = [], ""
        for name, sample in self._choose(samples, published):
            try:
                time = _to_iso_time(now if self.topic.time == "arrival" else sample.time, self._settings)
                rows.append({"time": time, "values": {name: self._apply_quality(sample)}})
            except ClearwellError as error:
                fault = fault or str(error)
        return rows, fault

    def _choose(self, samples: list[MessageValue], published: str) -> list[tuple[str, MessageValue]]:
        samples = [sample for sample in samples if self.topic.column or self._is_measurement(sample)]
        tags = list(dict.fromkeys(sample.tag for sample in samples if sample.tag is not None))
        names = self._name_tags(tags, published)
        chosen = [(names[sample.tag], sample) for sample in samples if sample.tag in names]
        # A gateway sends only the tags that have changed, so later messages may well lack ours.
        lists_changes = self.topic.sparkplug and published.split("/")[2].endswith("DATA")
        if samples and not (chosen or self._has_matched or lists_changes):
            if not tags:
                raise ClearwellError(say("The message names no tag. Set this topic's column, or tag_field."))
            raise ClearwellError(
                say(
                    "The message has {names}, and none is known to be wanted. Set this topic's tag and "
                    "column.",
                    names=list_names(tags[:_TAGS_NAMED]),
                )
            )
        self._has_matched |= bool(chosen)
        first: dict[tuple[str, str], MessageValue] = {}
        for name, sample in chosen:
            if first.setdefault((name, str(sample.time)), sample).others != sample.others:
                raise ClearwellError(
                    say("The message has several values for one time. Set tag_field and tag.")
                )
        return chosen

    def _is_measurement(self, sample: MessageValue) -> bool:
        """Neither a device's controls nor a word such as its site's name becomes a tag."""
        if sample.tag is None or self.source.find_tags(sample.tag):
            return True
        if self.topic.sparkplug and _HOUSEKEEPING.match(sample.tag):
            return False
        return not isinstance(sample.value, str) or read_value(sample.value) is not None

    def _name_tags(self, tags: list[str], published: str) -> dict[str | None, str]:
        """The column of each tag that is wanted."""
        column = self.topic.column
        if not column:
            return {tag: tag for tag in tags if self.source.find_tags(tag) or not self.source.sensors}
        if self.topic.tag:
            return {self.topic.tag: column}
        names: dict[str | None, str] = {None: column}
        if tag := find_name(column, tags, say("The message")):
            names[tag] = tag if split_unit(tag)[1] else column  # a tag's own unit counts
        elif len(tags) == 1 and tags[0] in (published, published.rpartition("/")[2]):
            names[tags[0]] = column
        return names

    def _apply_quality(self, sample: MessageValue) -> object:
        """The value, a bound such as ">200", or a blank."""
        if isinstance(sample.value, ClearwellError):
            raise sample.value
        value, flag = sample.value, self._read_quality(sample.quality)
        if value in (None, "") or (isinstance(value, float) and not math.isfinite(value)):
            return None
        if flag is QualityFlag.GOOD:
            return int(value) if isinstance(value, bool) else value
        if sign := _RANGE_SIGNS.get(flag):
            return sign + str(value).lstrip(sign)
        if flag is QualityFlag.UNKNOWN:
            raise ClearwellError(
                say(
                    'It is not known whether the quality "{mark}" is good. Set this topic\'s quality, such '
                    'as "opc-ua" (0 is good) or "opc-da" (0 is bad).',
                    mark=str(sample.quality)[:80],
                )
            )
        self.source.bad_quality = str(sample.quality)
        return None

    def _read_quality(self, quality: object) -> QualityFlag:
        if quality is None:
            return QualityFlag.GOOD
        flag = self._qualities.read(quality)
        if self._settings.good is not None and not self.topic.sparkplug:
            if str(quality).casefold() in [str(good).casefold() for good in self._settings.good]:
                return QualityFlag.GOOD
            return flag if flag in _RANGE_SIGNS else QualityFlag.BAD
        return read_quality_flag(quality) if flag is QualityFlag.UNKNOWN else flag


def _to_iso_time(time: object, settings: Mqtt) -> str:
    """A number counts seconds or milliseconds from 1970."""
    if time is None:
        raise ClearwellError(
            say(
                'The message has no "{field}". Set time_field, or time = "arrival".',
                field=settings.time_field,
            )
        )
    if not isinstance(time, int | float):
        return str(time)
    seconds = float(read_unix_seconds(time))
    if math.isnan(seconds):
        raise ClearwellError(say("The time is a number, but not one of seconds or milliseconds since 1970."))
    return datetime.fromtimestamp(seconds, UTC).isoformat()
