"""The labeller, used as a person uses it. Screenshots are left in the test's temporary folder."""

import numpy as np
import pytest

pytest.importorskip("viser")
pytest.importorskip("playwright")

from browser import CHROMIUM, chromium, labeller

import fewpoint
from fewpoint.io import read_clicks, read_labels
from fewpoint.pipeline.simulate import BUILDING, GROUND, simulate_scan

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")

MARKUP = "<img src=x>"


def roof_red(picture):
    red, green, blue = picture.transpose(2, 0, 1)
    return (red > 90) & (red > 1.9 * green) & (red > 1.9 * blue)


def lawn_green(picture):
    red, green, blue = picture.transpose(2, 0, 1)
    return (green > 60) & (green > red) & (green > 1.2 * blue)


def spots(mask, count):
    """Pixels, far apart, that lie well inside a mask."""
    from scipy.ndimage import uniform_filter

    rows, columns = np.nonzero(uniform_filter(mask.astype(float), 13) > 0.9)
    return [
        (int(columns[i]), int(rows[i])) for i in np.linspace(0, len(rows) - 1, count + 2)[1:-1].astype(int)
    ]


def test_from_an_unlabelled_scan_to_an_export_with_a_kill_between(tmp_path):
    truth = simulate_scan(size=36, density=14)
    classes = truth.fields["classification"]
    colour = 257 * np.select(
        [classes[:, None] == GROUND, classes[:, None] == BUILDING], [(90, 140, 70), (70, 90, 200)], 120
    )
    fields = dict(zip(("red", "green", "blue"), colour.T.astype(np.uint16), strict=True))
    scan, clicks = tmp_path / "scan.laz", tmp_path / "scan-clicks.csv"
    fewpoint.write(scan, fewpoint.Cloud(truth.xyz + np.array([5e5, 54e5, 0]), fields))

    with chromium() as tab:
        page, requests = tab.page, []
        page.on("request", lambda request: requests.append(request.url))
        with labeller(scan) as address:
            assert address.startswith("http://127.0.0.1:")
            tab.open(address)
            first = tab.picture_when(lambda picture: lawn_green(picture).mean() > 0.05)
            roofs = first[..., 2] > 1.8 * first[..., 1]
            tab.type_name("ground")
            page.keyboard.press("Enter")
            tab.wait_for("points of ground", role="note")
            for number, spot in enumerate(spots(lawn_green(first), 3), 1):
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
            tab.picture_when(lambda picture: roof_red(picture)[roofs].mean() > 0.7)
            page.screenshot(path=tmp_path / "predicted.png")
            (labels,) = read_labels(scan, clicks).scans
            assert np.array_equal(labels.classes, classes[labels.index])

            # Undoing the roofs leaves one class, and so no prediction.
            for left in (5, 4, 3):
                page.keyboard.press("z")
                tab.wait_for(f"{left} clicks")
            tab.picture_when(lambda picture: roof_red(picture).sum() < 50)
            for number, spot in enumerate(spots(roofs, 3), 4):
                page.mouse.click(*spot)
                tab.wait_for(f"{number} clicks")

        assert list(read_clicks(clicks).classes) == ["ground"] * 3 + ["building"] * 3
        with labeller(scan, "--objects", "building") as again:
            tab.open(again)
            tab.wait_for("6 clicks", "up to date")
            before = tab.picture_when(lambda picture: roof_red(picture)[roofs].mean() > 0.7)
            page.keyboard.down("Shift")
            page.mouse.click(*spots(lawn_green(first), 3)[0])
            page.keyboard.up("Shift")
            tab.wait_for("5 clicks")

            page.keyboard.press("n")
            tab.wait_for("pink point", role="note")
            middle = np.s_[len(before) // 2 - 4 : len(before) // 2 + 4, before.shape[1] // 2]
            tab.picture_when(lambda picture: (np.abs(picture[middle] - (255, 0, 200)) < 40).all(1).any())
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
