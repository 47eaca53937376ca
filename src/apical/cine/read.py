"""Open any supported file, and ask it for its header, a few frames, or all of them."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from apical.cine.axis import NOT_TIME
from apical.cine.colour import COLOUR_SAMPLES, shows_colour_flow
from apical.cine.kinds import VIDEO_KINDS, checked_path, file_kind, plain_errors
from apical.cine.length import check_length
from apical.cine.limits import check_size
from apical.cine.parts import frame_files
from apical.cine.reader import Header, Pixels, Reader
from apical.cine.sources import is_picture, open_source
from apical.cine.sweep import sweeps_through_space
from apical.core.arrays import Array, Spacing, spread_indices
from apical.core.clip import Clip, checked_positive, given_spacing
from apical.core.errors import DOPPLER, STILL, RefusedError

_FEW, _TOO_SHORT_FOR_A_FEW = 6, 12


class Cine:
    """An open file, whose pixel data is known to be as long as its header says."""

    def __init__(self, reader: Reader, kind: str, scratch: Path | None) -> None:
        self._reader, self._kind, self._scratch = reader, kind, scratch
        self._notes = check_length(reader.length)
        self._flows: bool | None = None
        """Whether the frames show colour flow, once a full sample of them has been judged."""
        check_size(*reader.header.shape)

    @property
    def header(self) -> Header:
        """What the file says, with no frame decoded."""
        return self._reader.header

    def few(self) -> Clip | None:
        """An untimed clip of 4 to 6 frames spread over the trim; None if that has 12 or fewer.

        The rest is not decoded, where the format allows that.
        """
        if len(self._kept(self.header.shape[0])) <= _TOO_SHORT_FOR_A_FEW:
            return None
        with plain_errors(self._kind):
            pixels = self._reader.few(self._spread(_FEW), self._to_colour())
            if pixels:
                frames, header = pixels.frames, self._judged(pixels)
            else:
                frames, header = self._whole
                frames = frames[self._spread(_FEW, len(frames))]
        return replace(header, times_s=None, r_wave_frames=(), trim=None).clip(frames)

    def all(self) -> Clip:
        """The whole clip."""
        with plain_errors(self._kind):
            frames, header = self._whole
            return header.clip(frames)

    def digest(self) -> str:
        """The SHA-256 of the frames' size and their stored data."""
        digest = hashlib.sha256(repr(self.header.shape).encode())
        with plain_errors(self._kind):
            for chunk in self._reader.stored():
                digest.update(chunk)
        return digest.hexdigest()

    @cached_property
    def _whole(self) -> tuple[Array, Header]:
        pixels = self._reader.all(self._to_colour(), self._scratch)
        header, length = self._judged(pixels), self._reader.length
        vouched_for = header.times_s is not None and length.counted == length.found
        if not (header.refusal or vouched_for) and sweeps_through_space(pixels.frames):
            header = replace(header, refusal=f"{NOT_TIME}, as the moving fan shows")
        return pixels.frames, header

    def _judged(self, pixels: Pixels) -> Header:
        """The header, with what the pixels themselves show."""
        flows = self._flows or shows_colour_flow(pixels.colours)
        if flows or len(pixels.colours) == COLOUR_SAMPLES:
            self._flows = flows
        refusal = pixels.header.refusal or (DOPPLER if flows else None)
        return replace(pixels.header, refusal=refusal, notes=pixels.header.notes + self._notes)

    def _to_colour(self) -> list[int]:
        return self._spread(COLOUR_SAMPLES) if self._flows is None else []

    def _kept(self, count: int) -> range:
        return range(count)[slice(*self.header.trim or (None,))]

    def _spread(self, wanted: int, count: int | None = None) -> list[int]:
        kept = self._kept(count or self.header.shape[0])
        return [kept[index] for index in spread_indices(len(kept), wanted)]


@contextmanager
def open_cine(
    path: str | os.PathLike[str], *, scratch: str | os.PathLike[str] | None = None
) -> Iterator[Cine]:
    """The file as a `Cine`, for the length of a `with` block. `scratch` is as for `read`."""
    path, folder = checked_path(path), checked_path(scratch) if scratch else None
    kind = file_kind(path)
    with ExitStack() as files:
        with plain_errors(kind):
            cine = Cine(_reader(path, kind, files), kind, folder)
        yield cine


def read(
    path: str | os.PathLike[str],
    *,
    spacing_mm: Spacing | float | None = None,
    fps: float | None = None,
    only_measurable: bool = False,
    glance: Callable[[Clip], None] | None = None,
    scratch: str | os.PathLike[str] | None = None,
) -> Clip:
    """Read DICOM, a video, NIfTI, MetaImage, a picture or TIFF, or a folder with a file a frame.

    The path may run through a zip archive, as `export.zip/a/IM1` does. `spacing_mm` and `fps`
    supply what the file lacks, and never replace what it has. With `only_measurable`, a file that
    is no plain 2-D cine raises `RefusedError` as early as it can.

    `glance` is called once with 4 to 6 frames spread over a clip of more than 12, before the rest
    is decoded where the format allows that. What it raises stops the reading. Given a `scratch`
    folder, the frames of a long clip lie in a nameless file there, and take little memory.
    """
    spacing_mm = None if spacing_mm is None else given_spacing(spacing_mm)
    fps = None if fps is None else checked_positive(fps, "frame rate")
    check = check_measurable if only_measurable else lambda _: None
    with open_cine(path, scratch=scratch) as cine:
        check(cine.header)
        if (glance or only_measurable) and (few := cine.few()):
            check(few)
            if glance:
                glance(few.supplied(spacing_mm=spacing_mm))
        check(clip := cine.all())
    return clip.supplied(spacing_mm=spacing_mm, fps=fps)


def check_measurable(seen: Header | Clip) -> None:
    """Raise `RefusedError` if a header, or some frames, show that this is no plain 2-D cine."""
    count = seen.shape[0] if isinstance(seen, Header) else len(seen.frames)
    if seen.refusal or count == 1:
        raise RefusedError(seen.refusal or STILL)


def _reader(path: Path, kind: str, files: ExitStack) -> Reader:
    """Each reader is imported on use: together their libraries take longer than most files do."""
    if kind in ("still", "folder"):
        paths = frame_files(path) if kind == "folder" else [path]
        if kind == "folder" and paths and not is_picture(paths[0]):
            from apical.cine.dicom_series import SeriesReader

            return SeriesReader(paths)
        from apical.cine.pictures import numbered_reader

        return numbered_reader(paths)
    if kind in ("nifti", "metaimage"):
        from apical.cine.volume import VolumeReader

        return VolumeReader(path, kind)
    file = files.enter_context(open_source(path))
    if kind in VIDEO_KINDS:
        from apical.cine.video import VideoReader

        return VideoReader(file, kind)
    if kind == "pages":
        from apical.cine.pictures import pages_reader

        return pages_reader(file)
    from apical.cine.dicom import dicom_reader

    return dicom_reader(file)
