"""`predict` on a small file, beside a bare import of the libraries that it cannot do without."""

import compileall
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import clearwell
from benchmarks.harness import Result, best_time, run_command
from clearwell import simulate

SEED = 7
BARE = [sys.executable, "-c", "import numba, polars, scipy.linalg"]


def run() -> Iterator[Result]:
    compileall.compile_dir(Path(clearwell.__file__).parent, quiet=1)  # as pip does when it installs
    sheet = simulate.laboratory(SEED, 2100).drop_nulls("BOD5 (mg/L)")
    for rows, note in (24, "with refits"), (365, ""), (1000, ""):
        with TemporaryDirectory() as name:
            clearwell.fit(sheet[:rows], "BOD5", "COD,SS,Ammonia,pH,Flow").save(Path(name, "sensor.cwm"))
            sheet.slice(rows, 7).write_csv(Path(name, "new.csv"))
            ours = best_time(partial(run_command, "predict sensor.cwm new.csv", Path(name)), 5)
        bare = best_time(partial(subprocess.run, BARE, check=True), 5)
        note = f"{ours / bare:.2f} times the bare import {note}"
        yield Result(f"`predict`, 7 rows after {rows:,} results", ours, "the bare import", bare, note=note)
