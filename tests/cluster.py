"""A real Dask cluster on loopback, started as the manual says."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

from distributed import Client

PATIENCE = 180  # seconds

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class LoopbackCluster:
    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        notice = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", notice)
        self.address = until(lambda: _address(notice))

    def add_workers(self, count, **environment):
        """Each works in the cluster's own folder, so the client's relative paths mean nothing to it."""
        options = "--no-nanny", "--nthreads", "1", "--local-directory", self.folder
        with Client(self.address, timeout=PATIENCE, set_as_default=False) as client:
            before = set(client.nthreads())
            workers = [self._start("worker", self.address, *options, **environment) for _ in range(count)]
            until(lambda: len(set(client.nthreads()) - before) == count)
        return workers

    def _start(self, *arguments, **environment):
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *map(str, arguments), *_LOOPBACK],
            cwd=self.folder,
            env=os.environ | environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process


@contextmanager
def cluster_in(folder):
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack:
        yield LoopbackCluster(folder, stack)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def _address(notice):
    with suppress(OSError, ValueError):
        return json.loads(notice.read_text())["address"]
