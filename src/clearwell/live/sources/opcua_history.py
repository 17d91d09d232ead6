"""The values that an OPC UA server has kept of a node, by Part 11 of the specification."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from asyncua import ua
from asyncua.common.node import Node
from asyncua.ua.attribute_ids import AttributeIds

_AT_ONCE = timedelta(days=1)
_NO_DATA = ("BadNoData", "BadNoDataAvailable")  # servers differ: others say GoodNoData, or give no values
_HISTORY_READ = 4  # a bit of a node's access level


class Interval(NamedTuple):
    start: datetime
    end: datetime


def cut_into_days(start: datetime, end: datetime) -> list[Interval]:
    starts = (start + day * _AT_ONCE for day in range(-((start - end) // _AT_ONCE)))
    return [Interval(each, min(each + _AT_ONCE, end)) for each in starts]


async def read_history(node: Node, period: Interval) -> list[Any]:
    """Empty for a period without data. Raises `UaStatusCodeError` if the server refuses."""
    details = ua.ReadRawModifiedDetails(
        IsReadModified=False, StartTime=period.start, EndTime=period.end, ReturnBounds=False
    )
    values: list[Any] = []
    point = None
    while True:
        result = await node.history_read(details, point)
        if result.StatusCode.name in _NO_DATA:
            return values
        result.StatusCode.check()
        more = getattr(result.HistoryData, "DataValues", None) or []  # its body may be null
        # A server may give one continuation point for all the parts, and one that is stuck repeats a part.
        if point and result.ContinuationPoint == point and more[-1:] in ([], values[-1:]):
            return values
        values += more
        if not (point := result.ContinuationPoint):
            return values


async def offers_history(node: Node) -> bool:
    level = await node.read_attribute(AttributeIds.UserAccessLevel, raise_on_bad_status=False)
    return bool(level.Value and (level.Value.Value or 0) & _HISTORY_READ)
