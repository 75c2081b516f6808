"""Training the default classifier: check the labels, learn from them and from the rest, mend the priors."""

import numpy as np
import torch
from torch import Tensor

from fewpoint.core.settings import Settings
from fewpoint.methods.mde_at import calibrates
from fewpoint.methods.priors import proportionality
from fewpoint.networks.kernel_classifier import WIDTH, KernelClassifier
from fewpoint.semantic.estimate import Estimate, calibration, estimate_accuracy, is_testable
from fewpoint.semantic.knowledge import Knowledge
from fewpoint.semantic.label_noise import LabelCheck, check_labels
from fewpoint.semantic.label_weights import balanced, thinned
from fewpoint.semantic.ridge import Ridge
from fewpoint.semantic.training_set import TrainingSet

EPOCHS, EPOCHS_OF_SEVERAL = 2, 5
"""Fits: the first to the labels alone, and each later one also to pseudo-labels from the one before.

More than two make corrections unsteady, but carry a model of several scans better to others.
"""
MOST_ROWS, MOST_BUMPS = 6000, 128
NOISE, FIRST_NOISE, CHECKING_NOISE = 0.1, 0.45, 5.0
"""A lone click's variance, beside the prior's 1: at the end, for the first guess, and to check the labels."""
SHARPNESS = 10.0
"""Logits are this many times the regression's scores, which aim at a margin of 1."""
LABEL_BALANCE, PSEUDO_BALANCE = 0.75, 0.75
"""Weights are divided by this power of their class's total: between as they come (0) and evenly (1)."""
PSEUDO_WEIGHT, PSEUDO_WEIGHT_OF_SEVERAL = 80.0, 300.0
"""All the pseudo-labels together count as this many clicks, in one scan and in several."""
GUESS_PRIOR, LAST_PRIOR = 0.5, 0.4
"""How far each guess, and the finished classifier, are moved toward the scan's own class shares."""
MDE_FLOOR = 1.0
"""Added to the entropy in MDE's weights, since a label's weight is its precision, which must not vanish."""
KINDS_SHARE, KINDS_SHARPNESS = 0.5, 2.5
"""How much of the logits comes from the encoder's kinds, and the factor on the logarithm of their chances."""
KINDS_FADE = (100, 300)
"""That share falls to nothing between these numbers of clicks, which by then tell more than the kinds do."""
PEAK_MARGIN, PEAK_NOISE = 4.0, 0.05
"""The logits by which a peak makes its label win, and the variance of a trusted label in fitting that."""
_DISTRUST = 8  # a weight must fall far before a fit stops passing through its label


class KernelTrainer:
    """One training run. Creating it checks the labels.

    Attributes:
        keys, target: (M,) the labels that it learns from.
        check: What the others make of each.
    """

    def __init__(self, data: TrainingSet, classes: int, settings: Settings) -> None:
        self._data, self._classes, self._settings = data, classes, settings
        rng = np.random.default_rng([settings.seed, 2])
        favour = balanced(data.weight, data.target, 0.75)
        rows, weight = thinned(favour, MOST_ROWS, rng)
        self.keys, self.target = data.keys[rows], data.target[rows]
        self._weight = weight / favour[rows] * data.weight[rows]
        kept = torch.from_numpy(rows)
        self._features = data.features[kept]
        embeddings, positions = data.unlabelled.projection(self._features), data.positions[kept]
        self._labelled = embeddings, positions
        self._one_hot = torch.eye(classes)[self.target] - 1 / classes
        self._bumps = bumps = torch.from_numpy(thinned(weight, MOST_BUMPS, rng)[0])
        self._classifier = KernelClassifier(
            data.unlabelled.projection,
            embeddings[bumps],
            positions[bumps],
            classes,
        )
        self._ridge = self._ridge_for(at_home=data.one_scene)
        self.check = self._check_labels()

    def learn(self) -> tuple[KernelClassifier, Estimate | None]:
        """The logits are scaled until the mean confidence is the estimated accuracy."""
        epochs = self._settings.epochs or (EPOCHS if self._data.one_scene else EPOCHS_OF_SEVERAL)
        ridge, classifier = self._ridge, self._classifier
        trusted = self._weight * _kept(self.check.trust)
        clicks, even = (
            np.bincount(self.target, trusted, self._classes),
            balanced(trusted, self.target, LABEL_BALANCE),
        )
        entropy = torch.special.entr(torch.from_numpy(self.check.probabilities)).sum(1).numpy() + MDE_FLOOR
        pseudo = None
        for epoch in range(1, epochs + 1):
            weight = even
            if self._settings.mde_at and not calibrates(epoch, epochs):
                weight = even * entropy / np.average(entropy, weights=even)
            fitted = ridge.fit(NOISE if epoch == epochs else FIRST_NOISE, self._one_hot, weight, pseudo)
            if epoch < epochs:
                pseudo = self._pseudo_labels(_with_priors(ridge, fitted, clicks, GUESS_PRIOR), trusted)
        classifier.weight[:] = _with_priors(ridge, fitted, clicks, LAST_PRIOR)
        if self._data.one_scene:
            away = self._ridge_for(at_home=False)
            fitted = away.fit(NOISE, self._one_hot, weight, pseudo)
            classifier.weight[0] = _with_priors(away, fitted, clicks, LAST_PRIOR)
        logits = (ridge.unlabelled @ classifier.weight[1]).numpy()
        estimate = estimate_accuracy(logits, clicks.sum())
        if knowledge := self._data.unlabelled.knowledge:
            logits = self._heed(knowledge, _probabilities(ridge, classifier.weight[1]))
        classifier.sharpen(calibration(logits, estimate.accuracy))
        labels = np.bincount(self.target, minlength=self._classes) / self._data.views
        return classifier.eval(), estimate if is_testable(logits, labels) else None

    def _heed(self, knowledge: Knowledge, guess: np.ndarray) -> np.ndarray:
        """Blend in the kinds as the guess shares them out, fit the peaks, and give the unlabelled logits."""
        classifier, others, bumps = self._classifier, self._data.unlabelled, self._bumps
        share = float(np.interp(self._weight.sum(), KINDS_FADE, (KINDS_SHARE, 0)))
        classifier.weight *= 1 - share
        takes_in = torch.from_numpy(knowledge.distilled(guess).T).float().contiguous()
        classifier.heed(knowledge.kinds, takes_in, share * KINDS_SHARPNESS)
        if self._data.one_scene:
            places, own = classifier.positions, self._one_hot[bumps] > 0
            logits, among = (
                classifier(classifier.embed(self._features[bumps]), places),
                torch.zeros(2 * [len(bumps)]),
            )
            classifier.add_peaks(
                among, classifier.bumps(classifier.centres, places), places, torch.eye(len(bumps))
            )
            among.diagonal().add_(torch.from_numpy(PEAK_NOISE / _kept(self.check.trust[bumps.numpy()])))
            excess = (logits - logits[own][:, None] + PEAK_MARGIN).relu() * ~own
            classifier.peaks[:] = -torch.linalg.solve(among, excess)
        return classifier(
            classifier.embed(others.features), others.positions if self._data.one_scene else None
        ).numpy()

    def _pseudo_labels(self, weight: Tensor, trusted: np.ndarray) -> tuple[Tensor, np.ndarray]:
        """Targets and weights for the unlabelled points, from the guess that these weights make."""
        others, guess = self._data.unlabelled, _probabilities(self._ridge, weight)
        if others.knowledge:
            guess = others.knowledge.improve(guess, self._features, self.target, trusted)
        soft = others.labeller.label(guess)
        often = soft @ (soft.sum(0) + 1) ** -PSEUDO_BALANCE
        total = PSEUDO_WEIGHT if self._data.one_scene else PSEUDO_WEIGHT_OF_SEVERAL
        return torch.from_numpy(soft) - 1 / self._classes, often * (total / often.sum())

    def _ridge_for(self, *, at_home: bool) -> Ridge:
        others = self._data.unlabelled
        return Ridge(self._classifier, self._labelled, (others.embeddings, others.positions), at_home=at_home)

    def _check_labels(self) -> LabelCheck:
        """Twice if any look wrong, since wrong labels of a small class vouch for each other."""
        target, trust = self.target, np.ones(len(self.target))
        testable = (np.bincount(target)[target] > 2 * self._data.views) & (
            np.bincount(target, self._weight)[target] > 1.5 * self._weight
        )
        for _ in range(2):
            scores = self._ridge.left_out(CHECKING_NOISE, self._one_hot, balanced(_kept(trust), target, 0.5))
            check = check_labels(scores, target, testable)
            if (trust := check.trust).min() == 1:
                break
        return check


def _kept(trust: np.ndarray) -> np.ndarray:
    return np.maximum(trust**_DISTRUST, 1e-3)


def _probabilities(ridge: Ridge, weight: Tensor) -> np.ndarray:
    return (weight.T @ ridge.unlabelled.T).softmax(0).T.contiguous().numpy()


def _with_priors(ridge: Ridge, fitted: Tensor, clicks: np.ndarray, strength: float) -> Tensor:
    """Weights for logits, which undo the favour that evenly spread clicks do to small classes.

    Clicks in proportion are left alone: what favour the balance then does suits IoU.
    """
    weight = fitted * SHARPNESS
    shares = _probabilities(ridge, weight).mean(0) + 1e-3
    weight[WIDTH] += torch.from_numpy(strength * (1 - proportionality(clicks, shares)) * np.log(shares))
    return weight
