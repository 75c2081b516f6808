"""Training the merge network, on the superpoints that a finished encoder finds in simulated scans."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from fewpoint.core.kinds import BUILT_IN
from fewpoint.geometry.graphs import commonest
from fewpoint.geometry.grid import View
from fewpoint.instances.examples import pyramid_of
from fewpoint.instances.merge_training import Decisions, LabelledRegions, decisions_in, fit_decisions
from fewpoint.instances.superpoints import find_superpoints
from fewpoint.networks.encoder import WIDTHS, Encoder
from fewpoint.networks.merging import MergeNetwork
from pretraining.examples import cropped, voxel_for
from pretraining.oddities import oddities
from pretraining.scans import simulate
from pretraining.scene import Scan

log = logging.getLogger(__name__)

SURVEYS = {
    "forest, flight": 5,
    "forest, tripod": 5,
    "pots, photogrammetry": 3,
    "crop rows, close range": 1,
    "tabletop, depth frame": 2,
    "room, depth frame": 2,
    "room, depth fusion": 1,
    "room, tripod": 1,
    "district, flight": 2,
    "district, sweep": 2,
    "district, profiles": 1,
    "landscape, flight": 1,
}
"""How often each comes up. Things that touch are what there is to learn from."""
SCANS, ODDITIES = 442, 90
_FIRST_SEED = 1_000_000  # far from the encoder's seeds, so that it errs as on new scans
NODES = 16_000
"""About the most voxels of level 1 in a scene. Larger scans are cropped."""
DECISIONS, STEPS, LR = 1500, (2000, 8000), 0.005
"""The pairs that are drawn from a scene in each pass, and the steps that follow that pass."""


def scene_of(encoder: Encoder, number: int) -> LabelledRegions:
    """A simulated scan, or after `SCANS` of those, one of `oddities`."""
    if number >= SCANS:
        rng = np.random.default_rng(number)
        return labelled_regions(encoder, oddities(rng), rng)
    surveys = [survey for survey, count in SURVEYS.items() for _ in range(count)]
    scan = simulate(_FIRST_SEED + number, surveys[number % len(surveys)])
    return labelled_regions(encoder, scan, np.random.default_rng(number))


@torch.no_grad()
def labelled_regions(encoder: Encoder, scan: Scan, rng: np.random.Generator) -> LabelledRegions:
    """Indoors each class of stuff counts as an object. Outdoors most scenes leave it out, as users do."""
    voxel = voxel_for(scan, rng)
    crop = scan.subset(cropped(scan, voxel, NODES, rng))
    pyramid = pyramid_of(crop.xyz, np.arange(len(crop.xyz)), voxel, View.random(rng))
    voxels, voxel_of = encoder.read(pyramid)
    regions, of = find_superpoints(encoder.objects, voxels, voxel_of.numpy(), pyramid.position)
    objects = np.where(crop.instance > 0, crop.instance.astype(np.int64) + 256, BUILT_IN[crop.kind])
    truth = commonest(of, objects, len(regions))
    stuff = truth < 256
    kept = ~stuff | (rng.random() < (0.8 if regions.sizes[~stuff].mean() > 9 else 0.15))
    kept |= not kept.any()
    return LabelledRegions(
        regions.only(kept),
        np.unique(truth[kept], return_inverse=True)[1],
    )


def train(scenes: Sequence[LabelledRegions], share: float = 1.0) -> MergeNetwork:
    """The first pass merges by mean affinity, and each later one by the network so far.

    A trial takes a `share` of the steps.
    """
    torch.manual_seed(0)
    network, seen, rng = MergeNetwork(WIDTHS[0]), [], np.random.default_rng(0)
    for number, steps in enumerate(STEPS):
        seen += [decisions_in(scene, network if number else None, DECISIONS, rng) for scene in scenes]
        fit_decisions(network, Decisions.join(seen), round(share * steps), LR, number)
        log.info("Pass %d of %d of the merge network is done.", number + 1, len(STEPS))
    return network
