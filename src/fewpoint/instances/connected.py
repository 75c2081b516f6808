"""Objects from classes alone: the connected pieces of each class."""

import numpy as np

from fewpoint.data.plan import Plan
from fewpoint.geometry.graphs import commonest, components
from fewpoint.geometry.grid import View, thin
from fewpoint.geometry.neighbours import PointTree

_NEIGHBOURS = 12
_LINK, _ATTACH = 2.5, 5.0  # in spacings
_SMALLEST = 12  # nodes
_DWARFED = 3  # how much larger a piece must be to take in another
_FLATTEN = 0.2


def connected_objects(
    xyz: np.ndarray, class_numbers: np.ndarray, wanted: np.ndarray, plan: Plan
) -> np.ndarray:
    """(N,) int64 ids from 1 for the pieces of each wanted class, and 0 elsewhere.

    A piece that lies mostly beside or under a much larger one joins it, as the sparse hits on a wall join its
    roof. A speck that joins none is no object.

    Args:
        xyz: (N, 3) finite, in the model's units.
        class_numbers: (N,) from 0.
        wanted: (classes,) bool.
        plan: Its spacing sets how wide a gap parts two objects.
    """
    ids = np.zeros(len(xyz), np.int64)
    for number in np.flatnonzero(wanted):
        members = np.flatnonzero(class_numbers == number)
        if len(members):
            position = View().place(xyz[members], plan.spacing, 1)
            nodes, node_of = thin(position)
            pieces = _pieces(position[nodes])
            ids[members] = np.where(pieces > 0, pieces + ids.max(), 0)[node_of]
    return ids


def _pieces(position: np.ndarray) -> np.ndarray:
    found, squares = PointTree(position).nearest(position, _NEIGHBOURS)
    rows, columns = np.nonzero(squares < _LINK**2)
    piece = components(len(position), np.stack([rows, found[rows, columns]], 1))
    sizes = np.bincount(piece)
    # Pieces look for a much larger one, band by band, as seen from above.
    flattened, host = position * [1, 1, _FLATTEN], np.arange(len(sizes))
    for limit in _SMALLEST * 2 ** np.arange(
        int(np.log2(max(1, sizes.max() / (_DWARFED * _SMALLEST)))), -1, -1
    ):
        band = np.flatnonzero(((sizes < limit) & ((2 * sizes >= limit) | (limit == _SMALLEST)))[piece])
        hosts = np.flatnonzero((sizes >= (limit * _DWARFED if limit > _SMALLEST else limit))[piece])
        if len(band) and len(hosts):
            found, squares = PointTree(flattened[hosts]).nearest(flattened[band], 1)
            wanted = np.where(squares[:, 0] < _ATTACH**2, host[piece[hosts[found[:, 0]]]], piece[band])
            host[piece[band]] = commonest(piece[band], wanted, len(sizes))[piece[band]]
    kept = (host == np.arange(len(sizes))) & (sizes >= _SMALLEST)
    return (np.cumsum(kept) * kept)[host[piece]]
