"""laspy's `LasData` and data frames go wherever a scan does, and a notebook shows the result."""

import base64
import io
import re

import laspy
import numpy as np
import pandas as pd
import pyproj
import pytest
from matplotlib.image import imread

import fewpoint
from fewpoint.simulation import CLASS_NAMES, simulate_clicks, simulate_scan

SCAN = simulate_scan(seed=0, size=24, density=8)
TRUTH, PICKS = SCAN.fields["classification"], simulate_clicks(SCAN, per_class=10)
NAMES = CLASS_NAMES | {64: "<i>car</i>"}
CLICKS = fewpoint.Clicks(SCAN.xyz[PICKS], [NAMES[code] for code in TRUTH[PICKS]])


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "scan.laz"
    fields = {name: SCAN.fields[name] for name in ("classification", "intensity")}
    fewpoint.write(path, fewpoint.Cloud(SCAN.xyz, fields, crs="EPSG:3857"))
    return path


@pytest.fixture(scope="module")
def from_file(file):
    return fewpoint.segment(file, CLICKS)


def frame_of(las):
    columns = {
        "X": las.x,
        "Y": las.y,
        "Z": las.z,
        "Intensity": las.intensity,
        "Classification": las.classification,
    }
    return pd.DataFrame(
        {name: np.array(each) for name, each in columns.items()}, index=np.arange(len(las))[::-1]
    )


@pytest.mark.parametrize("held", [lambda las: las, frame_of], ids=["LasData", "DataFrame"])
def test_they_give_what_their_file_gives(held, file, from_file, tmp_path):
    points = held(laspy.read(file))
    model = fewpoint.train(points, CLICKS)
    assert [channel.name for channel in model.plan.channels] == ["intensity"]
    prediction = model.predict(points, tmp_path / "out.laz")
    assert np.mean(prediction.classes == from_file.prediction.classes) > 0.99
    assert fewpoint.evaluate(prediction, points)["mIoU"] == fewpoint.evaluate(prediction, file)["mIoU"]
    written = laspy.read(tmp_path / "out.laz")
    assert np.array_equal(written["original_class"], TRUTH)
    np.testing.assert_allclose(written.xyz, SCAN.xyz, atol=1e-6)
    assert written.header.parse_crs() == (None if held is frame_of else pyproj.CRS("EPSG:3857"))


def test_a_frame_with_no_coordinates_is_explained():
    with pytest.raises(fewpoint.FewpointError, match="x, y and z"):
        fewpoint.segment(pd.DataFrame({"a": [1.0], "b": [2.0], "c": [3.0]}))


def test_a_notebook_shows_the_picture_and_the_table(from_file):
    page = from_file._repr_html_()
    image = imread(io.BytesIO(base64.b64decode(re.search('base64,([^"]*)', page)[1])))
    assert image[..., 3].mean() > 0.2
    assert f"<td>{np.count_nonzero(from_file.prediction.classes == 6):,}</td>" in page
    assert "&lt;i&gt;car" in page and "<i>" not in page
    assert "<img" not in from_file.prediction[:10]._repr_html_()
