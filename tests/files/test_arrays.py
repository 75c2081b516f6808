"""KITTI and NumPy files."""

from pathlib import Path

import numpy as np
import pytest
from files.making import classify, scattered

from fewpoint.core.errors import FewpointError
from fewpoint.io import check_output, open_scan, open_scans, read

SWEEP = np.column_stack([scattered(origin=np.zeros(3)), np.linspace(0, 1, 200)]).astype("<f4")


@pytest.fixture
def sweep():
    for folder in ("00/velodyne", "00/labels"):
        Path(folder).mkdir(parents=True)
    Path("00/calib.txt").write_text("P0: 1 2 3")
    SWEEP.tofile("00/velodyne/000000.bin")
    (np.arange(200, dtype="<u4") << 16 | 252).tofile("00/labels/000000.label")
    return Path("00/velodyne/000000.bin")


def test_a_sweep_is_read_with_its_labels(sweep):
    (scan,) = open_scans("00")
    cloud = scan.read()
    assert np.array_equal(cloud.xyz, SWEEP[:, :3])
    assert np.array_equal(cloud.fields["intensity"], SWEEP[:, 3])
    assert set(cloud.fields["classification"]) == {252}
    assert np.array_equal(cloud.fields["instance"], np.arange(200))


def test_a_sweep_is_written_with_a_label_file_beside_it(sweep):
    classify(sweep, "out/first.bin", 40, objects=True)
    classify("out/first.bin", "out/second.bin", 48, objects=True)
    assert Path("out/second.bin").read_bytes() == sweep.read_bytes()
    assert np.array_equal(np.fromfile("out/second.label", "<u4"), np.arange(200) << 16 | 48)
    fields = read("out/second.bin").fields
    assert (set(fields["original_class"]), set(fields["confidence"])) == ({252}, {0.75})


def test_an_output_may_not_replace_the_true_labels(sweep):
    with pytest.raises(FewpointError, match=r"000000\.label is also an input"):
        check_output("00/labels/000000.bin", [], open_scan(sweep))


def test_labels_of_another_sweep_are_refused(sweep):
    np.zeros(150, "<u4").tofile("00/labels/000000.label")
    with pytest.raises(FewpointError, match=r"150 values.*200 points"):
        read(sweep)


def test_a_sweep_with_five_values_for_each_point_is_not_misread():
    np.column_stack([SWEEP - (10, 10, 1, 0), np.arange(200) % 32]).astype("<f4").tofile("five.bin")
    with pytest.raises(FewpointError, match="four float32 values"):
        read("five.bin")


def test_a_plain_table_gains_names_when_it_is_written():
    np.save("in.npy", np.column_stack([scattered(), np.tile([200, 100, 50], (200, 1))]))
    records = np.load(classify("in.npy", "out.npy"))
    assert records.dtype.names == ("x", "y", "z", "red", "green", "blue", "classification", "confidence")
    assert np.array_equal(records["y"], scattered()[:, 1])


def test_an_archive_keeps_its_keys_and_its_other_arrays():
    arrays = {
        "coord": scattered(),
        "color": np.ones((200, 3), "u1"),
        "normal": np.ones((200, 3)),
        "pose": np.eye(4),
    }
    np.savez_compressed("in.npz", **arrays)
    assert open_scan("in.npz").field_names == ("red", "green", "blue", "normal")
    with np.load(classify("in.npz", "out.npz")) as after:
        assert set(after) == {*arrays, "classification", "confidence"}
        assert all(np.array_equal(after[name], array) for name, array in arrays.items())


def test_pickled_objects_are_not_loaded():
    np.save("in.npy", np.array([{"xyz": 1}]))
    with pytest.raises(FewpointError, match="Python objects"):
        read("in.npy")


def test_a_header_that_promises_too_much_is_refused_at_once():
    np.save("big.npy", scattered())
    Path("big.npy").write_bytes(
        Path("big.npy").read_bytes().replace(b"(200, 3), }" + b" " * 9, b"(200000000000, 3), }")
    )
    with pytest.raises(FewpointError, match=r"big\.npy is cut short"):
        read("big.npy")
