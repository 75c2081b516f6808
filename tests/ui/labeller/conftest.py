from contextlib import ExitStack, contextmanager
from dataclasses import replace
from threading import Thread
from types import SimpleNamespace

import numpy as np
import pytest

import fewpoint
from fewpoint.core.settings import Settings
from fewpoint.io import open_scan, write_clicks
from fewpoint.simulation import BUILDING, CLASS_NAMES, GROUND, TREE, simulate_scan
from fewpoint.ui.labeller import Files
from fewpoint.ui.labeller.routes import application
from fewpoint.ui.labeller.server import serving
from fewpoint.ui.labeller.workspace import Workspace


@pytest.fixture(scope="session")
def village():
    """A simulated scan in map coordinates, with its true classes and objects."""
    cloud = simulate_scan(size=44, density=6)
    return replace(cloud, xyz=cloud.xyz + np.array([500_000, 5_400_000, 100]), crs="EPSG:32632")


@pytest.fixture
def site(village, tmp_path):
    """The village's `files`, its `xyz`, `classes` and `objects`, and `seed`, which saves some true clicks."""
    files = Files.beside(tmp_path / "scan.laz", clicks=None, result=None, model=None)
    own = {name: village.fields[name] for name in ("intensity", "red", "green", "blue")}
    fewpoint.write(files.scan, replace(village, fields=own))
    xyz, classes = fewpoint.read(files.scan).xyz, village.fields["classification"]

    def seed():
        rng = np.random.default_rng(0)
        picks = [rng.choice(np.flatnonzero(classes == code), 8, False) for code in (GROUND, TREE, BUILDING)]
        picks = np.concatenate(picks)
        write_clicks(files.clicks, fewpoint.Clicks(xyz[picks], [CLASS_NAMES[c] for c in classes[picks]]))

    return SimpleNamespace(
        files=files, xyz=xyz, classes=classes, objects=village.fields["instance"], seed=seed
    )


@pytest.fixture
def serve():
    """Starts a labeller in this process, in place of any earlier one, and gives its address."""

    @contextmanager
    def running(files, points):
        work = Workspace(open_scan(files.scan), files, Settings(), points)
        list(work.load())
        learning = Thread(target=work.learn)
        with serving(application(work), "127.0.0.1", 0) as address:
            learning.start()
            try:
                yield address
            finally:
                work.close()
                learning.join()

    with ExitStack() as stack:

        def start(files, points=500_000):
            stack.close()
            return stack.enter_context(running(files, points))

        yield start
