"""Jobs on an existing Dask cluster. Dask schedules them, and runs again those of a worker that is lost."""

import pickle
import pkgutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from clearwell import __version__
from clearwell.errors import ClearwellError
from clearwell.jobs.workers import JOBS_PER_CORE, Failure, R, Workers, attempt
from clearwell.kernels.threads import one_thread
from clearwell.language import say

try:
    import dask
    import distributed
except ImportError as error:
    raise ClearwellError(
        say(
            "--scheduler needs Dask, which comes with the extra `fleet`. In Clearwell's own folder, run: "
            'python -m pip install ".[fleet]"'
        )
    ) from error

CONNECT_TIMEOUT = 5  # seconds
ANSWER_TIMEOUT = 60  # Dask would wait for ever on a scheduler that is lost during a question
FIRST_WORKER_TIMEOUT = 15
NEXT_WORKER_TIMEOUT = 300  # once all are lost: a cluster may be replacing its machines

_VERSION = "clearwell:__version__"
_CENSUS = 1.0  # seconds between counts of the workers


class Cluster(Workers):
    """Each of the workers' threads runs one job, on one core."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._threads, self._counted, self._staffed = 0, -_CENSUS, 0.0
        self._checked: set[str] = set()
        with ExitStack() as stack:
            # Jobs carry their files on purpose, so that workers need no shared disk.
            stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}))
            self._client: Any = stack.enter_context(closing(_connect(address)))
            self._executor = self._client.get_executor(pure=False)
            with self._in_touch():
                self._check_scheduler()
                self._await_worker()
                self._count_workers()
            self._open = stack.pop_all()

    def close(self) -> None:
        self._open.close()

    def _room(self, count: int) -> int:
        if time.monotonic() - self._counted >= _CENSUS:
            with self._in_touch():
                self._count_workers()
        return JOBS_PER_CORE * max(self._threads, 1)

    def _submit(self, job: Callable[[], R]) -> Future[R | Failure]:
        with self._in_touch():
            future: Future[R | Failure] = self._executor.submit(_run, __version__, pickle.dumps(job))
        return future

    def _outcome(self, future: Future[R | Failure], job: Callable[[], R]) -> R | Failure:
        try:
            with self._in_touch():
                return future.result()
        except distributed.KilledWorker:
            return Failure(
                say("Each worker that took it died, most likely for lack of memory. Use fewer rows.")
            )
        except ImportError as error:
            raise ClearwellError(
                say(
                    "A worker of {address} cannot run Clearwell {version}: {error}. Install it there.",
                    address=self._address,
                    version=__version__,
                    error=error,
                )
            ) from error

    @contextmanager
    def _in_touch(self) -> Iterator[None]:
        try:
            if self._client.status != "running":
                raise ConnectionError
            yield
        except (OSError, CancelledError) as error:
            raise ClearwellError(
                say(
                    "Lost the Dask scheduler at {address}. Start it again, and repeat the command.",
                    address=self._address,
                )
            ) from error

    def _check_scheduler(self) -> None:
        """Dask's scheduler opens each task, so it needs Clearwell too."""
        try:
            version = self._client.run_on_scheduler(pkgutil.resolve_name, _VERSION)
        except ImportError:
            version = None
        _require_version(say("The scheduler at {address}", address=self._address), version)

    def _await_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=FIRST_WORKER_TIMEOUT)
        except TimeoutError as error:
            raise self._no_workers() from error

    def _count_workers(self) -> None:
        threads = self._client.nthreads(callback_timeout=ANSWER_TIMEOUT)
        self._counted = time.monotonic()
        if new := [worker for worker in threads if worker not in self._checked]:
            versions = self._client.run(pkgutil.resolve_name, _VERSION, workers=new, on_error="return")
            for worker, version in versions.items():
                if isinstance(version, str | ImportError):  # else it is just leaving
                    _require_version(say("The worker at {address}", address=worker), version)
                    self._checked.add(worker)
        self._threads = sum(threads.values())
        if self._threads:
            self._staffed = self._counted
        elif self._counted - self._staffed > NEXT_WORKER_TIMEOUT:
            raise self._no_workers()

    def _no_workers(self) -> ClearwellError:
        return ClearwellError(
            say(
                "The Dask scheduler at {address} has no workers. Start some with: dask worker {address}",
                address=self._address,
            )
        )


class _Client(distributed.Client):
    def start(self, **options: Any) -> None:
        """Dask leaves a client open if it cannot connect, and its finaliser can then hang the next one."""
        try:
            super().start(**options)  # type: ignore[no-untyped-call]
        except BaseException:
            self.close()  # type: ignore[no-untyped-call]
            raise


def _connect(address: str) -> Any:
    try:
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("the address is empty")
        return _Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise ClearwellError(
            say(
                'No Dask scheduler answers at "{address}" ({error}). Give the address that `dask scheduler` '
                "printed, or leave --scheduler out to use this machine.",
                address=address,
                error=error,
            )
        ) from error


def _require_version(who: str, version: object, wanted: str = __version__) -> None:
    if version != wanted:
        has = f"Clearwell {version}" if isinstance(version, str) else say("no Clearwell")
        raise ClearwellError(
            say(
                "{who} has {has}, and this command is {wanted}. Install the same version there, and restart "
                "it.",
                who=who,
                has=has,
                wanted=wanted,
            )
        )


def _run(version: str, job: bytes) -> object:
    """On a worker, which may have joined since the last count."""
    _require_version(say("A worker"), __version__, version)
    with one_thread():
        return attempt(pickle.loads(job))
