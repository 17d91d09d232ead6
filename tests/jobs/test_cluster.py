import os
import socket
import sys
import time
from functools import partial

import psutil
import pytest

from clearwell import ClearwellError, __version__, jobs
from clearwell.jobs import cluster as clusters
from clearwell.kernels.threads import thread_count
from tests.cluster import PATIENCE, cluster_in


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setattr(clusters, "CONNECT_TIMEOUT", PATIENCE)
    with cluster_in(tmp_path) as cluster:
        yield cluster


@pytest.mark.parametrize(
    "address", ["tcp://127.0.0.1:{port}", "post://127.0.0.1:{port}", "127.0.0.1:port", ""]
)
def test_an_address_without_a_scheduler_is_named(address, monkeypatch):
    monkeypatch.setattr(clusters, "CONNECT_TIMEOUT", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = address.format(port=reserved.getsockname()[1])
        with pytest.raises(ClearwellError, match=f'No Dask scheduler answers at "{address}"'):
            jobs.connect(address)


def test_without_dask_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.delitem(sys.modules, "clearwell.jobs.cluster")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ClearwellError, match=r'pip install "\.\[fleet\]"'):
        jobs.connect("")


def test_a_cluster_with_no_worker_or_with_another_version_is_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(clusters, "FIRST_WORKER_TIMEOUT", 0.3)
    with pytest.raises(ClearwellError, match="has no workers"):
        jobs.connect(cluster.address)
    (tmp_path / "older").mkdir()
    (tmp_path / "older" / "clearwell.py").write_text('__version__ = "0.0.1"')
    monkeypatch.setattr(clusters, "FIRST_WORKER_TIMEOUT", PATIENCE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "older"), prepend=os.pathsep)
    cluster.add_workers(1)
    with pytest.raises(
        ClearwellError, match=f"worker at .* has Clearwell 0.0.1, and this command is {__version__}"
    ):
        jobs.connect(cluster.address)


def test_jobs_run_on_one_thread_of_a_worker_until_the_scheduler_is_lost(cluster):
    (worker,) = cluster.add_workers(1, NUMBA_NUM_THREADS="4")
    calls = os.getpid, thread_count, partial(pow, 0, -1)
    with jobs.connect(cluster.address) as workers:
        finished = dict(workers.run(calls.__getitem__, 3, "Testing"))
        assert (finished[0], finished[1]) == (worker.pid, 1)
        assert "ZeroDivisionError" in finished[2].reason
        running = workers.run(lambda _: partial(time.sleep, 0.2), 1000, "Testing")
        next(running)
        cluster.scheduler.kill()
        with pytest.raises(ClearwellError, match="Lost the Dask scheduler"):
            list(running)


def test_work_stops_when_the_scheduler_no_longer_answers(cluster, monkeypatch):
    cluster.add_workers(1)
    with jobs.connect(cluster.address) as workers:
        monkeypatch.setattr(clusters, "ANSWER_TIMEOUT", 0.5)
        psutil.Process(cluster.scheduler.pid).suspend()
        with pytest.raises(ClearwellError, match="Lost the Dask scheduler"):
            list(workers.run(lambda _: os.getpid, 1, "Testing"))
        cluster.scheduler.kill()


def test_work_stops_with_advice_once_every_worker_is_gone(cluster, monkeypatch):
    (worker,) = cluster.add_workers(1)
    with jobs.connect(cluster.address) as workers:
        monkeypatch.setattr(clusters, "NEXT_WORKER_TIMEOUT", 0)
        worker.kill()
        with pytest.raises(ClearwellError, match=r"has no workers\. Start some with: dask worker"):
            list(workers.run(lambda _: partial(time.sleep, 1), 5, "Testing"))
