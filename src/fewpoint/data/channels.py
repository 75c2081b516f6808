"""What a scan's fields hold, and how they become the network's channels."""

import logging
from collections.abc import Sequence

import numpy as np

from fewpoint.data.plan import Channel
from fewpoint.io.fields import COLOURS, SURFACE_FIELDS

log = logging.getLogger(__name__)

_LARGEST = 1e30  # beyond this a value stands for "no data"


class FieldSummary:
    """The range of each field of one scan, and its sums."""

    def __init__(self, names: Sequence[str]) -> None:
        self.low, self.high = dict.fromkeys(names, np.inf), dict.fromkeys(names, -np.inf)
        self._rescaled: dict[str, float] = {}
        self._sums = {name: np.zeros(3) for name in names}

    def add(self, name: str, values: np.ndarray) -> None:
        if values.dtype.kind == "f":
            values = values[np.abs(values) < np.float64(_LARGEST)]
        if len(values):
            self.low[name] = min(self.low[name], float(values.min()))
            self.high[name] = max(self.high[name], float(values.max()))
            wide = values.astype(np.float64)
            self._sums[name] += len(wide), wide.sum(), np.einsum("i,i", wide, wide)

    def is_blank(self, name: str) -> bool:
        """Whether the field was left unfilled, as LAS files do with the colour of a scan that has none."""
        zeros = self.low[name] == self.high[name] == 0 and name in SURFACE_FIELDS
        return zeros or self.low[name] > self.high[name]

    def gain(self, name: str) -> float:
        """What brings colour to 16 bits, from 8 bits or from fractions. It is decided for the whole file."""
        if name not in (*COLOURS, "nir"):
            return self._rescaled.get(name, 1.0)
        high = max(self.high.get(each, 0) for each in (COLOURS if name in COLOURS else [name]))
        return 65535.0 if high <= 1 else 257.0 if high <= 255 else 1.0

    def sums(self, name: str) -> np.ndarray:
        """The count, sum and sum of squares, after the gain."""
        return self._sums[name] * self.gain(name) ** np.arange(3)

    def match_scale(self, channel: Channel, scan: str) -> None:
        """Bring intensity to a model's scale where it plainly has another, such as 12 bits against 16."""
        count, total, squares = self.sums(channel.name)
        if channel.name != "intensity" or total <= 0 or channel.centre <= 0:
            return
        mean = total / count
        ratios = np.array(
            [mean / channel.centre, np.sqrt(max(squares / count - mean**2, 0)) / channel.spread]
        )
        fact = f"The intensity of {scan} is {ratios[0]:.3g} times that of the model's training scans"
        if ratios.min() > 8 or 0 < ratios.min() <= ratios.max() < 1 / 8:
            self._rescaled[channel.name] = 1 / ratios[0]
            log.warning("%s, so it was rescaled. A model trained on a scan like it would do better.", fact)
        elif not 1 / 3 < ratios[0] < 3:
            log.warning("%s, so its result may be poor. Train on a scan like it, or without intensity.", fact)


def choose_channels(names: Sequence[str], summaries: Sequence[FieldSummary]) -> tuple[Channel, ...]:
    """The fields that every training scan fills and that vary, each with its normalisation."""
    channels = []
    for name in names:
        blank = [summary.is_blank(name) for summary in summaries]
        if any(blank):
            if not all(blank):
                log.info("'%s' is not used, since some scans leave it empty.", name)
        elif min(s.low[name] for s in summaries) < max(s.high[name] for s in summaries):
            count, total, squares = np.sum([summary.sums(name) for summary in summaries], axis=0)
            centre = total / count
            spread = np.sqrt(max(squares / count - centre**2, (1e-7 * centre) ** 2))
            channels.append(Channel(name=name, centre=float(centre), spread=float(spread)))
    return tuple(channels)
