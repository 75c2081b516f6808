"""Learning where the clicks do not tell every class: from one class alone, or on top of a saved model.

A first guess gives soft pseudo-labels to the points that are drawn evenly. A clicked class that it lacks is
carved out of it by likeness. The kernel classifier is then fitted to those and to the clicks together.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import torch

from fewpoint.core.classes import ClassTable
from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import Labels
from fewpoint.data.plan import Plan
from fewpoint.networks.kernel_classifier import KernelClassifier
from fewpoint.semantic import one_class
from fewpoint.semantic.label_weights import balanced, thinned
from fewpoint.semantic.learner import MOST_BUMPS, MOST_ROWS, NOISE, SHARPNESS
from fewpoint.semantic.ridge import Ridge
from fewpoint.semantic.training_set import TrainingSet

GUESS_WEIGHT, GUESS_BALANCE = 80.0, 0.5
"""The guess counts as this many clicks. A point's share is divided by this power of its class's size."""
GUESS_BUMPS = 96
_CARVING = 25.0  # logits for each unit of likeness


@dataclass(frozen=True, eq=False)
class FirstGuess:
    """What is believed before the clicks.

    Attributes:
        classes: The classes that it knows.
        probabilities: Gives (M, classes) for the points at some positions in the scan.
        clicks: The labels of each code that it rests on.
        plan: A saved model's, which tells what it knew of objects.
    """

    classes: ClassTable
    probabilities: Callable[[np.ndarray], np.ndarray]
    clicks: dict[int, int]
    plan: Plan | None = None

    @classmethod
    def of_the_rest(cls, labels: Labels, change: Collection[int] = ()) -> "FirstGuess | None":
        """That all is in one other class, if the labels have only one, or only add to a scan's own."""
        free = [code for code in change or (1, 0) if code not in labels.names or len(change) == 1]
        adds = bool(change) and "classification" not in labels.source_fields
        if len(labels.names) == 1 and free in ([], list(labels.names)):
            raise FewpointError(
                f"The labels are all of class {min(change)}, which --change takes points from, so nothing "
                "could change. Click some of the new class."
            )
        if not (free and (adds or len(labels.names) == 1)):
            return None
        rest = free[0]
        name = labels.known.get(rest, "unclassified" if rest == 1 else str(rest))
        return cls(ClassTable({rest: name}), lambda keys: np.ones((len(keys), 1), np.float32), {})

    def learn(self, data: TrainingSet, classes: ClassTable, seed: int) -> KernelClassifier:
        others, rng = data.unlabelled, np.random.default_rng([seed, 2])
        soft = others.labeller.label(self._carved(data, classes))
        share = soft @ (soft.sum(0) + 1) ** -GUESS_BALANCE
        pseudo = torch.from_numpy(soft) - 1 / len(classes), share * (GUESS_WEIGHT / share.sum())
        rows, weight = thinned(balanced(data.weight, data.target, GUESS_BALANCE), MOST_ROWS, rng)
        labelled = others.projection(data.features[rows]), data.positions[rows]
        unlabelled = others.embeddings, others.positions
        own, guessed = thinned(weight, MOST_BUMPS, rng)[0], thinned(share, GUESS_BUMPS, rng)[0]
        centres, positions = (
            torch.cat([first[own], second[guessed]])
            for first, second in zip(labelled, unlabelled, strict=True)
        )
        classifier = KernelClassifier(others.projection, centres, positions, len(classes))
        targets = torch.eye(len(classes))[data.target[rows]] - 1 / len(classes)
        for at_home in (False, True):
            ridge = Ridge(classifier, labelled, unlabelled, at_home=at_home and data.one_scene)
            classifier.weight[int(at_home)] = SHARPNESS * ridge.fit(NOISE, targets, weight, pseudo)
        return classifier.eval()

    def _carved(self, data: TrainingSet, classes: ClassTable) -> np.ndarray:
        """(U, classes), the guess with a share for each clicked class that it lacks."""
        known = classes.numbers(self.classes.codes)
        guess = np.zeros((len(data.unlabelled.keys), len(classes)), np.float32)
        guess[:, known] = self.probabilities(data.unlabelled.keys)
        for number in np.setdiff1d(data.target, known):
            score = one_class.likeness(data, np.flatnonzero(data.target == number))
            guess[:, number] = np.exp(_CARVING * (score.clip(max=2) - one_class.THRESHOLD))
        return guess / guess.sum(1, keepdims=True)
