"""Features computed once for a sample of a scan, so that learning from new clicks takes a moment."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import nn

from fewpoint.core.settings import Settings
from fewpoint.geometry.features import reach
from fewpoint.geometry.grid import View
from fewpoint.geometry.kernels import thread_map
from fewpoint.io import Scan
from fewpoint.networks.encoder import Encoder
from fewpoint.networks.rowwise import CPU_ROWS
from fewpoint.pipeline.families import moments
from fewpoint.pipeline.picked import tiles_around
from fewpoint.pipeline.plan import Plan
from fewpoint.pipeline.planning import make_plan, shared_fields
from fewpoint.pipeline.scene import Tile
from fewpoint.pipeline.store import PointStore
from fewpoint.pipeline.threads import torch_threads
from fewpoint.pipeline.world import World

_UNLABELLED = 12_000


class CachedRows:
    """The default network's input for the points of `world` with these (M,) ascending keys.

    Attributes:
        rows: (views, M, F) float16. The first view is the one that predictions are made in.
        xyz: (M, 3) in the world's frame.
        usable: (M,) False for a point that is withheld or has no position.
    """

    def __init__(
        self, world: World, keys: np.ndarray, settings: Settings, encoder: Encoder | None, *, views: int
    ) -> None:
        rng = np.random.default_rng(settings.seed)
        self.plan, self._settings = world.plan, settings
        grids = [View(), *(View.random(rng) for _ in range(views - 1))]
        self.rows, self.xyz = rows_at(world, keys, grids, encoder)
        self.usable = np.isfinite(self.xyz[:, 0])
        sample = rng.permutation(np.flatnonzero(self.usable))[:_UNLABELLED]
        self._unlabelled, self._unlabelled_xyz = self.rows[:, sample].astype(np.float32), self.xyz[sample]

    def learn(self, clicks: np.ndarray, target: np.ndarray) -> np.ndarray:
        """(M, classes) probabilities, from training on (K,) points with their class numbers."""
        return self.predict(moments.learn(*self._lesson(clicks, target)).network)

    def predict(self, network: nn.Module) -> np.ndarray:
        parts = np.array_split(self.rows[0], len(self.xyz) // CPU_ROWS + 1)
        with torch_threads(1):
            return np.concatenate(thread_map(partial(moments.probabilities, network), parts))

    def held_out(self, clicks: np.ndarray, target: np.ndarray) -> np.ndarray:
        """(K, classes) probabilities at the clicks, each from training without that click."""
        return moments.held_out(*self._lesson(clicks, target))

    def _lesson(self, clicks: np.ndarray, target: np.ndarray) -> tuple[moments.Rows, Plan, Settings]:
        views, classes = len(self.rows), {number: str(number) for number in range(target.max() + 1)}
        rows = moments.Rows(
            self.rows[:, clicks].astype(np.float32),
            np.tile(target, (views, 1)),
            np.tile(self.xyz[clicks], (views, 1, 1)),
            self._unlabelled,
            self._unlabelled_xyz,
        )
        return rows, replace(self.plan, classes=classes), self._settings


def rows_at(
    world: World, keys: np.ndarray, views: Sequence[View], encoder: Encoder | None
) -> tuple[np.ndarray, np.ndarray]:
    """(views, M, F) float16 features and (M, 3) positions of the points with these ascending keys.

    The position of a point that is not usable, being withheld or nowhere, is NaN.
    """
    plan = world.plan
    rows = np.zeros((len(views), len(keys), moments.row_width(plan, encoded=encoder is not None)), np.float16)
    xyz = np.full((len(keys), 3), np.nan)

    def fill(tile: Tile, places: np.ndarray, view: int) -> None:
        description = moments.Description(tile, plan, views[view], encoder)
        for start in range(0, len(places), CPU_ROWS):
            part = slice(start, start + CPU_ROWS)
            rows[view, places[part]] = (
                torch.from_numpy(description.rows(part)).half().numpy()
            )  # numpy converts slowly

    with torch_threads(1):
        for tile, places in tiles_around(world, keys, reach(plan.voxel, plan.levels)):
            xyz[places] = tile.xyz[tile.asked]
            thread_map(partial(fill, tile, places), range(len(views)))
    return rows, xyz


def unlabelled_world(scan: Scan, settings: Settings) -> World:
    """A scan under the plan that training on it would make, before there are any classes."""
    store = PointStore([scan], shared_fields([scan], settings))
    return World(store, make_plan([store], None, settings))
