"""Which columns are a sensor's inputs."""

import re
from dataclasses import replace

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import join_with, name_option, say
from clearwell.records import Column, Table, find_leakage
from clearwell.records.calculation.columns import find_formula, trace_parts
from clearwell.records.column_names import words
from clearwell.sensor.delays import Delays
from clearwell.sensor.request import Request, split_list
from clearwell.timeutils import DAY, WEEK, format_time, parse_duration

MAX_INPUTS = 200

_MONEY = re.compile(
    r"\b(?:prices?|costs?|tariffs?|expenses?|usd|eur|gbp|cny|rmb|yuan|precio|cost[eo]s?|prix|coût|\w*preis|\w*kosten)\b"
    r"|(?<![a-z])\$|\$[/)]|[€£¥￥]|价格|[单电水药]价|成本|[电水药剂]费|费用|金额|[(（万]元|元/"
)

# A column has ended if the results outlast it by this many of its own gaps, and by a share of their span.
_ENDED_GAPS = 10
_ENDED_SHARE, _MIN_ENDED, _MAX_ENDED = 0.1, WEEK, 60 * DAY

_NO_NUMBERS = say("it holds no numbers")


def choose_inputs(table: Table, target: Column, request: Request) -> tuple[list[Column], Delays, list[str]]:
    """The inputs, when each column is known, and a sentence for each that is left out or of little use."""
    named = {} if request.inputs is None else _parse_named(table, target, request)
    stated = {column: delay for column, delay in named.items() if delay is not None}
    wanted = [table.column(name) for name in split_list(request.ahead or (), table.find)]
    ahead = _find_ahead(wanted, Delays(table, target, request, stated))
    delays = Delays(table, target, request, stated | dict.fromkeys(ahead, 0), ahead)
    if request.inputs is None:
        inputs, notes = _choose_automatically(delays, wanted)
    else:
        inputs, notes = list(named), _check_named(list(named), delays)
    inputs = list(dict.fromkeys([*inputs, *wanted]))
    if len(inputs) > MAX_INPUTS:
        raise ClearwellError(
            say(
                "{count} inputs are too many. Name at most {most} with {--inputs}.",
                count=len(inputs),
                most=MAX_INPUTS,
            )
        )
    return inputs, delays, notes


def explain_uselessness(column: Column) -> str:
    """Why nothing can be learned from `column`; empty if something can."""
    values = column.present().values
    if not len(values):
        return _NO_NUMBERS
    return say("it is always {value}", value=values[0]) if values.min() == values.max() else ""


def _parse_named(table: Table, target: Column, request: Request) -> dict[Column, int | None]:
    """Each input, with its delay if one is given."""

    def is_whole(text: str) -> object:
        name, at, delay = text.rpartition("@")
        return text in table.names or ("," not in delay and table.find(name) if at else table.find(text))

    inputs: dict[Column, int | None] = {}
    for word in split_list(request.inputs, is_whole):
        name, at, delay = word.rpartition("@")
        if not at or word in table.names:
            name, delay = word, ""
        if delay and not table.timed:
            raise ClearwellError(
                say(
                    '{--inputs}: "{name}" has a delay, but {source} has no times. Leave it out.',
                    name=word,
                    source=table.source,
                )
            )
        column = table.column(name)
        if column is not target:
            inputs[column] = (
                parse_duration(delay, join_with(" ", (name_option("--inputs"), word))) if delay else None
            )
        elif not (request.horizon or delay):
            raise ClearwellError(
                say(
                    '{--inputs}: "{name}" is the target. Leave it out; its earlier results are always used.',
                    name=column.name,
                )
            )
    return inputs


def _find_ahead(wanted: list[Column], delays: Delays) -> tuple[Column, ...]:
    """Those that are `wanted` ahead, and the parts that must then be known ahead too."""
    ahead = list(wanted)
    for column in wanted:
        if column is delays.target:
            raise ClearwellError(
                say('{--ahead}: "{name}" is the target, which cannot be known ahead.', name=column.name)
            )
        parts = trace_parts(delays.table, column)
        late = [p for p in parts if p in delays.results or (p is not column and delays.stated.get(p))]
        if late:
            raise ClearwellError(
                say(
                    '{--ahead}: "{name}" cannot be known ahead, since "{part}" is a late result '
                    "or gives the target.",
                    name=column.name,
                    part=late[0].name,
                )
            )
        ahead += parts
    return tuple(ahead)


def _check_named(inputs: list[Column], delays: Delays) -> list[str]:
    if not delays.table.timed:
        for column in inputs:
            if why := _explain_result(column, delays):
                raise ClearwellError(
                    say(
                        '{--inputs}: "{name}" gives the answer, since {reason}. Leave it out.',
                        name=column.name,
                        reason=why,
                    )
                )
        return []
    reasons = {column.name: _explain_absence(column, delays.target) for column in inputs}
    return [
        say('"{name}" may be of little use: {reason}.', name=name, reason=why)
        for name, why in reasons.items()
        if why
    ]


def _choose_automatically(delays: Delays, wanted: list[Column]) -> tuple[list[Column], list[str]]:
    table, target = delays.table, delays.target
    others = [column for column in table.columns if column is not target and column not in wanted]
    reasons = {}
    for column in others:
        why = _explain_absence(column, target) if table.timed else _explain_result(column, delays)
        if why := explain_uselessness(column) or _explain_money(table, column) or why:
            reasons[column.name] = why
    reasons |= _find_leaks(delays, [column for column in others if column.name not in reasons])
    notes: list[str] = [
        say('"{name}" is left out: {reason}.', name=name, reason=reason) for name, reason in reasons.items()
    ]
    return [column for column in others if column.name not in reasons], notes


def _find_leaks(delays: Delays, candidates: list[Column]) -> dict[str, str]:
    """The candidates that the plant calculated from a result. Our own formulas need no searching for."""
    table, own = delays.table, trace_parts(delays.table, delays.target)
    measured = [column for column in table.columns if not find_formula(table, column)]
    leaks: dict[str, str] = {}
    for result in dict.fromkeys([delays.target, *delays.results]):
        searched = replace(table, columns=tuple(dict.fromkeys([*measured, result])))
        leaks = find_leakage(searched, result.name, [c.name for c in measured if c not in own]) | leaks
    reasons = {}
    for column in candidates:
        for part in trace_parts(table, column):
            if part.name in leaks:
                through_part = say('its part "{name}" gives the target away', name=part.name)
                reasons[column.name] = leaks[part.name] if part is column else through_part
    return reasons


def _explain_money(table: Table, column: Column) -> str:
    """A cost follows from what was dosed or treated, and is worked out afterwards."""
    names = [part.name for part in (column, *trace_parts(table, column))]
    is_money = any(_MONEY.search(f"{words(name)} {name}") for name in names)
    return say("it is a price or a cost") if is_money else ""


def _explain_result(column: Column, delays: Delays) -> str:
    """Without times, no delay can keep a formula's parts from giving the target away."""
    shared = [part for part in trace_parts(delays.table, column) if part in delays.results]
    if not shared:
        return ""
    if shared[0] is column:
        return say("it is a part of the target")
    return say('it is calculated from "{name}"', name=shared[0].name)


def _explain_absence(column: Column, target: Column) -> str:
    """Why `column` could not serve beside the results, or after them; empty if it could."""
    own, results = column.present().times, target.present().times
    if not len(own):
        return _NO_NUMBERS
    # A day's slack lets a date meet the times within it.
    if not ((own > results[0] - DAY) & (own < results[-1] + DAY)).any():
        return say("it shares no dates with the results")
    share = np.clip(_ENDED_SHARE * (results[-1] - results[0]), _MIN_ENDED, _MAX_ENDED)
    patience = max(share, _ENDED_GAPS * np.median(np.diff(own)) if len(own) > 1 else 0)
    # The last two results may have mistyped dates.
    if results[max(len(results) - 3, 0)] - own[-1] > patience:
        return say("it ended at {time}, long before the results did", time=format_time(own[-1]))
    return ""
