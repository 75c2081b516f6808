from pathlib import Path

import numpy as np
import pytest
from files.making import MAP_ORIGIN, classify, save_text, scattered
from scipy.spatial.transform import Rotation

from fewpoint.core.errors import FewpointError
from fewpoint.io import output_paths, read

LOCAL = scattered(12, origin=np.zeros(3))
TURN = Rotation.from_euler("zyx", [70, 2, -1], degrees=True)


def station(rest="0.25 10 20 30", *, empty=None, rows=4, turn=TURN):
    """Three columns of four cells, the second of which has no return."""
    axes = [" ".join(map(repr, axis)) for axis in turn.apply(np.eye(3)).tolist()]
    place = " ".join(map(repr, MAP_ORIGIN.tolist()))
    cells = [f"{x} {y} {z} {rest}" for x, y, z in LOCAL.tolist()]
    cells[1] = empty or f"0 0 0 {rest}"
    return "\n".join(
        ["3", str(rows), place, *axes, *(f"{axis} 0" for axis in axes), f"{place} 1", *cells, ""]
    )


def moved(turn=TURN):
    return np.where(np.arange(12)[:, None] == 1, np.nan, turn.apply(LOCAL) + MAP_ORIGIN)


def test_stations_are_moved_by_their_transforms_and_may_lack_colour():
    cloud = read(save_text(Path("in.ptx"), station() + station("0.75", turn=TURN.inv())))
    assert np.allclose(cloud.xyz, np.vstack([moved(), moved(TURN.inv())]), rtol=0, atol=1e-8, equal_nan=True)
    assert cloud.fields["station"].tolist() == [0] * 12 + [1] * 12
    assert cloud.fields["intensity"].tolist() == [0.25] * 12 + [0.75] * 12
    assert np.array_equal(cloud.fields["green"], [20] * 12 + [np.nan] * 12, equal_nan=True)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + station().replace("\n", " \r\n"),
        station().replace(" ", "\t").strip(),
        station().replace(".", ","),
        station(empty="0 0 0 0.5"),
        station(empty="0.000 0.000 -0.000 0.5 0 0 0") + "\n\n",
    ],
)
def test_every_form_gives_the_same_points(text):
    cloud = read(save_text(Path("in.ptx"), text))
    assert np.allclose(cloud.xyz, moved(), rtol=0, atol=1e-8, equal_nan=True)
    assert list(cloud.fields) == ["intensity", "red", "green", "blue"]


@pytest.mark.parametrize("rows", [(3, 4), (5, 4), (4, 3)])
def test_a_wrong_grid_loses_no_points(rows, caplog):
    cloud = read(save_text(Path("in.ptx"), "".join(station(rows=each) for each in rows)))
    assert np.bincount(cloud.fields["station"]).tolist() == [12, 12]
    assert "but has 24" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (station(rows=3) + station(rows=5), "cut short"),
        (station() + station()[:90], "line 23: a PTX station starts"),
        (station() + station(empty="1 2 3 0.5"), "line 34 has 4 values"),
        (station("0.5 1"), "line 11 has 5 values"),
    ],
)
def test_a_fault_is_refused_with_its_place(text, cause):
    with pytest.raises(FewpointError, match=cause):
        read(save_text(Path("bad.ptx"), text))


def test_the_result_is_laz():
    path = save_text(Path("in.ptx"), station())
    (output,) = output_paths([path], Path("out"))
    assert output.name == "in.laz"
    assert np.flatnonzero(read(classify(path, output)).fields["withheld"]).tolist() == [1]
