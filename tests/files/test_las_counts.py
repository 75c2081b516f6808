"""Headers that miscount their points, and files that are damaged at random."""

import time
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest
from files.making import (
    classify,
    descriptor,
    las_data,
    patched,
    save_las,
    scattered,
    unchunked,
    with_extra_bytes,
    with_keys,
)
from laspy.vlrs.vlrlist import VLRList

from fewpoint.core.errors import FewpointError
from fewpoint.io import read
from fewpoint.io.crs import parse_crs

LEGACY_COUNT, BY_RETURN, COUNT = 107, 111, 247
OLD = {"version": "1.2", "point_format": 3}


def recounted(path, count):
    is_new = Path(path).read_bytes()[25] == 4
    return patched(path, COUNT, "<Q", count) if is_new else patched(path, LEGACY_COUNT, "<I", count)


def assert_whole(path, xyz):
    for found in (read(path).xyz, laspy.read(classify(path, "out.laz")).xyz):
        assert found.shape == xyz.shape
        assert np.allclose(found, xyz, rtol=0, atol=1e-9)


@pytest.mark.parametrize("options", [OLD, {}])
@pytest.mark.parametrize(
    ("suffix", "count"),
    [*((".las", n) for n in (0, 1, 199)), *((".laz", n) for n in (0, 1, 199, 201, 50_001, 2**32 - 1))],
)
def test_all_the_points_are_read_whatever_the_header_counts(suffix, count, options, caplog, small_chunks):
    assert_whole(recounted(save_las(f"in{suffix}", scattered(), **options), count), scattered())
    assert f"counts {count:,} points, but it holds 200" in caplog.text


@pytest.mark.parametrize("options", [OLD, {}])
@pytest.mark.parametrize("count", [40_000, 50_000, 120_000])
def test_a_wrong_count_over_several_chunks(count, options):
    assert_whole(recounted(save_las("in.laz", scattered(50_300), **options), count), scattered(50_300))


def test_a_count_is_not_guessed_for_regular_points_that_take_under_a_byte_each():
    xyz = np.arange(1000.0)[:, None] * (1, 0, 0)
    assert_whole(save_las("in.laz", xyz, **OLD), xyz)
    with pytest.raises(FewpointError, match="too regular"):
        read(recounted("in.laz", 900))


@pytest.mark.parametrize("options", [OLD, {}])
def test_a_laz_that_was_appended_to_is_whole(options, caplog):
    with laspy.open(save_las("in.laz", scattered(), **options), "a") as appender:
        appender.append_points(las_data(scattered(), **options).points)
    assert_whole("in.laz", np.r_[scattered(), scattered()])
    assert not caplog.text


def test_files_of_other_encoders_are_counted(data):
    for name in (
        "simple.laz",
        "plane.laz",
        "extra.laz",
        "simple.copc.laz",
        "simple1_3.las",
        "1_4_w_evlr.las",
    ):
        sample = data / "formats/laspy" / name
        Path(name).write_bytes(sample.read_bytes())
        assert np.array_equal(read(recounted(name, 7)).xyz, laspy.read(sample).xyz), name


@pytest.mark.parametrize("count", [0, 150, 200, 260])
def test_laz_with_no_chunks(count, small_chunks):
    assert_whole(recounted(unchunked(save_las(Path("in.laz"), scattered(), **OLD)), count), scattered())


@pytest.mark.parametrize("lost", [1, 40, 600])
def test_laz_with_no_chunks_that_is_cut_short_is_refused(lost):
    path = unchunked(save_las(Path("cut.laz"), scattered(), **OLD))
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(FewpointError, match=r"cut\.laz is damaged or cut short"):
        read(path)


def test_damaged_compressed_points_do_not_pass_for_another_count():
    with pytest.raises(FewpointError, match=r"in\.laz is damaged"):
        read(patched(save_las("in.laz", scattered(), **OLD), 700, "40s", b""))


@pytest.mark.parametrize(("legacy", "count"), [(200, 0), (200, 500), (90, 200), (500, 200)])
def test_the_two_counts_of_las_1_4_disagree(legacy, count):
    path = recounted(save_las("in.las", scattered(), point_format=1), count)
    assert_whole(patched(path, LEGACY_COUNT, "<I", legacy), scattered())


def test_a_legacy_count_shows_that_a_file_is_cut_short():
    path = patched(recounted(save_las("in.las", scattered(), point_format=1), 0), LEGACY_COUNT, "<I", 300)
    with pytest.raises(FewpointError, match="promises 300 points"):
        read(path)


def test_too_high_a_count_is_passed_over_where_the_file_shows_that_it_is_whole():
    las = las_data(scattered())
    las.evlrs = VLRList([laspy.VLR("survey", 7, "", b"notes")])
    las.write("closed.las")
    by_return = patched(save_las("returns.las", scattered(), **OLD), BY_RETURN, "<II", 150, 50)
    for path in ("closed.las", by_return):
        assert_whole(recounted(path, 230), scattered())


@pytest.mark.parametrize("tail", [bytes(300), bytes(77), b"written by a scanner's driver." * 4, b"end"])
def test_bytes_after_the_points_are_not_points(tail):
    path = save_las(Path("in.las"), scattered())
    path.write_bytes(path.read_bytes() + tail)
    assert_whole(path, scattered())


def test_a_file_with_no_count_that_ends_within_a_point_is_refused():
    path = recounted(save_las("in.las", scattered()), 0)
    path.write_bytes(path.read_bytes()[:-7])
    with pytest.raises(FewpointError, match="ends within a point"):
        read(path)


def variant(name):
    path, xyz = Path(name), scattered()
    match path.stem:
        case "keys":
            with_keys(path, {1024: 1, 2048: 4269, 3075: 8, 3076: 9003, 3078: 43.0, 3079: 45.5, 3084: -120.5})
        case "wkt":
            with_keys(path, {}, wkt=pyproj.CRS("EPSG:2992+6360").to_wkt("WKT1_GDAL").encode()[:-1])
        case "extras":
            first, second = descriptor(b"a", 4, options=25, scale=0.5), descriptor(b"a", 9, options=1)
            with_extra_bytes(path, [np.arange(200, dtype="i2"), xyz[:, 2]], first, extended=[second])
        case "named":
            classify(save_las("plain.las", xyz), path, 64, names={64: "hedge"})
        case "unchunked":
            unchunked(save_las(path, xyz, **OLD))
        case "uncounted":
            recounted(save_las(path, xyz, **OLD), 0)
    return path.read_bytes()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "name",
    [
        *(f"{kind}.la{end}" for kind in ("keys", "extras", "named", "uncounted") for end in "sz"),
        "wkt.las",
        "unchunked.laz",
    ],
)
def test_a_file_that_is_cut_or_altered_is_read_and_rewritten_or_gives_our_error(name):
    rng, whole, outcomes = np.random.default_rng(3), variant(name), set()
    path, points_at = Path(f"bad-{name}"), int.from_bytes(whole[96:100], "little")
    for _ in range(120):
        data = bytearray(whole[: rng.integers(1, len(whole))] if rng.random() < 0.15 else whole)
        for _ in range(rng.integers(1, 4)):
            low, high = [(0, 375), (0, points_at + 80), (0, len(data)), (-200, 0)][rng.integers(4)]
            at = rng.integers(low, high) % len(data)
            junk = [b"\0", b"\xff", bytes(4), b"\xff" * 4, rng.bytes(1), rng.bytes(8)][rng.integers(6)]
            data[at : at + len(junk)] = junk
        path.write_bytes(data)
        start = time.process_time()
        try:
            cloud = read(path)
        except FewpointError as error:
            assert path.name in str(error)
            outcomes.add("refused")
        else:
            assert np.isfinite(cloud.xyz).all()
            parse_crs(cloud.crs, name)
            assert np.array_equal(read(classify(path, "out.las", 64)).xyz, cloud.xyz)
            outcomes.add("read")
        assert time.process_time() - start < 5
    assert outcomes == {"read", "refused"}
