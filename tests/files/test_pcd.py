import struct
from pathlib import Path

import lzf
import numpy as np
import pytest
from files.making import classify, save_text, scattered
from pypcd4 import Encoding, PointCloud

from fewpoint.core.errors import FewpointError
from fewpoint.io import read

XYZ = scattered(12, origin=np.zeros(3)).astype(np.float32)


def header(fields, size, kind, count, data, *, width=12, height=1):
    return (
        f"# .PCD v0.7\nVERSION 0.7\nFIELDS {fields}\nSIZE {size}\nTYPE {kind}\nCOUNT {count}\nWIDTH {width}\n"
        f"HEIGHT {height}\nVIEWPOINT 1 2 3 1 0 0 0\nPOINTS {width * height}\nDATA {data}\n"
    )


@pytest.mark.parametrize("encoding", [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED])
def test_each_encoding_is_read_and_written_back(encoding):
    xyz, ring = np.tile(XYZ, (20, 1)), np.arange(240, dtype=np.uint16)
    types = ("f4", "f4", "f4", "u2")
    PointCloud.from_points([*xyz.T, ring], ("x", "y", "z", "ring"), types).save("in.pcd", encoding)
    after = PointCloud.from_path(classify("in.pcd", "out.pcd")).pc_data
    assert np.allclose(np.column_stack([after[axis] for axis in "xyz"]), xyz, atol=1e-9)
    assert np.array_equal(after["ring"], ring)
    assert set(after["classification"]) == {6}


def test_an_organised_cloud_keeps_its_grid_nans_and_packed_colour_and_drops_padding():
    records = np.zeros(12, [("xyz", "<f4", 3), ("pad", "u1", 4), ("rgb", "<u4"), ("more", "u1", 12)])
    records["xyz"], records["rgb"] = XYZ, 0xFF_90_20_00 + np.arange(12)
    records["xyz"][5] = np.nan
    text = header("x y z _ rgb _", "4 4 4 1 4 1", "F F F U F U", "1 1 1 4 1 12", "binary", width=4, height=3)
    Path("in.pcd").write_bytes(text.encode() + records.tobytes())
    cloud = read("in.pcd")
    assert np.array_equal(cloud.xyz, records["xyz"], equal_nan=True)
    assert [cloud.fields[name][7] for name in ("red", "green", "blue")] == [0x90, 0x20, 7]
    after = PointCloud.from_path(classify("in.pcd", "out.pcd"))
    assert (after.metadata.width, after.metadata.height, after.metadata.viewpoint[:3]) == (4, 3, (1, 2, 3))
    assert after.fields == ("x", "y", "z", "rgb", "classification", "confidence")
    assert after.pc_data["rgb"].tobytes() == records["rgb"].tobytes()
    assert after.pc_data["x"].dtype == np.float32


def test_ascii_keeps_map_coordinates_and_reads_colour_printed_as_an_integer():
    text = header("x y z rgb", "4 4 4 4", "F F F F", "1 1 1 1", "ascii", width=2)
    cloud = read(
        save_text(Path("in.pcd"), f"{text}500010.25\t5400020.13 101.3 {0xFF102030}\nnan nan nan 0\n")
    )
    assert cloud.xyz[0].tolist() == [500010.25, 5400020.13, 101.3]
    assert np.isnan(cloud.xyz[1]).all()
    assert [cloud.fields[name][0] for name in ("red", "green", "blue")] == [0x10, 0x20, 0x30]


def test_a_compressed_field_with_several_values_is_laid_out_as_pcl_does():
    histogram = np.arange(36, dtype="<f4").reshape(12, 3)
    raw = XYZ.T.tobytes() + histogram.tobytes()
    packed = lzf.compress(raw, 2 * len(raw))
    text = header("x y z fpfh", "4 4 4 4", "F F F F", "1 1 1 3", "binary_compressed")
    Path("in.pcd").write_bytes(text.encode() + struct.pack("<II", len(packed), len(raw)) + packed)
    assert np.array_equal(read(classify("in.pcd", "out.pcd")).fields["fpfh"], histogram)


@pytest.mark.parametrize("data", ["ascii", "binary", "binary_compressed"])
def test_a_header_that_promises_too_much_is_refused_at_once(data):
    save_text(Path("big.pcd"), header("x y z", "4 4 4", "F F F", "1 1 1", data, width=10**12) + "1 2 3\n" * 9)
    with pytest.raises(FewpointError, match=r"big\.pcd is cut short"):
        read("big.pcd")


def whole_pcd(data, fields="x y z w", values=None):
    """A file of `XYZ` and further columns of floats, in the encoding `data`."""
    table = np.column_stack([XYZ, np.arange(12) if values is None else values]).astype("<f4")
    width = table.shape[1]
    packed = lzf.compress(table.T.tobytes(), 2 * table.nbytes)
    body = {
        "ascii": "".join(" ".join(map(repr, row)) + "\n" for row in table.tolist()).encode(),
        "binary": table.tobytes(),
        "binary_compressed": struct.pack("<II", len(packed), table.nbytes) + packed,
    }
    return header(fields, "4 " * width, "F " * width, "1 " * width, data).encode() + body[data]


@pytest.mark.parametrize("data", ["ascii", "binary", "binary_compressed"])
@pytest.mark.parametrize(("points", "width"), [(0, 0), (7, 7), (20, 12)])
def test_a_whole_file_with_a_wrong_count_is_read_whole(data, points, width, caplog):
    wrong = whole_pcd(data).replace(b"POINTS 12", b"POINTS %d" % points)
    Path("in.pcd").write_bytes(wrong.replace(b"WIDTH 12", b"WIDTH %d" % width))
    assert np.array_equal(PointCloud.from_path(classify("in.pcd", "out.pcd")).numpy(("x", "y", "z")), XYZ)
    assert f"says that it has {points} points, but has 12" in caplog.text


def test_zeros_after_the_points_are_padding_and_other_bytes_are_refused():
    Path("in.pcd").write_bytes(whole_pcd("binary") + bytes(3200))
    assert len(read("in.pcd")) == 12
    for data in ("binary", "binary_compressed"):
        Path("in.pcd").write_bytes(whole_pcd(data) + b"more")
        with pytest.raises(FewpointError, match="damaged"):
            read("in.pcd")


@pytest.mark.parametrize("data", ["ascii", "binary", "binary_compressed"])
@pytest.mark.parametrize(
    ("stored", "names"),
    [("w w", ["w", "w_2"]), ("Höhe[m] échos/s", ["Höhe[m]", "échos/s"]), ("red rgb", ["red", "rgb"])],
)
def test_odd_and_clashing_names_lose_no_field(data, stored, names):
    Path("in.pcd").write_bytes(whole_pcd(data, f"x y z {stored}", np.full((12, 2), (0.5, 1.5))))
    fields = read(classify("in.pcd", "out.pcd")).fields
    assert [fields[name][0] for name in names] == [0.5, 1.5]
