"""The reader of NIfTI and MetaImage, whose last axis should be time."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from apical.cine.axis import NOT_TIME, is_slice_step
from apical.cine.colour import holds_ybr, ybr_to_rgb
from apical.cine.grey import to_uint8
from apical.cine.length import Length, check_length, raw_length
from apical.cine.limits import MAX_FRAMES, MAX_PIXELS, check_size
from apical.cine.reader import Header, Pixels
from apical.cine.volume_files import metaimage_file, nifti_file
from apical.core.arrays import Array, Spacing
from apical.core.clip import Clip
from apical.core.errors import RefusedError


class VolumeReader:
    """Reads all frames at once, since the range of all their values sets the greys."""

    def __init__(self, path: Path, kind: str) -> None:
        self._file = file = nifti_file(path) if kind == "nifti" else metaimage_file(path, _shape)
        counted, rows, cols = _shape(file.sizes)
        if not 1 <= file.channels <= 4:
            raise RefusedError("not a 2-D cine: its pixels are neither grey nor colour")
        self._size = rows, cols
        self._frame_bytes = size = rows * cols * file.channels * file.dtype.itemsize
        most = size * (min(MAX_FRAMES, MAX_PIXELS // (rows * cols)) + 1)
        sizes = [min(data.size(most), most) for data in file.data]
        check_size(sum(sizes) // size, rows, cols)
        self.length, _ = raw_length(counted, sum(sizes), size)
        uneven = len(sizes) > 1 and (len(set(sizes)) > 1 or sum(sizes) % size)
        if uneven or (file.planar and self.length.found > counted):
            self.length = Length(counted, self.length.found, whole=False)

    @cached_property
    def header(self) -> Header:
        """Only a fourth NIfTI axis with a time unit gives timing."""
        file, count = self._file, self.length.found
        sizes, steps = (*file.sizes, 1, 1), (*file.steps, 1, 1)
        times_s, refusal = None, None
        if sizes[3] > 1 and file.seconds_per_unit and 0 < steps[3] < np.inf and steps[3] != 1:
            times_s = np.arange(count) * steps[3] * file.seconds_per_unit
        if sizes[2] > 1 and is_slice_step(steps[2], file.mm_per_unit):
            refusal = f"{NOT_TIME}; if it is a cine, save it with a third spacing of 1"
        spacing_mm = _stated_spacing(steps[1], steps[0], file.mm_per_unit)
        shape = (count, *self._size)
        return Header(
            shape, times_s, spacing_mm, refusal=refusal, affine=file.affine, grid=file.grid
        )

    def few(self, numbers: list[int], coloured: list[int]) -> None:
        """None: no frame comes sooner than the rest."""

    def all(self, coloured: list[int], scratch: Path | None) -> Pixels:
        """Every frame."""
        values, colours = self.values(coloured)
        return Pixels(to_uint8(values), colours, self.header)

    def stored(self) -> Iterator[bytes]:
        """The values' bytes, inflated."""
        for data in self._file.data:
            yield from data.chunks()

    def values(self, coloured: list[int]) -> tuple[Array, list[Array]]:
        """Brightness in the file's own depth, and the `coloured` frames in RGB if it has colour."""
        file, shape = self._file, self.header.shape
        stored, at = np.empty(shape[0] * self._frame_bytes, np.uint8), 0
        for chunk in self.stored():
            part = stored[at : at + len(chunk)]
            part[:] = np.frombuffer(chunk, np.uint8, len(part))
            at += len(part)
        check_length(Length(shape[0], at // self._frame_bytes))
        values: Array = stored.view(file.dtype).astype(file.dtype.newbyteorder("="), copy=False)
        if file.rescale != (1, 0):
            values = values * np.float32(file.rescale[0]) + np.float32(file.rescale[1])
        if file.planar:
            values = np.moveaxis(values.reshape(-1, *shape), 0, -1)
        return _grey_and_colours(values.reshape(*shape, -1), coloured)


class Volume(NamedTuple):
    """A file's values as they are, (time, row, column), which is how labels are read."""

    values: Array
    header: Header

    @property
    def spacing_mm(self) -> Spacing | None:
        """The size of a pixel."""
        return self.header.spacing_mm

    def as_clip(self) -> Clip:
        """The values as grey frames."""
        return self.header.clip(to_uint8(self.values))


def read_nifti(path: Path) -> Volume:
    """Read NIfTI-1 or -2, gzipped or not."""
    return _volume(VolumeReader(path, "nifti"))


def read_metaimage(path: Path) -> Volume:
    """Read a `.mha` file, or a `.mhd` header with its pixel files."""
    return _volume(VolumeReader(path, "metaimage"))


def _volume(reader: VolumeReader) -> Volume:
    check_length(reader.length)
    return Volume(reader.values([])[0], reader.header)


def _grey_and_colours(values: Array, coloured: list[int]) -> tuple[Array, list[Array]]:
    """Brightness from (time, row, column, channel), and some RGB frames where there is colour."""
    if values.shape[-1] < 3:
        return values[..., 0], []
    colours = to_uint8(values[..., :3])
    samples = list(colours[coloured])
    # A converter may have copied a DICOM file's YBR channels as they were.
    if holds_ybr(colours[len(colours) // 2], labelled_ybr=False):
        return colours[..., 0], list(map(ybr_to_rgb, samples))
    return np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in colours]), samples


def _shape(sizes: tuple[int, ...]) -> tuple[int, int, int]:
    """(time, row, column) from a file's (column, row, ...)."""
    beyond = [size for size in sizes[2:] if size != 1]
    if len(sizes) < 2 or len(beyond) > 1:
        raise RefusedError(f"not a 2-D cine: its shape is {tuple(sizes)}; export one plane")
    shape = (beyond[0] if beyond else 1, sizes[1], sizes[0])
    check_size(*shape)
    return shape


def _stated_spacing(row: float, col: float, mm_per_unit: float) -> Spacing | None:
    """Both formats must hold a spacing, so writers that have none put exactly 1."""
    if (col, row) == (1, 1) or not (0 < row < np.inf and 0 < col < np.inf):
        return None
    return row * mm_per_unit, col * mm_per_unit
