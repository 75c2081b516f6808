import multiprocessing
import struct
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest
from files.making import classify, las_data, save_las, scattered, with_keys
from laspy.vlrs.known import WktCoordinateSystemVlr
from laspy.vlrs.vlrlist import VLRList

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io import metric_frame, open_scan, read, write

KINDS = [
    ("1.1", 0),
    ("1.1", 1),
    ("1.2", 2),
    ("1.2", 3),
    ("1.3", 4),
    ("1.3", 5),
    *(("1.4", f) for f in range(11)),
]


def random_records(version, point_format):
    las = las_data(scattered(), version=version, point_format=point_format, wetness=np.zeros(200, "f4"))
    rng = np.random.default_rng(point_format)
    for dimension in las.point_format.dimensions[3:]:
        las[dimension.name] = rng.integers(
            max(dimension.min, -90), min(dimension.max, 90), 200, endpoint=True
        )
    if point_format >= 9:  # lazrs does not keep the wave packets of interleaved scanner channels
        las.scanner_channel[:] = 0
    return las


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize(("version", "point_format"), KINDS)
def test_every_other_field_is_unchanged(version, point_format, suffix, small_chunks):
    before = random_records(version, point_format)
    before.write(f"in{suffix}")
    after = laspy.read(classify(f"in{suffix}", f"out{suffix}", objects=True))
    assert (str(after.header.version), after.point_format.id) == (version, point_format)
    assert after.header.are_points_compressed == (suffix == ".laz")
    assert np.array_equal(after.xyz, before.xyz)
    for name in set(before.point_format.dimension_names) - {"classification"}:
        assert np.array_equal(after[name], before[name]), name
    assert np.array_equal(after.original_class, before.classification)
    assert set(after.classification) == {6}
    assert set(after.confidence) == {0.75}
    assert np.array_equal(after.instance, np.arange(200))


@pytest.mark.parametrize("point_format", [3, 8])
def test_each_field_streams_alone_as_it_reads_whole(point_format, small_chunks):
    las = random_records("1.4", point_format)
    las.write("in.laz")
    scan = open_scan("in.laz")
    for name in scan.field_names:
        chunks = list(scan.chunks([name]))
        assert [len(chunk) for chunk in chunks] == [64, 64, 64, 8]
        assert np.array_equal(np.concatenate([chunk.fields[name] for chunk in chunks]), las[name]), name
        assert np.array_equal(np.vstack([chunk.xyz for chunk in chunks]), las.xyz)


def test_wave_packets_of_several_channels_are_not_compressed():
    las = random_records("1.4", 9)
    las.scanner_channel = np.arange(200) % 2
    las.write("in.las")
    with pytest.raises(FewpointError, match="would damage the wave packets"):
        classify("in.las", "out.laz")
    assert np.array_equal(laspy.read(classify("in.las", "out.las")).wavepacket_offset, las.wavepacket_offset)


def test_version_1_0_is_read_and_written():
    path = save_las(Path("old.las"), scattered(), version="1.1", point_format=1)
    data = bytearray(path.read_bytes())
    data[25] = 0
    path.write_bytes(data)
    assert np.allclose(laspy.read(classify(path, "out.las")).xyz, scattered(), rtol=0, atol=1e-9)


@pytest.mark.parametrize(("point_format", "wider"), [(0, 6), (1, 6), (2, 7), (3, 7), (4, 9), (5, 10)])
def test_a_class_above_31_widens_the_format_and_keeps_scan_angle_and_crs(point_format, wider):
    before = random_records("1.3", point_format)
    before.header.add_crs(pyproj.CRS("EPSG:25832"))
    before.write("in.las")
    after = laspy.read(classify("in.las", "out.laz", 64))
    assert (str(after.header.version), after.point_format.id) == ("1.4", wider)
    assert set(after.classification) == {64}
    assert np.allclose(after.scan_angle * 0.006, before.scan_angle_rank, atol=0.0031)
    assert after.header.global_encoding.wkt
    assert after.vlrs.get("WktCoordinateSystemVlr")[0].parse_crs().to_epsg() == 25832
    for name in set(before.point_format.dimension_names) - {"classification", "scan_angle_rank"}:
        assert np.array_equal(after[name], before[name]), name


def test_a_class_above_255_is_never_wrapped():
    with pytest.raises(FewpointError, match="class 300"):
        write("out.laz", Cloud(scattered(), {"classification": np.full(200, 300)}))
    with pytest.raises(FewpointError, match="class 300"):
        open_scan(scattered()).write("out.laz", [], classes={2: "2", 300: "300"}, objects=False)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_extended_records_are_kept(suffix, small_chunks):
    las = las_data(scattered())
    las.evlrs = VLRList(
        [
            WktCoordinateSystemVlr(pyproj.CRS("EPSG:2154").to_wkt()),
            laspy.VLR("survey", 7, "notes", b"x" * 70_000),
        ]
    )
    las.write(f"in{suffix}")
    after = laspy.read(classify(f"in{suffix}", f"out{suffix}"))
    assert after.header.parse_crs().to_epsg() == 2154
    assert after.evlrs[1].record_data == b"x" * 70_000
    assert pyproj.CRS(read(f"out{suffix}").crs).to_epsg() == 2154


@pytest.mark.parametrize("code", [6, 64])
def test_waveforms_inside_a_1_3_file_are_kept(code):
    las = las_data(scattered(), version="1.3", point_format=4)
    las.header.global_encoding.waveform_data_packets_internal = True
    las.write("in.las")
    record = struct.pack("<H16sHQ32s", 0, b"LASF_Spec", 65535, 5, b"") + b"waves"
    data = bytearray(Path("in.las").read_bytes())
    data[227:235] = struct.pack("<Q", len(data))
    Path("in.las").write_bytes(data + record)
    start = laspy.read(classify("in.las", "out.las", code)).header.start_of_waveform_data_packet_record
    assert Path("out.las").read_bytes()[start:] == record


def test_copc_is_written_as_plain_laz_with_a_note(caplog):
    las = las_data(scattered())
    las.vlrs.append(laspy.VLR("copc", 1, "", bytes(160)))
    las.evlrs = VLRList([laspy.VLR("copc", 1000, "", bytes(32))])
    las.write("in.copc.laz")
    after = laspy.read(classify("in.copc.laz", "out.laz"))
    assert len(after) == 200
    assert not [record for record in [*after.vlrs, *after.evlrs] if record.user_id == "copc"]
    assert "COPC" in caplog.text


def test_a_second_run_replaces_the_result_and_leaves_original_class():
    save_las("in.laz", scattered(), classification=np.full(200, 2))
    first = laspy.read(classify("in.laz", "first.laz", 6, objects=True))
    second = laspy.read(classify("first.laz", "second.laz", 9, objects=True))
    assert list(second.point_format.dimension_names) == list(first.point_format.dimension_names)
    assert (set(second.classification), set(second.original_class)) == ({9}, {2})


@pytest.mark.parametrize("steps", ["a.laz b.laz", "a.laz b.ply c.ply", "a.ply b.laz c.laz"])
def test_a_result_from_another_format_is_not_kept_as_the_users_own(steps):
    write(last := "in.ply", Cloud(scattered(), {"wetness": np.ones(200)}))
    for code, name in enumerate(steps.split(), 5):
        last = classify(last, name, code, objects=True)
    fields = read(last).fields
    assert not {"original_confidence", "original_instance"} & set(fields)
    assert (set(fields["classification"]), set(fields["original_class"])) == ({code}, {0})


def test_the_inputs_own_confidence_and_instance_are_not_lost():
    own = {"confidence": np.arange(200, dtype="u1"), "instance": np.arange(200, dtype="i2") - 5}
    save_las("in.laz", scattered(), **own)
    classify("in.laz", "classes.laz")
    after = laspy.read(classify("classes.laz", "objects.laz", objects=True))
    assert np.array_equal(after.original_confidence, own["confidence"])
    assert np.array_equal(after.original_instance, own["instance"])
    assert set(after.confidence) == {0.75}


def test_descriptions_of_extra_dimensions_are_kept():
    las = las_data(scattered())
    las.add_extra_dim(
        laspy.ExtraBytesParams("depth", "i2", "below", offsets=[1.0], scales=[0.1], no_data=[-9])
    )
    las.depth = np.linspace(0, 5, 200)
    las.write("in.las")
    before, after = laspy.read("in.las"), laspy.read(classify("in.las", "out.las"))
    descriptions = [
        bytes(each.vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs[0]) for each in (before, after)
    ]
    assert descriptions[0] == descriptions[1]
    assert np.array_equal(read("out.las").fields["depth"], before.depth)


def test_text_that_is_not_ascii_in_the_header_does_not_stop_the_output():
    path = save_las(Path("in.las"), scattered())
    path.write_bytes(path.read_bytes().replace(b"OTHER", "Gerät".encode("latin-1")))
    assert "Gerät".encode("latin-1") in Path(classify(path, "out.las")).read_bytes()


@pytest.mark.parametrize("lost", [30, 30 * 50, 7])
def test_a_las_that_is_cut_short_is_refused(lost):
    path = save_las(Path("cut.las"), scattered())
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(FewpointError, match=r"cut\.las is cut short.*200 points"):
        open_scan(path)


def test_a_header_that_promises_too_much_is_refused_at_once():
    path = save_las(Path("big.las"), scattered())
    data = bytearray(path.read_bytes())
    data[247:255] = struct.pack("<Q", 10**12)
    path.write_bytes(data)
    with pytest.raises(FewpointError, match="promises 1,000,000,000,000 points"):
        open_scan(path)


def test_a_laz_cut_anywhere_is_refused():
    data = save_las(Path("whole.laz"), scattered()).read_bytes()
    for length in range(1, len(data) - 20, 37):
        Path("cut.laz").write_bytes(data[:length])
        with pytest.raises(FewpointError, match=r"cut\.laz"):
            read("cut.laz")


def test_a_compressed_layer_that_claims_gigabytes_is_refused_at_once():
    path = save_las(Path("big.laz"), scattered())
    data, first_layer = (
        bytearray(path.read_bytes()),
        laspy.read(path).header.offset_to_point_data + 8 + 30 + 4,
    )
    data[first_layer + 3] = 200
    path.write_bytes(data)
    with pytest.raises(FewpointError, match="longer than its chunk"):
        open_scan(path)


def test_a_custom_projection_with_a_geographic_key_is_not_degrees():
    keys = {1024: 1, 2048: 4326, 3072: 32767, 3075: 1, 3076: 9002}
    path = with_keys("in.las", keys, scattered(origin=np.zeros(3)))
    assert laspy.read(path).header.parse_crs().to_epsg() == 4326
    for file in (path, classify(path, "wider.las", 64)):
        frame = metric_frame(open_scan(file))
        assert (frame.projection, frame.metres_per_unit) == (None, 0.3048)


def test_unit_keys_override_the_unit_of_the_code():
    frame = metric_frame(open_scan(with_keys("in.las", {1024: 1, 3072: 32104, 3076: 9003, 4099: 9001})))
    assert frame.metres_per_unit == pytest.approx(1200 / 3937)
    assert frame.apply(np.ones((1, 3)))[0] == pytest.approx([1, 1, 3937 / 1200])


def copy_in_child(source, target):
    classify(source, target)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
def test_a_forked_worker_reads_laz_after_its_parent_has():
    save_las("in.laz", scattered(120_000))
    classify("in.laz", "parent.laz")
    child = multiprocessing.get_context("fork").Process(target=copy_in_child, args=("in.laz", "child.laz"))
    child.start()
    child.join(60)
    hung = child.is_alive()
    child.kill()
    assert not hung
    assert len(laspy.read("child.laz")) == 120_000


def test_values_that_do_not_fit_a_standard_dimension_are_kept_beside_it():
    intensity = np.linspace(0, 1, 200, dtype="f4")
    write("out.laz", Cloud(scattered(), {"intensity": intensity, "red": np.arange(200)}, crs="EPSG:25832"))
    las = laspy.read("out.laz")
    assert np.array_equal(las.original_intensity, intensity)
    assert (las.intensity.min(), las.intensity.max()) == (0, 65535)
    assert np.array_equal(las.red, 257 * np.arange(200))
    assert las.header.parse_crs().to_epsg() == 25832


def test_points_with_no_position_keep_their_place_and_are_withheld(caplog):
    xyz = scattered()
    xyz[[3, 7]] = np.nan
    write("out.las", Cloud(xyz))
    las = laspy.read("out.las")
    assert np.flatnonzero(las.withheld).tolist() == [3, 7]
    assert np.allclose(np.delete(las.xyz, [3, 7], 0), np.delete(xyz, [3, 7], 0), rtol=0, atol=1e-9)
    assert "2 without one are withheld" in caplog.text
