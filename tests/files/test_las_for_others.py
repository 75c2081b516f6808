"""What other programs find in our LAS files. PDAL shares no code with laspy or with us."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest
from files.making import classify, descriptor, las_data, save_las, scattered, with_extra_bytes, with_keys

from fewpoint.core.cloud import Cloud
from fewpoint.io import read, write

needs_pdal = pytest.mark.skipif(
    not shutil.which("pdal"), reason="needs pdal: install libpdal-core from conda-forge"
)
CUSTOM = {1024: 1, 2048: 4269, 3072: 32767, 3074: 32767, 3076: 9003, 3082: 2000.0, 3083: 500.0}
ORIGIN, PARALLELS = {3080: -120.5, 3081: 41.75}, {3078: 43.0, 3079: 45.5}
OBLIQUE = {3088: -120.5, 3089: 44.0, 3093: 0.9999, 3094: 30.0, 3096: 25.0}


def pdal(*arguments):
    return subprocess.run(["pdal", *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def pdal_fields(path):
    pdal("translate", path, "pdal.csv", "--readers.las.use_eb_vlr=true")
    with Path("pdal.csv").open(encoding="utf-8") as file:
        return {name: np.array(values, float) for name, *values in zip(*csv.reader(file), strict=True)}


def pdal_crs(path):
    return pyproj.CRS(json.loads(pdal("info", "--metadata", path))["metadata"]["srs"]["compoundwkt"])


def record(path, user_id, record_id):
    """The data of a record, without the parsing in which laspy drops accents."""
    data = Path(path).read_bytes()
    (_, after) = data.split(user_id.ljust(16, b"\0") + record_id.to_bytes(2, "little"))
    return after[34 : 34 + int.from_bytes(after[:2], "little")]


def lookup(path):
    table = np.frombuffer(record(path, b"LASF_Spec", 0), "u1,S15")
    assert len(table) == 256
    return {code: name for code, name in table.tolist() if name}


@needs_pdal
@pytest.mark.parametrize("code", [6, 12, 64])
@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_pdal_reads_the_result_and_the_system(code, suffix):
    options = {"version": "1.2", "point_format": 3, "classification": np.full(200, 2)}
    output = classify(
        save_las("in.las", scattered(), crs="EPSG:25832", **options),
        f"out{suffix}",
        code,
        objects=True,
        names={code: "živý plot"},
    )
    fields = pdal_fields(output)
    assert [set(fields[name]) for name in ("Classification", "confidence", "original_class")] == [
        {code},
        {0.75},
        {2},
    ]
    assert np.array_equal(fields["instance"], np.arange(200))
    assert pdal_crs(output).to_epsg() == 25832


@needs_pdal
def test_pdal_reads_a_result_whose_input_had_clashing_fields_in_two_records():
    columns = [np.arange(200, dtype="i2"), np.arange(200, dtype="f4") / 2, np.zeros(200)]
    path = with_extra_bytes("in.laz", columns, descriptor(b"width", 4), descriptor(b"width", 9))
    fields = pdal_fields(classify(path, "out.laz"))
    assert np.array_equal([fields["width"], fields["width_2"]], columns[:2])
    assert set(fields["confidence"]) == {0.75}


@needs_pdal
@pytest.mark.parametrize(
    "keys",
    [
        *({3075: method, **ORIGIN, 3092: 0.9996} for method in (1, 9, 14, 16)),
        {3075: 27, **ORIGIN, 3082: 0.0, 3083: 0.0},
        *({3075: method, **ORIGIN, **PARALLELS} for method in (8, 11, 13, 17, 28)),
        *({3075: method, **ORIGIN} for method in (10, 12, 18, 19, 20, 21, 22, 23, 24, 25, 26)),
        *({3075: method, **OBLIQUE} for method in (3, 4, 9815)),
        {3075: 7, 3080: -120.5, 3081: 0.0, 3092: 0.997},
        {3075: 7, 3080: -120.5, 3078: 43.0},
        {3075: 8, 3084: -120.5, 3085: 41.75, **PARALLELS, 4096: 5703, 4099: 9001},
        {3075: 15, 3081: -71.0, 3095: 10.0},
        {3075: 15, 3081: 90.0, 3095: 10.0, 3092: 0.994},
        {3074: 16010, 3076: 9001},
        {3075: 1, **ORIGIN, 2048: 32767, 2050: 6267},
        {3075: 1, **ORIGIN, 2048: 32767, 2050: 32767, 2056: 7004, 2062: (598.1, 73.7, 418.2)},
        {3075: 1, **ORIGIN, 2048: 32767, 2050: 32767, 2056: 32767, 2057: 6378300.0, 2059: 297.5},
    ],
    ids=str,
)
def test_pdal_finds_a_custom_projection_where_it_was_after_the_format_is_raised(keys):
    path = with_keys("in.las", CUSTOM | keys)
    output = classify(path, "out.las", 64)
    systems = pdal_crs(path), pdal_crs(output), pyproj.CRS(read(path).crs)
    places = [
        pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(90_000, 70_000) for crs in systems
    ]
    assert np.isfinite(places).all()
    assert np.allclose(places, places[0], rtol=0, atol=1e-8)
    assert len({len(crs.axis_info) for crs in systems}) == 1


@pytest.mark.parametrize("keys", [{}, {1024: 1, 3072: 32767, 3075: 2, 3076: 9002}])
def test_a_raised_format_has_the_wkt_bit_whatever_its_system(keys):
    las = laspy.read(classify(with_keys("in.las", keys), "out.las", 12))
    assert (las.point_format.id, las.header.global_encoding.wkt) == (6, True)
    assert las.vlrs.get("GeoKeyDirectoryVlr")


@pytest.mark.parametrize("source", ["in.las", "in.ply"])
def test_classes_are_named_in_15_bytes_and_in_full(source):
    write(source, Cloud(scattered()))
    classify(source, "out.las", 64, names={2: "2", 6: "building", 64: "haies très élevées"})
    assert lookup("out.las") == {6: b"building", 64: "haies très él".encode()}
    assert record("out.las", b"fewpoint", 1).decode() == "6 building\n64 haies très élevées\n"
    assert not laspy.read(classify(source, "numbers.las")).vlrs.get("ClassificationLookupVlr")


def test_an_inputs_lookup_is_brought_up_to_date():
    own = {2: "Gelände".encode("latin-1"), 9: "Rivière".encode(), 64: b"pylon"}
    las = las_data(scattered())
    las.vlrs.append(laspy.VLR("LASF_Spec", 0, "", np.array(list(own.items()), "u1,S15").tobytes()))
    las.write("in.las")
    classify("in.las", "first.las", 2, names={64: "hedge", 65: "shed"})
    assert lookup("first.las") == own | {64: b"hedge", 65: b"shed"}
    classify("first.las", "second.las", 2, names={64: "car"})
    assert lookup("second.las") == own | {64: b"car"}


@pytest.mark.parametrize(
    ("dtype", "high", "gain"),
    [("u1", 255, 257), ("u2", 200, 257), ("f4", 127.5, 257), ("f8", 0.5, 65535), ("u2", 256, 1)],
)
def test_a_new_file_has_16_bit_colour_by_one_gain(dtype, high, gain, small_chunks):
    colour = (np.linspace(0, high, 200)[:, None] * (1, 0.5, 0.25)).astype(dtype)
    write("out.las", Cloud(scattered(), dict(zip(("red", "green", "blue"), colour.T, strict=True))))
    las = laspy.read("out.las")
    assert np.allclose(np.c_[las.red, las.green, las.blue], colour.astype(float) * gain, rtol=0, atol=0.51)


@pytest.mark.parametrize(("start", "is_standard"), [(3.2e8, 1), (-5e7, 1), (400_000, 0)])
def test_the_kind_of_gps_time_is_kept(start, is_standard):
    las = las_data(scattered(), version="1.2", point_format=1, gps_time=start + np.arange(200.0))
    las.header.global_encoding.gps_time_type = is_standard
    las.write("in.las")
    write("copy.las", read("in.las"))
    for path in ("copy.las", classify("in.las", "out.las", 64)):
        assert laspy.read(path).header.global_encoding.gps_time_type == is_standard
