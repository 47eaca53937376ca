"""A MetaImage's header: lines of `name = value`. Reading it needs no NumPy."""

import os
import re
from dataclasses import dataclass
from typing import BinaryIO

from apical.cine.limits import MAX_FRAMES

_HEADER_BYTES = 2**20


@dataclass(frozen=True)
class MetaHeader:
    """A parsed header. What is malformed raises Python's own errors, for `plain_errors`."""

    fields: dict[str, str]
    end: int
    """Where the header ends in its file."""
    rest: list[bytes]
    """The lines after it, which may list the pixel files."""

    @property
    def sizes(self) -> tuple[int, ...]:
        """(column, row, ...)."""
        return tuple(map(int, self.fields["DimSize"].split()[: int(self.fields["NDims"])]))

    @property
    def pixel_files(self) -> list[str]:
        """The names of the files that hold the pixels; none where those follow the header."""
        named = self.fields["ElementDataFile"]
        if named.upper() == "LOCAL":
            return []
        if named.split()[0].upper() == "LIST":
            return [name for line in self.rest if (name := os.fsdecode(line).strip())]
        if series := re.fullmatch(r"(.*%0?\d?d\S*)(?: +(\d+)(?: +(\d+)(?: +(\d+))?)?)?", named):
            first, step = int(series[2] or 1), int(series[4] or 1)
            last = int(series[3] or first + self.sizes[-1] - 1)
            return [series[1] % each for each in range(first, last + 1, step)[: MAX_FRAMES + 1]]
        return [named]

    def says(self, name: str, *, default: bool = False) -> bool:
        """A field that is true or false."""
        return self.fields[name].startswith(("T", "t", "1")) if name in self.fields else default


def read_header(file: BinaryIO) -> MetaHeader:
    """The header of a `.mha` or `.mhd` file, whose last line is always `ElementDataFile`."""
    lines = iter(file.read(_HEADER_BYTES).split(b"\n"))
    fields, end = {}, 0
    for line in lines:
        name, _, value = (part.strip() for part in os.fsdecode(line).partition("="))
        fields[name], end = value, end + len(line) + 1
        if name == "ElementDataFile":
            break
    return MetaHeader(fields, end, list(lines))
