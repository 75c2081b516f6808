"""Objects from classes alone: the connected pieces of each class."""

import numpy as np

from fewpoint.geometry.graphs import components
from fewpoint.geometry.grid import View
from fewpoint.geometry.hierarchy import thin
from fewpoint.geometry.neighbours import PointTree
from fewpoint.pipeline.plan import Plan

_NEIGHBOURS = 12
_LINK, _ATTACH = 2.5, 6.0  # in spacings
_SMALLEST = 12  # nodes


def connected_objects(
    xyz: np.ndarray, class_numbers: np.ndarray, wanted: np.ndarray, plan: Plan
) -> np.ndarray:
    """(N,) int64 ids from 1 for the pieces of each wanted class, and 0 elsewhere.

    A speck joins a piece nearby, as the sparse hits on a wall join its roof, or else belongs to no object.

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
    large = np.bincount(piece) >= _SMALLEST
    ids = (np.cumsum(large) * large)[piece]
    specks, solid = np.flatnonzero(ids == 0), np.flatnonzero(ids)
    if len(specks) and len(solid):
        found, squares = PointTree(position[solid]).nearest(position[specks], 1)
        ids[specks] = ids[solid[found[:, 0]]] * (squares[:, 0] < _ATTACH**2)
    return ids
