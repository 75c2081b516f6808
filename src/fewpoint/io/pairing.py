"""Predictions set beside their truth: scan beside scan, then point beside point."""

import logging
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from fewpoint.core.cloud import Cloud, Prediction, unmasked
from fewpoint.core.errors import FewpointError
from fewpoint.io.in_memory import DataFrame, LasPoints
from fewpoint.io.scan import Scan, ScanLike, open_scan, scan_paths, without_copc

log = logging.getLogger(__name__)

Classified = ScanLike | Prediction
"""A scan with classes, a `Prediction`, or an (N,) array of classes."""


class Side:
    """A prediction or a truth, with or without coordinates, read as columns.

    As one of `many`, it holds no points in memory except while its chunks are being read.
    """

    def __init__(self, source: Classified, role: str, *, many: bool) -> None:
        self._many = many
        self._scan: Scan | None = None
        self._columns: dict[str, np.ndarray] = {}
        if isinstance(source, Prediction):
            self._columns = {"classification": source.classes, "confidence": source.confidence}
            self._columns |= {} if source.instance is None else {"instance": source.instance}
        elif isinstance(source, np.ndarray) and source.ndim == 1:
            self._columns = {"classification": unmasked(source)}
        else:
            self._scan = open_scan(source)
        self.name = str(self._scan.path) if self._scan and self._scan.path else f"the {role}"
        self.count = self._scan.count if self._scan else len(self._columns["classification"])
        self.fields = list(self._scan.field_names if self._scan else self._columns)
        self._release()

    def chunks(self, fields: Sequence[str]) -> Iterator[dict[str, np.ndarray]]:
        """The columns in `fields`, masked where they are missing, and ``xyz`` if there are coordinates."""
        if self._scan is None:
            yield {name: self._columns[name] for name in fields}
            return
        try:
            with_missing = self._scan.source.with_missing
            for chunk in self._scan.chunks(fields):
                yield {"xyz": chunk.xyz} | {name: with_missing(name, v) for name, v in chunk.fields.items()}
        finally:
            self._release()

    def _release(self) -> None:
        if self._scan and self._many:
            self._scan.release()


def scan_pairs(
    predicted: Classified | Sequence[Classified], truth: Classified | Sequence[Classified]
) -> list[tuple[Classified, Classified]]:
    """Where either is a folder, files pair by name. Lists pair in order."""
    paths = [Path(given) for given in (predicted, truth) if isinstance(given, str | PathLike)]
    if len(paths) == 2 and any(path.is_dir() for path in paths):
        return list(_by_name(*paths))
    ours, theirs = _listed(predicted), _listed(truth)
    if len(ours) != len(theirs):
        raise FewpointError(
            f"There are {len(ours)} predicted scans but {len(theirs)} true ones. Give one for each."
        )
    return list(zip(ours, theirs, strict=True))


def _listed(given: Classified | Sequence[Classified]) -> list[Classified]:
    if isinstance(given, str | PathLike | Cloud | Prediction | Scan | np.ndarray | LasPoints | DataFrame):
        return [given]
    return [np.asarray(given)] if given and isinstance(given[0], int | float | np.number) else list(given)


def _by_name(predicted: Path, truth: Path) -> Iterator[tuple[Path, Path]]:
    unused = scan_paths([truth])
    for path in scan_paths([predicted]):
        found = [p for p in unused if p.name == path.name] or [
            p for p in unused if without_copc(p).stem == path.stem
        ]
        if len(found) == 1:
            unused.remove(found[0])
            yield path, found[0]
        elif found or truth.is_dir():
            raise FewpointError(
                f"{path}: {truth} has {len(found) or 'no'} scans named '{path.stem}'. "
                "Give each predicted scan one true scan of the same name, or name the two files."
            )
    if unused and not truth.is_dir():
        raise FewpointError(f"{truth}: {predicted} has no scan of that name. Name the two files.")
    if unused and predicted.is_dir():
        log.warning(
            "%d true scans have no prediction and are not scored, such as %s.", len(unused), unused[0]
        )


def point_pairs(
    predicted: Side, predicted_fields: Sequence[str], truth: Side, true_fields: Sequence[str]
) -> Iterator[tuple[dict[str, np.ndarray], dict[str, np.ndarray]]]:
    """Columns of the same points from both sides, whose own chunks may differ in length."""
    remedy = "Both must hold the same points in the same order."
    if predicted.count != truth.count:
        raise FewpointError(
            f"{predicted.name} has {predicted.count:,} points, but {truth.name} has {truth.count:,}. {remedy}"
        )
    true_chunks, true = truth.chunks(true_fields), {}  # type: ignore[var-annotated]
    for guess in predicted.chunks(predicted_fields):
        while _length(guess):
            true = true if _length(true) else next(true_chunks)
            size = min(_length(guess), _length(true))
            (ours, guess), (theirs, true) = _split(guess, size), _split(true, size)
            if "xyz" in ours and "xyz" in theirs and not _same_points(ours["xyz"], theirs["xyz"]):
                raise FewpointError(f"The points of {predicted.name} are not those of {truth.name}. {remedy}")
            yield ours, theirs


def _length(columns: dict[str, np.ndarray]) -> int:
    return min(map(len, columns.values()), default=0)


def _split(columns: dict[str, np.ndarray], size: int) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    return {name: c[:size] for name, c in columns.items()}, {name: c[size:] for name, c in columns.items()}


def _same_points(a: np.ndarray, b: np.ndarray) -> bool:
    """Equal but for a shift of origin and the rounding that saving in another format brings."""
    step = len(a) // 10_000 + 1
    a, b = a[::step], b[::step]
    placed = np.isfinite(a - b).all(1)
    if not placed.any():
        return True
    a, b = a[placed], b[placed]
    extent = np.ptp(np.percentile(b, [1, 99], axis=0), axis=0).max()
    rounding = np.spacing(np.maximum(np.abs(a), np.abs(b)).astype(np.float32))
    return bool((np.abs(a - b - np.median(a - b, axis=0)) <= 2e-3 * extent + rounding).all(1).mean() > 0.99)
