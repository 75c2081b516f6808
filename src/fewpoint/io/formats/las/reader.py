"""Streaming the points of a LAS or LAZ file."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import laspy
import numpy as np
from laspy import DecompressionSelection as Layers

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io.formats.las.codec import backend
from fewpoint.io.formats.las.compressed import chunk_capacities
from fewpoint.io.formats.las.extended import find_records
from fewpoint.io.formats.las.geokeys import declared_crs
from fewpoint.io.source import CHUNK, Source, cut_short

_LAYER_OF = {
    **dict.fromkeys(("return_number", "number_of_returns"), Layers.XY_RETURNS_CHANNEL),
    **dict.fromkeys(("red", "green", "blue"), Layers.RGB),
    "nir": Layers.NIR,
    "intensity": Layers.INTENSITY,
    "classification": Layers.CLASSIFICATION,
    "withheld": Layers.FLAGS,
}
_VLR_HEADER_BYTES = 54
_LARGEST_THREADED = 5_000_000


class LasSource(Source):
    """A file whose header has been checked against its size. One of a single chunk is decoded once."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name
        _check_start(path)
        with self._explaining(), laspy.open(path, read_evlrs=False) as reader:
            self.header = reader.header
            self.count = self.header.point_count
            is_compressed = self.header.are_points_compressed and self.count
            self._capacities = chunk_capacities(path, self.header) if is_compressed else []
            if self.count > (room := self._room()):
                raise cut_short(path, self.count, room)
        if not (np.isfinite([self.header.scales, self.header.offsets]).all() and self.header.scales.all()):
            raise FewpointError(f"{path} is damaged: its scales or offsets are not usable. Export it again.")
        self.resolution = tuple(np.abs(self.header.scales))
        self.extended = find_records(path, self.header)
        self.field_names = tuple(self.header.point_format.dimension_names)[3:]
        self._decoded: laspy.ScaleAwarePointRecord | None = None

    @cached_property
    def crs(self) -> str | None:
        records = self.header.vlrs.get_by_id("LASF_Projection")
        records += [record.load(self.path) for record in self.extended if record.user_id == "LASF_Projection"]
        return declared_crs(records)

    def chunks(self, fields: Sequence[str], size: int) -> Iterator[Cloud]:
        layers = Layers.base() | Layers.Z
        extra = set(self.header.point_format.extra_dimension_names)
        for name in fields:
            layers |= Layers.ALL_EXTRA_BYTES if name in extra else _LAYER_OF.get(name, Layers.all())
        for points in self.records(size, layers):
            xyz = np.empty((len(points), 3))
            for i, axis in enumerate("XYZ"):
                scaled = points.array[axis] * self.header.scales[i]
                np.add(scaled, self.header.offsets[i], out=xyz[:, i])
            yield Cloud(xyz, {name: values_of(points, name) for name in fields}, self.name, self.crs)

    def records(self, size: int, layers: Layers) -> Iterator[laspy.ScaleAwarePointRecord]:
        """The raw records. In point formats 6 to 10, only these layers are sure to be decompressed."""
        if self.count > CHUNK:
            yield from self._decode(size, layers)
            return
        if self._decoded is None:
            (self._decoded,) = self._decode(self.count, Layers.all())
        for start in range(0, self.count, size):
            yield self._decoded[start : start + size]

    def _decode(self, size: int, layers: Layers) -> Iterator[laspy.ScaleAwarePointRecord]:
        # Threads decode whole compressed chunks, which would not keep memory bounded if those are huge.
        codec = backend() if max(self._capacities, default=0) <= _LARGEST_THREADED else laspy.LazBackend.Lazrs
        options = {"laz_backend": codec, "read_evlrs": False, "decompression_selection": layers}
        with self._explaining(), laspy.open(self.path, **options) as reader:
            for start in range(0, self.count, size):
                points = reader.read_points(size)
                if len(points) != min(size, self.count - start):
                    raise cut_short(self.path, self.count, start + len(points))
                yield points

    def _room(self) -> int:
        """The most points that the file can hold."""
        header, size = self.header, self.path.stat().st_size
        if header.are_points_compressed:
            return sum(self._capacities)
        end = min(header.start_of_first_evlr, size) if header.number_of_evlrs else size
        return max(0, end - header.offset_to_point_data) // header.point_format.size

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise FewpointError(f"Cannot read {self.path}: {error.strerror or error}.") from error
        except (FewpointError, MemoryError):
            raise
        except BaseException as error:
            # Rust's panics are BaseExceptions, of a class that cannot be imported.
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            raise FewpointError(
                f"{self.path} is damaged or cut short ({error}). Copy or export it again."
            ) from error


def values_of(points: laspy.ScaleAwarePointRecord, name: str) -> np.ndarray:
    """A copy of one field. laspy would take an extra dimension with one of its own old names for that."""
    is_plain = name in points.array.dtype.names and not points.point_format.dimension_by_name(name).is_scaled
    return np.array(points.array[name] if is_plain else points[name])


def _check_start(path: Path) -> None:
    """Check the sizes that laspy would trust while it reads the header."""
    with path.open("rb") as file:
        start = file.read(104)
    if not start.startswith(b"LASF"):
        raise FewpointError(
            f"{path} is not a LAS or LAZ file: it does not start with LASF. Check its format."
        )
    first_point, records = struct.unpack("<II", start[96:]) if len(start) == 104 else (227, 0)
    if first_point > path.stat().st_size:
        raise cut_short(path, first_point, path.stat().st_size, "bytes before the points")
    if records > first_point // _VLR_HEADER_BYTES:
        raise cut_short(path, records, first_point // _VLR_HEADER_BYTES, "records")
