"""MDE-AT: multiplicative dynamic entropy with asynchronous training (AADNet, arXiv 2312.06259).

People label hard points less often than easy ones, which biases the gradient. Weighting each point's loss
by the entropy of its prediction stands in for the unknown correction p/p'. In the second half of training
those epochs alternate with ones that calibrate the entropy itself.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import require


def calibrates(epoch: int, epochs: int = 100) -> bool:
    """Whether `epoch`, counted from 1, calibrates the entropy: 51-55, 61-65... of 100, scaled to `epochs`."""
    start, interval = epochs // 2, max(1, round(epochs / 20))
    return epoch > start and (epoch - start - 1) % (2 * interval) < interval


def mde_at_loss(
    logits: Tensor,
    target: Tensor,
    epoch: int,
    *,
    epochs: int = 100,
    weight: Tensor | None = None,
    label_smoothing: float = 0.0,
    entropy_weight: float = 0.01,
    alternate: bool = True,
) -> Tensor:
    """The mean over labelled points of stopgrad(H)·CE, or of CE + λ·H in an epoch that calibrates.

    Args:
        logits: (..., classes).
        target: (...) class numbers, with -1 for unlabelled.
        epoch: The present epoch, counted from 1.
        epochs: The length of the run, which sets when calibration starts and how often it alternates.
        weight: (...) weights that make the mean a weighted one.
        label_smoothing: As in `torch.nn.functional.cross_entropy`.
        entropy_weight: λ.
        alternate: False never calibrates, which is the paper's MDE alone.

    Returns:
        A scalar. With no labelled point it is 0, and can still be differentiated.
    """
    require(epoch >= 1, "epoch", epoch, "1 or more, as epochs count from 1")
    if logits.shape[:-1] != target.shape:
        raise FewpointError(
            f"logits of shape {tuple(logits.shape)} do not go with a target of shape {tuple(target.shape)}. "
            "Put the classes on the last axis."
        )
    labelled = target >= 0
    if not labelled.all():
        logits, target = logits[labelled], target[labelled]
        weight = None if weight is None else weight[labelled]
    if not target.numel():
        return logits.sum()

    precise = torch.promote_types(logits.dtype, torch.float32)
    log_p = F.log_softmax(logits, -1, dtype=precise).clamp(min=torch.finfo(precise).min)  # 0·ln 0 = 0
    cross_entropy = -log_p.gather(-1, target.long().unsqueeze(-1)).squeeze(-1)
    if label_smoothing:
        cross_entropy = torch.lerp(cross_entropy, -log_p.mean(-1), label_smoothing)

    if alternate and calibrates(epoch, epochs):
        losses = cross_entropy + entropy_weight * _entropy(log_p)
    else:
        losses = cross_entropy * _entropy(log_p.detach())
    if weight is None:
        return losses.mean()
    return (losses * weight).sum() / weight.sum().clamp(min=1e-30)


def _entropy(log_p: Tensor) -> Tensor:
    return -(log_p.exp() * log_p).sum(-1)
