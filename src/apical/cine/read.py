"""Any supported file to a clip."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from apical.cine.kinds import VIDEO_KINDS, CallerError, checked_path, file_kind, plain_errors
from apical.cine.request import GLANCE_FRAMES, Request
from apical.cine.sources import open_source
from apical.core.arrays import Spacing
from apical.core.clip import Clip, checked_positive, checked_spacing


def read(
    path: str | os.PathLike[str],
    *,
    spacing_mm: Spacing | None = None,
    fps: float | None = None,
    only_measurable: bool = False,
    glance: Callable[[Clip], None] | None = None,
    scratch: str | os.PathLike[str] | None = None,
) -> Clip:
    """Read DICOM, a video, NIfTI, MetaImage, a picture or TIFF, or a folder of numbered pictures.

    The path may run through a zip archive, as `export.zip/a/IM1` does. `spacing_mm` and `fps`
    supply what the file lacks, and never replace what it has. With `only_measurable`, a file that
    is no plain 2-D cine raises `RefusedError` as early as it can.

    `glance` is called once with 4 to 6 frames spread over a clip of more than 12, before the rest
    is decoded where the format allows that. What it raises stops the reading. Given a `scratch`
    folder, the frames of a long clip lie in a nameless file there, and take little memory.
    """
    path = checked_path(path)
    spacing_mm = None if spacing_mm is None else checked_spacing(spacing_mm)
    fps = None if fps is None else checked_positive(fps, "frame rate")

    def shown(few: Clip) -> None:
        try:
            if glance:
                glance(few.supplied(spacing_mm=spacing_mm))
        except Exception as error:
            raise CallerError(error) from None

    request = Request(
        only_measurable, glance and shown, scratch=checked_path(scratch) if scratch else None
    )
    kind = file_kind(path)
    with plain_errors(kind):
        clip = _read_kind(path, kind, request)
        if request.wants_glance(len(clip.frames)):
            few = clip.frames[request.spread(len(clip.frames), GLANCE_FRAMES)]
            shown(replace(clip, frames=few, times_s=None, r_wave_frames=(), trim=None))
    return clip.supplied(spacing_mm=spacing_mm, fps=fps)


def _read_kind(path: Path, kind: str, request: Request) -> Clip:
    """Each reader is imported on use: together their libraries take longer than most files do."""
    if kind in ("still", "folder"):
        from apical.cine.pictures import read_numbered

        return read_numbered(path, request)
    if kind in ("nifti", "metaimage"):
        from apical.cine.volume import read_metaimage, read_nifti

        return (read_nifti if kind == "nifti" else read_metaimage)(path).as_clip(request)
    with open_source(path) as file:
        if kind in VIDEO_KINDS:
            from apical.cine.video import read_video

            return read_video(file, kind, request)
        if kind == "pages":
            from apical.cine.pictures import read_pages

            return read_pages(file, request)
        from apical.cine.dicom import read_dicom

        return read_dicom(file, request)
