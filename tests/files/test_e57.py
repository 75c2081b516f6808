from pathlib import Path

import laspy
import numpy as np
import pye57
import pytest
from files.making import MAP_ORIGIN, classify, scattered
from pye57 import libe57
from scipy.spatial.transform import Rotation

from fewpoint.core.errors import FewpointError
from fewpoint.io import open_scan, read

LOCAL = scattered(100, origin=np.zeros(3))
CARTESIAN = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), LOCAL.T, strict=True))


def save_e57(path, *stations):
    """Each station is its columns, its pose as (rotation, translation) or None, and maybe fields' limits."""
    with pye57.E57(path, "w") as file:
        image = file.image_file
        for columns, pose, *limits in stations:
            node, prototype = libe57.StructureNode(image), libe57.StructureNode(image)
            if pose:
                node.set("pose", libe57.StructureNode(image))
                for part, names, values in (
                    ("rotation", "xyzw", pose[0].as_quat()),
                    ("translation", "xyz", pose[1]),
                ):
                    node["pose"].set(part, libe57.StructureNode(image))
                    for name, value in zip(names, values, strict=True):
                        node["pose"][part].set(name, libe57.FloatNode(image, value))
            for name, ends in dict(*limits).items():
                group = "intensityLimits" if name == "intensity" else "colorLimits"
                node.set(group, libe57.StructureNode(image))
                for end, value in zip(("Minimum", "Maximum"), ends, strict=True):
                    node[group].set(name + end, libe57.FloatNode(image, float(value)))
            for name, values in columns.items():
                is_whole = values.dtype.kind == "i"
                prototype.set(
                    name,
                    libe57.IntegerNode(image, 0, 0, int(values.max()))
                    if is_whole
                    else libe57.FloatNode(image, 0.0),
                )
            points = libe57.CompressedVectorNode(image, prototype, libe57.VectorNode(image, True))
            node.set("points", points)
            file.data3d.append(node)
            arrays, buffers = [np.array(v, float) for v in columns.values()], libe57.VectorSourceDestBuffer()
            for name, array in zip(columns, arrays, strict=True):
                buffers.append(libe57.SourceDestBuffer(image, name, array, len(array), True, True))
            writer = points.writer(buffers)
            writer.write(len(arrays[0]))
            writer.close()
    return path


def test_scans_are_moved_by_their_poses_and_may_have_different_fields(small_chunks):
    turn = Rotation.from_euler("zyx", [40, 5, -3], degrees=True)
    save_e57(
        "in.e57",
        (CARTESIAN | {"colorRed": np.arange(100) * 600}, (turn, MAP_ORIGIN)),
        (CARTESIAN | {"intensity": np.linspace(0, 1, 100)}, (Rotation.identity(), MAP_ORIGIN + 5)),
    )
    expected = np.vstack([turn.apply(LOCAL) + MAP_ORIGIN, LOCAL + MAP_ORIGIN + 5])
    assert [len(chunk) for chunk in open_scan("in.e57").chunks()] == [64, 64, 64, 8]
    las = laspy.read(classify("in.e57", "out.laz"))
    assert np.allclose(las.xyz, expected, rtol=0, atol=1e-7)
    fields, gap = read("in.e57").fields, np.full(100, np.nan)
    assert np.array_equal(fields["red"], np.append(np.arange(100) * 600, gap), equal_nan=True)
    assert np.array_equal(las.original_intensity, np.append(gap, np.linspace(0, 1, 100)), equal_nan=True)
    assert np.array_equal(las.station, np.arange(200) // 100)


def test_spherical_coordinates_are_converted_and_invalid_points_have_no_position():
    distance = np.linalg.norm(LOCAL, axis=1)
    columns = {
        "sphericalRange": distance,
        "sphericalAzimuth": np.arctan2(LOCAL[:, 1], LOCAL[:, 0]),
        "sphericalElevation": np.arcsin(LOCAL[:, 2] / distance),
        "sphericalInvalidState": np.where(np.arange(100) == 4, 2, 0),
    }
    cloud = read(save_e57("in.e57", (columns, None)))
    assert np.isnan(cloud.xyz[4]).all()
    assert np.allclose(np.delete(cloud.xyz, 4, 0), np.delete(LOCAL, 4, 0))
    assert not cloud.fields


def test_a_damaged_file_is_refused_and_left_in_place():
    data = Path(save_e57("in.e57", (CARTESIAN, None))).read_bytes()
    for damaged in (
        data[:-1024],
        *(data[:at] + b"garbage" + data[at + 7 :] for at in (56, 64, 80, 86, 1500)),
    ):
        Path("bad.e57").write_bytes(damaged)
        with pytest.raises(FewpointError, match=r"bad\.e57 is damaged"):
            read("bad.e57")
        assert Path("bad.e57").read_bytes() == damaged


SHARE = np.linspace(0, 1, 100)


@pytest.mark.parametrize(
    ("name", "field", "first", "second"),
    [
        ("intensity", "intensity", (0, 1), (-2048, 2047)),
        ("intensity", "intensity", (0, 4095), (0, 65535)),
        ("colorRed", "red", (0, 255), (0, 65535)),
    ],
)
def test_stations_are_brought_to_the_widest_scale(name, field, first, second):
    stations = [
        (CARTESIAN | {name: np.interp(SHARE / 2, (0, 1), e)}, None, {name: e}) for e in (first, second)
    ]
    values = read(save_e57("in.e57", *stations)).fields[field]
    assert np.allclose(values, np.tile(np.interp(SHARE / 2, (0, 1), second), 2))


@pytest.mark.parametrize("limits", [[(0, 255)] * 2, [(0.1, 0.3), (0, 0.9)], [(12, 1900), (3, 2040)]])
def test_stations_on_one_scale_are_left_as_they_are(limits):
    values = [np.interp(SHARE, (0, 1), ends) for ends in limits]
    stations = [
        (CARTESIAN | {"intensity": v}, None, {"intensity": e}) for v, e in zip(values, limits, strict=True)
    ]
    assert np.array_equal(read(save_e57("in.e57", *stations)).fields["intensity"], np.concatenate(values))


def with_count(path, count):
    """Change the first station's declared count of 100, and the checksum of each page to match."""
    data = Path(path).read_bytes()
    logical = b"".join(data[at : at + 1020] for at in range(0, len(data), 1024))
    logical = logical.replace(b'recordCount="100"', b'recordCount="%03d"' % count, 1)
    with Path(path).open("wb") as file:
        for at in range(0, len(logical), 1020):
            page, checksum = logical[at : at + 1020], 0xFFFFFFFF
            for byte in page:
                checksum ^= byte
                for _ in range(8):
                    checksum = checksum >> 1 ^ 0x82F63B78 * (checksum & 1)
            file.write(page + (checksum ^ 0xFFFFFFFF).to_bytes(4, "big"))
    return path


def test_a_wrong_count_is_never_read_in_part(caplog):
    stations = [(CARTESIAN | {"colorRed": np.arange(100)}, None)] * 2
    assert np.array_equal(read(with_count(save_e57("high.e57", *stations), 150)).xyz, np.vstack([LOCAL] * 2))
    assert "says that it has 250 points, but has 200" in caplog.text
    with pytest.raises(FewpointError, match="declares 99 points but holds 100"):
        read(with_count(save_e57("low.e57", *stations), 99))
