"""A block of rows with times through the engine: which of its steps are predicted, and which are kept."""

from dataclasses import replace

import numpy as np

from clearwell.arrays import Ints
from clearwell.records.clock import WEEK
from clearwell.sensor.engine import Engine, one_blas_thread
from clearwell.sensor.supply import Supply
from clearwell.sensor.task import Task

_CONFIRMING = 3  # steps


def replay(before: Engine, supply: Supply, reported: int) -> tuple[Engine, Engine, Ints]:
    """The engine to keep, one that has also predicted the steps left open, and the steps to show.

    The last steps are left open while they may still get inputs. `reported` is the last step shown before.
    """
    engine = _rewound(before, before.absorbed(supply.readings), supply.steps)
    steps = np.union1d(supply.steps, engine.waiting())
    steps = steps[steps <= min(max(supply.closed, reported, before.clock), supply.steps[-1])]
    new = confirmed(np.append(engine.clock, steps[steps > engine.clock]), engine.task)
    kept = engine.issued(new[new <= engine.ready()])
    return kept, kept.issued(steps), steps[np.isin(steps, supply.steps) | (steps > reported)]


def confirmed(steps: Ints, task: Task) -> Ints:
    """`steps` less a last one or two that leap ahead, so that a mistyped date stops no later row."""
    leaps = np.flatnonzero(np.diff(steps) > max(WEEK, 5 * task.target.spacing)) + 1
    unconfirmed = leaps[leaps > len(steps) - _CONFIRMING]
    return steps[: unconfirmed[0]] if len(unconfirmed) else steps


def _rewound(before: Engine, engine: Engine, supplied: Ints) -> Engine:
    """`engine` from before the first issued step whose inputs have changed, but after its last tuning."""
    task = engine.task
    earliest = max(
        max(track.training.tuned_cutoff + task.target.delay, track.ledger.times[0] - track.horizon + 1)
        for track in engine.tracks
    )
    changes = [engine.clock + 1]
    for signal, old, new in zip(task.signals, before.history, engine.history, strict=True):
        if signal is not task.target or task.forecasts:
            was, now = old.measured_at(supplied), new.measured_at(supplied)
            due = supplied[(was != now) & ~np.isnan(now)] + signal.delay
            changes += due[due >= earliest][:1].tolist()
    if (step := min(changes)) > engine.clock:
        return engine
    with one_blas_thread():
        tracks = tuple(t.rewound(t.view(engine.history, task), step + t.horizon) for t in engine.tracks)
    return replace(engine, tracks=tracks, clock=int(tracks[0].ledger.times[-1]) - tracks[0].horizon)
