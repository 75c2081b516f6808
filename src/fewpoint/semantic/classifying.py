"""Running the default backbone's classifier on arrays. That is on the CPU, where the features are."""

from copy import deepcopy

import numpy as np
import torch
from torch import nn

from fewpoint.networks.encoder import Encoded
from fewpoint.networks.kernel_classifier import KernelClassifier


class Classifier:
    """A network in two steps, of which the first, for a kernel classifier, outlives a change of labels."""

    def __init__(self, network: nn.Module) -> None:
        own = network.network if isinstance(network, Encoded) else network
        self._network = own if next(own.parameters()).is_cpu else deepcopy(own).cpu()
        kernel = self._network if isinstance(self._network, KernelClassifier) else None
        self.embedder = (kernel.projection, kernel.kinds) if kernel else (self._network,)
        self._embed = kernel.embed if kernel else self._network

    def embed(self, features: np.ndarray) -> np.ndarray:
        """(M, E) float32 for (M, F) features. Those of perceptrons are their logits."""
        with torch.inference_mode():
            return self._embed(torch.from_numpy(features)).numpy()

    def probabilities(self, embeddings: np.ndarray, positions: np.ndarray | None = None) -> np.ndarray:
        """(M, classes) float32. Points of the training scan come with their positions, in voxels."""
        with torch.inference_mode():
            rows = torch.from_numpy(embeddings)
            if isinstance(self._network, KernelClassifier):
                rows = self._network(rows, None if positions is None else torch.from_numpy(positions))
            return rows.T.softmax(0).T.numpy()  # along a short last axis, softmax does not vectorise
