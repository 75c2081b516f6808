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
    """Each station is its columns, and its pose as (rotation, translation) or None."""
    with pye57.E57(path, "w") as file:
        image = file.image_file
        for columns, pose in stations:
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
    assert np.array_equal(las.red, np.append(np.arange(100) * 600, np.zeros(100)))
    assert np.array_equal(las.original_intensity, np.append(np.zeros(100), np.linspace(0, 1, 100)))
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
    for damaged in (data[:-1024], data[:1500] + b"garbage" + data[1507:]):
        Path("bad.e57").write_bytes(damaged)
        with pytest.raises(FewpointError, match=r"bad\.e57 is damaged"):
            read("bad.e57")
        assert Path("bad.e57").read_bytes() == damaged
