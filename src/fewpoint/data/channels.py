"""What a scan's fields hold, and how they become the network's channels."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fewpoint.data.plan import Channel
from fewpoint.io.fields import COLOURS, SURFACE_FIELDS
from fewpoint.io.placeholders import may_be_no_data, stands_apart

log = logging.getLogger(__name__)

_LARGEST = 1e30  # beyond this a value stands for "no data"
_SHARES = (0.001, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.999)
"""Where the quantiles of a channel are taken."""
_SAMPLE = 20_000  # values of each chunk
_THINNED = 500


@dataclass
class Values:
    """The range of some values, their count, sum and sum of squares, and samples of them with weights."""

    low: float = np.inf
    high: float = -np.inf
    sums: np.ndarray = field(default_factory=lambda: np.zeros(3))
    samples: tuple[tuple[np.ndarray, float], ...] = ()

    @classmethod
    def of(cls, values: np.ndarray) -> "Values":
        if not len(values):
            return cls()
        wide = values.astype(np.float64)
        sample = np.sort(wide[:: len(wide) // _SAMPLE + 1])
        sample = sample[len(sample) // 2000 :: len(sample) // 1000 + 1].copy()
        sums = np.array([len(wide), wide.sum(), np.einsum("i,i", wide, wide)])
        return cls(float(wide.min()), float(wide.max()), sums, ((sample, len(wide) / len(sample)),))

    def __add__(self, other: "Values") -> "Values":
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Values(low, high, self.sums + other.sums, self.samples + other.samples)

    def __mul__(self, gain: float) -> "Values":
        samples = tuple((sample * gain, weight) for sample, weight in self.samples)
        return Values(self.low * gain, self.high * gain, self.sums * gain ** np.arange(3), samples)

    def thinned(self, sampled: bool) -> "Values":
        """With one short sample that stands for all, which is a single value unless it is to be `sampled`."""
        if not self.samples:
            return self
        count = min(sum(len(sample) for sample, _ in self.samples), _THINNED) if sampled else 1
        sample = self._quantiles((np.arange(count) + 0.5) / count)
        return replace(self, samples=((sample, self.sums[0] / count),))

    def as_list(self) -> list[Any]:
        return [self.low, self.high, self.sums.tolist(), [(each.tolist(), w) for each, w in self.samples]]

    @classmethod
    def from_list(cls, stored: list[Any]) -> "Values":
        low, high, sums, samples = stored
        return cls(low, high, np.array(sums), tuple((np.array(each), weight) for each, weight in samples))

    def channel(self, name: str) -> Channel:
        count, total, squares = self.sums
        centre = total / count
        spread = np.sqrt(max(squares / count - centre**2, (1e-7 * centre) ** 2))
        quantiles = tuple(self._quantiles(np.array(_SHARES)).tolist())
        return Channel(name=name, centre=float(centre), spread=float(spread), quantiles=quantiles)

    def _quantiles(self, shares: np.ndarray) -> np.ndarray:
        weights = np.concatenate([np.full(len(sample), weight) for sample, weight in self.samples])
        values = np.concatenate([sample for sample, _ in self.samples])
        return np.quantile(values, shares, weights=weights, method="inverted_cdf")


class FieldSummary:
    """The measurements in each field of one scan.

    Attributes:
        gains: What each field is multiplied by, to bring it to the scale of the others or of a model.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.gains = dict.fromkeys(names, 1.0)
        self._plain = {name: Values() for name in names}
        self._suspect: dict[str, list[Values]] = {name: [] for name in names}

    @classmethod
    def of(cls, measured: Mapping[str, Values], gains: Mapping[str, float] = {}) -> "FieldSummary":
        summary = cls(list(measured))
        summary._plain |= measured
        summary.gains |= gains
        return summary

    def add(self, name: str, values: np.ndarray) -> None:
        if values.dtype.kind == "f":
            values = values[np.abs(values) < np.float64(_LARGEST)]
        if len(values) and max(-float(values.min()), float(values.max())) >= 999:
            suspect = may_be_no_data(values) & ((name not in COLOURS) | (values != 65535))  # white
            found, values = values[suspect], values[~suspect]
            self._suspect[name] += [Values.of(found[side]) for side in (found < 0, found > 0) if side.any()]
        self._plain[name] += Values.of(values)

    def measured(self, name: str) -> Values:
        """A field's values, without those such as -9999 that stand apart from the rest for "no data"."""
        plain = self._plain[name]
        kept = (
            each
            for each in self._suspect[name]
            if not stands_apart(min(each.low, each.high, key=abs), plain.low, plain.high)
            and (plain.samples or each.low < each.high or each.low > 0)
        )
        return sum(kept, plain)

    def is_blank(self, name: str) -> bool:
        """Whether the field was left unfilled, as LAS files do with the colour of a scan that has none."""
        values = self.measured(name)
        return (values.low == values.high == 0 and name in SURFACE_FIELDS) or not values.samples


def match_colour_depths(summaries: Sequence[FieldSummary]) -> None:
    """Bring colour to 16 bits, from 8 bits or from fractions, in one scan or the tiles of one survey.

    A tile follows the brightest one, unless it fills most of a smaller range and so has a depth of its own.
    """
    for names in (COLOURS, ("nir",)):
        held = [name for name in names if summaries and name in summaries[0].gains]
        highs = [max((each.measured(name).high for name in held), default=0) for each in summaries]
        for summary, own in zip(summaries, highs, strict=True):
            high = own if 0.5 < own <= 1 or 128 <= own <= 255 else max(highs)
            summary.gains |= dict.fromkeys(held, 65535.0 if high <= 1 else 257.0 if high <= 255 else 1.0)


def match_intensity(summaries: Sequence[FieldSummary], trained: Channel, scan: str) -> None:
    """Bring the intensity of a scan, or of a whole survey, to the scale that a model was trained on."""
    own = _pooled(summaries, trained.name).channel(trained.name)
    if own.centre <= 0 or trained.centre <= 0:
        return
    ratio, spread = own.centre / trained.centre, own.spread / trained.spread
    is_unseen = not (trained.quantiles and trained.quantiles[0] <= own.centre <= trained.quantiles[-1])
    has_other_depth = is_unseen and (
        min(ratio, spread) > 8 or 0 < min(ratio, spread) <= max(ratio, spread) < 1 / 8
    )
    factor = _common_factor(own, trained) or (ratio if has_other_depth else None)
    fact = f"The intensity of {scan} is {factor or ratio:.3g} times that of the model's training scans"
    if factor:
        for summary in summaries:
            summary.gains[trained.name] = 1 / factor
        log.log(logging.INFO if 1 / 3 < factor < 3 else logging.WARNING, "%s, so it was rescaled.", fact)
    elif not 1 / 3 < ratio < 3:
        log.warning("%s, so its result may be poor. Train on a scan like it, or without intensity.", fact)


def choose_channels(names: Sequence[str], summaries: Sequence[FieldSummary]) -> tuple[Channel, ...]:
    """The fields that every training scan fills and that vary, each with its normalisation."""
    channels = []
    for name in names:
        blank = [summary.is_blank(name) for summary in summaries]
        if any(blank):
            if not all(blank):
                log.info("'%s' is not used, since some scans leave it empty.", name)
        elif (values := _pooled(summaries, name)).low < values.high:
            channels.append(values.channel(name))
    return tuple(channels)


def _pooled(summaries: Sequence[FieldSummary], name: str) -> Values:
    return sum((summary.measured(name) * summary.gains[name] for summary in summaries), Values())


def _common_factor(own: Channel, trained: Channel) -> float | None:
    """The factor between two scales, if dark and bright surfaces all show one.

    Other surfaces under the same scanner, such as a lake, move some quantiles and not others.
    """
    pairs = [
        (a, b) for a, b in zip(own.quantiles[1:-1], trained.quantiles[1:-1], strict=False) if min(a, b) > 0
    ]
    if len(pairs) < 3:
        return None
    steps = np.log([a / b for a, b in pairs])
    step = np.median(steps)
    if abs(step) < 0.1 or (steps / step).min() < 0.5:
        return None
    by_means = own.centre / trained.centre  # exact, where quantiles are sampled and rounded
    return by_means if abs(np.log(by_means) - step) < 0.03 else float(np.exp(step))
