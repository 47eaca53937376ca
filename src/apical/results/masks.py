"""Label images as NIfTI, placed so that they overlay their source in ITK-SNAP or 3D Slicer."""

from pathlib import Path

import numpy as np

from apical.cine.grid import overlay_header
from apical.core.arrays import Array
from apical.core.clip import Clip

try:
    from isal.igzip import IGzipFile as GzipFile
except ImportError:  # It is several times faster, but has no build for Windows on ARM.
    from gzip import GzipFile  # type: ignore[assignment]

_DATA_OFFSET = 352


def write_mask(path: Path, mask: Array, clip: Clip, *, labels: bool = True) -> None:
    """Write (time, row, column) bytes as (column, row, time), a frame at a time."""
    header = overlay_header(clip)
    header.set_data_dtype(np.uint8)
    header.set_data_offset(_DATA_OFFSET)
    header.set_intent("label" if labels else "none")
    with path.open("wb") as file, GzipFile("", "wb", 1, file, mtime=0) as stream:
        stream.write(header.binaryblock.ljust(_DATA_OFFSET, b"\0"))
        for frame in mask:
            stream.write(np.ascontiguousarray(frame).view(np.uint8).data)
