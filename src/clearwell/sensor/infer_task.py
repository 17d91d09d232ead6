"""From a table and the user's words to a task, saying each thing that is assumed."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from clearwell.arrays import Ints
from clearwell.errors import ClearwellError
from clearwell.language import join_items, say
from clearwell.messages import list_names
from clearwell.records import Column, Pace, Table
from clearwell.records.calculation.columns import resolve_formulas
from clearwell.sensor.choose_inputs import choose_inputs, explain_uselessness
from clearwell.sensor.delays import Delays
from clearwell.sensor.request import Request, parse_length
from clearwell.sensor.task import Calculation, Signal, Task
from clearwell.timegrid import DAYS, TimeGrid
from clearwell.timeutils import DAY, HOUR, MINUTE, SECOND, format_duration

_ROUND_STEPS = np.array([SECOND, 10 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 2 * HOUR, 6 * HOUR, DAY])
_ABOUT_A_DAY = DAY - 4 * HOUR  # the shortest usual gap of samples that are taken daily
_MUCH_FASTER = 4  # times
_NEARLY_ALL = 0.9
_USUAL_GAP = 0.4  # a quantile below the median, so that days off do not set the spacing


def infer_task(table: Table, request: Request) -> tuple[Task, list[str]]:
    """The task, and a sentence for each assumption."""
    request.check()
    if not table.timed and (request.delay or request.horizon or request.every or request.composite):
        raise ClearwellError(
            say(
                "{source} has no times, which {--delay}, {--horizon}, {--every} and {--composite} need. "
                "Name its time column with {--time}, or leave the option out.",
                source=table.source,
            )
        )
    target = table.column(request.target)
    if reason := explain_uselessness(target):
        raise ClearwellError(
            say(
                '{source}: "{name}" cannot be the target, since {reason}. Choose another column.',
                source=table.source,
                name=target.name,
                reason=reason,
            )
        )
    inputs, delays, notes = choose_inputs(table, target, request)
    make = _make_timed_task if table.timed else _make_untimed_task
    task = replace(_add_calculations(make(inputs, delays), delays), limit=request.limit, floor=request.floor)
    if request.false_alarms is not None:
        task = replace(task, false_alarms=float(request.false_alarms))
    return task, _state_assumptions(task, table) + notes


def _make_untimed_task(inputs: list[Column], delays: Delays) -> Task:
    table, target = delays.table, delays.target
    if not inputs:
        raise ClearwellError(
            say("{source} has no times and no column to use as an input. Add either.", source=table.source)
        )
    signals = tuple(_make_input(column, TimeGrid(), delays) for column in inputs)
    return Task(Signal(target.name, target.unit, 1, 1, daily=False), signals, (0,), TimeGrid(), timed=False)


def _make_timed_task(inputs: list[Column], delays: Delays) -> Task:
    table, target, request = delays.table, delays.target, delays.request
    grid = _choose_grid(target, inputs, request)
    if uneven := [format_duration(horizon) for horizon in request.horizons if horizon % grid.every]:
        raise ClearwellError(
            say(
                "{--horizon} {horizon} is not a whole number of the data's steps of {step}. "
                "Choose one that is.",
                horizon=uneven[0],
                step=format_duration(grid.every),
            )
        )
    result = _make_signal(target, grid, delays.of_target)
    if request.composite:
        result = _make_composite(result, target, table)
    signals = tuple(_make_input(column, grid, delays) for column in inputs)
    return Task(result, signals, request.horizons, grid, timed=True)


def _add_calculations(task: Task, delays: Delays) -> Task:
    """`task` with the formulas of its calculated signals, and a signal for each of their measured parts."""
    table, signals = delays.table, {signal.name: signal for signal in task.signals}
    formulas = resolve_formulas(table, map(table.column, signals))
    columns = {name: table.column(name) for formula in formulas for name in formula.parts}
    paces = {name: Pace.of(column) for name, column in columns.items()}
    if task.composite:  # it stands for its whole day, though it may carry the time of its collection
        results = [column.name for column in delays.results if column.name in paces]
        paces |= {name: replace(paces[name], dated=True) for name in results if not paces[name].running}
    calculated = {formula.name for formula in formulas}
    return replace(
        task,
        calculations=tuple(Calculation(f, tuple(paces[name] for name in f.parts)) for f in formulas),
        parts=tuple(
            signals.get(name) or _make_input(column, task.grid, delays)
            for name, column in columns.items()
            if name not in calculated
        ),
    )


def _make_input(column: Column, grid: TimeGrid, delays: Delays) -> Signal:
    if not delays.table.timed:
        return Signal(column.name, column.unit, 0, 1, daily=False)
    return replace(_make_signal(column, grid, delays.of(column)), ahead=column in delays.ahead)


def _choose_grid(target: Column, inputs: list[Column], request: Request) -> TimeGrid:
    if request.composite:
        return TimeGrid.of_days(request.day_end)
    every = parse_length(request.every, "--every") if request.every else 0
    if target.date_only and every <= DAY:
        return DAYS
    if every:
        return TimeGrid(every)
    own = target.present().times
    fast = [column.present().times for column in inputs if not column.date_only]
    times = np.unique(np.concatenate([own, *fast]))
    step, result_step = _usual_gap(times), _usual_gap(own)
    if request.horizon and result_step > _ABOUT_A_DAY:
        return DAYS
    if step > HOUR and not request.horizon:
        return TimeGrid()  # grab samples: one taken minutes late must not move to the next step
    if step < HOUR and result_step > _MUCH_FASTER * step:
        return TimeGrid(_round_step(min(result_step, HOUR)))
    phases, counts = np.unique(times % step, return_counts=True)
    if len(phases) == 1 or (request.horizon and counts.max() > _NEARLY_ALL * len(times)):
        return TimeGrid(step, int(phases[counts.argmax()]))
    # A forecast has to name its time, so it needs steps. A soft sensor can keep each row's own time.
    return TimeGrid(_round_step(result_step)) if request.horizon else TimeGrid()


def _usual_gap(times: Ints) -> int:
    return int(np.quantile(np.diff(times), _USUAL_GAP, method="lower")) if len(times) > 1 else DAY


def _round_step(step: int) -> int:
    return int(_ROUND_STEPS[np.abs(np.log(_ROUND_STEPS / step)).argmin()])


def _make_signal(column: Column, grid: TimeGrid, delay: int) -> Signal:
    times = column.present().times
    stamps = np.unique(grid.stamps(times, date_only=column.date_only))
    daily = column.date_only or (grid.daily and len(stamps) > _NEARLY_ALL * len(times))
    return Signal(column.name, column.unit, delay, _usual_gap(stamps), daily)


def _make_composite(signal: Signal, target: Column, table: Table) -> Signal:
    times = target.present().times
    dates = np.unique(times - times % DAY)
    if len(dates) <= _NEARLY_ALL * len(times):
        raise ClearwellError(
            say(
                '{source}: "{name}" has several results a day, so they are not daily composites. '
                "Leave {--composite} out.",
                source=table.source,
                name=target.name,
            )
        )
    return replace(signal, spacing=_usual_gap(dates), daily=True)


def _state_assumptions(task: Task, table: Table) -> list[str]:
    notes: list[str] = [say('Target "{name}": a {kind}.', name=task.target.name, kind=task.describe())]
    groups = groupby(sorted(task.inputs, key=_timing_of), _timing_of)
    notes += [_describe_inputs(list(signals), timed=task.timed) for _, signals in groups]
    if not task.inputs:
        notes.append(say("There are no inputs, so only earlier results and the time are used."))
    if ahead := [signal.name for signal in task.inputs if signal.ahead]:
        notes.append(
            say(
                "The test had perfect foresight of {names}. With real forecasts or plans in their place, "
                "errors will be larger.",
                names=list_names(ahead),
            )
        )
    if task.timed:
        notes.append(say("Steps are {steps}.", steps=task.grid.describe()))
        notes.append(say("Times are local to {zone}.", zone=table.conventions.timezone))
    if task.limit is not None or task.floor is not None:
        notes.append(say("A limit or floor applies to each predicted value, not to a daily or monthly mean."))
    return notes


def _timing_of(signal: Signal) -> tuple[bool, int]:
    return signal.ahead, 0 if signal.ahead else signal.delay


def _describe_inputs(signals: list[Signal], *, timed: bool) -> str:
    """Of some that have the same timing."""
    names = join_items(say('"{name}"', name=signal.name) for signal in signals)
    if not timed:
        return say("Inputs: {names}.", names=names)
    if signals[0].ahead:
        return say("Inputs known up to the predicted time: {names}.", names=names)
    if delay := signals[0].delay:
        return say("Inputs known {delay} after sampling: {names}.", delay=format_duration(delay), names=names)
    return say("Inputs known at their own time: {names}.", names=names)
