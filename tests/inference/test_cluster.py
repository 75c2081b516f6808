"""A real Dask scheduler and worker processes, on loopback."""

import os
import subprocess
import sys
import threading
import time

import pytest

import fewpoint
from fewpoint import FewpointError
from fewpoint.data import tiling
from fewpoint.inference import cluster

distributed = pytest.importorskip("distributed")


@pytest.fixture
def job(suburb, tmp_path, monkeypatch):
    """Predicts a scan of several tiles into a new folder, and gives the bytes of the result."""
    monkeypatch.setattr(tiling, "TILE_POINTS", 12_000)
    fewpoint.write(tmp_path / "scan.laz", suburb.scan)

    def run(name, **options):
        (outcome,) = fewpoint.predict(suburb.model, tmp_path / "scan.laz", tmp_path / name, **options)
        assert outcome.error is None
        return outcome.output.read_bytes()

    return run


@pytest.fixture
def scheduler():
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as running:
        yield running


def test_results_equal_local_ones_even_when_a_worker_is_killed(job, scheduler):
    expected, killed = job("local"), threading.Event()
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, "--no-nanny"]
    command += ["--nthreads=1", "--host=127.0.0.1", "--no-dashboard", "--name"]
    workers = [subprocess.Popen([*command, name], stderr=subprocess.DEVNULL) for name in ("doomed", "spared")]

    def kill_midway():
        deadline = time.monotonic() + 120
        while not killed.is_set() and time.monotonic() < deadline:
            if any(w.name == "doomed" and w.processing for w in list(scheduler.scheduler.workers.values())):
                workers[0].kill()
                killed.set()
            time.sleep(0.005)

    try:
        scheduler.wait_for_workers(2, 120)
        threading.Thread(target=kill_midway, daemon=True).start()
        assert job("remote", scheduler=scheduler.scheduler_address) == expected
        assert killed.is_set()
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def test_local_worker_processes_give_the_same_result_and_leave_the_environment_alone(job):
    before = dict(os.environ)
    assert job("processes", workers=2) == job("local")
    assert dict(os.environ) == before


def test_a_scheduler_with_no_workers_is_reported(job, scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "WAIT_SECONDS", 1)
    with pytest.raises(FewpointError, match="No workers answer"):
        job("nowhere", scheduler=scheduler.scheduler_address)
