"""Self-Prediction (Liu et al., ECCV 2020): one group of points predicts another's labels over a graph."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import SelfPrediction
from fewpoint.methods.label_propagation import propagate


def deal_groups(instance: np.ndarray, groups: int, rng: np.random.Generator, *, balanced: bool) -> np.ndarray:
    """Deal N points into equal groups, in random order, leaving out the fewer than `groups` that remain.

    If `balanced`, each object's points are dealt evenly. Returns (groups, N // groups) positions.
    """
    order = rng.permutation(len(instance))[: len(instance) // groups * groups]
    if balanced:
        order = order[np.argsort(instance[order], kind="stable")]
    return order.reshape(-1, groups).T[rng.permutation(groups)]


def self_prediction_loss(
    embeddings: Tensor, target: Tensor, instance: Tensor, settings: SelfPrediction, rng: np.random.Generator
) -> Tensor:
    """The Self-Prediction loss of one sample, or the mean over a batch, before it is weighted by β.

    Args:
        embeddings: (N, H) or (B, N, H), those that `settings.variant` builds its graph on.
        target: (N,) or (B, N) classes.
        instance: Object ids, likewise. Equal ids within a sample are one object.
        settings: The variant, which says which labels are spread, and how groups are dealt.
        rng: Deals the groups.
    """
    if not (embeddings.ndim in (2, 3) and embeddings.shape[:-1] == target.shape == instance.shape):
        raise FewpointError(
            f"Embeddings of shape {tuple(embeddings.shape)} do not go with classes of {tuple(target.shape)} "
            f"and object ids of {tuple(instance.shape)}. Give (N, H) with (N,), or (B, N, H) with (B, N)."
        )
    if embeddings.ndim == 3:
        samples = zip(embeddings, target, instance, strict=True)
        return torch.stack([self_prediction_loss(*sample, settings, rng) for sample in samples]).mean()
    if settings.variant == "none" or len(embeddings) < settings.groups:
        return embeddings[:0].sum()
    dealt = deal_groups(instance.cpu().numpy(), settings.groups, rng, balanced=settings.balanced)
    half = dealt.shape[1]
    pairs = torch.as_tensor(dealt.reshape(-1, 2 * half), device=embeddings.device)
    spread = {"joint": (target, instance), "instance": (instance,), "semantic": (target,)}[settings.variant]
    truths = [labels[pairs].unique(return_inverse=True)[1] for labels in spread]
    one_hots = [functional.one_hot(truth) for truth in truths]
    labels = torch.cat(one_hots, -1).to(embeddings.dtype)

    # The groups are in random order, so the first of a pair is a direction chosen at random.
    first = (torch.arange(2 * half, device=embeddings.device) < half)[:, None]
    seeds = torch.cat([labels * first, labels * ~first], -1) if settings.both_directions else labels * first
    graph = embeddings.index_select(0, pairs.flatten()).unflatten(0, pairs.shape)
    scores = propagate(graph, seeds, settings.alpha)
    if settings.both_directions:
        from_first, from_second = scores.chunk(2, -1)
        scores = torch.where(first, from_second, from_first)
    else:
        scores, truths = scores[:, half:], [truth[:, half:] for truth in truths]

    columns = scores.split([one_hot.shape[-1] for one_hot in one_hots], -1)
    losses = [
        functional.cross_entropy(logits.flatten(0, 1), truth.flatten())
        for logits, truth in zip(columns, truths, strict=True)
    ]
    return torch.stack(losses).sum()
