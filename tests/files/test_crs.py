"""Coordinate systems that do not parse: what is left of them is used, and none passes as undeclared."""

import numpy as np
import pyproj
import pytest
from files.making import classify, scattered, with_keys

from fewpoint.core.cloud import Cloud
from fewpoint.io import open_scan, write
from fewpoint.io.crs import parse_crs
from fewpoint.ui.commands.info import info

FOOT, SURVEY_FOOT = 0.3048, 1200 / 3937
OREGON = pyproj.CRS("EPSG:2992").to_wkt("WKT1_GDAL")
WITH_HEIGHTS = pyproj.CRS("EPSG:2992+5703").to_wkt("WKT1_GDAL")
UNNAMED = 'PROJCS["site",GEOGCS["?",UNIT["degree",0.0174532925199433]],PROJECTION[],UNIT["ft",0.3048]]'


def units(crs):
    return [axis.unit_conversion_factor for axis in crs.axis_info]


@pytest.mark.parametrize(
    ("text", "code", "expected"),
    [
        (WITH_HEIGHTS.replace(",VERT_CS", "],VERT_CS"), 2992, [FOOT, FOOT, 1]),
        (WITH_HEIGHTS.replace(",VERT_CS", "VERT_CS")[:-2], 2992, [FOOT, FOOT, 1]),
        (WITH_HEIGHTS.replace("VERT_DATUM[", "["), 2992, [FOOT, FOOT, 1]),
        (OREGON[:-1], 2992, [FOOT, FOOT]),
        (OREGON[:255], 2992, [FOOT, FOOT]),
        (OREGON[: OREGON.index("false_northing")], 2992, [FOOT, FOOT]),
        (OREGON.replace("SPHEROID", "SPHERIOD"), 2992, [FOOT, FOOT]),
        (pyproj.CRS("EPSG:2992").to_wkt()[:700], 2992, [FOOT, FOOT]),
        ("Oregon, in feet (EPSG 2992)", 2992, [FOOT, FOOT]),
        (UNNAMED, None, [FOOT, FOOT]),
        (f'COMPD_CS["",{UNNAMED},VERT_CS[UNIT["US ft",{SURVEY_FOOT}]', None, [FOOT, FOOT, SURVEY_FOOT]),
    ],
)
@pytest.mark.parametrize("name", ["in.las", "in.npz"])
def test_what_a_malformed_system_still_tells_is_used_with_a_note(name, text, code, expected, caplog):
    with_keys("in.las", {}, wkt=text.encode())
    np.savez("in.npz", xyz=scattered(), crs=text)
    crs = parse_crs(open_scan(name).crs, name)
    assert units(crs) == pytest.approx(expected, rel=1e-9)
    assert (crs.sub_crs_list or [crs])[0].to_epsg() == code
    assert f"{name}: its coordinate system is not understood" in caplog.text
    for output in (classify(name, "same.las"), classify(name, "wider.las", 64)):
        assert units(parse_crs(open_scan(output).crs, output)) == pytest.approx(expected, rel=1e-9)


def test_keys_stand_in_for_a_malformed_wkt(caplog):
    for wkt in (b"PROJCS[", UNNAMED.encode(), b"\xff\xfe"):
        caplog.clear()
        assert (
            pyproj.CRS(open_scan(with_keys("in.las", {1024: 1, 3072: 2992}, wkt=wkt)).crs).to_epsg() == 2992
        )
        assert "not understood as written" in caplog.text


@pytest.mark.parametrize("text", ["unknown", "local", "site", 'PROJCS["a",GEOGCS["WGS 84",DATUM["WGS_1984"'])
def test_nothing_is_made_up(text, caplog):
    assert parse_crs(text, "a.e57") is None
    assert "units are unknown" in caplog.text


@pytest.mark.parametrize("text", ["EPSG:4326", "4326", "WGS84", "+proj=longlat +datum=WGS84"])
def test_a_sound_system_gets_no_note(text, caplog):
    assert parse_crs(text, "a.e57").is_geographic
    assert not caplog.text


def test_info_tells_a_system_that_is_not_understood_from_none(tmp_path, capsys):
    write("text.npz", Cloud(scattered(), crs="our site grid"))
    said = {
        "text.npz": "declared but not understood",
        with_keys("wkt.las", {}, wkt=b"PROJCS["): "declared but not understood",
        with_keys("code.las", {1024: 1, 3072: 1111}): "declared but not understood",
        with_keys("unit.las", {}, wkt=UNNAMED.encode()): "declared but not understood (foot)",
        with_keys("none.las", {1025: 1}, wkt=b"\0"): "none declared",
    }
    for name, words in said.items():
        info(tmp_path / name)
        assert words in capsys.readouterr().out, name
