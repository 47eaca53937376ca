"""NIfTI and MetaImage, whose last axis is time."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from apical.core.arrays import Array, Spacing
from apical.core.clip import Clip
from apical.core.errors import RefusedError
from apical.io.grey import to_uint8
from apical.io.limits import check_size
from apical.io.sources import open_source

_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
_SECONDS_PER_UNIT = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}


class Volume(NamedTuple):
    """An image file's values, as (time, row, column), with its geometry."""

    values: Array
    spacing_mm: Spacing | None
    frame_time_s: float | None
    affine: Array

    def as_clip(self) -> Clip:
        """The values as grey frames."""
        step = self.frame_time_s
        times_s = None if step is None else np.arange(len(self.values)) * step
        return Clip(to_uint8(self.values), times_s, self.spacing_mm, affine=self.affine)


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
        shape = _cine_shape(image.shape)
        values = np.asarray(image.dataobj).T.reshape(shape)
        stream.read(1)  # Reaching the end makes gzip check its checksum.
    if values.dtype.names:
        values = np.rint(0.299 * values["R"] + 0.587 * values["G"] + 0.114 * values["B"])
    zooms = [float(str(zoom)) for zoom in image.header.get_zooms()]
    length_unit, time_unit = image.header.get_xyzt_units()
    timed = len(zooms) > 3 and image.shape[3] > 1 and time_unit in _SECONDS_PER_UNIT
    timed = timed and 0 < zooms[3] < np.inf and zooms[3] != 1
    frame_time_s = zooms[3] * _SECONDS_PER_UNIT[time_unit] if timed else None
    spacing_mm = _stated_spacing(zooms, _MM_PER_UNIT.get(length_unit, 1.0))
    return Volume(values, spacing_mm, frame_time_s, image.affine)


def read_metaimage(path: Path) -> Volume:
    """Read a `.mha` file, or a `.mhd` header with its `.raw` file."""
    import SimpleITK

    reader: Any = SimpleITK.ImageFileReader()
    reader.SetImageIO("MetaImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    shape = _cine_shape(reader.GetSize())
    values = SimpleITK.GetArrayFromImage(reader.Execute()).reshape(*shape, -1)
    grey = (
        values[..., 0] if values.shape[-1] < 3 else np.rint(values[..., :3] @ (0.299, 0.587, 0.114))
    )
    axes, kept = reader.GetDimension(), min(3, reader.GetDimension())
    affine = np.eye(4)
    directions = np.reshape(reader.GetDirection(), (axes, axes)) * reader.GetSpacing()
    affine[:kept, :kept], affine[:kept, 3] = directions[:kept, :kept], reader.GetOrigin()[:kept]
    affine[:2] *= -1  # ITK's world is LPS, and NIfTI's RAS.
    return Volume(grey, _stated_spacing(reader.GetSpacing(), 1.0), None, affine)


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
