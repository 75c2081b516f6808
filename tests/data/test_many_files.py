import tracemalloc

import numpy as np
import pytest

import fewpoint
from fewpoint import Cloud, Settings
from fewpoint.api.train import read_stores
from fewpoint.data.labelled_tiles import LabelledTiles
from fewpoint.data.measuring import measure, with_labels
from fewpoint.io import open_scans, read_labels
from fewpoint.simulation import simulate_scan


def labelled_tiles(scans, **options):
    opened = open_scans(scans)
    labels = read_labels(opened, label_field="classification", instance_field="instance")
    settings = Settings(backbone="moments")
    stores, labels = read_stores(opened, labels, settings, **options)
    return LabelledTiles(stores, labels, with_labels(measure(stores, settings), labels, settings))


@pytest.mark.parametrize("from_one", [False, True])
def test_the_objects_of_a_survey_are_whole_and_apart(from_one):
    truth = simulate_scan(seed=1, size=60, density=4)
    ids = truth.fields["instance"]
    west = truth.xyz[:, 0] < truth.xyz[ids == np.bincount(ids)[1:].argmax() + 1, 0].mean()
    given = ids.copy()
    if from_one:  # the east's own objects take the ids of the west's that lie farthest from them
        ours, theirs = np.setdiff1d(ids[~west], ids[west]), np.setdiff1d(ids[west], ids[~west])
        ours, theirs = (sorted(each, key=lambda i: truth.xyz[ids == i, 0].mean()) for each in (ours, theirs))
        for own, other in zip(ours[::-1], theirs[:4], strict=False):
            given[ids == own] = other
    fields = {"classification": truth.fields["classification"], "instance": given}
    scans = [Cloud(truth.xyz[part], {k: v[part] for k, v in fields.items()}) for part in (west, ~west)]
    (scene,) = labelled_tiles(scans, tiles=True)
    pairs = np.unique(np.c_[np.r_[ids[west], ids[~west]][scene.keys], scene.instance], axis=0)
    assert len(pairs) == len(set(pairs[:, 0])) == len(set(pairs[:, 1])) == ids.max() + 1


def test_training_holds_neither_the_points_nor_the_labels_of_every_file(tmp_path, monkeypatch):
    monkeypatch.setattr("fewpoint.core.spill.IN_MEMORY", 1000)
    monkeypatch.setattr("fewpoint.io.scan._POINTS_KEPT_OPEN", 1000)
    scan = simulate_scan(size=50, density=8)
    for number in range(12):
        fewpoint.write(tmp_path / f"{number}.laz", scan)
    labelled_tiles([tmp_path / "0.laz"], tiles=False)  # loads the libraries
    tracemalloc.start()
    try:
        tiles = labelled_tiles(tmp_path, tiles=False)
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert tiles.clicks.sum() == 12 * len(scan)
    assert held < 10 * 12 * len(scan)  # the labels alone take 17 bytes a point
