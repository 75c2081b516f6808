"""Object ids stay apart, and placeholders are neither objects nor classes."""

from pathlib import Path

import numpy as np
import pytest
from files.making import save_text, scattered

from fewpoint.api.evaluate import evaluate
from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io import Clicks, Scan, read_clicks, read_labels, write, write_clicks
from fewpoint.io.source import Loaded

XYZ = scattered(200)
CLASSES = np.tile([2, 5], 100)
DISTINCT = [
    np.array([98765.25, 98765.5, 98765.75, 98765.0]),
    np.array([0.1, 0.2, -41234567.1, -41234567.2]),
    2**60 + np.arange(4),
    np.array([5, 2**63 + 5, 2**63 + 6, 2**53 + 5], np.uint64),
]


def scan_of(no_data=None, **fields):
    source = Loaded(Cloud(XYZ, {"classification": CLASSES} | fields))
    source.no_data = no_data or {}
    return Scan(source)


def ids_of(scan):
    return read_labels(scan, label_field="classification", instance_field="tree").scans[0].instance


@pytest.mark.parametrize("values", DISTINCT)
def test_ids_stay_distinct_and_are_the_same_in_every_chunk_and_form(values, small_chunks):
    tree = np.repeat(values, 50)
    ids = ids_of(scan_of(tree=tree))
    assert len(set(ids) - {0}) == 4
    assert np.array_equal(ids, np.repeat(ids[::50], 50))
    write("scan.csv", Cloud(XYZ, {"classification": CLASSES, "tree": tree}))
    assert np.array_equal(ids_of("scan.csv"), ids)
    write_clicks("clicks.csv", Clicks(XYZ, CLASSES, tree))
    write_clicks("again.csv", read_clicks("clicks.csv"))
    for clicks in ("clicks.csv", "again.csv", Clicks(XYZ, CLASSES, tree.tolist())):
        assert np.array_equal(read_labels(XYZ, clicks).scans[0].instance, ids)
    found = Cloud(XYZ, {"classification": CLASSES, "instance": np.arange(200) // 50 + 1})
    assert evaluate(found, scan_of(instance=tree))["mCov"] == 100


def test_long_ids_are_not_rounded_beside_missing_ones():
    tree = np.ma.array(2**60 + np.arange(200) % 4, mask=np.arange(200) % 4 == 0)
    ids = read_labels(XYZ, CLASSES, instance_field=tree).scans[0].instance
    assert (ids[0], len(set(ids))) == (0, 4)
    rows = (
        f"{x},{y},{z},{c},{t or ''}\n" for (x, y, z), c, t in zip(XYZ, CLASSES, tree.tolist(), strict=True)
    )
    assert np.array_equal(ids_of(save_text(Path("a.csv"), "x,y,z,class,tree\n" + "".join(rows))), ids)


@pytest.mark.parametrize(
    ("kind", "last", "declared"),
    [
        ("i4", 9999, True),
        ("f4", 0.1, True),
        ("u1", 255, False),
        ("u2", 2**16 - 1, False),
        ("i4", 2**31 - 1, False),
        ("u4", 2**32 - 1, False),
        ("u8", 2**64 - 1, False),
        ("f4", 2**31 - 1, False),
        ("f8", np.finfo(float).tiny, False),
    ],
)
def test_a_placeholder_is_no_object(kind, last, declared, small_chunks):
    tree, expected = np.repeat(np.array([1, 2, 3, last], kind), 50), np.repeat([1, 2, 3, 0], 50)
    scan = scan_of({"tree": last} if declared else None, tree=tree)
    assert np.array_equal(ids_of(scan), expected)
    scores = evaluate(scan_of(instance=expected), scan, instance_field="tree")
    assert scores["mCov"] == scores["mRec"] == 100


def test_ids_that_count_up_to_their_limit_are_all_objects(small_chunks):
    tree = np.append(65_400 + np.arange(128), np.full(72, 65_535)).astype(np.uint16)
    assert np.array_equal(ids_of(scan_of(tree=tree)), tree)


def test_a_declared_placeholder_is_no_class():
    truth = np.tile(np.array([0, 1, 255, 1], np.uint8), 50)
    scan = scan_of({"truth": 255}, truth=truth)
    labels = read_labels(scan, label_field="truth")
    assert (len(labels), list(labels.names)) == (150, [0, 1])
    assert evaluate(truth.clip(max=1), scan, label_field="truth").points == 150


def test_a_cut_cloud_honours_its_declared_placeholders(monkeypatch):
    monkeypatch.setattr(Loaded, "no_data", {"classification": 99, "instance": 77})
    write(
        "cut.npz", Cloud(XYZ[:3], {"classification": np.array([2, 99, 5]), "instance": np.array([77, 1, 4])})
    )
    (labels,) = read_labels(XYZ, "cut.npz").scans
    assert (labels.index.tolist(), labels.instance.tolist()) == ([0, 2], [0, 4])


ROW = np.column_stack([np.arange(200.0), np.zeros(200), np.zeros(200)])


def objects_of(*files):
    """The groups of points along `ROW` that these files make. Each maps an id to its class and points."""
    paths = [f"{name}.csv" for name in "abc"[: len(files)]]
    for path, objects in zip(paths, files, strict=True):
        rows = [(at, code, instance) for instance, (code, *points) in objects.items() for at in points]
        index, classes, ids = np.array(rows).T
        write_clicks(path, Clicks(ROW[index], classes, ids))
    (labels,) = read_labels(ROW, paths, for_training=False).scans
    return sorted(labels.index[labels.instance == each].tolist() for each in set(labels.instance))


FIRST = {1: (5, 0, 4), 2: (5, 50, 54)}


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([{1: (5, 2), 2: (5, 55)}], [[0, 2, 4], [50, 54, 55]]),
        ([{1: (6, 2, 3)}], [[0, 4], [2, 3], [50, 54]]),
        ([{1: (5, 100, 104), 3: (5, 150)}], [[0, 4], [50, 54], [100, 104], [150]]),
        ([{1: (5, 100, 104), 2: (5, 56, 60)}], [[0, 4], [50, 54], [56, 60], [100, 104]]),
        ([{1: (5, 3), 2: (5, 60)}], [[0, 3, 4], [50, 54, 60]]),
        ([{1: (5, 100, 104)}, {1: (5, 101)}], [[0, 4], [50, 54], [100, 101, 104]]),
    ],
)
def test_an_id_in_two_files_is_one_object_only_where_their_labels_show_it(later, expected, small_chunks):
    assert objects_of(FIRST, *later) == expected


@pytest.mark.parametrize("files", [(FIRST, {1: (5, 6, 10)}), ({1: (5, 0)}, {1: (5, 90)})])
def test_an_id_that_may_be_one_object_or_two_is_refused(files):
    with pytest.raises(FewpointError, match=r"a\.csv and b\.csv both use the object id 1.*different ids"):
        objects_of(*files)
