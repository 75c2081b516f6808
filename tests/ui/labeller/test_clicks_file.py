import numpy as np
import pyproj
import pytest

from fewpoint import Cloud, FewpointError
from fewpoint.io import open_scan, read_clicks, read_labels
from fewpoint.ui.class_list import list_path
from fewpoint.ui.labeller.labels.history import History

GRID = np.array([(x, y, 0.0) for x in range(80) for y in range(80)]) / 4
XYZ = GRID + np.array([500_000.125, 5_400_000.5, 100])
SCAN = open_scan(Cloud(XYZ, name="scan.laz", crs="EPSG:32632"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "clicks.csv"


def resumed(path):
    history = History(path, path.with_name("audit.csv"))
    history.resume(SCAN)
    return history


def label(history, points, name, instance=""):
    revision = history.revision.with_class(name)
    row = history.clicks.blank.labelled(revision.named(name).name, instance)
    history.commit(revision.labelled(np.array(points), row, XYZ.__getitem__))


def on_disk(path):
    """The class of each labelled point, as `segment` reads it."""
    found = read_labels(SCAN, path, for_training=False)
    (labels,) = found.scans
    return dict(zip(labels.index.tolist(), map(found.names.get, labels.classes.tolist()), strict=True))


def test_every_edit_is_on_disk_at_once_and_can_be_undone_and_redone(path):
    history = resumed(path)
    label(history, [3], " Roof")
    label(history, [9], "roof ")
    label(history, [3], "=1+1")
    assert on_disk(path) == {3: "=1+1", 9: "Roof"}
    assert ",=1+1" not in path.read_text()  # which a spreadsheet would work out

    history.commit(history.revision.renamed(history.revision.named("=1+1"), "ROOF"))
    assert [each.name for each in history.revision.classes] == ["Roof"]
    history.commit(history.revision.erased(np.array([9]), XYZ.__getitem__))
    assert on_disk(path) == {3: "Roof"}
    history.undo()
    history.undo()
    assert on_disk(path) == {3: "=1+1", 9: "Roof"}
    history.redo()
    assert on_disk(path) == {3: "Roof", 9: "Roof"}
    assert not list(path.parent.glob("*.bak"))


def test_paint_is_compact_and_later_labels_are_cut_out_of_it(path):
    history = resumed(path)
    label(history, range(5000), "ground")
    assert path.stat().st_size < 5000
    label(history, range(4000, 6000), "roof")
    label(history, [0], "roof")
    expected = {point: "ground" if 0 < point < 4000 else "roof" for point in range(6000)}
    assert on_disk(path) == expected

    label(resumed(path), [1], "roof")
    assert on_disk(path) == expected | {1: "roof"}


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (
            '\ufeffMay 2026\r\nX;Y;Z;Label;Object;note\r\n500000,125;5400000,5;100;6,0;house-A;"a;b"\r\n',
            "500000,125;5400002,25;100,0;tree;;\r\n",
        ),
        (
            "Name\tNorthing\tEasting\tElevation\tCode\nGPS1\t5400000.5\t500000.125\t100\troof\n",
            "\t5400002.25\t500000.125\t100.0\ttree\n",
        ),
        (
            "x,y,z,class,scan\n1,2,3,car,other.laz\n500000.125,5400000.5,100,roof,scan.laz\n1,2,3,,scan.laz\n",
            "500000.125,5400002.25,100.0,tree,scan.laz\n",
        ),
        (
            "x,y,z,class,scan\n500000.125,5400000.5,100,roof,its-old-name.laz\n",
            "500000.125,5400002.25,100.0,tree,its-old-name.laz\n",
        ),
        (
            "x,y,z,class,instance\n500000.125,5400000.5,100.0,roof,0\n",
            "500000.125,5400002.25,100.0,tree,\n",
        ),
    ],
)
def test_a_click_adds_a_row_in_the_files_own_layout(path, before, added):
    path.write_bytes(before.encode())
    label(resumed(path), [7], "tree")
    assert path.read_bytes() == (before + added).encode()
    assert list(on_disk(path)) == [0, 7]


def test_a_column_that_is_needed_joins_the_users_own(path):
    path.write_text("x;y;z;class;note\n500000.125;5400000.5;100;roof;sure\n")
    label(resumed(path), [7], "roof", "1")
    assert path.read_text().splitlines()[:2] == [
        "x;y;z;class;note;instance",
        "500000.125;5400000.5;100;roof;sure;",
    ]
    assert read_clicks(path).instance.tolist() == [0, 1]


def test_clicks_in_degrees_still_fit_the_scan_once_others_are_added(path):
    lon, lat = pyproj.Transformer.from_crs(SCAN.crs, 4326, always_xy=True).transform(*XYZ[500, :2])
    path.write_text(original := f"x,y,z,class\n{lon},{lat},100,roof\n")
    label(resumed(path), [7], "ground")
    assert on_disk(path) == {7: "ground", 500: "roof"}
    assert [each.read_text() for each in path.parent.glob("*.bak")] == [original]


def test_what_another_program_wrote_meanwhile_is_kept(path):
    history = resumed(path)
    label(history, [1], "roof")
    path.write_text(edited := path.read_text() + "500000.125,5400000.5,100,car\n")
    label(history, [2], "roof")
    assert [each.read_text() for each in path.parent.glob("*.bak")] == [edited]


def test_a_click_that_cannot_be_saved_is_not_shown(tmp_path):
    (tmp_path / "file").touch()
    history = resumed(tmp_path / "file" / "clicks.csv")
    with pytest.raises(FewpointError, match="Cannot write"):
        label(history, [0], "ground")
    assert not history.revision.rows


@pytest.mark.parametrize("name", ["", " ", "300", "-1", "n/a"])
def test_a_name_that_the_clicks_file_could_not_hold_is_refused(path, name):
    with pytest.raises(FewpointError, match="0 to 255"):
        label(resumed(path), [0], name)


def test_adding_a_class_changes_no_others_key_or_colour(path):
    few = resumed(path).revision.with_class("roof").with_class("ground")
    more = few.with_class("car").with_class("6").classes
    assert more[:2] == few.classes
    assert len({each.colour for each in more}) == len({each.key for each in more}) == 4


@pytest.mark.parametrize("text", ["{", "[1]", '[{"name": "a", "colour": "red"}]', '[{"name": 1}]'])
def test_a_damaged_list_of_classes_is_named(path, text):
    list_path(path).write_text(text)
    with pytest.raises(FewpointError, match=r"clicks\.classes\.json is not a list of classes"):
        resumed(path)
