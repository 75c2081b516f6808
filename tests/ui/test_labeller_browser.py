"""The labeller, used as a person uses it. Screenshots are left in the test's temporary folder."""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("viser")
pytest.importorskip("playwright")

from browser import CHROMIUM, chromium, labeller

import fewpoint
from fewpoint.io import read_clicks, read_labels
from fewpoint.simulation import BUILDING, GROUND
from fewpoint.ui.commands.demo import demo_scan

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")

MARKUP = "<img src=x>"
FEW_POINTS = "--points", 40_000  # software drawing is slow


def roof_red(picture):
    red, green, blue = picture.transpose(2, 0, 1)
    return (red > 90) & (red > 1.9 * green) & (red > 1.9 * blue)


def spots(mask, count):
    """Pixels, far apart, that lie well inside a mask."""
    from scipy.ndimage import uniform_filter

    rows, columns = np.nonzero(uniform_filter(mask.astype(float), 13) > 0.9)
    return [
        (int(columns[i]), int(rows[i])) for i in np.linspace(0, len(rows) - 1, count + 2)[1:-1].astype(int)
    ]


@pytest.fixture(scope="module")
def clouds():
    return demo_scan()


@pytest.fixture(scope="module")
def truth(clouds):
    return clouds[0]


@pytest.fixture
def scan(clouds, tmp_path):
    fewpoint.write(tmp_path / "scan.laz", clouds[1])
    return tmp_path / "scan.laz"


@pytest.fixture(scope="module")
def pixels(truth, tmp_path_factory):
    """Where the first view shows ground and where buildings, seen on a copy that is painted by class."""
    classes, painted = truth.fields["classification"], tmp_path_factory.mktemp("painted") / "scan.laz"
    masks = {
        "red": ~np.isin(classes, [GROUND, BUILDING]),
        "green": classes == GROUND,
        "blue": classes == BUILDING,
    }
    colours = {name: mask * np.uint16(65535) for name, mask in masks.items()}
    fewpoint.write(painted, replace(truth, fields=colours))
    with chromium() as tab, labeller(painted, *FEW_POINTS) as address:
        tab.open(address)
        picture = tab.picture_when(lambda picture: (picture[..., 1] > 100).mean() > 0.1)
    return [picture[..., channel] > 0.8 * picture.sum(2) for channel in (1, 2)]


def test_from_an_unlabelled_scan_to_an_export_with_a_kill_between(truth, scan, pixels, tmp_path):
    classes, clicks, (lawns, roofs) = truth.fields["classification"], tmp_path / "scan-clicks.csv", pixels
    with chromium() as tab:
        page, requests = tab.page, []
        page.on("request", lambda request: requests.append(request.url))
        with labeller(scan, *FEW_POINTS) as address:
            assert address.startswith("http://127.0.0.1:")
            tab.open(address)
            first = tab.picture_when(lambda picture: picture[lawns].mean() > 50)
            tab.type_name("ground")
            page.keyboard.press("Enter")
            tab.wait_for("points of ground", role="note")
            for number, spot in enumerate(spots(lawns, 3), 1):
                page.mouse.click(*spot)
                tab.wait_for(f"{number} click")
            tab.type_name(MARKUP)
            tab.press("Add")
            tab.wait_for(MARKUP, role="note")
            tab.type_name("building")
            tab.press("Rename")
            tab.wait_for("points of building", role="note")
            for number, spot in enumerate(spots(roofs, 3), 4):
                page.mouse.click(*spot)
                tab.wait_for(f"{number} clicks")
            tab.wait_for("6 clicks", "up to date")
            predicted = tab.picture_when(lambda picture: roof_red(picture)[roofs].mean() > 0.7)
            change = np.abs(predicted - first)[roofs].mean()
            assert change > 20
            page.screenshot(path=tmp_path / "predicted.png")
            (labels,) = read_labels(scan, clicks).scans
            assert np.array_equal(labels.classes, classes[labels.index])

            # Undoing the roofs leaves one class, and so no prediction.
            for left in (5, 4, 3):
                page.keyboard.press("z")
                tab.wait_for(f"{left} clicks")
            tab.picture_when(lambda picture: np.abs(picture - first)[roofs].mean() < change / 3)
            for number, spot in enumerate(spots(roofs, 3), 4):
                page.mouse.click(*spot)
                tab.wait_for(f"{number} clicks")

        assert list(read_clicks(clicks).classes) == ["ground"] * 3 + ["building"] * 3
        with labeller(scan, *FEW_POINTS, "--objects", "building") as again:
            tab.open(again)
            tab.wait_for("6 clicks", "up to date")
            before = tab.picture_when(lambda picture: roof_red(picture)[roofs].mean() > 0.7)
            page.keyboard.down("Shift")
            page.mouse.click(*spots(lawns, 3)[0])
            page.keyboard.up("Shift")
            tab.wait_for("5 clicks")

            page.keyboard.press("n")
            tab.wait_for("pink point", role="note")
            middle = tuple(slice(side // 2 - 4, side // 2 + 4) for side in before.shape[:2])
            tab.picture_when(lambda picture: (np.abs(picture[middle] - (255, 0, 200)) < 40).all(2).any())
            page.screenshot(path=tmp_path / "suggested.png")
            page.keyboard.press("1")
            tab.wait_for("6 clicks")
            tab.press("Undo")
            tab.wait_for("5 clicks")
            tab.wait_for("pink point", role="note")

            tab.press("Export")
            tab.wait_for("Exported")
        assert all(url.startswith((address, again, "blob:", "data:")) for url in requests)
        assert not any(url.endswith("/x") for url in requests)

    result = fewpoint.read(tmp_path / "scan-classified.laz")
    assert np.array_equal(result.xyz, fewpoint.read(scan).xyz)
    assert (result.fields["classification"] == classes)[np.isin(classes, [GROUND, BUILDING])].mean() > 0.9
    assert result.fields["instance"].any()
    assert fewpoint.load(tmp_path / "scan-classified.model").clicks == {GROUND: 2, BUILDING: 3}


def test_picks_and_clicks_within_one_slow_frame_all_arrive_in_order(scan, pixels, tmp_path):
    with chromium() as tab, labeller(scan, *FEW_POINTS) as address:
        page, places, expected = tab.page, iter(spots(pixels[0], 12)), []
        page.clock.install()
        tab.open(address)
        tab.picture_when(lambda picture: picture[pixels[0]].mean() > 50)
        tab.type_name("a, b, c")
        page.keyboard.press("Enter")
        tab.wait_for("points of a", role="note")
        boxes = [page.get_by_role("button", name=f"[{key}]").bounding_box() for key in "123"]

        def click(name, instance=0):
            page.mouse.click(*next(places))
            expected.append((name, instance))

        # While frames are slow, a browser takes input and puts off its timers.
        page.clock.pause_at(page.evaluate("Date.now() / 1000") + 60)
        for number in (1, 2, 0, 2):
            page.mouse.click(boxes[number]["x"] + 20, boxes[number]["y"] + 10)
            click("abc"[number])
        for number in (0, 1):
            page.keyboard.press("123"[number])
            click("abc"[number])
            click("abc"[number])
        for instance in (1, 2):
            page.keyboard.press("o")
            click("b", instance)
        for name in "de":
            tab.type_name(name)
            page.keyboard.press("Enter")
            click(name)
        page.clock.resume()
        tab.wait_for("points of e", role="note")
        tab.wait_for("12 clicks")
    saved = read_clicks(tmp_path / "scan-clicks.csv")
    assert list(zip(saved.classes, saved.instance, strict=True)) == expected
