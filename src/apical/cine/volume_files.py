"""What a NIfTI or MetaImage header says of its values, and where those lie."""

import gzip
import os
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal, cast

import numpy as np

from apical.cine.grid import GRID_FIELDS, grid_of
from apical.cine.metaimage import MetaHeader, read_header
from apical.cine.sources import open_source, source_exists
from apical.core.arrays import Array
from apical.core.clip import Grid
from apical.core.errors import ApicalError

_CHUNK_BYTES = 2**22
_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
_SECONDS_PER_UNIT = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}
_TYPES = {
    "CHAR": "i1",
    "UCHAR": "u1",
    "SHORT": "i2",
    "USHORT": "u2",
    "INT": "i4",
    "UINT": "u4",
    "LONG": "i4",
    "ULONG": "u4",
    "LONG_LONG": "i8",
    "ULONG_LONG": "u8",
    "FLOAT": "f4",
    "DOUBLE": "f8",
}


@dataclass(frozen=True)
class Data:
    """The values that lie in one file."""

    path: Path
    start: int = 0
    """Where they begin: in a gzipped file once it is inflated, and from the end if negative."""
    form: Literal["raw", "gzip", "zlib", "text"] = "raw"

    def chunks(self) -> Iterator[bytes]:
        """Their bytes, a little at a time. Text comes as 8-byte floats."""
        with open_source(self.path) as raw:
            file = cast(BinaryIO, gzip.GzipFile(fileobj=raw)) if self.form == "gzip" else raw
            file.seek(self._offset(raw))
            read = iter(partial(file.read, _CHUNK_BYTES), b"")
            if self.form == "text":
                yield np.array(file.read().split(), float).tobytes()
            else:
                yield from _inflated(read) if self.form == "zlib" else read

    def size(self, most: int) -> int:
        """Their length in bytes, found in little memory. Counting stops beyond `most`."""
        if self.form == "raw":
            with open_source(self.path) as file:
                return max(0, file.seek(0, os.SEEK_END) - self._offset(file))
        size = 0
        for chunk in self.chunks():
            if (size := size + len(chunk)) > most:
                break
        return size

    def _offset(self, file: BinaryIO) -> int:
        return self.start if self.start >= 0 else max(0, file.seek(0, os.SEEK_END) + self.start)


@dataclass(frozen=True, eq=False)
class VolumeFile:
    """A header of either format. What is malformed raises Python's own errors."""

    sizes: tuple[int, ...]
    """(column, row, ...), without the channels."""
    steps: list[float]
    """Along each axis, in the file's own units."""
    dtype: np.dtype[Any]
    channels: int
    data: list[Data]
    affine: Array
    """In millimetres."""
    grid: Grid
    mm_per_unit: float = 1.0
    seconds_per_unit: float | None = None
    planar: bool = False
    """Whether each channel comes whole, after the one before."""
    rescale: tuple[float, float] = (1.0, 0.0)
    """The slope and the intercept that turn what is stored into values."""


def nifti_file(path: Path) -> VolumeFile:
    """The header of NIfTI-1 or -2, gzipped or not."""
    import nibabel

    with open_source(path) as raw:
        gzipped = raw.read(2) == b"\x1f\x8b"
        raw.seek(0)
        stream: Any = gzip.GzipFile(fileobj=raw) if gzipped else raw
        second = nibabel.Nifti2Header.may_contain_header(stream.read(540))
        stream.seek(0)
        image: Any = (nibabel.Nifti2Image if second else nibabel.Nifti1Image).from_stream(stream)
    header, stored, dtype = image.header, image.dataobj, image.get_data_dtype()
    # NIfTI's fifth axis holds the parts of one value, and ITK puts colour there.
    planar = len(image.shape) == 5 and image.shape[4] in (3, 4)
    length_unit, time_unit = header.get_xyzt_units()
    mm = _MM_PER_UNIT.get(length_unit, 1.0)
    return VolumeFile(
        image.shape[:4] if planar else image.shape,
        [float(str(zoom)) for zoom in header.get_zooms()],
        dtype[0] if dtype.names else dtype,
        image.shape[4] if planar else len(dtype.names or "1"),
        [Data(path, stored.offset, "gzip" if gzipped else "raw")],
        np.diag([mm, mm, mm, 1]) @ image.affine,
        {name: header[name].tolist() for name in GRID_FIELDS},
        mm,
        _SECONDS_PER_UNIT.get(time_unit),
        planar,
        (float(stored.slope), float(stored.inter)),
    )


def metaimage_file(path: Path, check: Callable[[tuple[int, ...]], object]) -> VolumeFile:
    """The header of a `.mha` or `.mhd` file. `check` sees its sizes before anything else."""
    with open_source(path) as file:
        header = read_header(file)
    fields, sizes = header.fields, header.sizes
    check(sizes)
    name = fields["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")
    big_endian = header.says("BinaryDataByteOrderMSB") or header.says("ElementByteOrderMSB")
    dtype = np.dtype((">" if big_endian else "<") + _TYPES[name])
    form: Any = "zlib" if header.says("CompressedData") else "raw"
    if not header.says("BinaryData", default=True):
        form, dtype = "text", np.dtype(float)
    channels = int(fields.get("ElementNumberOfChannels", 1))
    paths = [path.parent / name for name in header.pixel_files]
    if not all(map(source_exists, paths)):
        raise ApicalError("the MetaImage's pixel file is missing; keep it beside its header")
    start = int(fields.get("HeaderSize", 0)) or (0 if paths else header.end)
    if start < 0:  # The pixels are each file's last bytes.
        start = -(int(np.prod(sizes)) * channels * dtype.itemsize // max(1, len(paths)))
    steps = _numbers(header, np.ones(len(sizes)), "ElementSpacing", "ElementSize")
    affine = _affine(header, steps)
    data = [Data(each, start, form) for each in paths or [path]]
    grid = grid_of(sizes, affine, steps[3:].tolist())
    return VolumeFile(sizes, steps.tolist(), dtype, channels, data, affine, grid)


def _affine(header: MetaHeader, steps: Array) -> Array:
    """The voxel-to-world matrix, as NIfTI would give it."""
    axes = len(steps)
    directions = _numbers(header, np.eye(axes), "TransformMatrix", "Rotation", "Orientation").T
    origin = _numbers(header, np.zeros(axes), "Offset", "Position", "Origin")
    affine, kept = np.eye(4), min(3, axes)
    affine[:kept, :kept] = (directions * steps)[:kept, :kept]
    affine[:kept, 3] = origin[:kept]
    affine[:2] *= -1  # ITK's world is LPS, and NIfTI's RAS.
    return affine


def _numbers(header: MetaHeader, default: Array, *synonyms: str) -> Array:
    for name in synonyms:
        if name in header.fields:
            values = np.array(header.fields[name].split()[: default.size], float)
            return values.reshape(default.shape)
    return default


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    while not inflater.eof:
        packed = inflater.unconsumed_tail or next(chunks, b"")
        if not (chunk := inflater.decompress(packed, _CHUNK_BYTES)) and not packed:
            raise EOFError
        yield chunk
