"""Copy-paste augmentation: copies of labelled objects are pushed up against others, wherever there is room.

Objects that touch are the hard case, and training scans often hold few of them. A copy's border is also known
exactly, which no border grown from clicks is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewpoint.data.scene import Scene
from fewpoint.geometry.graphs import commonest, means
from fewpoint.geometry.neighbours import PointTree

_COPIES = 6
_LARGEST = 2.0  # in typical radii
_VOXELS_PER_RADIUS = 9
_ROOM = 128  # the side, in voxels, of the cube in which copies are placed
_SLIDE = np.arange(0, 40, 0.5)  # in voxels
_OVERLAP = 0.02  # the usual share of a copy that may lie in taken voxels
_TURN = 0.6  # the spread of a copy's turn about z, in radians
_ATTEMPTS = 2  # for each copy


@dataclass(frozen=True, eq=False)
class _Object:
    scene: int
    points: np.ndarray
    number: int  # of its class
    centre: np.ndarray


class CopyPaste:
    """The objects that are small enough to copy, and the directions in which their neighbours lie.

    Args:
        masks: Scenes with an object id for each point, as in `pseudo_masks`.
        radius: That of a typical object.
    """

    def __init__(self, masks: Sequence[Scene], radius: float, voxel: float) -> None:
        self._scenes, self._voxel = masks, max(voxel, radius / _VOXELS_PER_RADIUS)
        self._objects: list[_Object] = []
        directions = [np.zeros((0, 3))]
        for index, scene in enumerate(masks):
            assert scene.instance is not None
            members = np.flatnonzero(scene.instance > 0)
            _, owner, sizes = np.unique(scene.instance[members], return_inverse=True, return_counts=True)
            centres = means(owner, scene.xyz[members], len(sizes))
            offsets = scene.xyz[members] - centres[owner]
            radii = np.sqrt(means(owner, offsets**2, len(sizes)).sum(1))
            small = np.flatnonzero((radii < _LARGEST * radius) & (radii > self._voxel))
            classes = commonest(owner, scene.target[members], len(sizes))
            points = np.split(members[np.argsort(owner, kind="stable")], np.cumsum(sizes))
            self._objects += [_Object(index, points[i], classes[i], centres[i]) for i in small]
            if len(small) > 1:
                local = centres[small] - centres[0]
                directions.append(local[PointTree(local).nearest(local, 2)[0][:, 1]] - local)
        found = np.concatenate(directions)
        self._directions = found / np.linalg.norm(found, axis=1, keepdims=True).clip(1e-30)

    def apply(self, index: int, rng: np.random.Generator) -> Scene:
        """Scene number `index`, with copies heaped around one of its objects."""
        scene = self._scenes[index]
        assert scene.instance is not None
        present = [item for item in self._objects if item.scene == index]
        if not present:
            return scene
        first = present[rng.integers(len(present))]
        alike = [item for item in self._objects if item.number == first.number]
        corner = first.centre - _ROOM / 2 * self._voxel
        taken = np.zeros(_ROOM**3 + 1, bool)  # the last entry is all that lies outside
        taken[self._cells(scene.xyz - corner)] = True
        anchors, parts = [first.centre], [(scene.xyz, scene.channels, scene.target, scene.instance)]
        last_id = scene.instance.max()
        for _ in range(_COPIES * _ATTEMPTS):
            item = alike[rng.integers(len(alike))]
            source = self._scenes[item.scene]
            anchor = anchors[rng.integers(len(anchors))]
            xyz = (source.xyz[item.points] - item.centre) @ _turn(rng) + anchor
            shift = self._slide(xyz - corner, taken, rng)
            if shift is None:
                continue
            taken[self._cells(xyz + shift - corner)] = True
            anchors.append(anchor + shift)
            copy = np.full(len(xyz), last_id + len(parts))
            parts.append((xyz + shift, source.channels[item.points], source.target[item.points], copy))
            if len(parts) > _COPIES:
                break
        xyz, channels, target, instance = map(np.concatenate, zip(*parts, strict=True))
        return Scene(xyz, channels, target, instance)

    def _slide(self, xyz: np.ndarray, taken: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
        """The shortest move, in a direction that neighbours lie in, that leaves an object just touching."""
        direction = rng.normal(size=3) * [1, 1, 0]
        if len(self._directions):
            direction = rng.choice(self._directions) * rng.choice([-1, 1]) + rng.normal(0, 0.2, 3)
        shifts = np.outer(_SLIDE * self._voxel, direction / np.linalg.norm(direction))
        taken[-1] = False
        overlap = taken[self._cells(rng.choice(xyz, 256) + shifts[:, None])].mean(1)
        free = (
            np.flatnonzero(overlap[len(overlap) // 8 :] <= _OVERLAP * rng.uniform(0, 2)) + len(overlap) // 8
        )
        return shifts[free[0]] if len(free) else None

    def _cells(self, xyz: np.ndarray) -> np.ndarray:
        x, y, z = np.moveaxis(np.floor(xyz / self._voxel).astype(np.int64), -1, 0)
        return np.where((x | y | z) & -_ROOM, _ROOM**3, (x * _ROOM + y) * _ROOM + z)


def _turn(rng: np.random.Generator) -> np.ndarray:
    angle = rng.normal(0, _TURN)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) * np.exp(rng.uniform(-0.3, 0.1))
