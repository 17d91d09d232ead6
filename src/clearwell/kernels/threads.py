"""Running kernels side by side. NUMBA_NUM_THREADS caps the cores used; results never depend on it."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import Context, ContextVar
from functools import cache
from typing import TypeVar

import numba
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_NAME = "clearwell-kernel"

_alone = ContextVar("alone", default=False)


def thread_count() -> int:
    """The threads that `parallel_map` would use here: one, inside work that is already spread."""
    nested = threading.current_thread().name.startswith(_NAME)
    return 1 if nested or _alone.get() else int(numba.config.NUMBA_NUM_THREADS)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep this thread's work on this thread, where other jobs have the other cores."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`function` of each item, in order, computed on all cores. The earliest item's error is raised.

    The caller takes each item that no other thread has begun, so it never waits for one to wake or come free.
    """
    work = list(items)
    if len(work) < 2 or thread_count() == 1:
        return [function(item) for item in work]
    futures = [Future[R](), *(_pool(os.getpid()).submit(function, item) for item in work[1:])]
    try:
        for place, item in enumerate(work):
            if futures[place].cancel():
                futures[place] = Context().run(_attempt, function, item)  # as bare as another thread's
                if futures[place].exception():
                    break
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


def _attempt(function: Callable[[T], R], item: T) -> Future[R]:
    outcome = Future[R]()
    try:
        with one_thread():
            outcome.set_result(function(item))
    except Exception as error:
        outcome.set_exception(error)
    return outcome


def one_blas_thread() -> AbstractContextManager[object]:
    """Threads change the order of BLAS's sums, and with it the last digits of a result."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (only the libraries that are loaded by now can be limited)

    return ThreadpoolController()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_count() - 1, thread_name_prefix=_NAME)
