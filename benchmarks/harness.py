"""What every speed benchmark shares."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    """One measurement, beside a peer's from the same run where there is one."""

    work: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    unit: str = "s"
    note: str = ""  # such as each side's error, to show that the results are of equal quality


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of `repeats` runs, in seconds. Warm compiled code up first."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
