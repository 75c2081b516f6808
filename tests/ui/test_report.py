import base64
import io
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.image import imread

from fewpoint.core.classes import ClassTable
from fewpoint.core.cloud import Cloud, Prediction
from fewpoint.data.plan import Plan
from fewpoint.io import Frame
from fewpoint.products.mapping import MapFrame
from fewpoint.products.places import Place
from fewpoint.ui import console
from fewpoint.ui.report import write_report

NAMES = {6: '<script>alert("$title")</script>', 64: "[bold]R&D[/x] :smile:"}


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text.append(data)

    def picture(self, title):
        at = next(i for i, (_, attributes) in enumerate(self.tags) if attributes.get("aria-label") == title)
        return imread(io.BytesIO(base64.b64decode(self.tags[at + 1][1]["href"].partition(",")[2])))


def report(folder, xyz, classes, names=NAMES, **more):
    write_report(
        folder / "report.html",
        title="<b>town</b>",
        summary="<b>classified</b>",
        cloud=Cloud(xyz),
        view=MapFrame(Frame(1.0), 1),
        prediction=Prediction(np.uint8(classes), np.full(len(xyz), 0.9), np.uint32(classes)),
        clicks_xyz=xyz[-1:],
        clicks_classes=np.uint8(classes)[-1:],
        plan=Plan(classes=ClassTable(names), spacing=1, voxel=1, levels=3),
        clicks={6: 1},
        predicted={6: 30, 64: 10},
        doubtful={6: 3},
        **more,
    )
    return Page((folder / "report.html").read_text("utf-8"))


def sheet(count=3000, height=0.0):
    return np.column_stack([np.random.default_rng(0).uniform(0, 50, (count, 2)), np.full(count, height)])


def is_red(pixel):
    return pixel[3] == 1 and pixel[0] > 2 * pixel[1:3].max()


def test_users_text_stays_text_and_the_page_needs_no_other_file(tmp_path):
    page = report(
        tmp_path, sheet(), np.full(3000, 6), places=[Place(0, (5, 5, 0), 9, 6, 64, 0, 0.5)], reviewed=True
    )
    assert not {"script", "b", "link"} & {tag for tag, _ in page.tags}
    assert page.text.count(NAMES[6]) == 2  # in the table, and on the click
    assert {NAMES[64], "<b>town</b>", "75.0%"} <= set(page.text)
    assert f"1. {NAMES[6]}" in page.text
    assert all(attributes["href"].startswith("data:") for _, attributes in page.tags if "href" in attributes)


def test_the_terminal_does_not_read_class_names_as_markup(capsys):
    console.print_classes({64: NAMES[64]}, {64: 3})
    assert NAMES[64] in capsys.readouterr().err


def test_the_top_view_has_north_up_and_is_not_shrunk_by_a_stray_point(tmp_path):
    xyz = np.vstack([[1e4, 0, 0], [np.nan] * 3, sheet(20_000)]) + np.array([5e5, 54e5, 0])
    top = report(tmp_path, xyz, np.where(xyz[:, 1] > 54e5 + 25, 6, 64)).picture("Top view")
    height, width, _ = top.shape
    assert is_red(top[height // 4, width // 2])
    assert not is_red(top[3 * height // 4, width // 2])
    assert top[..., 3].mean() > 0.7


def test_coordinates_the_scale_and_places_are_drawn_where_they_belong(tmp_path):
    xyz, place = sheet(20_000) + np.array([5e5, 54e5, 0]), Place(0, (500_010, 5_400_040, 0), 9, 6, 6, 0, 0.5)
    report(tmp_path, xyz, np.full(len(xyz), 6), places=[place])
    svg = re.search('<svg[^>]*"Confidence".*?</svg>', (tmp_path / "report.html").read_text("utf-8"))[0]
    marks = re.findall(r"translate\(([\d.]+) ([\d.]+)\)[^/]*/><text[^>]*>([^<]*)", svg)
    at = {text: (float(column), float(row)) for column, row, text in marks}
    assert at["1"] == pytest.approx((at["500010"][0], at["5400040"][1]), abs=1)
    pixels = at["500020"][0] - at["500010"][0]
    assert pixels == pytest.approx(864 / 5, rel=0.01)  # the points fill the picture, less its margins
    assert "10 m" in at and float(re.search(r"-7v7h([\d.]+)", svg)[1]) == pytest.approx(pixels, abs=0.2)


def test_a_bare_standard_code_is_named_and_has_its_doubtful_share(tmp_path):
    text = report(tmp_path, sheet(), np.full(3000, 6), {6: "6", 64: "car"}).text
    assert text[text.index("building") :][:6] == ["building", "6", "1", "30", "75.0%", "10.0%"]
    assert "building" not in report(tmp_path, sheet(9), np.full(9, 6), {6: "6", 40: "40"}).text  # not LAS's


def test_a_rooms_ceiling_is_cut_away(tmp_path):
    page = report(tmp_path, np.vstack([sheet(height=3), sheet()]), np.repeat([64, 6], 3000))
    assert is_red(page.picture("Top view")[400, 400])


@pytest.mark.parametrize("xyz", [np.zeros((1, 3)), np.outer(np.arange(9), [0, 0, 1.0])])
def test_clouds_with_no_width_are_drawn(tmp_path, xyz):
    assert report(tmp_path, xyz, np.full(len(xyz), 6)).picture("Side view")[..., 3].any()


def test_classes_get_different_colours():
    codes = [1, 2, 6, 10, 26, 42, 64, 80]
    assert len(np.unique(ClassTable().palette(codes)[codes], axis=0)) == len(codes)
