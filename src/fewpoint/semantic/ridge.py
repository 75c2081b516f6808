"""Kernel ridge regression on a classifier's terms: the posterior mean of a Gaussian process, in one solve."""

import numpy as np
import torch
from torch import Tensor

from fewpoint.networks.kernel_classifier import WIDTH, KernelClassifier

LINEAR = 4.0
"""The prior variance of the linear term, beside a bump's 1."""
_HINGE_STEPS = 8
_JITTER = 6e-6  # covers the rounding of float32 sums


class Ridge:
    """Fits a classifier's weights to targets at the labels, and at unlabelled points.

    Args:
        classifier: Gives the terms.
        at_home: Whether bumps are higher near their labels.
        labelled, unlabelled: The embeddings and positions of each.

    Attributes:
        labelled, unlabelled: (M, T) and (U, T), the value of each term at each point.
    """

    def __init__(
        self,
        classifier: KernelClassifier,
        labelled: tuple[Tensor, Tensor],
        unlabelled: tuple[Tensor, Tensor],
        *,
        at_home: bool,
    ) -> None:
        def terms(embeddings: Tensor, positions: Tensor) -> Tensor:
            bumps = classifier.bumps(embeddings, positions if at_home else None)
            return torch.cat([embeddings, torch.ones(len(embeddings), 1), bumps], 1)

        self.labelled, self.unlabelled = terms(*labelled), terms(*unlabelled)
        among = terms(classifier.centres, classifier.positions)[:, WIDTH + 1 :]
        self._prior = torch.block_diag(torch.eye(WIDTH + 1) / LINEAR, among + 1e-3 * torch.eye(len(among)))

    def fit(
        self,
        noise: float,
        targets: Tensor,
        weights: np.ndarray,
        pseudo: tuple[Tensor, np.ndarray] | None = None,
    ) -> Tensor:
        """(T, classes). A row with weight w is taken to have the variance `noise` / w.

        The labels' loss is the squared hinge: a score that passes its target costs nothing.
        """
        rows, wanted = self.labelled, targets
        if pseudo:
            rows, wanted = torch.cat([rows, self.unlabelled]), torch.cat([targets, pseudo[0]])
            weights = np.r_[weights, pseudo[1]]
        weighted, factor = self._factorised(noise, rows, weights)
        fitted = last = first = _solved(factor, weighted, wanted)
        for step in range(_HINGE_STEPS):  # with Nesterov's momentum
            passed = self.labelled @ torch.lerp(fitted, last, -step / (step + 3)) - targets
            last, fitted = (
                fitted,
                first + _solved(factor, weighted[: len(targets)], passed * (passed * targets > 0)),
            )
        return fitted

    def left_out(self, noise: float, targets: Tensor, weights: np.ndarray) -> Tensor:
        """(M, classes), what the fit to all the other labels gives at each, in closed form."""
        weighted, factor = self._factorised(noise, self.labelled, weights)
        whitened = torch.linalg.solve_triangular(factor, self.labelled.T.double(), upper=False)
        fitted = self.labelled @ _solved(factor, weighted, targets)
        leverage = (whitened.square().sum(0) * torch.from_numpy(weights)).clamp(max=0.999).float()
        return targets - (targets - fitted) / (1 - leverage[:, None])

    def _factorised(self, noise: float, rows: Tensor, weights: np.ndarray) -> tuple[Tensor, Tensor]:
        weighted = rows * torch.from_numpy(weights).float()[:, None]
        normal = torch.addmm(self._prior, weighted.T, rows, beta=noise).double()
        normal.diagonal().mul_(1 + _JITTER)
        return weighted, torch.linalg.cholesky(normal)


def _solved(factor: Tensor, weighted: Tensor, targets: Tensor) -> Tensor:
    return torch.cholesky_solve((weighted.T @ targets).double(), factor).float()
