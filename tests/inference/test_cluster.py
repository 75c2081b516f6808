"""A real Dask scheduler and worker processes, on loopback."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import fewpoint
from fewpoint import FewpointError
from fewpoint.data import margins, tiling
from fewpoint.inference import cluster
from fewpoint.inference.result import ScanResult
from fewpoint.inference.survey import layout

distributed = pytest.importorskip("distributed")


@pytest.fixture
def job(suburb, tmp_path, monkeypatch):
    """Predicts a scan of several tiles or a survey of several jobs, and gives the bytes of the results."""
    monkeypatch.chdir(tmp_path)
    fewpoint.write("scan.laz", scan := suburb.scan)
    for number, rows in enumerate(np.array_split(np.argsort(scan.xyz[:, 0]), 3)):
        cloud = fewpoint.Cloud(scan.xyz[rows], {"intensity": scan.fields["intensity"][rows]})
        fewpoint.write(f"survey/{number}.laz", cloud)

    def run(name, *, tiles=False, **options):
        with monkeypatch.context() as patch:
            if tiles:
                patch.setattr(layout.Layout, "jobs", lambda _, numbers: [[number] for number in numbers])
            else:
                patch.setattr(tiling, "TILE_POINTS", 12_000)
            given = "survey" if tiles else "scan.laz"
            outcomes = fewpoint.predict(suburb.model, given, name, tiles=tiles, **options)
        assert all(each.counts and not each.error for each in outcomes)
        return [each.output.read_bytes() for each in outcomes]

    return run


@pytest.fixture
def scheduler():
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as running:
        yield running


def test_results_equal_local_ones_even_when_a_worker_is_killed(job, scheduler, tmp_path, monkeypatch):
    expected, survey, killed = job("local"), job("local-survey", tiles=True), threading.Event()
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, "--no-nanny"]
    command += ["--nthreads=1", "--host=127.0.0.1", "--no-dashboard", "--name"]
    (elsewhere := tmp_path / "elsewhere").mkdir()
    names = ("doomed", "spared")
    workers = [subprocess.Popen([*command, name], cwd=elsewhere, stderr=subprocess.DEVNULL) for name in names]

    run, write, written = distributed.Client.run, ScanResult.write, []

    def run_without_our_disk(client, function, given, **options):
        return run(client, function, [] if isinstance(given, list) else given, **options)

    def kill_midway():
        deadline = time.monotonic() + 120
        while not killed.is_set() and time.monotonic() < deadline:
            busy = [w.name for w in list(scheduler.scheduler.workers.values()) if w.processing]
            if Path("shared/.fewpoint/surveys").exists() and "doomed" in busy:  # the jobs have begun
                workers[0].kill()
                killed.set()
            time.sleep(0.005)

    try:
        scheduler.wait_for_workers(2, 120)
        threading.Thread(target=kill_midway, daemon=True).start()
        with monkeypatch.context() as patch:  # so only the workers can have read and written
            patch.setattr(margins.MarginScene, "tiles", None)
            patch.setattr(ScanResult, "write", None)
            assert job("shared", tiles=True, scheduler=scheduler.scheduler_address) == survey
        assert killed.is_set()
        assert job("remote", scheduler=scheduler.scheduler_address) == expected
        monkeypatch.setattr(distributed.Client, "run", run_without_our_disk)
        monkeypatch.setattr(
            ScanResult, "write", lambda *args, **options: written.append(write(*args, **options))
        )
        assert job("apart", tiles=True, scheduler=scheduler.scheduler_address) == survey
        assert len(written) == 3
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
