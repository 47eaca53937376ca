"""Numbered pictures, or the pages of a TIFF, as one clip."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np

from apical.cine.frames import read_frames
from apical.cine.limits import check_size
from apical.cine.request import Request
from apical.cine.sources import is_folder, open_source, pictures_in
from apical.cine.tiff import Pages
from apical.core.arrays import Array
from apical.core.clip import Clip
from apical.core.errors import ApicalError, RefusedError, frames_missing


def read_numbered(path: Path, request: Request) -> Clip:
    """One picture, or a folder's pictures in the order of the last number in their names."""
    paths = _in_order(pictures_in(path)) if is_folder(path) else [path]
    if not paths:
        raise RefusedError("a folder with no numbered pictures; give a file in it")
    return _read(lambda index: _decoded(paths[index]), len(paths), request)


def read_pages(file: BinaryIO, request: Request) -> Clip:
    """A TIFF's pages as frames."""
    # Pillow copies any other file without a descriptor afresh for each compressed page.
    file.seek(0)
    pages = Pages(file if isinstance(file, BufferedReader) else BytesIO(file.read()))
    return _read(pages.picture, len(pages), request)


@dataclass(frozen=True)
class _Pictures:
    """A `FrameSource` of pictures, each of which is grey or RGB."""

    picture: Callable[[int], Array]
    coloured: bool

    def grey(self, index: int) -> Array:
        picture = self.picture(index)
        return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)

    def rgb(self, index: int) -> Array:
        picture = self.picture(index)
        return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


def _read(picture: Callable[[int], Array], count: int, request: Request) -> Clip:
    first = picture(0)
    shape = (count, first.shape[0], first.shape[1])
    check_size(*shape)

    def alike(index: int) -> Array:
        found = picture(index)
        if (found.shape[:2], found.dtype) != (shape[1:], first.dtype):
            raise ApicalError(
                f"picture {index + 1} has another size or depth; keep one clip a folder"
            )
        return found

    return read_frames(_Pictures(alike, first.dtype == np.uint8), shape, request)


def _in_order(paths: list[Path]) -> list[Path]:
    numbers = {path: re.findall(r"\d+", path.stem) for path in paths}
    ordered = {int(found[-1]) if found else -1: path for path, found in numbers.items()}
    if len(paths) > 1 and (len(ordered) < len(paths) or -1 in ordered):
        raise ApicalError(
            "the pictures' names do not end in distinct numbers; keep one clip a folder"
        )
    steps = np.diff(sorted(ordered))
    if steps.size and steps.max() > steps.min():
        raise frames_missing(len(paths), int(steps.sum() // steps.min()) + 1)
    return [ordered[number] for number in sorted(ordered)]


def _decoded(path: Path) -> Array:
    with open_source(path) as file:
        encoded = np.frombuffer(file.read(), np.uint8)
    picture = cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if picture is None:
        raise ApicalError("a picture is cut short or damaged; export it again")
    return picture
