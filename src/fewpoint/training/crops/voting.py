"""Predicting every point of a scene with a network that sees one sample at a time."""

import numpy as np
import torch

from fewpoint.data.scene import Posterior, Tile
from fewpoint.methods.block_merging import BlockMerger
from fewpoint.methods.clustering import mean_shift
from fewpoint.methods.discriminative import BANDWIDTH
from fewpoint.networks.heads import Network
from fewpoint.training.crops.cutting import Blocks, Region, VoxelCover
from fewpoint.training.crops.method import CropMethod
from fewpoint.training.crops.samples import Inputs, SceneInputs
from fewpoint.training.devices import to_device

_POINTS_AT_ONCE = 32_768


@torch.no_grad()
def predict_crops(
    network: Network, method: CropMethod, tile: Tile, object_classes: np.ndarray | None = None
) -> Posterior:
    """Average the answers of overlapping samples and, if objects were learned, merge their clusters.

    Args:
        network: In evaluation mode, on any device.
        method: The one that it was trained with.
        tile: The points to predict, and their context.
        object_classes: (classes,) bool, the classes to find objects in; None for all.
    """
    rng, sampling = np.random.default_rng(0), method.sampling
    votes = _Votes(network, method, tile, object_classes)
    points = voters = tile.asked
    if len(points) and sampling.voxel is None:
        for region in Blocks(tile.xyz, sampling).cover(rng):
            votes.add(region, cluster=True)
    elif len(points) and sampling.voxel:
        voxels = VoxelCover(tile.xyz, sampling.voxel, points, rng)
        any_size = method.architecture.is_local and network.instance is None
        size = sampling.test_points if any_size and sampling.test_points else sampling.points
        for turn in range(min(voxels.fullest, sampling.test_passes or voxels.fullest)):
            for region in voxels.cover(turn, size, rng):
                votes.add(region, cluster=turn == 0)
        voters = np.where(votes.sums[points].any(1), points, voxels.stand_in[points])
        points = voxels.stand_in[points]
    sums = votes.sums[voters]
    return Posterior(
        sums / sums.sum(1, keepdims=True), None if network.instance is None else votes.objects(points)
    )


class _Votes:
    """Each point's weighted probabilities, and its cluster in the region that saw it best."""

    def __init__(self, network: Network, method: CropMethod, tile: Tile, wanted: np.ndarray | None) -> None:
        count, classes = len(tile.xyz), network.classify.out_features
        self._network, self._inputs = network, SceneInputs(tile.xyz, tile.channels, method, network)
        self._wanted = np.ones(classes, bool) if wanted is None else wanted
        self._merger, self._regions = BlockMerger(), 0
        self._best = np.zeros(count, np.float32)
        self._region, self._cluster = np.zeros(count, np.int32), np.zeros(count, np.int32)
        self.sums = np.zeros((count, classes), np.float32)

    def add(self, region: Region, *, cluster: bool) -> None:
        probabilities, embeddings = self._run(region)
        self.sums[region.points] += probabilities * region.weight[:, None]
        if embeddings is None or not cluster:
            return
        classes, ids = probabilities.argmax(1), np.zeros(len(region.points), np.int64)
        wanted = self._wanted[classes]
        ids[wanted] = mean_shift(embeddings[torch.from_numpy(wanted)], BANDWIDTH).cpu().numpy() + 1
        self._merger.add(self._regions, region.points, ids, classes)
        better = region.weight > self._best[region.points]
        points = region.points[better]
        self._best[points], self._cluster[points] = region.weight[better], ids[better]
        self._region[points] = self._regions
        self._regions += 1

    def objects(self, points: np.ndarray) -> np.ndarray:
        tables = list(self._merger.finish().values()) or [np.zeros(1, np.int64)]
        starts = np.r_[0, np.cumsum([len(table) for table in tables])]
        return np.concatenate(tables)[starts[self._region[points]] + self._cluster[points]]

    def _run(self, region: Region) -> tuple[np.ndarray, torch.Tensor | None]:
        """Probabilities and embeddings in the order of the region's points."""
        device, step = self._network.classify.weight.device, max(1, _POINTS_AT_ONCE // len(region.samples[0]))
        logits, embeddings = [], []
        for start in range(0, len(region.samples), step):
            samples = [
                self._inputs.sample(region.points[rows]) for rows in region.samples[start : start + step]
            ]
            outputs = to_device(Inputs.join(samples), device).run(self._network)
            logits.append(outputs.logits)
            embeddings.append(outputs.instance)
        rows = torch.from_numpy(np.unique(np.concatenate(region.samples), return_index=True)[1])
        probabilities = torch.cat(logits)[rows].softmax(1).cpu().numpy()
        return probabilities, None if embeddings[0] is None else torch.cat(embeddings)[rows]
