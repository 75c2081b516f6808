"""The real page, used as a person uses it."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import uniform_filter

pytest.importorskip("playwright")

from browser import CHROMIUM, COMMAND, FIREFOX, chromium, firefox, labeller

import fewpoint
from fewpoint.core.classes import ClassTable
from fewpoint.io import read_clicks, read_labels
from fewpoint.simulation import BUILDING, GROUND, TREE

PALETTE = ClassTable().palette([GROUND, TREE, BUILDING]).astype(int)
MARKUP = "<img src=x>"


@pytest.fixture(scope="module")
def tab():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with chromium() as opened:
        yield opened


class Map:
    """Switches to the unlit top view, and works out where the scan's points are in it."""

    def __init__(self, tab, site):
        tab.press("#lighting")
        tab.keys("t")
        self._tab, self._site, (height, width, _) = tab, site, tab.picture().shape
        pixels = np.array([width, height]) // 2 + np.array([[-180, -180], [180, 180]])
        first, last = (tab.hover(*pixel)[:2] for pixel in pixels)
        self._pixels = pixels[0] + (site.xyz[:, :2] - first) * (pixels[1] - pixels[0]) / (last - first)

    def middle(self, mask):
        return np.median(self._pixels[mask], 0)

    def spots(self, code, count):
        """Far apart, where only this class is to be seen."""
        height, width, _ = self._tab.picture().shape
        bins, own = [np.arange(0, side, 20) for side in (width, height)], self._site.classes == code
        theirs, ours = (np.histogram2d(*self._pixels[mask].T, bins)[0] for mask in (~own, own))
        found = np.argwhere(ours > np.maximum(4 * theirs, 5)) * 20 + 10
        return found[np.linspace(0, len(found) - 1, count + 2)[1:-1].astype(int)]

    def colours(self, mask):
        """(M, 3), what is on the screen at these points."""
        columns, rows = self._pixels[mask].round().astype(int).T
        return self._tab.picture()[rows, columns]


def labelled(site):
    return read_labels(site.files.scan, site.files.clicks, for_training=False).scans[0]


def class_list(tab):
    """The key, name, code and colour of each of the user's classes."""
    return tab.evaluate("""[...document.querySelectorAll("#own-classes li")].map((row) => [
      ...["kbd", ".name", ".facts"].map((part) => row.querySelector(part).textContent.split(" ·")[0]),
      row.style.getPropertyValue("--colour")])""")


def label_and_export(tab, site, address):
    """The main path: from the built-in classes, by clicks and a suggestion, to a file."""
    tab.open(address)
    assert "built-in" in tab.text("#prediction")
    top = Map(tab, site)
    tab.add_classes("ground,5,6")
    for key, code in zip("156", (GROUND, TREE, BUILDING), strict=True):
        tab.keys(key)
        for spot in top.spots(code, 3):
            tab.click(*spot)
    assert "9 clicks saved" in tab.text("#saved")
    assert (labelled(site).classes == site.classes[labelled(site).index]).sum() >= 8
    assert (top.colours(site.classes == BUILDING) == PALETTE[BUILDING]).all(1).mean() > 0.6

    tab.keys("n")
    assert "m above" in tab.text("#question .height")
    tab.keys("1", "Escape")
    tab.press("[data-command=export]")
    tab.says("#export", "Exported scan-classified.laz")
    assert len(labelled(site)) == 10
    assert (fewpoint.read(site.files.result).fields["classification"] == site.classes).mean() > 0.8


def test_the_command_from_start_to_export_and_a_second_one_on_its_clicks_is_refused(tab, site):
    with labeller(site.files.scan) as run:
        label_and_export(tab, site, run.address)
        second = subprocess.run([*COMMAND, site.files.scan], capture_output=True, text=True, timeout=60)
        assert second.returncode and "scan-clicks.csv is open in another labeller" in second.stderr
    tab.says("#trouble", "Cut off")
    tab.keys("z")
    assert "Not saved" in tab.text("#notice")
    with site.files.locked():  # a killed labeller leaves no lock
        assert len(labelled(site)) == 10


@pytest.mark.skipif(not FIREFOX, reason="Firefox is not on PATH")
def test_the_main_path_in_firefox(site, serve):
    with firefox() as tab:
        label_and_export(tab, site, serve(site.files))


def test_a_click_on_ground_that_shows_through_the_canopy_takes_that_point(tab, site, serve, data):
    site.files = replace(site.files, scan=data / "conifers/train/west.laz")
    tab.open(serve(site.files))
    tab.press("#lighting")
    tab.page.select_option("#look", label="classification")
    tab.add_classes("ground")
    picture = tab.picture()
    ground, crown = ((picture == PALETTE[code]).all(2) for code in (GROUND, TREE))
    gaps, spots = np.argwhere(ground & (uniform_filter(crown.astype(float), 9) > 0.7))[:, ::-1], []
    for gap in np.random.default_rng(0).permutation(gaps):
        if len(spots) < 30 and all(np.abs(gap - spot).max() > 15 for spot in spots):
            spots.append(gap)
    for spot in spots:
        tab.click(*spot)
    truth = fewpoint.read(site.files.scan).fields["classification"]
    assert truth[labelled(site).index].tolist() == [GROUND] * 30


def test_a_click_labels_the_point_that_was_shown_and_another_class_replaces_its_pin(tab, site, serve):
    tab.open(serve(site.files))
    tab.add_classes("roof,car")
    shown = tab.hover(300, 330)
    tab.click(300, 330)
    tab.keys("2")
    y, x = np.argwhere((tab.picture()[300:360, 270:330] == 255).all(2)).mean(0) + np.array([300, 270])
    tab.click(x + 4, y + 2)  # on the pin's white ring, and over another point
    clicks = read_clicks(site.files.clicks)
    assert list(clicks.classes) == ["car"]
    assert clicks.xyz[0] == pytest.approx(shown, abs=1e-3)
    tab.page.keyboard.down("Shift")
    tab.click(x - 4, y)
    tab.page.keyboard.up("Shift")
    assert not len(read_clicks(site.files.clicks))


def test_three_marked_trees_are_three_trees_as_in_the_export(tab, site, serve):
    site.seed()
    tab.open(serve(site.files))
    top, sizes = Map(tab, site), np.bincount(site.objects[site.classes == TREE])
    trees = [site.objects == number for number in np.argsort(-sizes)[:3]]
    tab.keys("2")
    for tree in trees:
        tab.keys("o")
        tab.click(*top.middle(tree))
    tab.keys("Escape", "p")
    tab.page.select_option("#look", "Objects")
    tab.press("[data-command=export]")
    ids = fewpoint.read(site.files.result).fields["instance"]
    for tree in trees:
        own = np.bincount(ids[tree]).argmax()
        colours, counts = np.unique(top.colours(tree), axis=0, return_counts=True)
        seen = (top.colours(ids >= 0) == colours[counts.argmax()]).all(1)
        assert own and ((ids == own) & tree).sum() > 0.6 * ((ids == own) | tree).sum()
        assert (ids[seen & (site.classes == TREE)] == own).mean() > 0.8
        assert seen[ids == own].mean() > 0.6


def test_a_suggestion_is_cut_out_in_the_scans_colours_and_a_held_key_answers_once(tab, site, serve):
    site.seed()
    tab.open(serve(site.files))
    tab.press("#lighting")

    def in_class_colours(selector):
        return (tab.picture(selector)[:, :, None] == PALETTE[[GROUND, TREE, BUILDING]]).all(3).any(2).mean()

    assert in_class_colours("#view") > 0.1
    tab.keys("n")
    assert "m above" in tab.text("#question .height")
    for selector in ("#view", "#from-side", "#from-above"):
        assert in_class_colours(selector) < 0.02  # which leaves room for the pins
        assert (tab.picture(selector).sum(2) > 120).mean() > 0.03
    for _ in range(3):
        tab.page.keyboard.down("1")
        tab.settle()
    tab.page.keyboard.up("1")
    assert len(labelled(site)) == 25


def test_a_users_file_gains_one_row_and_its_text_stays_text(tab, site, serve):
    x, y, z = site.xyz[0]
    before = f'id;x;y;z;class;instance;note\r\n17;{x};{y};{z};{MARKUP};house-A;"by the gate; sure"\r\n'
    site.files.clicks.write_bytes(before.encode())
    tab.open(serve(site.files))
    tab.click(300, 330)
    after = site.files.clicks.read_bytes().decode()
    assert after.startswith(before)
    assert after.removeprefix(before).endswith(f";{MARKUP};;\r\n") and after.count("\n") == 3
    assert class_list(tab)[0][1] == MARKUP
    assert not tab.evaluate("document.images.length")


def test_keys_colours_and_codes_survive_a_new_name_and_a_restart(tab, site, serve):
    site.seed()
    tab.open(serve(site.files))
    tab.add_classes("roof,no clicks yet")
    tab.click(300, 330)
    before = class_list(tab)
    tab.press("#own-classes li:nth-child(4) .more")
    tab.page.keyboard.type("a shed")
    tab.keys("Enter")
    before[3][1] = "a shed"
    assert class_list(tab) == before
    tab.open(serve(site.files))
    assert class_list(tab) == before
    assert [row[:3] for row in before[2:]] == [
        ["3", "building", "code 6"],
        ["4", "a shed", "code 64"],
        ["5", "no clicks yet", ""],
    ]


def test_a_click_after_an_export_marks_it_out_of_date(tab, site, serve):
    site.seed()
    tab.open(serve(site.files))
    tab.press("[data-command=export]")
    assert "Exported" in tab.text("#export")
    tab.click(300, 330)
    assert "out of date" in tab.text("#export")
    tab.keys("z")
    assert "Exported" in tab.text("#export")


def test_the_brush_and_the_lasso_take_only_what_is_visible(tab, site, serve):
    tab.open(serve(site.files))
    top, sizes = Map(tab, site), np.bincount(site.objects[site.classes == TREE])
    tab.add_classes("crown")
    x, y = top.middle(site.objects == sizes.argmax())
    tab.keys("b")
    tab.drag((x - 8, y), (x + 8, y))
    crown = site.xyz[labelled(site).index]
    middle = crown.mean(0)
    column = site.xyz[np.linalg.norm((site.xyz - middle)[:, :2], axis=1) < 1.5]
    assert len(crown) > 10 and np.ptp(crown[:, :2], axis=0).max() < 5
    assert middle[2] > column[:, 2].mean() + 0.5

    tab.keys("z", "l")
    tab.page.locator("#highest").fill("0.3")
    tab.settle()
    tab.drag((x - 60, y - 60), (x + 60, y - 60), (x + 60, y + 60), (x - 60, y + 60))
    under = site.xyz[labelled(site).index]
    assert len(under) > 50
    assert under[:, 2].max() <= float(tab.text("#highest + output").split()[0]) + 0.05 < middle[2]


def test_a_section_shows_a_slab_that_can_be_stepped_along(tab, site, serve):
    tab.open(serve(site.files))
    tab.add_classes("slab")
    tab.keys("t", "x")
    tab.drag((100, 330), (300, 330), (540, 330))
    tab.keys("l")
    thickness, slabs = float(tab.page.input_value("#thickness")), []
    for _ in range(2):
        tab.drag((5, 100), (630, 100), (630, 580), (5, 580))
        slabs.append(site.xyz[labelled(site).index, 1])
        tab.keys("z", "ArrowUp")
    assert 0.8 * thickness < np.ptp(slabs[0]) < thickness + 0.6
    assert slabs[1].mean() - slabs[0].mean() == pytest.approx(thickness, rel=0.2)


def test_zooming_in_brings_every_point(tab, site, serve):
    xyz = np.random.default_rng(0).uniform(0, [300, 300, 0.1], (90_000, 3)).round(3)
    fewpoint.write(site.files.scan, fewpoint.Cloud(xyz))
    tab.open(serve(site.files, points=40_000))
    assert "of 90,000 points drawn" in tab.text("#drawn")
    tab.add_classes("all")
    tab.keys("t", "l")
    tab.page.dispatch_event("#view", "wheel", {"deltaY": -1700, "clientX": 400, "clientY": 200})
    tab.settle()
    tab.drag((100, 200), (500, 200), (500, 500), (100, 500))
    taken = xyz[labelled(site).index, :2]
    inside = ((xyz[:, :2] > taken.min(0) + 1) & (xyz[:, :2] < taken.max(0) - 1)).all(1)
    assert 50 < inside.sum() < 1000
    assert np.isin(np.flatnonzero(inside), labelled(site).index).mean() > 0.9
