"""Any supported file to a clip."""

import os
from pathlib import Path

from apical.core.arrays import Spacing
from apical.core.clip import Clip
from apical.core.errors import RefusedError
from apical.io.kinds import VIDEO_KINDS, file_kind, pictures_in, plain_errors, read_head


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
    folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises where access is denied.
    kind = "still" if folder else file_kind(path, read_head(path))
    # Each reader is imported on use: together their libraries take longer than most files do.
    with plain_errors(kind):
        if kind == "dicom":
            from apical.io.dicom import read_dicom

            clip = read_dicom(path, only_measurable=only_measurable)
        elif kind in VIDEO_KINDS:
            from apical.io.video import read_video

            with path.open("rb") as file:
                clip = read_video(file, kind, only_measurable=only_measurable)
        elif kind == "still":
            from apical.io.numbered import read_pictures

            pictures = pictures_in(path) if folder else [path]
            if not pictures:
                raise RefusedError("a folder with no numbered pictures; give a file in it")
            clip = read_pictures(pictures)
        else:
            from apical.io.volume import read_metaimage, read_nifti

            clip = (read_nifti if kind == "nifti" else read_metaimage)(path).as_clip()
    return clip.supplied(spacing_mm=spacing_mm, fps=fps)
