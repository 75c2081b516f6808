"""Streaming the points of a LAS or LAZ file."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import laspy
import lazrs
import numpy as np
from laspy import DecompressionSelection as Layers

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io.formats.las.codec import backend
from fewpoint.io.formats.las.compressed import count_compressed
from fewpoint.io.formats.las.extended import find_records
from fewpoint.io.formats.las.extra import columns_of, read_extras
from fewpoint.io.formats.las.geokeys import declared_crs
from fewpoint.io.formats.las.header import read_header
from fewpoint.io.formats.las.lookup import names_given
from fewpoint.io.formats.las.records import EXTRA_BYTES, LASZIP, contents
from fewpoint.io.formats.las.uncompressed import count_uncompressed
from fewpoint.io.source import CHUNK, Source, cut_short

log = logging.getLogger(__name__)

_LAYER_OF = {
    **dict.fromkeys(("return_number", "number_of_returns"), Layers.XY_RETURNS_CHANNEL),
    **dict.fromkeys(("red", "green", "blue"), Layers.RGB),
    "nir": Layers.NIR,
    "intensity": Layers.INTENSITY,
    "classification": Layers.CLASSIFICATION,
    "withheld": Layers.FLAGS,
}
_LONGEST_LOADED = 1 << 20  # an extended record beyond this holds waveforms or the like
_LARGEST_THREADED = 5_000_000


class LasSource(Source):
    """A file whose points have been counted. One of a single chunk is decoded once.

    Attributes:
        header: The fixed part of the header, to which all extra bytes are one dimension.
        vlrs: The records before the points.
        extended: Where the records after the points lie.
        metadata: `vlrs` and the short ones of `extended`.
        extras: The fields in the extra bytes.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name
        with self._explaining():
            self.header, self.vlrs, counts = read_header(path)
            self.extended = find_records(path, self.header)
            end = self.extended[0].start if self.extended else path.stat().st_size
            if not self.header.are_points_compressed:
                self.count = count_uncompressed(path, self.header, counts, end)
            elif found := contents(self.vlrs, LASZIP):
                self._laszip = found[0]
                self.count, self._largest = count_compressed(path, self.header, self._laszip, counts[0], end)
            else:
                raise ValueError("it does not say how its points are compressed")
        if self.count != self.header.point_count:
            log.warning(
                "%s: its header counts %s points, but it holds %s. All of those are read.",
                *(self.name, f"{self.header.point_count:,}", f"{self.count:,}"),
            )
        short = [record for record in self.extended if record.stop - record.start <= _LONGEST_LOADED]
        self.metadata = [*self.vlrs, *(record.load(path) for record in short)]
        point_format = self.header.point_format
        self.extras = read_extras(self.name, contents(self.metadata, EXTRA_BYTES), point_format)
        self.field_names = (*point_format.standard_dimension_names, *(each.name for each in self.extras))[3:]
        self.no_data = {each.name: value for each in self.extras if (value := each.no_data) is not None}
        self.class_names = names_given(self.metadata)
        self.resolution = tuple(np.abs(self.header.scales))
        self._decoded: laspy.PackedPointRecord | None = None

    @cached_property
    def crs(self) -> str | None:
        return declared_crs(self.metadata, self.name)

    def chunks(self, fields: Sequence[str], size: int) -> Iterator[Cloud]:
        layers = Layers.base() | Layers.Z
        extras = {extra.name: extra for extra in self.extras}
        for name in fields:
            layers |= Layers.ALL_EXTRA_BYTES if name in extras else _LAYER_OF.get(name, Layers.all())
        for points in self.records(size, layers):
            xyz = np.empty((len(points), 3))
            for i, axis in enumerate("XYZ"):
                scaled = points.array[axis] * self.header.scales[i]
                np.add(scaled, self.header.offsets[i], out=xyz[:, i])
            stored = columns_of(points, self.extras)
            values = {n: extras[n].scaled(stored[n]) if n in extras else np.array(points[n]) for n in fields}
            yield Cloud(xyz, values, self.name, self.crs)

    def records(self, size: int, layers: Layers) -> Iterator[laspy.PackedPointRecord]:
        """The raw records. In point formats 6 to 10, only these layers are sure to be decompressed."""
        if self.count > CHUNK:
            yield from self._decode(size, layers)
            return
        if self._decoded is None:
            (self._decoded,) = self._decode(self.count, Layers.all())
        for start in range(0, self.count, size):
            yield self._decoded[start : start + size]

    def _decode(self, size: int, layers: Layers) -> Iterator[laspy.PackedPointRecord]:
        point_format = self.header.point_format
        with self._explaining(), self.path.open("rb") as file:
            file.seek(self.header.offset_to_point_data)
            decompress = self._decompressor(file, layers) if self.header.are_points_compressed else None
            for start in range(0, self.count, size):
                data = bytearray(min(size, self.count - start) * point_format.size)
                if decompress:
                    decompress(data)
                elif (length := file.readinto(data)) < len(data):
                    raise cut_short(self.path, self.count, start + length // point_format.size)
                yield laspy.PackedPointRecord.from_buffer(data, point_format)

    def _decompressor(self, file: BinaryIO, layers: Layers) -> Callable[[bytearray], None]:
        # Threads decode whole compressed chunks, which would not keep memory bounded if those are huge.
        threads = backend() == laspy.LazBackend.LazrsParallel and self._largest <= _LARGEST_THREADED
        codec = lazrs.ParLasZipDecompressor if threads else lazrs.LasZipDecompressor
        return codec(file, self._laszip, layers.to_lazrs()).decompress_many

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
