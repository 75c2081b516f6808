"""A few points picked from a scan of any size: their values, and the tiles that hold them."""

from collections.abc import Iterator, Sequence

import numpy as np

from fewpoint.core import progress
from fewpoint.core.cloud import Cloud
from fewpoint.data.scene import Tile
from fewpoint.data.tiling import TiledScene
from fewpoint.io import Scan


def sample_index(count: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """`most` ascending positions below `count`, drawn evenly; all of them if there are no more."""
    return np.sort(rng.choice(count, min(count, most), replace=False, shuffle=False))


def is_among(values: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    """As `numpy.isin`, which sorts both when they are spread over a large scan."""
    if not len(ascending):
        return np.zeros(len(values), bool)
    return ascending.take(np.searchsorted(ascending, values), mode="clip") == values


def points_at(scan: Scan, index: np.ndarray, fields: Sequence[str] = ()) -> Cloud:
    """The points at these (M,) positions in the scan, in the order given."""
    first, xyz, columns = 0, np.empty((len(index), 3)), {}
    for chunk in scan.chunks(fields):
        here = np.flatnonzero((index >= first) & (index < first + len(chunk)))
        xyz[here] = chunk.xyz[index[here] - first]
        for name, values in chunk.fields.items():
            if name not in columns:
                columns[name] = np.empty(len(index), values.dtype)
            columns[name][here] = values[index[here] - first]
        first += len(chunk)
    return Cloud(xyz, columns, scan.name, scan.crs)


def tiles_around(scene: TiledScene, keys: np.ndarray, halo: float) -> Iterator[tuple[Tile, np.ndarray]]:
    """Tiles that between them ask for each usable one of the ascending `keys`, and their places in `keys`."""
    boxes, blocks = scene.tiles(), scene.store.holding(keys)
    for done, box in enumerate(boxes, 1):
        if is_among(scene.load(box, blocks)[2], keys).any():
            xyz, channels, held = scene.load(box.grown(halo))
            asked = np.flatnonzero(box.holds(xyz) & is_among(held, keys))
            yield Tile(xyz, channels, asked, held), np.searchsorted(keys, held[asked])
        progress.report("Describing", done, len(boxes))
