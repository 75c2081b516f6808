import base64
import io
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.image import imread

from fewpoint.core.classes import ClassTable
from fewpoint.core.cloud import Cloud, Prediction
from fewpoint.data.plan import Plan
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


def report(folder, xyz, classes, **cloud):
    write_report(
        folder / "report.html",
        title="<b>town</b>",
        cloud=Cloud(xyz, **cloud),
        prediction=Prediction(np.uint8(classes), np.full(len(xyz), 0.9), np.uint32(classes)),
        clicks_xyz=xyz[-1:],
        clicks_classes=np.uint8(classes)[-1:],
        plan=Plan(classes=ClassTable(NAMES), spacing=1, voxel=1, levels=3),
        clicks={6: 1},
        predicted={6: 30, 64: 10},
        estimate=SimpleNamespace(accuracy=0.9, low=0.8, high=0.95, clicks=40),
    )
    return Page((folder / "report.html").read_text("utf-8"))


def sheet(count=3000, height=0.0):
    return np.column_stack([np.random.default_rng(0).uniform(0, 50, (count, 2)), np.full(count, height)])


def is_red(pixel):
    return pixel[3] == 1 and pixel[0] > 2 * pixel[1:3].max()


def test_users_text_stays_text_and_the_page_needs_no_other_file(tmp_path):
    page = report(tmp_path, sheet(), np.full(3000, 6))
    assert not {"script", "b", "link"} & {tag for tag, _ in page.tags}
    assert page.text.count(NAMES[6]) == 2  # in the table, and on the click
    assert {NAMES[64], "<b>town</b>", "75.0%"} <= set(page.text)
    assert "90% (95% interval 80% to 95%)" in "".join(page.text)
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


def test_a_rooms_ceiling_is_cut_away(tmp_path):
    page = report(tmp_path, np.vstack([sheet(height=3), sheet()]), np.repeat([64, 6], 3000))
    assert is_red(page.picture("Top view")[400, 400])


@pytest.mark.parametrize("xyz", [np.zeros((1, 3)), np.outer(np.arange(9), [0, 0, 1.0])])
def test_clouds_with_no_width_are_drawn(tmp_path, xyz):
    assert report(tmp_path, xyz, np.full(len(xyz), 6)).picture("Side view")[..., 3].any()


def test_classes_get_different_colours():
    codes = [1, 2, 6, 10, 26, 42, 64, 80]
    assert len(np.unique(ClassTable().palette(codes)[codes], axis=0)) == len(codes)
