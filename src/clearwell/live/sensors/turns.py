"""When a sensor works: how many do so at once, and how long a step waits for an input."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from clearwell.live.sensors.state import RunnerState
from clearwell.timeutils import MINUTE, NEVER, SECOND

MAX_PREDICTING, MAX_REFITTING = 4, 2  # more would finish no sooner, and each needs memory while it works

_CATCHING_UP = MINUTE  # for the other inputs of an old step, once a later step has begun


class Turns:
    """Refits queue apart, so that a slow one holds up no sensor that only predicts."""

    def __init__(self) -> None:
        self._predicting = threading.Semaphore(MAX_PREDICTING)
        self._refitting = threading.Semaphore(MAX_REFITTING)

    @contextmanager
    def take(self) -> Iterator[Callable[[], None]]:
        """Wait for a turn to predict. What it gives trades that for a turn to refit."""
        held = self._predicting
        held.acquire()

        def trade() -> None:
            nonlocal held
            held.release()
            held = self._refitting
            held.acquire()

        try:
            yield trade
        finally:
            held.release()


class GraceTimer:
    """Remembers since when each open step has waited."""

    def __init__(self) -> None:
        self._opened: dict[int, float] = {}

    def note(self, state: RunnerState, clock: float) -> None:
        """A result alone opens no wait, since its inputs may be far behind it."""
        self._opened = {step: self._opened.get(step, clock) for step in state.open if step <= state.begun}

    def find_expired(self, state: RunnerState, grace: int, clock: float, now: int) -> int:
        """The latest step that has waited enough, as have all before it. None is cut short by the clock."""
        expired = NEVER
        for step, opened in self._opened.items():
            wait = grace if step == state.begun else min(grace, _CATCHING_UP)
            if (clock - opened) * SECOND < wait or now - step - state.sensor.task.grid.lead < grace:
                break
            expired = step
        return expired
