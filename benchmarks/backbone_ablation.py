"""The Self-Prediction paper's backbones, with and without it, on the fully labelled `maize` plants."""

from itertools import product

import laspy
import numpy as np
from sweep import sweep

from fewpoint.core.metrics import Confusion, ObjectScores, Overlaps, object_scores
from fewpoint.core.settings import SelfPrediction
from fewpoint.data.scene import Scene, Tile
from fewpoint.networks.points import Architecture
from fewpoint.training.crops.learning import learn
from fewpoint.training.crops.method import Augmentation, CropMethod, Sampling
from fewpoint.training.crops.voting import predict_crops
from fewpoint.training.optimiser import Optimisation

WIDTHS = {"pointnet": 32, "pointnet++": 16, "dgcnn": 32}  # half the published ones


def plants(folder):
    return [
        Scene(las.xyz, np.zeros((len(las), 0)), np.int64(las.classification) - 1, np.int64(las["instance"]))
        for las in map(laspy.read, sorted(folder.glob("*.laz")))
    ]


def run(data, seed, backbone, variant):
    method = CropMethod(
        architecture=Architecture(backbone=backbone, width=WIDTHS[backbone], neighbours=16, radius=15),
        sampling=Sampling(points=4096, voxel=6),  # a sample is a whole plant
        optimisation=Optimisation(epochs=120, lr=0.005, weight_decay=1e-4, warmup=0.05, clip=10),
        augmentation=Augmentation(rotate=True, scale=0.1, jitter=0.75),
        inputs=("xyz",),
        unit=80,
        batch=2,
        self_prediction=SelfPrediction(variant=variant),
    )
    scenes = plants(data / "maize/train")
    network = learn(scenes, [1] * len(scenes), method, classes=3, seed=seed)

    confusion, overlaps = Confusion(), []
    for plant in plants(data / "maize/test"):
        found = predict_crops(network, method, Tile(plant.xyz, plant.channels, np.arange(len(plant.xyz))))
        classes = found.probabilities.argmax(1)
        confusion.add(plant.target, classes)
        overlaps.append(Overlaps().add(plant.target, plant.instance, classes, found.objects))
    mean = ObjectScores.mean(object_scores(overlaps).values())
    return {"mIoU": confusion.mean_iou(), "mCov": mean.coverage, "mPrec": mean.precision, "mRec": mean.recall}


if __name__ == "__main__":
    sweep(__doc__, list(product(WIDTHS, ["none", "joint"])), run)
