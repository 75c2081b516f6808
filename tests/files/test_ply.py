import struct
from pathlib import Path

import numpy as np
import pytest
from files.making import classify, save_text, scattered

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io import open_scan, read, read_labels, write
from fewpoint.io.feature_fields import choose_fields

ORDERS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}


def encoded(encoding, rows):
    """Rows of (struct format, values) as a PLY body."""
    if encoding == "ascii":
        return "".join(" ".join(map(repr, values)) + " \n" for _, values in rows).encode()
    return b"".join(struct.pack(ORDERS[encoding] + layout, *values) for layout, values in rows)


def mesh(encoding, faces, *, faces_first=False):
    """A mesh as CloudCompare writes it, and the bytes of its faces."""
    vertices = (
        "element vertex 200 \nproperty double x\nproperty double y\nproperty float64 z \n"
        "property uchar red\nproperty float scalar_Classification\nproperty short depth\n",
        encoded(
            encoding, [("dddBfh", (*p, i, float(i % 3), -i)) for i, p in enumerate(scattered().tolist())]
        ),
    )
    polygons = (
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nproperty uchar shade\n",
        encoded(encoding, [(f"B{len(face)}iB", (len(face), *face, 9)) for face in faces]),
    )
    parts = [polygons, vertices] if faces_first else [vertices, polygons]
    header = f"ply \r\nformat {encoding} 1.0\ncomment Größe\n{parts[0][0]}{parts[1][0]}end_header \n"
    return header.encode() + parts[0][1] + parts[1][1], polygons[1]


@pytest.mark.parametrize("faces_first", [False, True])
@pytest.mark.parametrize("faces", [[(0, 1, 2), (1, 2, 3)], [(0, 1, 2), (1, 2, 3, 4), (5, 6, 7)]])
@pytest.mark.parametrize("encoding", ORDERS)
def test_a_mesh_keeps_its_coordinates_fields_faces_and_encoding(encoding, faces, faces_first, small_chunks):
    data, face_bytes = mesh(encoding, faces, faces_first=faces_first)
    Path("in.ply").write_bytes(data)
    after = read(classify("in.ply", "out.ply"))
    assert np.array_equal(after.xyz, scattered())
    assert np.array_equal(after.fields["depth"], -np.arange(200))
    assert (after.fields["red"].dtype, after.fields["depth"].dtype) == (np.uint8, np.int16)
    assert np.array_equal(after.fields["original_class"], np.arange(200) % 3)
    assert set(after.fields["classification"]) == {6}
    header, body = Path("out.ply").read_bytes().split(b"end_header\n")
    assert body.startswith(face_bytes) if faces_first else body.endswith(face_bytes)
    for kept in (
        f"format {encoding}",
        "comment Größe",
        "scalar_Classification",
        f"element face {len(faces)}",
    ):
        assert kept.encode() in header


def test_cloudcompares_float_classes_are_labels():
    Path("in.ply").write_bytes(mesh("binary_little_endian", [])[0])
    for name in ("scalar_Classification", "Classification"):
        labels = read_labels("in.ply", label_field=name)
        assert np.array_equal(labels.scans[0].index, np.flatnonzero(np.arange(200) % 3))
        assert list(labels.names) == [1, 2]


def test_ascii_map_coordinates_declared_as_float_are_not_rounded():
    header = "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float y\nproperty float z\n"
    save_text(Path("in.ply"), f"{header}end_header\n500010.25 5400020.13 101.3")
    assert read(classify("in.ply", "out.ply")).xyz.tolist() == [[500010.25, 5400020.13, 101.3]]


@pytest.mark.parametrize("encoding", ORDERS)
@pytest.mark.parametrize("element", [b"vertex 200", b"face 1"])
def test_a_header_that_promises_too_much_is_refused_at_once(encoding, element):
    data = mesh(encoding, [(0, 1, 2)], faces_first=encoding == "ascii" and b"vertex" in element)[0]
    Path("big.ply").write_bytes(data.replace(element, element + b"000000000000"))
    with pytest.raises(FewpointError, match=r"big\.ply is cut short: its header promises"):
        open_scan("big.ply")


@pytest.mark.parametrize("encoding", ORDERS)
@pytest.mark.parametrize("count", [0, 100, 199])
def test_more_vertices_than_promised_are_all_read(encoding, count, caplog):
    Path("in.ply").write_bytes(mesh(encoding, [])[0].replace(b"vertex 200", b"vertex %d" % count))
    assert np.array_equal(read(classify("in.ply", "out.ply")).xyz, scattered())
    assert caplog.text.count(f"says that it has {count} points, but has 200") == 1


def test_points_after_a_run_of_zeros_are_not_taken_for_padding():
    write("in.ply", Cloud(np.vstack([scattered(5), np.zeros((9, 3)), scattered(5)])))
    Path("in.ply").write_bytes(Path("in.ply").read_bytes().replace(b"vertex 19", b"vertex 5"))
    assert len(read("in.ply")) == 19


@pytest.mark.parametrize("count", [b"150", b"250"])
def test_the_faces_of_an_ascii_mesh_show_where_its_vertices_end(count):
    data, faces = mesh("ascii", [(0, 1, 2), (1, 2, 3)])
    Path("in.ply").write_bytes(data.replace(b"vertex 200", b"vertex " + count))
    assert np.array_equal(read(classify("in.ply", "out.ply")).xyz, scattered())
    assert Path("out.ply").read_bytes().endswith(faces)
    Path("cut.ply").write_bytes(data[: data.rindex(b"\n3 ") + 1])
    with pytest.raises(FewpointError, match="cut short"):
        read("cut.ply")


@pytest.mark.parametrize("encoding", ORDERS)
def test_undeclared_faces_are_not_taken_for_points(encoding):
    Path("in.ply").write_bytes(mesh(encoding, [(0, 1, 2)] * 62)[0].replace(b"face 62", b"face 0"))
    with pytest.raises(FewpointError, match="more than its header declares"):
        open_scan("in.ply")


@pytest.mark.parametrize("encoding", ORDERS)
def test_properties_with_one_name_are_both_kept(encoding):
    data = mesh(encoding, [])[0].replace(b"uchar red", b"uchar depth").replace(b"comment", b"Comment:")
    Path("in.ply").write_bytes(data)
    fields = read(classify("in.ply", "out.ply")).fields
    assert (fields["depth"][7], fields["depth_2"][7]) == (7, -7)


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".csv"])
def test_names_that_become_alike_when_written_lose_no_field(suffix):
    fields = {"a b": [1], "a_b": [2], "v": [[3, 4]], "v_0": [5]}
    write(f"a{suffix}", Cloud(scattered(1), {name: np.array(v, "u1") for name, v in fields.items()}))
    assert np.hstack([v.ravel() for v in read(f"a{suffix}").fields.values()]).tolist() == [1, 2, 3, 4, 5]


def test_a_splats_colour_is_learned_from_and_written_back_as_it_was():
    colour = {f"f_dc_{i}": np.linspace(-1, i, 200, dtype="f4") for i in range(3)}
    write("in.ply", Cloud(scattered(), colour | {"f_rest_0": colour["f_dc_0"], "opacity": colour["f_dc_1"]}))
    assert choose_fields(open_scan("in.ply"), None) == list(colour)
    after = read(classify("in.ply", "out.ply")).fields
    assert "red" not in after
    assert np.array_equal(after["f_dc_2"], colour["f_dc_2"])
