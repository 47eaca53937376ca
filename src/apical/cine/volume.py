"""NIfTI and MetaImage, whose last axis is time."""

from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from apical.cine.colour import COLOUR_SAMPLES, holds_ybr, ybr_to_rgb
from apical.cine.grey import to_uint8
from apical.cine.limits import check_size
from apical.cine.metaimage import read_header
from apical.cine.request import Request
from apical.cine.sources import open_source
from apical.core.arrays import Array, Spacing, spread_indices
from apical.core.clip import Clip
from apical.core.errors import RefusedError

_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
_SECONDS_PER_UNIT = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}


class Volume(NamedTuple):
    """An image file's values, as (time, row, column), with its geometry."""

    values: Array
    spacing_mm: Spacing | None
    frame_time_s: float | None
    affine: Array
    rgb_samples: tuple[Array, ...] = ()
    """A few frames of a coloured file, which show whether it is Doppler."""

    def as_clip(self, request: Request | None = None) -> Clip:
        """The values as grey frames."""
        refusal = (request or Request()).doppler(list(self.rgb_samples))
        step = self.frame_time_s
        times_s = None if step is None else np.arange(len(self.values)) * step
        return Clip(
            to_uint8(self.values), times_s, self.spacing_mm, refusal=refusal, affine=self.affine
        )


def read_nifti(path: Path) -> Volume:
    """Read NIfTI-1 or -2, gzipped or not. Only a fourth axis with a time unit gives timing."""
    import gzip

    import nibabel

    with open_source(path) as raw:
        gzipped = raw.read(2) == b"\x1f\x8b"
        raw.seek(0)
        stream: Any = gzip.GzipFile(fileobj=raw) if gzipped else raw
        second = nibabel.Nifti2Header.may_contain_header(stream.read(540))
        stream.seek(0)
        image: Any = (nibabel.Nifti2Image if second else nibabel.Nifti1Image).from_stream(stream)
        # NIfTI's fifth axis holds the parts of one value, and ITK puts colour there.
        coloured = len(image.shape) == 5 and image.shape[4] in (3, 4)
        shape = _cine_shape(image.shape[:4] if coloured else image.shape)
        stored = np.asarray(image.dataobj).T
        stream.read(1)  # Reaching the end makes gzip check its checksum.
    if stored.dtype.names:
        stored = structured_to_unstructured(stored)
    elif coloured:
        stored = np.moveaxis(stored, 0, -1)
    values, samples = _grey_and_samples(stored.reshape(*shape, -1))
    zooms = [float(str(zoom)) for zoom in image.header.get_zooms()]
    length_unit, time_unit = image.header.get_xyzt_units()
    timed = len(zooms) > 3 and image.shape[3] > 1 and time_unit in _SECONDS_PER_UNIT
    timed = timed and 0 < zooms[3] < np.inf and zooms[3] != 1
    frame_time_s = zooms[3] * _SECONDS_PER_UNIT[time_unit] if timed else None
    spacing_mm = _stated_spacing(zooms, _MM_PER_UNIT.get(length_unit, 1.0))
    return Volume(values, spacing_mm, frame_time_s, image.affine, samples)


def read_metaimage(path: Path) -> Volume:
    """Read a `.mha` file, or a `.mhd` header with its `.raw` file."""
    image = read_header(path)
    shape = _cine_shape(image.sizes)
    if not 1 <= image.channels <= 4:
        raise RefusedError("not a 2-D cine: its pixels are neither grey nor colour")
    values, samples = _grey_and_samples(image.values().reshape(*shape, -1))
    return Volume(
        values, _stated_spacing(image.spacing.tolist(), 1.0), None, image.affine(), samples
    )


def _grey_and_samples(values: Array) -> tuple[Array, tuple[Array, ...]]:
    """Brightness from (time, row, column, channel), and a few RGB frames where there is colour."""
    if values.shape[-1] < 3:
        return values[..., 0], ()
    colours = to_uint8(values[..., :3])
    samples = tuple(colours[spread_indices(len(colours), COLOUR_SAMPLES)])
    # A converter may have copied a DICOM file's YBR channels as they were.
    if holds_ybr(colours[len(colours) // 2], labelled_ybr=False):
        return colours[..., 0], tuple(map(ybr_to_rgb, samples))
    return np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in colours]), samples


def _cine_shape(sizes: tuple[int, ...]) -> tuple[int, int, int]:
    """(time, row, column) from a file's (column, row, ...)."""
    beyond = [size for size in sizes[2:] if size != 1]
    if len(sizes) < 2 or len(beyond) > 1:
        raise RefusedError(f"not a 2-D cine: its shape is {tuple(sizes)}; export one plane")
    shape = (beyond[0] if beyond else 1, sizes[1], sizes[0])
    check_size(*shape)
    return shape


def _stated_spacing(zooms: Any, mm_per_unit: float) -> Spacing | None:
    """Both formats must hold a spacing, so writers that have none put exactly 1."""
    col, row = zooms[:2]
    if (col, row) == (1, 1) or not (0 < row < np.inf and 0 < col < np.inf):
        return None
    return row * mm_per_unit, col * mm_per_unit
