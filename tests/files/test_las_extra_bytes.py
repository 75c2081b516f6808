"""Extra fields as other programs describe them: each is read, and is still there in a result."""

import struct
import sys

import laspy
import numpy as np
import pytest
from files.making import classify, descriptor, las_data, patched, scattered, with_extra_bytes

from fewpoint.io import open_scan, read
from fewpoint.io.summary import summarise

U8, I16, I32, U64, F32, F64 = 1, 4, 6, 7, 9, 10
FIRST, SECOND = np.arange(200, dtype="i2") - 50, np.linspace(1, 2, 200, dtype="f4")
DEPTH, WETNESS = descriptor(b"depth", I16), descriptor(b"wetness", F32)


def assert_kept(path, expected):
    """Both we and laspy find these fields in a result, in the same point format and in a wider one."""
    fields = read(path).fields
    for code in (6, 64):
        output = classify(path, f"out{path.suffix}", code, objects=True)
        ours, theirs = read(output).fields, laspy.read(output)
        assert (set(theirs.confidence), theirs.instance.tolist()) == ({0.75}, list(range(200)))
        for name, values in expected.items():
            for found in (fields, ours, theirs.points.array):
                assert np.array_equal(found[name], values), name


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize(
    ("stored", "names"),
    [
        ((b"width", b"width"), ("width", "width_2")),
        ((b"intensity", b"classification"), ("original_intensity", "original_classification")),
        ((b"X", b"z"), ("original_X", "original_z")),
        ((b"bit_fields", b"return_num"), ("original_bit_fields", "return_num")),
        ((b"intensity", b"original_intensity"), ("original_intensity_2", "original_intensity")),
        ((b"", b" "), ("unnamed", "unnamed_2")),
        ((b"H\xf6he", "výška".encode()), ("Höhe", "výška")),
        ((b"\xe9" * 32, b"\xe9" * 31), ("é" * 16, "é" * 15 + "_2")),
    ],
)
def test_names_that_clash_or_are_odd(stored, names, suffix):
    record = descriptor(stored[0], I16, meaning=b"in \xb5m") + descriptor(stored[1], F32)
    path = with_extra_bytes(f"in{suffix}", [FIRST, SECOND], record, version="1.2", point_format=1)
    assert_kept(path, dict(zip(names, (FIRST, SECOND), strict=True)))
    assert np.allclose(read(path).xyz, scattered(), rtol=0, atol=1e-9)


def test_a_name_that_only_the_wider_format_has_is_kept_beside_it():
    path = with_extra_bytes("in.las", [FIRST], descriptor(b"overlap", I16), point_format=1)
    assert np.array_equal(laspy.read(classify(path, "out.las", 64)).original_overlap, FIRST)


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize(
    ("records", "extended"),
    [
        ([DEPTH, WETNESS], []),
        ([DEPTH], [WETNESS]),
        ([], [DEPTH + WETNESS]),
        ([DEPTH, DEPTH + WETNESS], []),
        ([DEPTH + WETNESS], [DEPTH + WETNESS]),
        ([DEPTH + WETNESS + descriptor(b"removed", F64)], []),
        ([DEPTH + WETNESS + bytes(10)], []),
    ],
)
def test_descriptions_in_any_number_of_records(records, extended, suffix):
    path = with_extra_bytes(f"in{suffix}", [FIRST, SECOND], *records, extended=extended)
    assert open_scan(path).field_names[-3:] == ("gps_time", "depth", "wetness")
    assert_kept(path, {"depth": FIRST, "wetness": SECOND})
    output = laspy.read(f"out{suffix}")
    assert len([*output.vlrs.get("ExtraBytesVlr"), *output.evlrs]) == 1


@pytest.mark.parametrize("rest", [b"", descriptor(b"future", 99), descriptor(b"too wide", F64 + 20)])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_bytes_with_no_description_are_kept(rest, dtype):
    path = with_extra_bytes("in.las", [FIRST, SECOND.astype(dtype)], DEPTH + rest)
    assert_kept(path, {"depth": FIRST, "ExtraBytes": SECOND.astype(dtype).view("u1").reshape(200, -1)})


@pytest.mark.parametrize(
    ("code", "dtype", "slot", "value"),
    [
        (I32, "i4", struct.pack("<q", 2**31 - 1), 2**31 - 1),
        (I32, "i4", struct.pack("<q", -1), -1),
        (I32, "i4", struct.pack("<d", 2**31 - 1), 2**31 - 1),
        (I16, "i2", struct.pack("<h", -9999), -9999),
        (U8, "u1", bytes(8), 0),
        (U64, "u8", struct.pack("<Q", 2**64 - 1), 2**64 - 1),
        (F32, "f4", struct.pack("<d", -9999.9), -9999.9),
        (F32, "f4", struct.pack("<f", -9999.9), -9999.9),
        (F64, "f8", struct.pack("<d", sys.float_info.max), sys.float_info.max),
    ],
)
def test_a_declared_no_data_value_is_known_and_stays_declared(code, dtype, slot, value):
    ids = np.array([value, 5, 7, 9] * 50, dtype)
    path = with_extra_bytes(
        "in.las", [ids], descriptor(b"tree", code, options=1, no_data=slot), point_format=1
    )
    for scan in map(open_scan, (path, classify(path, "out.laz", 64))):
        assert scan.source.no_data == {"tree": ids[0].item()}
        assert summarise(scan).ranges["tree"] == (5, 9)


def test_no_data_is_scaled_as_its_field_is_and_needs_its_flag():
    scaled = descriptor(b"depth", I16, options=25, no_data=struct.pack("<q", -50), scale=0.1, offset=3)
    scan = open_scan(with_extra_bytes("in.las", [FIRST, SECOND], scaled + WETNESS))
    depth = scan.read().fields["depth"]
    assert np.allclose(depth, FIRST * 0.1 + 3)
    assert scan.source.no_data == {"depth": depth[0]}


def test_no_data_follows_a_field_that_a_result_displaces():
    own = descriptor(b"instance", I16, options=1, no_data=struct.pack("<q", -1))
    output = classify(with_extra_bytes("in.las", [FIRST], own), "out.las", objects=True)
    assert open_scan(output).source.no_data == {"original_instance": -1}


def test_odd_records_and_dates_are_read_and_records_are_copied():
    las = las_data(scattered())
    las.vlrs.append(laspy.VLR("surveyor", 9, "#" * 31, b"\xff\xfe"))
    las.write("in.las")
    path = patched("in.las", 375 + 2, "16s", b"G\xe9om\xe8tre")
    patched(path, 375 + 22, "32s", b"\xe4" * 32)
    patched(path, 90, "<HH", 0, 1)  # the day before the calendar starts
    patched(path, 100, "<I", 2)  # one record more than there is
    (record,) = laspy.read(classify(path, "out.las")).vlrs.get_by_id("Géomètre")
    assert (record.description, record.record_data) == (b"\xe4" * 32, b"\xff\xfe")
