"""What in a table would mislead a model. Findings describe the whole table, and never change it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from clearwell.arrays import Bools, Floats
from clearwell.language import join_sentences, say, say_count
from clearwell.messages import describe_period
from clearwell.records.checks.align import evenly_spaced
from clearwell.records.checks.base import Finding, find_periods
from clearwell.records.checks.copied_swapped import find_copied_or_swapped
from clearwell.records.checks.derived_values import find_fixed_ratios, find_interpolated
from clearwell.records.checks.leakage import find_leakage
from clearwell.records.checks.pegged import check_ceiling
from clearwell.records.checks.sensor_faults import Fault, impossible, screen
from clearwell.records.checks.steps import find_steps
from clearwell.records.quantities import Zero, find_quantity
from clearwell.records.table import Column, Table

_MAX_COMPARED = 100  # in a wider table, only the target is compared with every other column
_MIN_ROWS_FOR_SPIKES = 20
_SPIKE_STEPS = 8  # times the step that nine in ten stay below
_SPIKE_RANGES = 3  # times the range of the middle eight tenths of the values
_NEIGHBOURS = np.arange(-3, 4)


def findings(table: Table, target: str | None = None) -> list[Finding]:
    """The table's faults. With a target, also whether it was calculated, and the inputs that give it away."""
    targets = [table.column(target)] if target is not None else []
    calculated = {formula.name for formula in table.conventions.calc}  # their faults are their parts'
    table = replace(table, columns=tuple(column for column in table.columns if column.name not in calculated))
    targets = [column for column in targets if column.name not in calculated]
    with np.errstate(all="ignore"):
        found = [
            finding for column in table.columns for finding in _check_column(column.present(), table.timed)
        ]
        flat = {finding.columns[0] for finding in found if finding.kind in ("empty", "constant")}
        varying = [column for column in table.columns if column.name not in flat]
        for date_only in (True, False) if table.timed else ():
            found += find_copied_or_swapped([column for column in varying if column.date_only == date_only])
        swapped = {name for finding in found if finding.kind == "swapped" for name in finding.columns}
        found = [each for each in found if each.kind != "step" or each.columns[0] not in swapped]
        copied = [set(finding.columns) for finding in found if finding.kind == "copied"]
        # Of a pair, the smaller is more often the calculated one, as BOD is of COD.
        rest = sorted(varying, key=lambda c: np.nansum(c.values[evenly_spaced(len(c.values), 200)]))
        suspects = targets + (rest if len(varying) <= _MAX_COMPARED else [])
        found += [
            f for f in find_fixed_ratios(varying, suspects, table.timed) if set(f.columns) not in copied
        ]
        for column in targets:
            found += find_interpolated(column.present(), table.timed)
            for name, reason in find_leakage(table, column.name, table.names).items():
                message = say(
                    '"{column}" gives the target away: {reason}. It is left out of the automatic choice.',
                    column=name,
                    reason=reason,
                )
                found.append(Finding("giveaway", (name, column.name), message))
    return [Finding("unread", (), message) for message in table.account.describe_losses()] + found


def _check_column(column: Column, timed: bool) -> Iterator[Finding]:
    name, values = column.name, column.values
    if not len(values):
        yield Finding("empty", (name,), say('"{column}" has no values.', column=name))
        return
    if len(values) > 2 and values.min() == values.max():
        when = describe_period(column.times[0], column.times[-1], timed)
        constant = say(
            '"{column}" is {value} throughout, {period}.', column=name, value=values[0], period=when
        )
        yield Finding("constant", (name,), constant)
        return
    codes = (
        screen(column)
        if timed
        else np.where(impossible(column), Fault.IMPOSSIBLE, Fault.NONE).astype(np.uint8)
    )
    if codes.any():
        for fault in (Fault.DEAD, Fault.FROZEN):
            if (marked := codes == fault.value).any():
                yield _describe_stuck(column, marked, fault)
        if (marked := codes == Fault.IMPOSSIBLE.value).any():
            count = say_count("{count} impossible value", "{count} impossible values", marked.sum())
            message = join_sentences(
                _describe_outliers(column, marked, count, timed), say("Training leaves these out.")
            )
            yield Finding("impossible", (name,), message, find_periods(column.times, marked))
        column = column.select(codes == 0)
    if not timed or find_quantity(name, column.unit).zero is Zero.OFTEN:
        return
    if (marked := _find_spikes(column.values)).any():
        count = say_count("{count} spike", "{count} spikes", marked.sum())
        message = join_sentences(
            _describe_outliers(column, marked, count, timed), say("Spikes may be real, and are kept.")
        )
        yield Finding("spikes", (name,), message, find_periods(column.times, marked))
    yield from check_ceiling(column)
    yield from find_steps(column)


def _describe_stuck(column: Column, marked: Bools, fault: Fault) -> Finding:
    """Tell the whole runs of equal values in which readings are marked."""
    edges = np.flatnonzero(np.diff(column.values, prepend=np.nan, append=np.nan))
    runs = np.flatnonzero(np.logical_or.reduceat(marked, edges[:-1]))
    longest = runs[np.argmax(edges[runs + 1] - edges[runs])]
    start, stop = edges[longest], edges[longest + 1]
    period = describe_period(column.times[start], column.times[stop - 1])
    if len(runs) > 1:
        period = say_count(
            "{period}, and likewise {count} more time",
            "{period}, and likewise {count} more times",
            len(runs) - 1,
            period=period,
        )
    if fault is Fault.DEAD:
        stuck = say(
            '"{column}" reads 0 {period}. These zeros probably mean missing.',
            column=column.name,
            period=period,
        )
    else:
        stuck = say(
            '"{column}" is frozen at {value} {period}.',
            column=column.name,
            value=column.values[start],
            period=period,
        )
    outcome = say_count(
        "Training leaves out {count} reading.", "Training leaves out {count} readings.", marked.sum()
    )
    message = join_sentences(stuck, outcome)
    return Finding(fault.name.lower(), (column.name,), message, find_periods(column.times, marked))


def _describe_outliers(column: Column, marked: Bools, count: str, timed: bool) -> str:
    times, values = column.times[marked], column.values[marked]
    usual = np.median(column.values[evenly_spaced(len(marked), 1000)])
    worst = int(np.argmax(np.abs(values - usual)))
    when = describe_period(times[worst], times[worst], timed)
    details = {"column": column.name, "outliers": count, "value": values[worst], "when": when}
    if len(times) == 1:
        return say('"{column}" has {outliers}: {value} {when}.', **details)
    period = describe_period(times[0], times[-1], timed)
    return say(
        '"{column}" has {outliers} {period}, the farthest being {value} {when}.', period=period, **details
    )


def _find_spikes(values: Floats) -> Bools:
    """Readings that leave their neighbours by far more than the signal usually moves or ranges."""
    marked = np.zeros(len(values), bool)
    if len(values) < _MIN_ROWS_FOR_SPIKES:
        return marked
    rows, steps = evenly_spaced(len(values) - 1, 2000), np.abs(np.diff(values))
    usual, levels = np.sort(steps[rows]), np.sort(values[rows])
    tenth = len(rows) // 10
    far = max(_SPIKE_STEPS * usual[-1 - tenth], _SPIKE_RANGES * (levels[-1 - tenth] - levels[tenth]))
    if far > 0:
        jumps = np.flatnonzero(steps > far)
        suspects = np.union1d(jumps, jumps + 1)
        around = values[np.clip(suspects[:, None] + _NEIGHBOURS, 0, len(values) - 1)]
        marked[suspects] = np.abs(values[suspects] - np.median(around, axis=1)) > far
    return marked
