"""Place labels on their source's own grid, so that ITK-SNAP and 3D Slicer overlay the two."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from apical.core.arrays import Array
from apical.core.clip import Clip, Grid

if TYPE_CHECKING:
    from nibabel import Nifti1Header

GRID_FIELDS = (
    *("dim", "pixdim", "xyzt_units", "toffset", "qform_code", "sform_code"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
    *("srow_x", "srow_y", "srow_z"),
)
_SCANNER, _MILLIMETRES = 1, 2


def grid_of(
    sizes: Sequence[int], affine: Array, later_steps: Sequence[float] = (), *, scaled: bool = True
) -> Grid:
    """The grid of an image with this voxel-to-world matrix, and these steps beyond three axes."""
    steps = [*np.linalg.norm(affine[:3, :3], axis=0), *later_steps]
    return {
        "dim": [len(sizes), *sizes, *[1] * 7][:8],
        "pixdim": [1.0, *steps, *[1.0] * 4][:8],
        "xyzt_units": _MILLIMETRES if scaled else 0,
        "sform_code": _SCANNER,
        **{f"srow_{axis}": row.tolist() for axis, row in zip("xyz", affine, strict=False)},
    }


def overlay_header(clip: Clip) -> Nifti1Header:
    """A NIfTI header for an image with a value at each of the clip's pixels, frame after frame."""
    import nibabel  # Slow to import.

    count, rows, cols = clip.frames.shape
    row, col = clip.spacing_mm or (1.0, 1.0)
    # Viewers read a cine that has no place in the patient along ITK's own axes, which are LPS.
    affine = np.diag([-col, -row, 1.0, 1.0]) if clip.affine is None else clip.affine
    grid = clip.grid or grid_of((cols, rows, count), affine, scaled=clip.spacing_mm is not None)
    header: Any = nibabel.Nifti1Header()
    for name, value in grid.items():
        header[name] = value
    if "qform_code" not in grid:
        header.set_qform(header.get_sform(), code=_SCANNER)
    on_fourth_axis = header["dim"][0] > 3 and header["dim"][3] == 1
    header.set_data_shape((cols, rows, 1, count) if on_fourth_axis else (cols, rows, count))
    return header
