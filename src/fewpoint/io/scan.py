"""A scan in any format, or in memory: read in chunks, and written back with a prediction."""

import logging
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from fewpoint.core.classes import checked_code
from fewpoint.core.cloud import Cloud, Prediction
from fewpoint.core.errors import FewpointError, first_few
from fewpoint.core.settings import UP_AXES, require
from fewpoint.io import formats, provenance
from fewpoint.io.fields import match_field
from fewpoint.io.in_memory import DataFrame, LasPoints, source_of_points
from fewpoint.io.result_fields import fields_to_keep, fields_written, with_results
from fewpoint.io.source import CHUNK, Source

log = logging.getLogger(__name__)

OBJECT_TABLE = "objects.csv"
"""How the name of a table of objects ends, in a folder of results."""

_HEAD = 50_000
_POINTS_KEPT_OPEN = 5_000_000


class Scan:
    """An opened scan. LAS, LAZ, E57 and binary PLY stream from disk; other formats are held in memory.

    Attributes:
        name: The file's name, or the cloud's.
        path: None for a scan that was given as arrays.
        count: The number of points.
        up: The axis that the user says points up, if any.
        field_names: The fields besides the coordinates, under the same names in every format.
    """

    def __init__(self, given: Path | Source) -> None:
        self.path = given if isinstance(given, Path) else None
        self.up: str | None = None
        self._source = None if isinstance(given, Path) else given
        self.name, self.count, self.field_names = self.source.name, self.source.count, self.source.field_names
        if not self.count:
            raise FewpointError(f"{self.path or self.name} holds no points. Check how it was exported.")

    def __repr__(self) -> str:
        return f"Scan({self.name!r}, {self.count:,} points)"

    @property
    def source(self) -> Source:
        if self._source is None:
            assert self.path is not None
            self._source = formats.read(self.path)
        return self._source

    @cached_property
    def crs(self) -> str | None:
        """The declared coordinate system, as text that pyproj reads."""
        return self.source.crs

    @property
    def is_las(self) -> bool:
        return self.path is not None and self.path.suffix.lower() in formats.LAS_SUFFIXES

    def release(self) -> None:
        """Free the points of a file that are held in memory. They are read again if they are needed."""
        if self.path is not None:
            self._source = None

    def chunks(self, fields: Iterable[str] = ()) -> Iterator[Cloud]:
        """The points in order, `CHUNK` at a time, with these fields. Do not change the arrays in place."""
        return self._chunks(fields, CHUNK)

    def head(self, fields: Iterable[str] = ()) -> Cloud:
        """The first points: a cheap look at a scan of any size."""
        return next(self._chunks(fields, _HEAD))

    def read(self, fields: Iterable[str] | None = None) -> Cloud:
        """All the points, with these fields or with all."""
        return next(self._chunks(self.field_names if fields is None else fields, self.count))

    def _chunks(self, fields: Iterable[str], size: int) -> Iterator[Cloud]:
        return self.source.chunks([find_field(self, name) for name in fields], size)

    def check_result(self, path: Path) -> None:
        """Refuse a name for this scan's result whose format cannot be written, or would lose something."""
        if path != without_copc(path):
            raise FewpointError(
                f"Cannot write {path}: fewpoint writes plain LAZ, not COPC. Name it {without_copc(path)}, "
                "and convert that with pdal translate if you need COPC."
            )
        formats.check_writable(path, self.source)
        if path.suffix.lower() == ".bin":
            keep = fields_to_keep(self.field_names, self._predicted_fields(), fields_written())
            if lost := [name for name, kept in keep.items() if kept != "original_class"]:
                raise FewpointError(
                    f"Cannot write {path}: a KITTI sweep has no room to keep the {' and '.join(lost)} that "
                    f"{self.name} has now. Write .laz or .ply instead; for predict, convert the scan to that."
                )

    def _predicted_fields(self) -> Collection[str]:
        return provenance.predicted_fields(self.path) if self.path else ()

    def write(
        self,
        path: str | os.PathLike,
        predictions: Iterable[Prediction],
        *,
        classes: Mapping[int, str],
        objects: bool,
        height: bool = False,
        overwrite: bool = False,
        work: str = "",
    ) -> None:
        """Write this scan with its classes, atomically, in the format that the extension names.

        Args:
            predictions: One for each of `chunks()`, consumed as the file is written.
            classes: The name of each code that can occur. They decide the point format of a LAS file.
            objects, height: Whether to write each prediction's object ids, and its heights.
            overwrite, work: As for `provenance.recording`.
        """
        path = Path(path)
        for code in classes:
            checked_code(code, str(path))
        if self.path is not None and path.exists() and path.samefile(self.path):
            raise FewpointError(f"The output {path} is also an input. Choose another name or folder.")
        las, ours = path.suffix.lower() in formats.LAS_SUFFIXES, self._predicted_fields()
        written = fields_written(objects=objects, height=height)
        keep, fields = fields_to_keep(self.field_names, ours, written), {*ours, *written}
        with provenance.recording(path, overwrite=overwrite, work=work, source=self.path, fields=fields):
            if self.is_las and las:
                from fewpoint.io.formats.las.rewrite import rewrite

                rewrite(path, self.source, CHUNK, predictions, keep, classes=classes, written=written)
            else:
                pairs = zip(self.chunks(self.field_names), predictions, strict=True)
                chunks = (with_results(*pair, keep, written, las=las) for pair in pairs)
                formats.write(path, self.source, chunks, classes)


def without_copc(path: Path) -> Path:
    """`a.laz` for `a.copc.laz`, whose name promises an index that is not written."""
    return path.with_name(re.sub(r"(?i)(?<=.)(\.copc)+(?=\.la[sz]$)", "", path.name)) if path.name else path


def find_field(scan: Scan, wanted: str) -> str:
    """The field of `scan` that a user means, which it must have."""
    if (name := match_field(scan.field_names, wanted)) is not None:
        return name
    held = ", ".join(scan.field_names) or "none besides its coordinates"
    raise FewpointError(f"{scan.name} has no field '{wanted}'. Its fields are: {held}.")


ScanLike = str | os.PathLike | Cloud | np.ndarray | LasPoints | DataFrame | Scan


def open_scan(scan: ScanLike, *, up: str | None = None) -> Scan:
    """Open a file, or wrap points that are in memory. `up` is the axis that points up."""
    opened = _as_scan(scan)
    opened.up = checked_up(up) or opened.up
    return opened


def checked_up(up: str | None) -> str | None:
    axis = None if up is None else str(up).strip().lower().removeprefix("+")
    require(axis is None or axis in UP_AXES, "up", up, f"one of {', '.join(UP_AXES)}")
    return axis


def _as_scan(scan: ScanLike) -> Scan:
    if isinstance(scan, Scan):
        return scan
    if isinstance(scan, str | os.PathLike):
        return Scan(Path(scan))
    return Scan(source_of_points(scan))


def open_scans(scans: ScanLike | Iterable[ScanLike], *, up: str | None = None) -> list[Scan]:
    """Open one scan or many. A folder stands for the scans in it."""
    opened: list[Scan] = []
    points = 0
    for given in [scans] if isinstance(scans, ScanLike) else scans:
        for each in scan_paths([given]) if isinstance(given, str | os.PathLike) else [given]:
            opened.append(open_scan(each, up=up))
            points += opened[-1].count
            if len(opened) > 1 and points > _POINTS_KEPT_OPEN:
                opened[-1].release()
    if not opened:
        raise FewpointError("No scans were given.")
    return opened


def in_turn(scans: Sequence[Scan]) -> Iterator[Scan]:
    """Each scan, released after its turn if there are too many points to keep them all in memory."""
    too_many = len(scans) > 1 and sum(scan.count for scan in scans) > _POINTS_KEPT_OPEN
    for scan in scans:
        yield scan
        if too_many:
            scan.release()


def scan_paths(paths: Iterable[str | os.PathLike]) -> list[Path]:
    """The given files, with each folder replaced by the scans in it. Each file comes once."""
    found = [file for path in map(Path, paths) for file in (_scans_in(path) if path.is_dir() else [path])]
    return list({os.path.realpath(file): file for file in found}.values())


def _scans_in(folder: Path) -> Sequence[Path]:
    """The scans directly in a folder or, if there are none, those in the folders below it."""
    for pattern in ("*", "**/*"):
        visible = (
            f for f in folder.glob(pattern) if not any(p[0] == "." for p in f.relative_to(folder).parts)
        )
        files = sorted(file for file in visible if formats.is_scan(file) and file.is_file())
        files = [file for file in files if not f".{file.name}".endswith(f".{OBJECT_TABLE}")]
        # Beside other scans, a .txt or .csv is a read-me or a list of clicks.
        scans = [file for file in files if file.suffix.lower() not in (".txt", ".csv")]
        if scans and (others := [file.name for file in files if file not in scans]):
            log.info("%s: not taken as scans unless you name them: %s", folder, first_few(others))
        if files and (scans or pattern != "*" or not (folder / "velodyne").is_dir()):  # KITTI's calib.txt
            return scans or files
    raise FewpointError(f"The folder {folder} holds no scans. Check the path.")


def read(path: str | os.PathLike) -> Cloud:
    """Read all the points and fields of a scan."""
    return open_scan(path).read()


def write(path: str | os.PathLike, cloud: Cloud | np.ndarray | LasPoints | DataFrame) -> None:
    """Write a cloud, atomically, in the format that the extension names. It replaces any file there."""
    scan, path = open_scan(cloud), Path(path)
    if path != without_copc(path):
        log.warning("%s is a plain file, without COPC's index.", path)
    formats.write(path, scan.source, scan.chunks(scan.field_names))
