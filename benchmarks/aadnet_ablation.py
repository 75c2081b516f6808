"""AADNet's ablation on the `drives` sweeps: a small PointNeXt, trained on 0.1% of the labels."""

from itertools import product

import laspy
import numpy as np
from sweep import sweep

from fewpoint.core.metrics import Confusion
from fewpoint.data.scene import Scene, Tile
from fewpoint.networks.points import Architecture
from fewpoint.recipes.sparse_labels import ClickRule
from fewpoint.training.crops.learning import learn
from fewpoint.training.crops.method import Augmentation, CropMethod, Sampling
from fewpoint.training.crops.voting import predict_crops
from fewpoint.training.optimiser import Optimisation

CLASSES = [10, 40, 48, 50, 51, 70, 71, 72, 80]
VARIANTS = {  # LaDS, the centre of a crop, the loss
    "neither": (False, "anywhere", "cross-entropy"),
    "LaDS": (True, "anywhere", "cross-entropy"),
    "LaDS, labelled-first crops": (True, "on-label", "cross-entropy"),
    "MDE": (False, "anywhere", "mde"),
    "MDE-AT": (False, "anywhere", "mde-at"),
    "both": (True, "anywhere", "mde-at"),
}


def sweeps(folder):
    number = np.full(256, -1)
    number[CLASSES] = range(len(CLASSES))
    for las in map(laspy.read, sorted(folder.glob("*.laz"))):
        yield Scene(las.xyz, np.float32(las.intensity)[:, None] / 16384 - 1, number[las.classification])


def run(data, seed, pattern, variant):
    lads, centre, loss = VARIANTS[variant]
    method = CropMethod(
        architecture=Architecture(width=16, blocks=(1, 1, 2, 2), neighbours=16, radius=1.4),
        sampling=Sampling(points=2048, voxel=0.7, lads=lads, centre=centre),  # ten points to a voxel
        optimisation=Optimisation(epochs=100, lr=0.01, final_lr=1e-5, weight_decay=1e-4, clip=10),
        augmentation=Augmentation(rotate=True, scale=0.1, jitter=0.01),
        inputs=("channels", "height"),
        hidden=32,
        batch=4,
        loss=loss,
        label_smoothing=0.2,
    )
    rng, scenes = np.random.default_rng(seed), []
    for full in sweeps(data / "drives/train"):
        clicks = ClickRule(pattern=pattern, label_rate=0.001).draw(full.xyz, full.target, None, rng)
        target = np.full(len(full.target), -1)
        target[clicks] = full.target[clicks]
        scenes.append(Scene(full.xyz, full.channels, target))
    network = learn(scenes, [1] * len(scenes), method, classes=len(CLASSES), seed=seed, passes=5)

    confusion = Confusion()
    for scene in sweeps(data / "drives/test"):
        known = np.flatnonzero(scene.target >= 0)
        probabilities = predict_crops(network, method, Tile(scene.xyz, scene.channels, known)).probabilities
        confusion.add(scene.target[known], probabilities.argmax(1))
    clicked = sum((scene.target >= 0).sum() for scene in scenes)
    return {"mIoU": confusion.mean_iou(), "oAcc": confusion.overall_accuracy(), "clicks": float(clicked)}


if __name__ == "__main__":
    sweep(__doc__, list(product(["uniform", "easy"], VARIANTS)), run)
