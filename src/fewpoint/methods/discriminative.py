"""The discriminative loss (De Brabandere et al. 2017): pull an object together, push objects apart."""

import torch
from torch import Tensor

PULL_MARGIN = 0.5
PUSH_MARGIN = 1.5
BANDWIDTH = 0.8
"""The mean shift bandwidth that suits these margins."""


def discriminative_loss(
    embeddings: Tensor, instance: Tensor, *, weight: Tensor | None = None, regularise: float = 0.001
) -> Tensor:
    """Pull + push + `regularise` · the mean norm of the centres, for one sample, with Euclidean norms.

    Args:
        embeddings: (N, H).
        instance: (N,) object ids. Points with 0 or less take no part; if all do, the loss is 0.
        weight: (N,) above 0, how much each point counts within its object.
        regularise: Set it to 0 for embeddings that hold positions.
    """
    member = (instance > 0).nonzero().squeeze(1)
    embeddings = embeddings.index_select(0, member).to(torch.promote_types(embeddings.dtype, torch.float32))
    if not len(member):
        return embeddings.sum()
    ids, owner = instance[member].unique(return_inverse=True)
    count = len(ids)
    share = embeddings.new_ones(len(member)) if weight is None else weight[member].to(embeddings.dtype)
    share = share / share.new_zeros(count).index_add_(0, owner, share)[owner]
    centres = embeddings.new_zeros(count, embeddings.shape[1]).index_add(
        0, owner, embeddings * share[:, None]
    )

    spread = (embeddings - centres.index_select(0, owner)).norm(dim=1)
    pull = (share * (spread - PULL_MARGIN).relu().square()).sum() / count
    push = (2 * PUSH_MARGIN - torch.pdist(centres)).relu().square().mean() if count > 1 else 0
    return pull + push + regularise * centres.norm(dim=1).mean()
