"""Predicting a scan of any size, tile by tile. One that fits in memory is simply one tile."""

import math
import threading
from contextlib import nullcontext

import numpy as np
from torch import nn

from fewpoint.core import progress
from fewpoint.geometry.tiles import Box
from fewpoint.pipeline.families import family_of
from fewpoint.pipeline.results import Ledger, Result, Rules
from fewpoint.pipeline.scene import Tile
from fewpoint.pipeline.scenes import Known
from fewpoint.pipeline.workers import Workers, local_workers
from fewpoint.pipeline.world import World


def predict_world(
    network: nn.Module,
    world: World,
    rules: Rules,
    *,
    known: Known | None = None,
    workers: Workers | None = None,
) -> list[Result]:
    """A result for each of the world's scans, in which the `known` points keep their labels."""
    plan, ledger, boxes = world.plan, Ledger(world.store, world.plan, rules), world.tiles()
    halo, margin, merger, lock = family_of(plan.backbone).halo(plan), 0.0, None, threading.Lock()
    if plan.object_classes:
        from fewpoint.methods.block_merging import BlockMerger
        from fewpoint.pipeline.objects import object_margin

        step = plan.voxel * 2 ** (plan.levels - 1)
        margin, merger = object_margin(plan), BlockMerger()
        halo += math.ceil(margin / step) * step

    with nullcontext(workers) if workers else local_workers(plan, network, len(boxes)) as pool:

        def run(numbered: tuple[int, Box]) -> None:
            number, box = numbered
            points = world.load(box.grown(halo))
            asked = np.flatnonzero(box.grown(margin).holds(points.xyz))
            if not len(asked):
                return
            own, anchors = None, np.zeros(len(points.keys), np.int64)
            if known is not None and len(known.keys):
                found, which = known.among(points.keys)
                anchors[found] = 0 if known.instance is None else known.instance[which]
                own = found, known.target[which].astype(np.int64), anchors[found]
            verdict, keys = pool.predict(Tile(points.xyz, points.channels, asked, own)), points.keys[asked]
            core = box.holds(points.xyz)[asked] if margin else None
            if merger and verdict.objects is not None:
                with lock:
                    merger.add(number, keys, verdict.objects, verdict.classes, core, anchors[asked])
            ledger.add(number, keys, verdict, core)

        progress.report("Predicting", 0, len(boxes))
        for done, _ in enumerate(pool.each(run, list(enumerate(boxes))), 1):
            progress.report("Predicting", done, len(boxes))
    if merger:
        ledger.object_ids = merger.finish()
    return [Result(ledger, number) for number in range(len(world.store.scans))]
