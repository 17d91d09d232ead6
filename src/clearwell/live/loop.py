"""Work that is done over and over, in a thread that no failure ends."""

import logging
import threading
import time
from collections.abc import Callable

from clearwell.errors import ClearwellError
from clearwell.language import say

Attempt = Callable[[str, Callable[[], object]], bool]  # runs a named job, and says whether it succeeded

_REST_FACTOR, _LONGEST_REST = 10, 30  # a round that took long is followed by a longer rest, in seconds

log = logging.getLogger(__name__)


class Loop(threading.Thread):
    """It calls `work` for each round until `closing` is set, with `rest` seconds between two.

    `work` may give each of its jobs to the `Attempt` that it gets, so that one's failure stops no other.
    """

    def __init__(
        self, name: str, work: Callable[[Attempt], object], closing: threading.Event, rest: float
    ) -> None:
        super().__init__(name=name, daemon=True)
        self.problems: list[str] = []  # of the latest round. Each is logged when it first comes.
        self._job, self._work, self._closing, self._rest = name, work, closing, rest
        self._going = threading.Lock()

    def run(self) -> None:
        took = 0.0
        while not self._closing.wait(max(self._rest, min(_REST_FACTOR * took, _LONGEST_REST))):
            start = time.thread_time()
            self.go_round()
            took = time.thread_time() - start

    def go_round(self) -> None:
        """Any thread may call this."""
        problems: list[str] = []

        def attempt(name: str, job: Callable[[], object]) -> bool:
            try:
                job()
            except Exception as error:
                problems.append(problem := say("{job} failed: {reason}", job=name, reason=error))
                if problem not in self.problems and not self._closing.is_set():
                    log.error("%s", problem, exc_info=not isinstance(error, ClearwellError))
                return False
            return True

        with self._going:
            attempt(self._job, lambda: self._work(attempt))
            self.problems = problems
