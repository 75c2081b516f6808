"""Training the default network on rows."""

import numpy as np
import torch
from torch import Tensor, nn

from fewpoint.core.settings import Settings
from fewpoint.geometry.features import feature_count, feature_names
from fewpoint.methods.mde_at import mde_at_loss
from fewpoint.networks.heads import Network
from fewpoint.networks.moments import MomentBackbone
from fewpoint.pipeline.families.moments.rows import Rows
from fewpoint.pipeline.plan import Plan
from fewpoint.pipeline.scene import Trained
from fewpoint.pipeline.trainer import Schedule, fit

WIDTH = 64


def build(plan: Plan) -> Network:
    backbone = MomentBackbone(feature_count(len(plan.channels), plan.levels), WIDTH)
    return Network(backbone, len(plan.classes), hidden=WIDTH)


def learn(rows: Rows, plan: Plan, settings: Settings) -> Trained:
    with torch.random.fork_rng([]):
        torch.manual_seed(settings.seed)
        network = build(plan)
    rung = np.char.startswith(feature_names([""] * len(plan.channels), plan.levels), "rung")
    spread = torch.from_numpy(np.where(rung, 0.27, rows.unlabelled[0].std(0) + 0.02).astype(np.float32))
    network.backbone.centre.copy_(torch.from_numpy(rows.unlabelled[0].mean(0)))
    network.backbone.gain.copy_(1 / spread)
    features, target = torch.from_numpy(rows.labelled).flatten(0, 1), rows.target.ravel()
    weight = np.ones(len(target)) if rows.weight is None else rows.weight.ravel()
    chance = np.cumsum(weight * np.bincount(target, weight)[target] ** -0.5)
    labels = rows.target.shape[1]
    epochs, size = settings.epochs or 20, 128 if labels < 2000 else 512
    noise = torch.from_numpy(
        np.random.default_rng(settings.seed).standard_normal((4096 + size, len(spread)), np.float32)
    )
    noise *= spread * 0.7 * min(1, (500 / labels) ** 0.25)

    def batches(step: int) -> tuple[Tensor, Tensor]:
        rng = np.random.default_rng([settings.seed, step])
        picks, start = np.searchsorted(chance, rng.random(size) * chance[-1]), rng.integers(4096)
        return features[picks] + noise[start : start + size], torch.from_numpy(target[picks])

    def loss(network: Network, batch: tuple[Tensor, Tensor], epoch: int) -> Tensor:
        logits = network(batch[0]).logits
        value = (
            mde_at_loss(logits, batch[1], epoch, epochs=epochs)
            if settings.mde_at
            else nn.functional.cross_entropy(logits, batch[1])
        )
        return value + 0.005 * min(1, 500 / labels) * network.backbone.linear.weight.norm(dim=0).sum()

    steps = int(np.clip(labels // 100, 10, 150))
    schedule = Schedule(epochs=epochs, steps_per_epoch=steps, lr=0.01, weight_decay=0.05, warmup=0.05)
    return Trained(fit(network, batches, loss, schedule, device=settings.device, seed=settings.seed))
