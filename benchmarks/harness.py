"""What every speed benchmark shares."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

_REFUSED = 2  # the exit status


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


def run_command(line: str, folder: Path) -> str:
    """Run `clearwell` in a new process. Gives its refusal, if any, and raises for a fault."""
    words = [sys.executable, "-m", "clearwell", *line.split()]
    done = subprocess.run(words, cwd=folder, capture_output=True, encoding="utf-8")
    if done.returncode not in (0, _REFUSED):
        raise RuntimeError(done.stderr)
    return done.stderr.splitlines()[-1] if done.returncode else ""
