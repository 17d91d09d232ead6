"""What running jobs means, wherever they run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Self, TypeVar

from clearwell import progress
from clearwell.errors import ClearwellError
from clearwell.language import say

R = TypeVar("R")

JOBS_PER_CORE = 2  # jobs for each that can run, so that no worker waits for its next
_POLL = 1.0  # seconds


@dataclass(frozen=True)
class Failure:
    """What a job gives in place of a result."""

    reason: str


class Workers(ABC):
    """Runs jobs. A job is a picklable call with no arguments, which carries all the data that it needs."""

    def run(
        self, make: Callable[[int], Callable[[], R]], count: int, description: str
    ) -> Iterator[tuple[int, R | Failure]]:
        """The number and outcome of each of `count` jobs, as they finish. One that fails stops no other.

        A job is made only shortly before it runs, so memory does not grow with `count`.
        """
        running: dict[Future[R | Failure], tuple[int, Callable[[], R]]] = {}
        made = 0
        with progress.stage(description, count) as advance:
            while made < count or running:
                room = self._room(count)
                while made < count and len(running) < room:
                    job = make(made)
                    running[self._submit(job)] = made, job
                    made += 1
                for future in wait(running, _POLL, FIRST_COMPLETED).done:
                    number, job = running.pop(future)
                    yield number, self._outcome(future, job)
                    advance(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None:
        """Drop any unfinished jobs."""

    @abstractmethod
    def _room(self, count: int) -> int:
        """How many of `count` jobs to have in hand at once."""

    @abstractmethod
    def _submit(self, job: Callable[[], R]) -> Future[R | Failure]: ...

    @abstractmethod
    def _outcome(self, future: Future[R | Failure], job: Callable[[], R]) -> R | Failure:
        """The result of a finished `future`, whose worker may have died."""


def attempt(job: Callable[[], R]) -> R | Failure:
    """Run `job` where this is called."""
    try:
        with progress.watched_by(None):
            return job()
    except ClearwellError as error:
        return Failure(str(error))
    except MemoryError:
        return Failure(say("It ran out of memory. Use fewer rows, or a smaller model."))
    except Exception as error:
        return Failure(
            say(
                "Clearwell met a fault of its own; please report it. {fault}",
                fault=f"{type(error).__name__}: {error}",
            )
        )
