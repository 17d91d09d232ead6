import threading
from concurrent.futures import ThreadPoolExecutor

import numba
import pytest

from clearwell.kernels import threads
from clearwell.kernels.threads import one_thread, parallel_map, thread_count


def test_one_thread_keeps_work_on_the_calling_thread_until_it_ends(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 4)
    with one_thread():
        assert set(parallel_map(lambda _: threading.get_ident(), range(8))) == {threading.get_ident()}
    assert thread_count() == 4


def test_the_caller_works_on_while_every_other_thread_is_taken(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    free, pool = threading.Event(), ThreadPoolExecutor(1)
    monkeypatch.setattr(threads, "_pool", lambda process: pool)
    with pool:
        taken = pool.submit(free.wait, 10)
        found = parallel_map(lambda item: (item, thread_count(), taken.done()), range(3))
        free.set()
    assert found == [(0, 1, False), (1, 1, False), (2, 1, False)]


def test_of_several_errors_the_first_items_is_raised(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    second_begun, third_failed = threading.Event(), threading.Event()

    def work(item):
        if item == "first":
            return second_begun.wait(10)
        if item == "second":
            second_begun.set()
            third_failed.wait(10)
        third_failed.set()
        raise ValueError(item)

    with pytest.raises(ValueError, match="second"):
        parallel_map(work, ["first", "second", "third"])
