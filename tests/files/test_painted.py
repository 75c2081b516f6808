import numpy as np
import pytest

from fewpoint import Cloud, FewpointError
from fewpoint.io import read_clicks, read_labels
from fewpoint.io.labels.painted import MOST_POINTS, pack

NOISE = np.random.default_rng(0).uniform(0, 1, (2 * MOST_POINTS, 3))


def written(path, xyz, cell):
    path.write_text(f"x,y,z,class,painted_points\n{','.join(map(repr, xyz[0].tolist()))},roof,{cell}\n")
    return path


@pytest.mark.parametrize(
    "xyz",
    [
        (NOISE * 3000 + [5e5, 54e5, 0]).round(2),
        NOISE * 0.01,
        (NOISE * 30).astype(np.float32).astype(float),
        NOISE * [0.001, 0.001, 30] + [9, 48, 0],
    ],
    ids=["a survey", "a tiny thing", "single precision", "degrees"],
)
def test_a_full_row_fits_a_spreadsheets_cell_and_finds_its_points(tmp_path, xyz):
    cell = pack(xyz[::2])
    (labels,) = read_labels(Cloud(xyz), written(tmp_path / "a.csv", xyz, cell), for_training=False).scans
    assert len(cell) < 32_767
    assert np.array_equal(labels.index, np.arange(0, len(xyz), 2))


@pytest.mark.parametrize("cell", ["yes", pack(NOISE[:50])[:-8], pack(NOISE)], ids=["text", "cut", "too long"])
def test_a_damaged_cell_is_named(tmp_path, cell):
    with pytest.raises(FewpointError, match=r"a\.csv row 2: its 'painted_points' cell"):
        read_clicks(written(tmp_path / "a.csv", NOISE, cell))
