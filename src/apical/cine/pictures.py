"""The reader of numbered pictures, and of the pages of a TIFF."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import Image

from apical.cine.axis import NOT_TIME
from apical.cine.frames import FrameReader
from apical.cine.length import Length
from apical.cine.parts import numbered_length, numbers_in_names
from apical.cine.reader import Header, Reader
from apical.cine.sources import open_source
from apical.cine.tiff import Pages
from apical.core.arrays import Array
from apical.core.errors import ApicalError, RefusedError


def numbered_reader(paths: list[Path]) -> Reader:
    """One picture, or several in the order of the last number in their names."""
    if not paths:
        raise RefusedError("a folder with no numbered pictures; give a file in it")
    numbers = numbers_in_names(paths)
    length = numbered_length(numbers, "the pictures' names")
    ordered, info = [path for _, path in sorted(zip(numbers, paths, strict=True))], {}
    # A picture that Pillow cannot open is reported when it is decoded.
    with suppress(Exception), open_source(ordered[0]) as file, Image.open(file) as first:
        info = first.info
    return _PictureReader(lambda index: _decoded(ordered[index]), length, info)


def pages_reader(file: BinaryIO) -> Reader:
    """A TIFF's pages as frames."""
    # Pillow copies any other file without a descriptor afresh for each compressed page.
    file.seek(0)
    pages = Pages(file if isinstance(file, BufferedReader) else BytesIO(file.read()))
    refusal = NOT_TIME if pages.are_slices else None
    return _PictureReader(pages.picture, Length(pages.counted, len(pages)), pages.info, refusal)


class _PictureReader(FrameReader):
    """Pictures, each of which is grey or RGB. `info` is what Pillow says of the first."""

    def __init__(
        self,
        picture: Callable[[int], Array],
        length: Length,
        info: dict[Any, Any],
        refusal: str | None = None,
    ) -> None:
        self._picture, self.length, self._info, self._refusal = picture, length, info, refusal

    @cached_property
    def header(self) -> Header:
        rows, cols = self._picture(0).shape[:2]
        # Each gives pixels to a length, as (across, down).
        densities = filter(
            None, map(self._info.get, ("dpi", "resolution", "aspect", "jfif_density"))
        )
        across, down = map(float, next(densities, (1, 1)))
        aspect = across / down if across > 0 and down > 0 else 1.0
        return Header((self.length.found, rows, cols), pixel_aspect=aspect, refusal=self._refusal)

    def grey(self, index: int) -> Array:
        picture = self._picture(index)
        return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)

    def rgb(self, index: int) -> Array | None:
        if (picture := self._picture(index)).dtype != np.uint8:
            return None
        return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)

    def stored(self) -> Iterator[bytes]:
        """A picture's tags lie among its pixel data, so it has to be decoded."""
        return (self.grey(index).tobytes() for index in range(self.length.found))


def _decoded(path: Path) -> Array:
    with open_source(path) as file:
        encoded = np.frombuffer(file.read(), np.uint8)
    picture = cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if picture is None:
        raise ApicalError("a picture is cut short or damaged; export it again")
    return picture
