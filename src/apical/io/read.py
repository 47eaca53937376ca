"""Any supported file to a clip."""

import os
from pathlib import Path

from apical.core.arrays import Spacing
from apical.core.clip import Clip
from apical.core.errors import RefusedError
from apical.io.kinds import VIDEO_KINDS, file_kind, plain_errors
from apical.io.sources import open_source, pictures_in


def read(
    path: str | os.PathLike[str],
    *,
    spacing_mm: Spacing | None = None,
    fps: float | None = None,
    only_measurable: bool = False,
) -> Clip:
    """Read DICOM, a video, NIfTI, MetaImage, a picture, or a folder of numbered pictures.

    `spacing_mm` and `fps` supply what the file lacks, and never replace what it has. With
    `only_measurable`, a file that is no plain 2-D cine raises `RefusedError` as early as it can.
    """
    path = Path(path)
    kind = file_kind(path)
    # Each reader is imported on use: together their libraries take longer than most files do.
    with plain_errors(kind):
        if kind == "dicom":
            from apical.io.dicom import read_dicom

            with open_source(path) as file:
                clip = read_dicom(file, only_measurable=only_measurable)
        elif kind in VIDEO_KINDS:
            from apical.io.video import read_video

            with open_source(path) as file:
                clip = read_video(file, kind, only_measurable=only_measurable)
        elif kind in ("still", "folder"):
            from apical.io.numbered import read_pictures

            pictures = pictures_in(path) if kind == "folder" else [path]
            if not pictures:
                raise RefusedError("a folder with no numbered pictures; give a file in it")
            clip = read_pictures(pictures)
        else:
            from apical.io.volume import read_metaimage, read_nifti

            clip = (read_nifti if kind == "nifti" else read_metaimage)(path).as_clip()
    return clip.supplied(spacing_mm=spacing_mm, fps=fps)
