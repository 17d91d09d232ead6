"""The one call that applies readings and issues the steps that fall due, for files and the live service."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from clearwell.arrays import Ints
from clearwell.errors import ClearwellError
from clearwell.sensor.data.arrays import are_among, unite
from clearwell.sensor.data.calculated import withdraw_parts
from clearwell.sensor.online.batch import Batch
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.online.readiness import ready_until
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import FOREVER, WEEK

_LEAP_SPACINGS = 5  # a gap of more results than this, and of over a week, may be a mistyped date
_ROUNDING = 1e-9
_CONFIRMING_STEPS = 3  # after such a gap, before it is believed


@dataclass(frozen=True)
class Advanced:
    engine: Engine
    issued: Ints  # the steps that fell due, or were revised
    left_open: Ints  # later steps that have rows, and may still get inputs
    dropped: Ints  # steps that had been issued, and are left with no readings
    problem: str = ""  # why the issued steps hold no prediction


def advance(before: Engine, batch: Batch, *, on_refit: Callable[[], object] | None = None) -> Advanced:
    """Steps that read a late or changed value are issued again. `on_refit` foretells slow work."""
    engine = withdraw_steps(before, batch.withdrawn).with_readings(batch.readings)
    model = before.horizon_models[0]
    logged = model.log.times - model.horizon
    withdrawn = unite(*batch.withdrawn.values())
    # A step that was passed over is predicted once it has a reading. A blank row is not worth going back for.
    passed = replace(engine, last_issued=int(batch.steps.min(initial=FOREVER)) - 1).waiting_steps()
    unlogged = batch.steps[are_among(batch.steps, passed) & ~are_among(batch.steps, logged)]
    named = np.concatenate([unlogged, withdrawn, [batch.reissues]])
    engine = engine.rewind(_first_changed_step(before, engine, named))

    undone = logged[logged > engine.last_issued]
    steps = unite(batch.steps, engine.waiting_steps(), undone[~are_among(undone, withdrawn)])
    steps = steps[(steps > engine.last_issued) & (steps <= max(batch.finished, before.last_issued))]
    believed = max(
        int(drop_date_outliers(np.append(engine.last_issued, steps), engine.task)[-1]), batch.believed
    )
    ready = min(ready_until(engine, batch.reached, believed), believed)
    last_due = max(ready, batch.closes, before.last_issued)
    due, left_open, dropped = (
        steps[steps <= last_due],
        steps[steps > last_due],
        undone[~are_among(undone, steps)],
    )
    if on_refit and engine.needs_refit(due):
        on_refit()
    try:
        return Advanced(engine.predict_steps(due), due, left_open, dropped)
    except ClearwellError as error:  # a step that cannot be predicted must not hold up all later ones
        return Advanced(replace(engine, last_issued=int(due[-1])), due, left_open, dropped, str(error))


def withdraw_steps(engine: Engine, steps: Mapping[Signal, Ints]) -> Engine:
    """`engine` without each signal's readings in its sorted `steps`."""
    history = (
        series.without(steps[signal], signal, engine.task) if signal in steps else series
        for signal, series in zip(engine.task.signals, engine.history, strict=True)
    )
    parts, whole = withdraw_parts(engine.task, engine.parts, tuple(history), steps)
    return replace(engine, history=whole, parts=parts)


def drop_date_outliers(steps: Ints, task: Task) -> Ints:
    """`steps` less a last one or two that leap ahead, so that a mistyped date stops no later row."""
    longest_gap = max(WEEK, _LEAP_SPACINGS * task.target.spacing)
    leaps = np.flatnonzero(np.diff(steps) > longest_gap) + 1
    unconfirmed = leaps[leaps > len(steps) - _CONFIRMING_STEPS]
    return steps[: unconfirmed[0]] if len(unconfirmed) else steps


def _first_changed_step(before: Engine, after: Engine, named: Ints) -> int:
    """The first step that can be issued again and is `named` or reads a changed value; else the next one."""
    task, earliest = after.task, after.earliest_revisable_step()
    changes = [after.last_issued + 1, *named[named >= earliest].tolist()]
    for signal, old, new in zip(task.signals, before.history, after.history, strict=True):
        if new is old:
            continue
        since = new.find_change(old.edits[-1])
        if not signal.ahead and since + signal.delay > after.last_issued:  # no step has read so far
            continue
        times = unite(old.bins.times[old.bins.times >= since], new.bins.times[new.bins.times >= since])
        was = old.measured_at(times)
        changed = ~np.isclose(was, new.measured_at(times), rtol=_ROUNDING, atol=0)
        changed |= old.bins.lookup(times, old.bins.counts, 0) != new.bins.lookup(times, new.bins.counts, 0)
        readers = signal.first_known(times)
        if signal.ahead:
            # A newer plan or weather forecast tells nothing of what could have been issued before it came.
            readers = times - task.horizons[-1]
            readers = np.where(
                np.isnan(was) | (times <= after.last_issued), readers, readers.clip(min=after.last_issued)
            )
        changes += readers[changed & (readers >= earliest)].tolist()
    return min(changes)
