"""When a step has waited long enough for its readings."""

from collections.abc import Mapping

import numpy as np

from clearwell.sensor.data.dates import complete_until, restore_dates
from clearwell.sensor.online.engine import Engine
from clearwell.sensor.task import Signal, Task
from clearwell.timeutils import FOREVER, NEVER


def driving_signals(task: Task) -> list[Signal]:
    """The signals whose arrival moves time on: no plan, late result, or daily value beside faster ones."""
    prompt = _find_prompt_signals(task)
    return [signal for signal in prompt if not signal.daily] or prompt


def awaited_signals(task: Task) -> list[Signal]:
    """The signals that a step waits for. A daily value holds up only a step that is its whole day."""
    return _find_prompt_signals(task) if task.grid.daily else driving_signals(task)


def ready_until(engine: Engine, reached: Mapping[str, int] | None = None, believed: int = FOREVER) -> int:
    """Steps up to this time need not wait: each input has completed them, or has moved past them.

    `reached` has the latest step for which each signal was sent, if only as a blank. Without it, as in a
    file, every signal has come as far as the furthest. Nothing after the step `believed` counts.
    """
    task, drivers = engine.task, driving_signals(engine.task)
    fastest = min(signal.spacing for signal in drivers)
    latest, complete = {}, {}
    for signal in awaited_signals(task):
        instants = engine.series(signal).raw.times
        instants = instants[: np.searchsorted(instants, believed + task.grid.lead, "right")]
        sent = reached.get(signal.name, NEVER) if reached else NEVER
        latest[signal] = max([*task.grid.stamps(instants[-1:]).tolist(), sent if sent <= believed else NEVER])
        # A slower signal holds up only the step at which its next value is due.
        complete[signal] = complete_until(instants, signal, task) + signal.spacing - fastest - task.grid.lead
    if reached is None:
        latest = dict.fromkeys(latest, max(latest[signal] for signal in drivers))
    return min(max(latest[signal] - 1, complete[signal]) for signal in latest)


def last_good_time(engine: Engine, now: int) -> int:
    """When, up to `now`, a signal that moves time on last had a usable reading."""
    task, found = engine.task, [NEVER]
    for signal in driving_signals(task):
        series = engine.series(signal)
        times = restore_dates(series.raw.times, signal, task)
        usable = ~np.isnan(series.usable_at(task.grid.stamps(series.raw.times)))
        found.append(int(times[usable & (times <= now)].max(initial=NEVER)))
    return max(found)


def _find_prompt_signals(task: Task) -> list[Signal]:
    observed = [signal for signal in task.signals if not signal.ahead]
    return [signal for signal in observed if not signal.delay] or observed
