"""Jobs on this machine: a process for each core, from joblib's pool."""

import signal
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor, cpu_count

from clearwell.jobs.workers import JOBS_PER_CORE, Failure, R, Workers, attempt
from clearwell.kernels.threads import thread_count
from clearwell.language import say

_OUR_THREADS = ("NUMBA_NUM_THREADS", "POLARS_MAX_THREADS")
_BLAS_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_IDLE = 120  # seconds after which a process leaves, as it must if the command was killed


class Machine(Workers):
    """NUMBA_NUM_THREADS caps the cores. A lone job, or any on one core, runs in the calling process."""

    def __init__(self) -> None:
        self._cores = int(min(cpu_count(), thread_count()))
        self._processes = 1
        self._pool: Any = None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool = None

    def _room(self, count: int) -> int:
        if min(count, self._cores) > self._processes:
            self.close()
            self._processes = min(count, self._cores)
        return JOBS_PER_CORE * self._processes if self._processes > 1 else 1

    def _submit(self, job: Callable[[], R]) -> Future[R | Failure]:
        future: Future[R | Failure] = Future()
        if self._processes == 1:
            future.set_result(attempt(job))
            return future
        self._pool = self._pool or self._new_pool(self._processes)
        try:
            future = self._pool.submit(attempt, job)
        except BrokenExecutor as error:
            self.close()
            future.set_exception(error)
        return future

    def _outcome(self, future: Future[R | Failure], job: Callable[[], R]) -> R | Failure:
        if not isinstance(future.exception(), BrokenExecutor):
            return future.result()
        # A process that dies takes the pool's other jobs with it. Each runs again, alone, to show whose fault
        # it was.
        alone = self._new_pool(1)
        try:
            outcome: R | Failure = alone.submit(attempt, job).result()
        except BrokenExecutor:
            return Failure(say("Its process died, most likely for lack of memory. Use fewer rows."))
        finally:
            alone.shutdown(kill_workers=True)
        return outcome

    def _new_pool(self, processes: int) -> Any:
        """Its processes leave Ctrl-C to this one, and share the cores among their threads."""
        share = str(self._cores // self._processes)
        return ProcessPoolExecutor(
            processes,
            timeout=_IDLE,
            initializer=signal.signal,
            initargs=(signal.SIGINT, signal.SIG_IGN),
            env=dict.fromkeys(_OUR_THREADS, share) | dict.fromkeys(_BLAS_THREADS, "1"),
        )
