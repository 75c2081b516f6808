"""From object clicks to exported objects. This needs no browser, and so can ask for a short training."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

pytest.importorskip("viser")

import fewpoint
from fewpoint.core.settings import Settings
from fewpoint.io import open_scan, read_labels
from fewpoint.simulation import BUILDING, GROUND, TREE, simulate_scan
from fewpoint.ui.labeller.app import App
from fewpoint.ui.labeller.clicks_file import ClicksFile
from fewpoint.ui.labeller.files import Files
from fewpoint.ui.labeller.server import serving
from fewpoint.ui.labeller.shown import Shown
from fewpoint.ui.labeller.stage import Ray


def test_object_clicks_are_exported_as_objects(tmp_path, caplog):
    truth, rng = simulate_scan(size=44, density=6), np.random.default_rng(0)
    classes, objects = truth.fields["classification"], truth.fields["instance"]
    houses = [objects == number for number in np.unique(objects[classes == BUILDING])]
    files = Files.beside(tmp_path / "scan.laz", clicks=None, result=None, model=None)
    fewpoint.write(files.scan, fewpoint.Cloud(truth.xyz, {"intensity": truth.fields["intensity"]}))
    scan = open_scan(files.scan)
    shown, clicks_file = Shown(scan, [], scan.count), ClicksFile(files.clicks, scan)

    with (
        serving("127.0.0.1", 0) as server,
        ThreadPoolExecutor(1) as thread,
        closing(App(server, shown, clicks_file, files, Settings(epochs=3))) as app,
    ):

        def click(mask, count):
            """From above, on points that nothing else covers."""
            rays = (
                Ray(p + np.array([0, 0, 20]), np.array([0, 0, -1.0]), 1e-4)
                for p in rng.permutation(shown.stage.points[mask])
            )
            seen = (ray for ray in rays if mask[app.view.point_under(ray)])
            for _ in range(count):
                app.act(app.label_at, next(seen))

        learning = thread.submit(app.learner.run)
        for name, code in (("ground", GROUND), ("high vegetation", TREE)):
            app.act(app.add_classes, name)
            click(classes == code, 8)
        app.act(app.add_classes, "building")
        for house in houses:
            app.act(app.new_object)
            click(house, 5)
        app.act(app.choose_look, "object")
        app.act(app.export)
        while not (files.result.exists() or learning.done() or "ERROR" in caplog.text):
            time.sleep(0.05)
    learning.result()
    assert "ERROR" not in caplog.text

    result, (clicks,) = fewpoint.read(files.result).fields, read_labels(scan, files.clicks).scans
    assert clicks.instance.max() == len(houses) > 1
    assert np.array_equal(result["classification"][clicks.index], classes[clicks.index])
    assert not result["instance"][result["classification"] != BUILDING].any()
    for house in houses:
        found = result["instance"] == np.bincount(result["instance"][house]).argmax()
        assert (found & house).sum() / (found | house).sum() > 0.5
    assert fewpoint.load(files.model).predict(files.scan).instance.any()
