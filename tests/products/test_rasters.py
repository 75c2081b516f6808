"""The terrain, the canopy and heights, against surfaces that are known by formula. GDAL reads the files."""

import json
from pathlib import Path

import numpy as np
import pyproj
import pytest
from products.making import ORIGIN, UTM, cells_of, cut, deliver, gdal, sheet, site, system_of

from fewpoint import Cloud, FewpointError

pytest.importorskip("rasterio")


def hill(x, y):
    return 100 + 0.3 * x - 0.1 * y + 0.5 * np.sin(x / 6) * np.cos(y / 5)


def slope(x, y):
    return 100 + 0.3 * x - 0.1 * y


def village(ground=hill):
    """Ground with a gap under a house, and a crown 12 m up. Both lie across a border of blocks."""
    land = sheet(0, 50, 0, 30, ground)
    open_land = land[(np.abs(land[:, :2] - (24, 8)) > 4).any(1)]
    crown = sheet(21, 27, 18, 24, lambda x, y: ground(x, y) + 12)
    return site((open_land, 2, 0), (sheet(20, 28, 4, 12, 115), 6, 1), (crown, 5, 2))


def test_the_terrain_follows_the_ground_and_spans_the_gap_under_a_house():
    deliver(village(), terrain="dtm.tif")
    x, y, z = cells_of("dtm.tif") - ORIGIN[:, None]
    assert (x.min(), x.max(), y.min(), y.max(), len(z)) == (0.5, 49.5, 0.5, 29.5, 1500)
    errors, is_under = np.abs(z - hill(x, y)), (np.abs(x - 24) < 4) & (np.abs(y - 8) < 4)
    assert errors[~is_under].max() < 0.02
    assert errors[is_under].max() < 0.2


def test_the_canopy_and_the_heights_count_from_the_ground_and_a_house_is_no_canopy():
    (result,) = deliver(cloud := village(slope), canopy="chm.tif", height=True)
    x, y, z = cells_of("chm.tif") - ORIGIN[:, None]
    np.testing.assert_allclose(z, 12 * ((np.abs(x - 24) < 3) & (np.abs(y - 21) < 3)), atol=0.005)
    x, y, z = (cloud.xyz - ORIGIN).T
    np.testing.assert_allclose(result.whole().height, z - slope(x, y), atol=0.02)


def test_tiles_in_any_order_give_the_rasters_of_one_scan():
    whole = village()
    rows = np.random.default_rng(0).permutation(len(whole))
    is_west = whole.xyz[rows, 0] < ORIGIN[0] + 22.3
    deliver(whole, terrain="one.tif", canopy="one-canopy.tif", resolution=0.5)
    tiles = cut(whole, rows[~is_west]), cut(whole, rows[is_west])
    deliver(*tiles, terrain="two.tif", canopy="two-canopy.tif", resolution=0.5)
    for name in (".tif", "-canopy.tif"):
        np.testing.assert_allclose(cells_of(f"one{name}"), cells_of(f"two{name}"), rtol=0, atol=1e-4)


def test_blocks_leave_no_seam_even_across_a_lake():
    land = sheet(0, 80, 0, 60, hill)
    land = land[(np.hypot(*(land[:, :2] - (24, 30)).T) > 19) | (np.hypot(*(land[:, :2] - (24, 30)).T) < 2)]
    deliver(site((land, 2, 0)), terrain="across.tif")
    deliver(site((land, 2, 0), origin=ORIGIN + (64, 0, 0)), terrain="within.tif")  # noqa: RUF005
    across, within = cells_of("across.tif")[2], cells_of("within.tif")[2]
    assert np.isfinite(across).all()
    np.testing.assert_allclose(across, within, rtol=0, atol=1e-3)


def test_what_the_scan_does_not_cover_has_no_data_and_a_stray_point_widens_nothing():
    arms = [(sheet(*box, slope), 2, 0) for box in ((0, 150, 0, 4), (0, 4, 4, 150))]
    deliver(site(*arms, (np.array([[9000.0, 0, 0], [np.nan] * 3]), 1, 0)), terrain="dtm.tif")
    x, y, z = cells_of("dtm.tif") - ORIGIN[:, None]
    assert len(z) == 150 * 150
    assert np.isnan(z[np.minimum(x, y) > 20]).all()
    assert np.isfinite(z[np.minimum(x, y) < 4]).all()


def test_a_low_roof_that_is_doubtful_ground_leaves_no_mound():
    land = sheet(0, 40, 0, 40)
    is_roof = (np.abs(land[:, :2] - 20) < 2).all(1)
    deliver(site((land[~is_roof], 2, 0, 0.99), (land[is_roof] + (0, 0, 2), 2, 0, 0.6)), terrain="dtm.tif")
    assert cells_of("dtm.tif")[2].max() < 0.1


@pytest.mark.parametrize(
    ("system", "origin", "cell"),
    [(UTM, ORIGIN, 1), ("EPSG:2154+5720", (770e3, 6277e3, 0), 1), ("EPSG:2263", (1e6, 2e5, 0), 3)],
)
def test_gdal_finds_the_scans_system_and_cells_of_about_a_metre(system, origin, cell):
    deliver(
        site((sheet(0, 30, 0, 30, slope), 2, 0), origin=origin, crs=system), terrain="a.tif", canopy="b.tif"
    )
    for name in ("a.tif", "b.tif"):
        facts = json.loads(gdal("gdalinfo", "-json", "--config", "GTIFF_REPORT_COMPD_CS", "YES", name))
        assert pyproj.CRS(facts["coordinateSystem"]["wkt"]).equals(system)
        assert facts["geoTransform"][1::4] == [cell, -cell]


def test_a_scan_in_degrees_gets_a_raster_in_degrees():
    cloud, to_degrees = village(slope), pyproj.Transformer.from_crs(UTM, "EPSG:4326", always_xy=True)
    xyz = np.column_stack(to_degrees.transform(*cloud.xyz.T))
    deliver(Cloud(xyz, cloud.fields, crs="EPSG:4326"), terrain="dtm.tif")
    assert system_of("dtm.tif").to_epsg() == 4326
    x, y, z = np.array(to_degrees.transform(*cells_of("dtm.tif"), direction="INVERSE")) - ORIGIN[:, None]
    with pytest.raises(FewpointError, match="for degrees in metres"):
        deliver(Cloud(xyz, cloud.fields, crs="EPSG:4326"), terrain="dtm.tif", resolution=1e-5)
    inner = (np.abs(x - 25) < 24) & (np.abs(y - 15) < 14)
    assert inner.sum() == pytest.approx(48 * 28, rel=0.05)
    np.testing.assert_allclose(z[inner], slope(x, y)[inner], atol=0.01)


def test_heights_follow_the_axis_that_is_up():
    cloud = village(slope)
    x, y, z = (cloud.xyz - ORIGIN).T
    (result,) = deliver(Cloud(np.c_[x, z, -y], cloud.fields), up="y", height=True)
    np.testing.assert_allclose(result.whole().height[cloud.fields["class"] == 5], 12, atol=0.005)


def test_class_2_is_not_taken_for_the_ground_if_the_scan_lies_under_it():
    plot, names = site((sheet(0, 20, 0, 20), 1, 0), (sheet(0, 15, 0, 20, 9), 2, 0)), {1: "1", 2: "2"}
    with pytest.raises(FewpointError, match=r"lies under class 2.*--ground-classes"):
        deliver(plot, names=names, terrain="dtm.tif")
    assert not Path("dtm.tif").exists()
    deliver(plot, names=names, terrain="dtm.tif", ground_classes=[1])
    assert not cells_of("dtm.tif")[2].any()


def test_a_class_is_known_for_the_ground_by_its_name_and_not_by_another_schemes_code():
    street = site((sheet(0, 20, 0, 20), 64, 0), (sheet(5, 7, 5, 7, 0.8), 11, 0))
    deliver(street, names={11: "11", 40: "40", 64: "Terrain"}, terrain="dtm.tif")
    assert not cells_of("dtm.tif")[2].any()


def test_a_new_raster_is_not_shown_through_the_overviews_of_the_last():
    deliver(site((sheet(0, 20, 0, 20, 5), 2, 0)), terrain="dtm.tif")
    gdal("gdaladdo", "-q", "-ro", "dtm.tif", "2")
    deliver(site((sheet(0, 20, 0, 20, 7), 2, 0)), terrain="dtm.tif")
    gdal("gdal_translate", "-q", "-outsize", "50%", "50%", "dtm.tif", "small.tif")
    assert (cells_of("small.tif")[2] == 7).all()
