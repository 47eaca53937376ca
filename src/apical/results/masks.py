"""Label images as NIfTI, placed so that they overlay their source in ITK-SNAP or 3D Slicer."""

from pathlib import Path

import numpy as np

from apical.core.arrays import Array
from apical.core.clip import Clip

try:
    from isal.igzip import IGzipFile as GzipFile
except ImportError:  # It is several times faster, but has no build for Windows on ARM.
    from gzip import GzipFile  # type: ignore[assignment]

_DATA_OFFSET = 352


def write_mask(path: Path, mask: Array, clip: Clip) -> None:
    """Write (time, row, column) labels as (column, row, time), a frame at a time."""
    import nibabel  # Slow to import, which here overlaps with encoding the cine.

    row, col = clip.spacing_mm or (1.0, 1.0)
    # Viewers read a cine that has no place in the patient along ITK's own axes, which are LPS.
    affine = np.diag([-col, -row, 1.0, 1.0]) if clip.affine is None else clip.affine
    header = nibabel.Nifti1Header()
    header.set_data_dtype(np.uint8)
    header.set_data_shape(mask.shape[::-1])
    header.set_data_offset(_DATA_OFFSET)
    header.set_qform(affine, code="scanner")
    header.set_sform(affine, code="scanner")
    header.set_xyzt_units("mm" if clip.spacing_mm else "unknown")
    header.set_intent("label")
    with path.open("wb") as file, GzipFile("", "wb", 1, file, mtime=0) as stream:
        stream.write(header.binaryblock.ljust(_DATA_OFFSET, b"\0"))
        for frame in mask:
            stream.write(np.ascontiguousarray(frame).view(np.uint8).data)
