"""The reader of a clip that was exported as one DICOM file for each frame."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydicom.valuerep import TM

from apical.cine.axis import NOT_TIME
from apical.cine.dicom import described
from apical.cine.dicom_header import DicomHeader, read_header, same_scale
from apical.cine.dicom_pixels import DicomPixels
from apical.cine.frames import FrameReader
from apical.cine.kinds import file_kind
from apical.cine.length import check_length
from apical.cine.parts import numbered_length, numbers_in_names
from apical.cine.reader import Header
from apical.cine.sources import open_source, source_stamp
from apical.core.arrays import Array, Spacing
from apical.core.errors import STILL

FEWEST_FRAMES = 8
"""Fewer files are taken for stills."""
_SAME_CLIP = ("PatientID", "StudyInstanceUID", "SeriesInstanceUID", "StageName", "StageNumber")
_LONGEST_STEP_S = 0.5


class _Frame(NamedTuple):
    """What one file says."""

    clip: tuple[str | None, ...]
    is_still: bool
    number: float | None
    place: tuple[str | None, ...]
    spacing_mm: Spacing | None
    clocks_s: tuple[float, ...]
    """Its trigger, content and acquisition times; NaN for each that it lacks."""


def series_among(paths: list[Path]) -> list[list[Path]]:
    """The files of each series that holds nothing but plain stills, and enough for a clip.

    An ordinary exam keeps its stills in one series with its cines, and so is left alone.
    """
    groups = defaultdict(list)
    for path in paths:
        # A file that cannot be read gets a row of its own, and leaves a gap in its series.
        with suppress(Exception):
            if frame := _frame(path):
                groups[frame.clip].append((path, frame.is_still))
    return [
        [path for path, _ in group]
        for group in groups.values()
        if len(group) >= FEWEST_FRAMES and all(is_still for _, is_still in group)
    ]


class SeriesReader(FrameReader):
    """Frames in the order of their Instance Numbers, or else of the numbers in their names."""

    def __init__(self, paths: list[Path]) -> None:
        frames = [frame for path in paths if (frame := _frame(path))]
        numbers = [int(each.number) for each in frames if each.number is not None]
        if len(numbers) < len(paths) or len(set(numbers)) == 1:
            numbers = numbers_in_names(paths)
        self.length = numbered_length(numbers, "the frames' instance numbers or names")
        order = np.argsort(numbers)
        self._paths, self._frames = [paths[at] for at in order], [frames[at] for at in order]

    @cached_property
    def header(self) -> Header:
        """The first file's, where the others agree with it."""
        with self._opened(0) as dicom:
            header = described(dicom, len(self._paths))
        header = replace(header, r_wave_frames=(), trim=None)
        if header.times_s is None:
            header = replace(header, times_s=self._times_s())
        if not same_scale([each.spacing_mm or (0, 0) for each in self._frames]):
            note = "the frames' files give different scales"
            header = replace(header, spacing_mm=None, region=None, notes=(note,))
        if len({each.place for each in self._frames}) > 1:
            header = replace(header, refusal=NOT_TIME)
        return header

    def grey(self, index: int) -> Array:
        """A frame's brightness."""
        with self._opened(index) as dicom:
            return DicomPixels(dicom).grey(0)

    def rgb(self, index: int) -> Array | None:
        """A frame as RGB, if it can hold colour."""
        with self._opened(index) as dicom:
            return DicomPixels(dicom).rgb(0)

    def stored(self) -> Iterator[bytes]:
        """Each file's pixel data in turn."""
        for index in range(len(self._paths)):
            with self._opened(index) as dicom:
                yield from dicom.data.chunks()

    @contextmanager
    def _opened(self, index: int) -> Iterator[DicomHeader]:
        with open_source(self._paths[index]) as file:
            dicom = read_header(file)
            check_length(dicom.storage.length)
            yield dicom

    def _times_s(self) -> Array | None:
        """The first clock that moves on with each frame, as fast as a cine's does."""
        for clock_s in np.array([each.clocks_s for each in self._frames]).T:
            if ((np.diff(clock_s) > 0) & (np.diff(clock_s) < _LONGEST_STEP_S)).all():
                return np.asarray(clock_s - clock_s[0])
        return None


def _frame(path: Path) -> _Frame | None:
    return _read_frame(path, repr(source_stamp(path)))


@lru_cache(maxsize=2**15)
def _read_frame(path: Path, _stamp: str) -> _Frame | None:
    """None for a file that is not DICOM. Each series in a folder asks for all of its files."""
    if file_kind(path) != "dicom":
        return None
    with open_source(path) as file, warnings.catch_warnings(action="ignore"):
        dicom = read_header(file)
        trigger_ms = dicom.number("TriggerTime")
        return _Frame(
            tuple(map(dicom.text, _SAME_CLIP)),
            dicom.refusal() == STILL,
            dicom.number("InstanceNumber"),
            tuple(map(dicom.text, ("ImagePositionPatient", "SliceLocation"))),
            dicom.scale().spacing_mm,
            (
                np.nan if trigger_ms is None else trigger_ms / 1000,
                *(_seconds(dicom.text(name)) for name in ("ContentTime", "AcquisitionTime")),
            ),
        )


def _seconds(text: str | None) -> float:
    """A time of day in seconds, or NaN."""
    with suppress(ValueError):
        if time := TM(text or ""):
            return time.hour * 3600 + time.minute * 60 + time.second + time.microsecond / 1e6
    return np.nan
