"""Labels given by position."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from files.making import MAP_ORIGIN, save_las, save_text, scattered

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io import Clicks, read_labels, write

XYZ = scattered(2000)
PICKED = {10: 6, 700: 2, 1500: 6, 1999: 2}


def rows(pattern, classes=None):
    classes = classes or PICKED.values()
    return "".join(
        pattern.format(*XYZ[i].tolist(), c=code, i=i) + "\n" for i, code in zip(PICKED, classes, strict=True)
    )


def found(labels, scan=0):
    return dict(zip(labels.scans[scan].index.tolist(), labels.scans[scan].classes.tolist(), strict=True))


def labels_of(text, scans=XYZ, **options):
    return read_labels(scans, save_text(Path("clicks.csv"), text), **options)


PLAIN = rows("{},{},{},{c}")
CLEAN = f"x,y,z,class\n{PLAIN}"
FORMS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": "x,y,z,class\n" + rows('"{}","{}","{}",{c}').replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "capitals": f"X,Y,Z,Class\n{PLAIN}",
    "label": f" X , Y , Z , Label \n{PLAIN}",
    "float classes": "x,y,z,class\n" + rows("{},{},{},{c}.000000"),
    "title and empty rows": f"My clicks, 3 May,,,\n,,,\nx,y,z,class\n,,,\n{PLAIN}\n,,,\n",
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "other columns": "note,class,z,y,x,\n" + rows('"a, b",{c},{2},{1},{0},'),
    "thousands": "x,y,z,class\n" + rows('"{:,}","{:,}",{},{c}'),
    "rounded to a decimetre": "x,y,z,class\n" + rows("{:.1f},{:.1f},{:.1f},{c}"),
    "standard names": "x,y,z,class\n" + rows("{},{},{},{c}", ["Building", "ground", "building ", "2"]),
    "joined files": CLEAN + CLEAN,
    "a total": f"{CLEAN}Total,,,4\n",
    "survey": "Name,Easting,Northing,Elevation,Code\n" + rows("GPS{i},{},{},{},{c}"),
    "survey with no codes": "Name,Code,Easting,Northing,Elevation,Description\n" + rows("{i},,{},{},{},{c}"),
    "survey with notes": "Point ID,E,N,H,Desc,Feature Code\n" + rows("{i},{},{},{},by the gate,{c}"),
    "pnezd": "P,N,E,Z,D\n" + rows("{i},{1},{0},{2},{c}"),
    "names with notes": "name,x,y,z,description\n" + rows("{c},{},{},{},checked"),
    "picking list": rows("{c},{},{},{}", ["building", "ground"] * 2),
    "class last": rows("{} {} {} {c}"),
    "name last": rows("{} {} {} {c}", ["building", "ground"] * 2),
    "cloudcompare": "//X Y Z Classification\n5\n" + rows("{} {} {} {c}.000000") + "1 2 3 0.000000\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_labels(form, small_chunks):
    assert found(labels_of(FORMS[form])) == PICKED


def test_names_that_differ_in_case_and_blanks_are_one_class_with_a_free_code():
    labels = labels_of("x,y,z,class\n" + rows("{},{},{},{c}", ["Roof", "64", "roof ", "Low_Vegetation"]))
    assert labels.names == {3: "Low_Vegetation", 64: "64", 65: "Roof"}
    assert found(labels) == {10: 65, 700: 64, 1500: 65, 1999: 3}
    assert [labels.names.code_of(text) for text in ("ROOF", "7", "water")] == [65, 7, 9]
    with pytest.raises(FewpointError, match=r"no class 'rof'.*Roof"):
        labels.names.code_of("rof")


def test_a_row_with_no_class_is_skipped_and_counted(caplog):
    assert found(labels_of(f"{CLEAN}1,2,3,\n4,5,6\n")) == PICKED
    assert "skipped 2 of 6 rows" in caplog.text


@pytest.mark.parametrize(
    "pattern", ["Point #{i},{},{},{}", "{i},{},{},{}", "{},{},{}", "Point #{i} {} {} {}"]
)
def test_a_picking_list_without_names_needs_its_class_given(pattern):
    save_text(Path("picks.txt"), rows(pattern))
    with pytest.raises(FewpointError, match=r"gives no class.*--labels roof=picks\.txt"):
        read_labels(XYZ, "picks.txt")
    for given in (["roof=picks.txt"], {"roof": "picks.txt"}):
        assert found(read_labels(XYZ, given, for_training=False)) == dict.fromkeys(PICKED, 64)


def test_a_leading_integer_is_an_index_even_where_heights_are_whole():
    flat = XYZ * (1, 1, 0) + (0, 0, 7)
    with pytest.raises(FewpointError, match="only an index"):
        labels_of("".join(f"{i},{flat[i, 0]},{flat[i, 1]},7\n" for i in (2, 6)), flat)


def test_a_file_that_fits_both_ways_is_refused():
    grid = np.indices((9, 9, 9)).reshape(3, -1).T
    with pytest.raises(FewpointError, match="both as x,y,z,class and as index,x,y,z"):
        labels_of("1 2 3 6\n4 5 6 2\n", grid)


@pytest.mark.parametrize("suffix", [".ply", ".laz", ".pcd", ".xyz"])
def test_a_cloud_cut_from_the_scan_is_labels(suffix):
    write(f"roof{suffix}", Cloud(XYZ[:300]))
    write(f"own{suffix}", Cloud(XYZ[300:400], {"classification": np.full(100, 2, "f4")}))
    labels = read_labels(XYZ, [f"roof=roof{suffix}", f"own{suffix}"])
    assert found(labels) == dict.fromkeys(range(300), 64) | dict.fromkeys(range(300, 400), 2)
    with pytest.raises(FewpointError, match="gives no class"):
        read_labels(XYZ, f"roof{suffix}")


def test_a_large_cut_matches_point_for_point():
    grid = np.indices((4, 200, 50)).reshape(3, -1).T * 0.1
    labels = read_labels(grid, Clicks(grid[::2], np.arange(20_000) % 2))
    assert np.array_equal(labels.scans[0].index, np.arange(0, 40_000, 2))


def test_clicks_without_the_global_shift_are_refused_with_count_and_distance():
    with pytest.raises(FewpointError, match=r"4 of 4 labels are far.*5,423,09\d\.\d\d away.*global shift"):
        read_labels(XYZ, Clicks(XYZ[list(PICKED)] - MAP_ORIGIN * (1, 1, 0), [6, 2, 6, 2]))


def test_one_far_click_is_refused_by_row_even_beside_a_stray_point():
    with_stray = np.vstack([XYZ, MAP_ORIGIN + 10_000])
    with pytest.raises(FewpointError, match=r"1 of 5 labels are far.*rows 6\)"):
        labels_of(CLEAN + "509900.00,5409900.00,10000.00,6\n", with_stray)


def test_what_counts_as_near_follows_the_density_of_a_sweep(caplog):
    angles = np.linspace(0, 2 * np.pi, 2000, endpoint=False)
    sweep = np.vstack(
        [np.column_stack([r * np.cos(angles), r * np.sin(angles), 0 * angles]) for r in (3, 80)]
    )
    lifted = sweep[[5, 2005]] + [(0, 0, 0.01), (0, 0, 0.3)]
    assert found(read_labels(sweep, Clicks(lifted, [1, 2]))) == {5: 1, 2005: 2}
    assert "at most 0.3 away" in caplog.text
    with pytest.raises(FewpointError, match="1 of 2 labels are far"):
        read_labels(sweep, Clicks(sweep[[5, 2005]] + (0, 0, 0.3), [1, 2]))


def test_coordinates_that_a_spreadsheet_cut_to_six_digits_are_refused():
    with pytest.raises(FewpointError, match="rounded to steps of 10"):
        labels_of("x,y,z,class\n" + rows("{:.5E},{:.5E},{},{c}"))


def test_duplicates_and_points_with_no_position_do_not_disturb_matching(small_chunks):
    assert found(labels_of(CLEAN, np.vstack([XYZ, np.full((70, 3), np.nan), XYZ]))) == PICKED


def test_matching_agrees_with_brute_force(small_chunks):
    rng = np.random.default_rng(0)
    clicks = XYZ[rng.choice(2000, 100, replace=False)] + rng.normal(0, 0.1, (100, 3))
    nearest = np.linalg.norm(clicks[:, None] - XYZ, axis=2).argmin(1)
    labels = read_labels(XYZ, Clicks(clicks, nearest % 5))
    assert found(labels) == {i: i % 5 for i in nearest.tolist()}


def test_two_classes_on_one_point_are_left_out_and_their_rows_named(caplog):
    assert found(labels_of(CLEAN + PLAIN.split()[0][:-1] + "9\n")) == {700: 2, 1500: 6, 1999: 2}
    assert "clicks.csv row 2 (6) and clicks.csv row 6 (9)" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,z,class\n", "no labelled points"),
        (CLEAN + "1,2,3,300\n", "row 6: class 300"),
        (CLEAN + "1,2,3,2.5\n", r"row 6: class 2\.5"),
        (CLEAN + "1,2,3e200,2\n", "row 6 has a coordinate too large"),
        (CLEAN + "1,,3,2\n", "row 6: y is ''"),
        (CLEAN + "1,2,#REF!,2\n", "row 6: z is '#REF!'"),
        ("x,y,z,class\n#REF!,2,3,roof\n" + PLAIN, "row 2: x is '#REF!'"),
        (CLEAN.replace(".", ","), "row 2 has 7 values"),
        ("a,b,c,d\n" + PLAIN, "Name them x, y, z and class"),
    ],
)
def test_a_fault_is_refused_with_its_cause(text, cause):
    with pytest.raises(FewpointError, match=cause):
        labels_of(text)


def test_text_in_another_encoding_is_refused_with_the_remedy():
    Path("clicks.csv").write_bytes(CLEAN.encode("utf-16"))
    with pytest.raises(FewpointError, match="save it as CSV UTF-8"):
        read_labels(XYZ, "clicks.csv")


def test_object_ids_may_be_empty_zero_or_names():
    text = "x,y,z,class,instance\n" + rows("{},{},{},{c}", ["6,7", "2,", "6,oak", "2,0"])
    labels = labels_of(text)
    seven, empty, oak, zero = labels.scans[0].instance
    assert (seven, empty, zero) == (7, 0, 0)
    assert oak not in (0, 7)
    assert not labels_of(CLEAN).has_objects


def test_the_scan_column_chooses_among_scans_that_overlap(caplog):
    scans = [Cloud(XYZ, name="a.laz"), Cloud(XYZ[::-1], name="b.laz")]
    classes = ["6,A.LAZ", r"2,C:\data\b.laz", "6,b", "2,c.laz"]
    labels = labels_of("x,y,z,class,scan\n" + rows("{},{},{},{c}", classes), scans)
    assert (found(labels, 0), found(labels, 1)) == ({10: 6}, {1299: 2, 499: 6})
    assert "not given: c.laz" in caplog.text


def test_without_a_scan_column_each_click_finds_its_scan():
    labels = labels_of(CLEAN, [XYZ[:1000], XYZ[1000:]])
    assert (found(labels, 0), found(labels, 1)) == ({10: 6, 700: 2}, {500: 6, 999: 2})


def test_plain_clicks_load_no_heavy_library():
    save_las("scan.laz", XYZ)
    save_text(Path("clicks.csv"), CLEAN)
    script = (
        "import sys, fewpoint.io; fewpoint.io.read_labels('scan.laz', 'clicks.csv');"
        "print([name for name in ('scipy', 'pandas', 'pyarrow', 'torch') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize("text", [rows("{} {} {} 1234"), "x,y,z,name\n" + rows("{},{},{},4.5")])
def test_a_files_own_values_need_not_be_classes_when_its_class_is_given(text):
    save_text(Path("cut.txt"), text)
    assert found(read_labels(XYZ, "building=cut.txt", for_training=False)) == dict.fromkeys(PICKED, 6)


def test_an_object_id_in_two_classes_is_reported(caplog):
    labels_of("x,y,z,class,instance\n" + rows("{},{},{},{c},{c}"))
    assert "more than one class" not in caplog.text
    labels_of("x,y,z,class,instance\n" + rows("{},{},{},{c},1"))
    assert "1 object ids are used in more than one class, such as 2 and 6" in caplog.text


def test_clicks_in_a_folder_of_text_scans_are_not_taken_for_a_scan():
    write("room.txt", Cloud(XYZ))
    with pytest.raises(FewpointError, match=r"clicks\.csv is given both as labels and as one of the scans"):
        labels_of(CLEAN, scans=".")
    assert len(read_labels("clicks.csv", "clicks.csv")) == len(PICKED)


@pytest.mark.parametrize("name", ["{i}", "CP-{i}"])
def test_a_name_that_only_numbers_the_points_is_no_class(name):
    with pytest.raises(FewpointError, match="gives no class"):
        labels_of("Name,Easting,Northing,Elevation\n" + rows(name + ",{},{},{}"))
