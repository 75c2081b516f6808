"""All of an E57 file's scans, each moved by its pose, as one stream of points.

This uses pye57's binding of libE57Format directly, since its own reader drops invalid points and
fields that it does not know, and holds colour in 8 bits.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io.fields import STATION, canonical_names
from fewpoint.io.formats.counts import note_count
from fewpoint.io.formats.e57.packets import record_counts
from fewpoint.io.formats.e57.scales import GROUPS, Limits, common_limits, declared_limits
from fewpoint.io.source import CHUNK, Source, cut_short, import_extra

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ", "cartesianInvalidState")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation", "sphericalInvalidState")
_RENAMED = {"returnIndex": "return_number", "timeStamp": "gps_time", "las:pointSourceId": "point_source_id"}


@dataclass(frozen=True)
class _Station:
    """One scan of the file. `position` names its three coordinates, then their state if it has one."""

    count: int
    position: list[str]
    types: dict[str, np.dtype]
    limits: dict[str, Limits | None]
    rotation: np.ndarray
    translation: np.ndarray


class E57Source(Source):
    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name
        self._pye57 = import_extra("pye57", "e57", path)
        with self._opened() as image:
            root = image.root()
            stations = [self._describe(node) for node in root["data3D"]] if root.isDefined("data3D") else []
            self._crs = root["coordinateMetadata"].value() if root.isDefined("coordinateMetadata") else ""
        self._stations = [_recounted(path, *pair) for pair in zip(stations, record_counts(path), strict=True)]
        self.count = sum(station.count for station in self._stations)
        note_count(path, sum(station.count for station in stations), self.count)
        if self.count > (room := 8 * path.stat().st_size):
            raise cut_short(path, self.count, room)
        filled = [station for station in self._stations if station.count]
        common = {group: common_limits([station.limits[group] for station in filled]) for group in GROUPS}
        self._limits = {group: limits for group, limits in common.items() if limits}
        self._types: dict[str, np.dtype] = {}
        for name in dict.fromkeys(name for station in filled for name in station.types):
            types = [station.types.get(name, np.dtype(np.float32)) for station in filled]  # room for NaN
            is_rescaled = any(name in GROUPS[group] for group in self._limits)
            self._types[name] = np.result_type(*types, *[np.float32] * is_rescaled)
        if len(self._stations) > 1:
            self._types[STATION] = np.min_scalar_type(len(self._stations))
        names = canonical_names([_RENAMED.get(name, name) for name in self._types])
        self._stored = dict(zip(names, self._types, strict=True))
        self.field_names = tuple(names)

    @property
    def crs(self) -> str | None:
        return self._crs.strip() or None

    def chunks(self, fields: Sequence[str], size: int) -> Iterator[Cloud]:
        chunk, filled, left = None, 0, self.count
        for xyz, columns in self._pieces([self._stored[name] for name in fields], min(size, CHUNK)):
            done = 0
            while done < len(xyz):
                if chunk is None:
                    empty = {
                        name: np.empty(min(size, left), self._types[self._stored[name]]) for name in fields
                    }
                    chunk, filled = Cloud(np.empty((min(size, left), 3)), empty, self.name, self.crs), 0
                step = min(len(xyz) - done, len(chunk) - filled)
                chunk.xyz[filled : filled + step] = xyz[done : done + step]
                for name in fields:
                    values = columns.get(self._stored[name])
                    part = np.nan if values is None else values[done : done + step]
                    chunk.fields[name][filled : filled + step] = part
                done, filled, left = done + step, filled + step, left - step
                if filled == len(chunk):
                    yield chunk
                    chunk = None
        if left:
            raise cut_short(self.path, self.count, self.count - left)

    def _pieces(self, stored: Sequence[str], size: int) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
        """Runs of up to `size` points from each station in turn, with those fields that it has."""
        libe57 = self._pye57.libe57
        with self._opened() as image:
            for number, station in enumerate(self._stations):
                if not station.count:
                    continue
                names = [*station.position, *(name for name in stored if name in station.types)]
                arrays = {name: np.empty(min(size, station.count)) for name in names}
                buffers = libe57.VectorSourceDestBuffer()
                for name, array in arrays.items():
                    buffers.append(libe57.SourceDestBuffer(image, name, array, len(array), True, True))
                reader = image.root()["data3D"][number]["points"].reader(buffers)
                try:
                    left = station.count
                    while left and (count := min(reader.read(), left)):
                        left -= count
                        columns = {name: array[:count] for name, array in arrays.items()}
                        if "returnIndex" in columns:
                            columns["returnIndex"] = columns["returnIndex"] + 1
                        columns |= self._rescaled(station, columns)
                        yield _positions(station, columns), columns | {STATION: np.full(count, number)}
                finally:
                    reader.close()

    def _rescaled(self, station: _Station, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Those columns that the station holds on another scale than the file's. Whole numbers stay whole."""
        rescaled = {}
        for group, (low, high) in self._limits.items():
            if (own := station.limits[group]) and own != (low, high):
                for name in columns.keys() & GROUPS[group]:
                    values = low + (columns[name] - own[0]) * ((high - low) / (own[1] - own[0]))
                    rescaled[name] = values if station.types[name].kind == "f" else np.rint(values)
        return rescaled

    def _describe(self, node: Any) -> _Station:
        libe57, header = self._pye57.libe57, self._pye57.ScanHeader(node)
        system = next((s for s in (_CARTESIAN, _SPHERICAL) if set(s[:3]) <= set(header.point_fields)), None)
        if system is None:
            raise FewpointError(f"{self.path} has a scan with no coordinates. Export it again.")
        prototype, types = libe57.StructureNode(header.points.prototype()), {}
        for name in header.point_fields:
            field = prototype[name]
            if name in system:
                continue
            if isinstance(field, libe57.IntegerNode):
                low, high = field.minimum(), field.maximum() + (name == "returnIndex")
                types[name] = np.min_scalar_type(high if low >= 0 else min(low, -high - 1))
            elif isinstance(field, libe57.FloatNode | libe57.ScaledIntegerNode):
                is_single = isinstance(field, libe57.FloatNode) and field.precision() == libe57.E57_SINGLE
                types[name] = np.dtype(np.float32 if is_single else np.float64)
        position = [name for name in system if name in header.point_fields]
        limits = {group: declared_limits(libe57, node, prototype, group) for group in GROUPS}
        return _Station(header.point_count, position, types, limits, *_pose(node))

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        libe57 = self._pye57.libe57
        try:
            image = libe57.ImageFile(str(self.path), "r")
            try:
                yield image
            finally:
                image.close()
        except (libe57.E57Exception, UnicodeDecodeError) as error:
            cause = str(error).strip().splitlines()[0]
            raise FewpointError(
                f"{self.path} is damaged, cut short or not E57 ({cause}). Export it again."
            ) from error


def _recounted(path: Path, station: _Station, held: range | None) -> _Station:
    """The station with the count that its data shows, where that is exact and can be read."""
    if held is None or station.count in held:
        return station
    if station.count < held[0]:
        raise FewpointError(
            f"{path} has a scan that declares {station.count:,} points but holds {held[-1]:,}, and the rest "
            "cannot be read. Export it again."
        )
    if len(held) > 1:
        raise cut_short(path, station.count, held[-1])
    return replace(station, count=held[0])


def _pose(node: Any) -> tuple[np.ndarray, np.ndarray]:
    """The rotation matrix and translation. Their parts go by name, as files order them differently."""

    def parts(path: str, names: str, default: Sequence[float]) -> np.ndarray:
        if not node.isDefined(f"pose/{path}"):
            return np.array(default, float)
        return np.array([node["pose"][path][name].value() for name in names], float)

    quaternion = parts("rotation", "wxyz", (1, 0, 0, 0))
    w, x, y, z = quaternion / np.linalg.norm(quaternion) if quaternion.any() else (1, 0, 0, 0)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross, parts("translation", "xyz", (0, 0, 0))


def _positions(station: _Station, columns: dict[str, np.ndarray]) -> np.ndarray:
    a, b, c, *state = (columns[name] for name in station.position)
    if station.position[0] == _SPHERICAL[0]:
        a, b, c = a * np.cos(c) * np.cos(b), a * np.cos(c) * np.sin(b), a * np.sin(c)
    xyz = np.column_stack([a, b, c]) @ station.rotation.T + station.translation
    if state:
        xyz[state[0] != 0] = np.nan
    return xyz


read = E57Source
