"""The features as their definitions read: float64, dictionaries, and one point at a time."""

from collections import defaultdict
from functools import cache
from itertools import product

import numpy as np


def squash(x):
    knots = 2.0 ** np.arange(60)
    return np.sign(x) * np.interp(1 + abs(x), knots, np.log2(knots))


class PlainFeatures:
    def __init__(self, position, channels, levels):
        self.position, self.channels, self.levels = position, channels.astype(float), levels
        self.shape, self.plane, self.members = cache(self._shape), cache(self._plane), cache(self._members)
        self.solid = cache(self._solid)

    def cell(self, point, level, axes=3):
        return tuple(np.floor(self.position[point, :axes] / 2**level).astype(int).tolist())

    def _members(self, level, axes):
        members = defaultdict(list)
        for point in range(len(self.position)):
            members[self.cell(point, level, axes)].append(point)
        return dict(members)

    def around(self, cell, level):
        members = self.members(level, len(cell))
        near = (tuple(np.add(cell, step).tolist()) for step in product((-1, 0, 1), repeat=len(cell)))
        return [members[each] for each in near if each in members]

    def _shape(self, cell, level):
        size, groups = 2**level, self.around(cell, level)
        centre = self.position[self.members(level, 3)[cell]].mean(0)
        apart = [np.linalg.norm(self.position[group].mean(0) - centre) / (1.6 * size) for group in groups]
        weights = np.repeat(np.maximum(0, 1 - np.square(apart)), [len(group) for group in groups])
        points = np.concatenate(groups)
        xyz, values = self.position[points], self.channels[points]
        variances, axes = np.linalg.eigh(np.cov(xyz.T, aweights=weights, bias=True))
        thin, wide, long = np.sqrt(np.maximum(variances, 0) + 1e-6 * size**2)
        shares = 1 / (variances - variances[0] + 1e-4 * long**2)
        mean = np.average(values, 0, weights)
        shape = {
            "centroid": np.average(xyz, 0, weights),
            "flatness": wide / long,
            "scatter": thin / long,
            "thickness": squash(30 * thin),
            "verticality": np.sqrt(shares @ axes[2] ** 2 / shares.sum()),
            "extent": long / size,
            "count": squash(weights.sum()),
            "mean": squash(mean),
            "spread": squash(np.sqrt(np.average((values - mean) ** 2, 0, weights))),
            "roughness": 0,
            "facing": 0,
        }
        if level > 1:
            small = [self.shape(self.cell(point, 1), 1) for point in points]
            shape["roughness"] = np.average([each["thickness"] for each in small], weights=weights)
            shape["facing"] = np.average([each["verticality"] for each in small], weights=weights)
        return shape

    def _solid(self, point):
        return all(sum(map(len, self.around(self.cell(point, k), k))) >= n for k, n in ((2, 4), (3, 12)))

    def columns(self, column, level):
        """The nine columns' points, without outliers unless there is nothing else."""
        groups = self.around(column, level)
        return list(filter(None, (list(filter(self.solid, group)) for group in groups))) or groups

    def lowest(self, column, level):
        return np.array(
            [min(self.position[group], key=lambda p: p[2]) for group in self.columns(column, level)]
        )

    def _plane(self, column, level):
        """The terrain z = plane @ (1, x, y)."""
        size, lowest, top = 2**level, self.lowest(column, level), level == self.levels - 1
        parent = (
            np.array([lowest[:, 2].mean(), 0, 0])
            if top
            else self.plane((column[0] // 2, column[1] // 2), level + 1)
        )
        middle = (np.array(column) + 0.5) * size
        design = np.c_[np.ones(len(lowest)), (lowest[:, :2] - middle) / size]
        rest, change = lowest[:, 2] - parent[0] - lowest[:, :2] @ parent[1:], np.zeros(3)
        for strictness in (0, 2, 2, 2) if top else (1,):
            above = (rest - design @ change) * strictness / (0.2 * size + 0.3)
            weights = (
                1 / (design**2).sum(1) ** 2 / np.where(above > 0, (1 + above**2) ** 3, 1 + above**2 / 16)
            )
            normal = design.T @ (weights[:, None] * design) + np.diag([0.005, 0.025, 0.025])
            change = np.linalg.solve(normal, design.T @ (weights * rest))
        return parent + np.r_[change[0] - change[1:] @ middle / size, change[1:] / size]

    def row(self, point, names):
        x, y, z = self.position[point]
        row = dict(zip(names, squash(self.channels[point]), strict=True))
        for level in range(self.levels):
            column, shape = self.cell(point, level, 2), dict(self.shape(self.cell(point, level), level))
            heights, centroid = (
                self.position[np.concatenate(self.columns(column, level)), 2],
                shape.pop("centroid"),
            )
            for kind in ("mean", "spread"):
                shape |= {f"{kind}_{name}": value for name, value in zip(names, shape.pop(kind), strict=True)}
            shape |= {
                "height": squash(4 * (z - self.plane(column, level) @ [1, x, y])),
                "over_lowest": squash(4 * (z - heights.min())),
                "over_highest": squash(4 * (z - heights.max())),
                "over_mean_low": squash(4 * (z - self.lowest(column, level)[:, 2].mean())),
                "over_centroid": squash(4 * (z - centroid[2])),
                "off_centre": squash(np.hypot(x - centroid[0], y - centroid[1]) / 2**level),
                "column": squash(sum(map(self.solid, np.concatenate(self.around(column, level))))),
            }
            shape |= {f"bin{k}": np.clip(2 * shape["height"] + 0.5 - k, 0, 1) for k in range(14)}
            row |= {f"{name}.{level}": value for name, value in shape.items()}
        return row
