import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

from fewpoint.core.errors import FewpointError
from fewpoint.io import read_labels, write
from fewpoint.recipes.sample_labels import sample_labels
from fewpoint.recipes.sparse_labels import ClickRule
from fewpoint.simulation import simulate_scan
from fewpoint.ui.commands import sample_labels as command


@pytest.fixture(scope="module")
def cloud():
    return simulate_scan(size=30)


@pytest.mark.parametrize("pattern", ["uniform", "per-object", "clustered", "viewpoints", "easy"])
def test_the_file_is_frozen_and_reads_back_as_true_labels(tmp_path, cloud, pattern):
    scans = [tmp_path / "a.laz", tmp_path / "b.laz"]
    for path in scans:
        write(path, cloud)
    for name, seed in [("one", 1), ("same", 1), ("other", 2)]:
        command.sample_labels(scans, tmp_path / f"{name}.csv", count=101, pattern=pattern, seed=seed)
    one, same, other = ((tmp_path / f"{name}.csv").read_text() for name in ("one", "same", "other"))
    assert one == same != other
    labels = read_labels(scans, tmp_path / "one.csv")
    assert [len(scan) for scan in labels.scans] == [50, 51]
    assert all(np.array_equal(s.classes, cloud.fields["classification"][s.index]) for s in labels.scans)


def test_a_rate_counts_raw_points_but_clicks_only_labelled_ones():
    target = np.where(np.arange(10_000) % 2, -1, 3)
    for rate, expected in [(0.01, 100), (1e-6, 1), (1, 5000)]:
        clicks = ClickRule(label_rate=rate).draw(
            np.zeros((10_000, 3)), target, None, np.random.default_rng(0)
        )
        assert target[np.unique(clicks)].tolist() == [3] * expected


def test_per_object_clicks_each_object_once_and_the_ground_too(cloud):
    assert sorted(sample_labels(cloud, pattern="per-object").instance) == sorted(
        set(cloud.fields["instance"])
    )


def test_clustered_clicks_lie_closer_together(cloud):
    uniform, clustered = (sample_labels(cloud, count=200, pattern=p).xyz for p in ("uniform", "clustered"))
    assert KDTree(clustered).query(cloud.xyz)[0].mean() > 1.3 * KDTree(uniform).query(cloud.xyz)[0].mean()


def test_viewpoints_do_not_see_into_a_closed_ball():
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(12_000, 3))
    xyz = (
        directions
        / np.linalg.norm(directions, axis=1, keepdims=True)
        * np.repeat([10, 2, 0.5], 4000)[:, None]
    )
    clicks = ClickRule(pattern="viewpoints", label_count=300).draw(xyz, np.zeros(12_000, int), None, rng)
    assert clicks.max() < 8000


def test_easy_clicks_favour_the_class_with_least_border():
    rng = np.random.default_rng(0)
    xyz = rng.random((9000, 3)) * [3, 1, 0]
    target = np.where(xyz[:, 0] < 1, 0, rng.integers(1, 3, 9000))
    assert np.mean(target[ClickRule(pattern="easy", label_count=200).draw(xyz, target, None, rng)] == 0) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "how many"),
        ({"count": 10**7}, "only"),
        ({"rate": 2}, "100%"),
        ({"count": 5, "pattern": "x"}, "one of"),
    ],
)
def test_an_impossible_request_is_refused(cloud, options, message):
    with pytest.raises(FewpointError, match=message):
        sample_labels(cloud, **options)


def test_the_gradient_example_shows_a_bias_that_ideal_weights_remove(tmp_path, cloud, monkeypatch, capsys):
    write(tmp_path / "scan.laz", cloud)
    monkeypatch.setattr(
        sys, "argv", ["example", str(tmp_path / "scan.laz"), "-o", str(tmp_path / "plot.png")]
    )
    runpy.run_path(str(Path(__file__).parents[2] / "examples/gradient_analysis.py"), run_name="__main__")
    error = {line[:26].strip(): float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()}
    assert error["uniform, no weights"] == pytest.approx(30_000**-0.5, rel=0.35)
    assert error["easy, no weights"] > 3 * error["easy, ideal p/p'"]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_scans_with_one_name_are_told_apart_by_their_folders(cloud, tmp_path):
    for room in "ab":
        write(tmp_path / room / "scan.laz", cloud)
    clicks = sample_labels(tmp_path, count=40)
    assert set(clicks.scan) == {"a/scan.laz", "b/scan.laz"}
    assert list(map(len, read_labels(tmp_path, clicks).scans)) == [20, 20]
