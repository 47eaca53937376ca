"""The MetaImage format: lines of `name = value`, then raw pixels or the names of their files."""

import math
import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from apical.cine.sources import open_source, source_exists
from apical.core.arrays import Array
from apical.core.errors import ApicalError

_HEADER_BYTES = 2**20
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
class MetaImage:
    """A parsed header. What is malformed raises Python's own errors, for `plain_errors`."""

    path: Path
    fields: dict[str, str]
    end: int
    """Where the header ends in its file."""

    @property
    def sizes(self) -> tuple[int, ...]:
        """(column, row, ...)."""
        return tuple(map(int, self.fields["DimSize"].split()[: int(self.fields["NDims"])]))

    @property
    def channels(self) -> int:
        """The values that each pixel has."""
        return int(self.fields.get("ElementNumberOfChannels", 1))

    @property
    def spacing(self) -> Array:
        """The step along each axis."""
        return self._numbers(np.ones(len(self.sizes)), "ElementSpacing", "ElementSize")

    def affine(self) -> Array:
        """The voxel-to-world matrix, as NIfTI would give it."""
        axes = len(self.sizes)
        directions = self._numbers(np.eye(axes), "TransformMatrix", "Rotation", "Orientation").T
        origin = self._numbers(np.zeros(axes), "Offset", "Position", "Origin")
        affine, kept = np.eye(4), min(3, axes)
        affine[:kept, :kept] = (directions * self.spacing)[:kept, :kept]
        affine[:kept, 3] = origin[:kept]
        affine[:2] *= -1  # ITK's world is LPS, and NIfTI's RAS.
        return affine

    def values(self) -> Array:
        """Every value, in the order stored."""
        name = self.fields["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")
        big_endian = self._says("BinaryDataByteOrderMSB") or self._says("ElementByteOrderMSB")
        dtype = np.dtype((">" if big_endian else "<") + _TYPES[name])
        paths = self._pixel_files()
        if not all(map(source_exists, paths)):
            raise ApicalError("the MetaImage's pixel file is missing; keep it beside its header")
        values = np.empty(math.prod(self.sizes) * self.channels, dtype.newbyteorder("="))
        for path, part in zip(paths, values.reshape(len(paths), -1), strict=True):
            with open_source(path) as file:
                file.seek(self.end if path == self.path else 0)
                part[:] = self._stored(file, len(part), dtype)
        return values

    def _stored(self, file: BinaryIO, count: int, dtype: np.dtype[Any]) -> Array:
        size, skipped = count * dtype.itemsize, int(self.fields.get("HeaderSize", 0))
        if skipped:  # Minus one means that the pixels are the file's last bytes.
            file.seek(skipped if skipped > 0 else max(0, file.seek(0, os.SEEK_END) - size))
        if not self._says("BinaryData", default=True):
            return np.array(file.read().split(maxsplit=count)[:count], float).reshape(count)
        if self._says("CompressedData"):
            inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
            data = inflater.decompress(file.read(), size + 1)
            data = data if inflater.eof else b""
        else:
            data = file.read(size)
        if len(data) != size:
            raise ApicalError("frames are missing: the MetaImage is cut short; export it again")
        return np.frombuffer(data, dtype)

    def _pixel_files(self) -> list[Path]:
        named = self.fields["ElementDataFile"]
        if named.upper() == "LOCAL":
            return [self.path]
        names = [named]
        if named.split()[0].upper() == "LIST":
            with open_source(self.path) as file:
                file.seek(self.end)
                names = [os.fsdecode(line) for line in file.read(_HEADER_BYTES).splitlines()]
        elif series := re.fullmatch(r"(.*%0?\d?d\S*) +(\d+) +\d+(?: +(\d+))?", named):
            first, step = int(series[2]), int(series[3] or 1)
            names = [series[1] % (first + step * index) for index in range(self.sizes[-1])]
        return [self.path.parent / name.strip() for name in names if name.strip()]

    def _says(self, name: str, *, default: bool = False) -> bool:
        return self.fields[name].startswith(("T", "t", "1")) if name in self.fields else default

    def _numbers(self, default: Array, *synonyms: str) -> Array:
        for name in synonyms:
            if name in self.fields:
                values = np.array(self.fields[name].split()[: default.size], float)
                return values.reshape(default.shape)
        return default


def read_header(path: Path) -> MetaImage:
    """The header of a `.mha` or `.mhd` file, whose last line is always `ElementDataFile`."""
    with open_source(path) as file:
        lines = file.read(_HEADER_BYTES).split(b"\n")
    fields, end = {}, 0
    for line in lines:
        name, _, value = (part.strip() for part in os.fsdecode(line).partition("="))
        fields[name], end = value, end + len(line) + 1
        if name == "ElementDataFile":
            break
    return MetaImage(path, fields, end)
