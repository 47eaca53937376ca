"""Clips that lie in several files: a MetaImage and its pixels, or a file for each frame."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from apical.cine.length import Length
from apical.cine.metaimage import read_header
from apical.cine.sources import (
    SERIES_SUFFIX,
    is_picture,
    is_series,
    names_in,
    open_source,
    pictures_in,
)
from apical.core.errors import ApicalError


def frame_files(path: Path) -> list[Path]:
    """A folder's pictures, or else its one-frame DICOM files, or those of a `+frames` path."""
    if not is_series(path) and (pictures := pictures_in(path)):
        return pictures
    series = _series(path.parent if is_series(path) else path)
    if is_series(path):
        return series.get(path, [])
    if len(series) > 1:
        raise ApicalError(
            "the folder holds the frames of several clips; give it to `apical analyze --frames`, "
            f"or give a clip's first file with {SERIES_SUFFIX} after its name"
        )
    return next(iter(series.values()), [])


def clips_in(folder: Path, names: Mapping[str, bool], *, numbered_frames: bool) -> dict[str, Path]:
    """For each of a folder's files that is only a part of a clip, the path of that clip.

    `names` is as `names_in` gives it. Frames count as parts only with `numbered_frames`.
    """
    files = [name for name, is_a_folder in names.items() if not is_a_folder]
    headers = [folder / name for name in files if name.lower().endswith(".mhd")]
    clips = {header: pixel_files(header) for header in headers}
    if numbered_frames:
        pictures = [folder / name for name in files if is_picture(folder / name)]
        series = _series(folder)
        if len(series) == 1 and not pictures:
            series = {folder: series.popitem()[1]}
        clips |= {folder: pictures} | series
    return {
        part.name: clip for clip, parts in clips.items() for part in parts if part.parent == folder
    }


def numbers_in_names(paths: Iterable[Path]) -> list[int]:
    """The last number in each file's name; -1 where it has none."""
    stems = (re.sub(r"\.\D\w*$", "", path.name) for path in paths)
    return [int([-1, *re.findall(r"\d+", stem)][-1]) for stem in stems]


def numbered_length(numbers: list[int], what: str) -> Length:
    """The length of a clip whose frames bear these numbers, with its gaps counted as missing."""
    if len(numbers) == 1:
        return Length(1, 1)
    steps = [after - before for before, after in pairwise(sorted(numbers))]
    if 0 in steps or -1 in numbers:
        raise ApicalError(f"{what} do not end in distinct numbers; keep one clip a folder")
    return Length(-(-sum(steps) // min(steps)) + 1, len(numbers))


def _series(folder: Path) -> dict[Path, list[Path]]:
    """The files of each clip that lies in a folder as one-frame DICOM, by its `+frames` path."""
    from apical.cine.dicom_series import series_among

    files = [folder / name for name, is_a_folder in names_in(folder).items() if not is_a_folder]
    series = series_among([file for file in sorted(files) if not is_picture(file)])
    return {folder / (files[0].name + SERIES_SUFFIX): files for files in series}


def pixel_files(path: Path) -> list[Path]:
    """The other files that a MetaImage header names. A damaged one is reported when it is read."""
    with suppress(OSError, ApicalError, LookupError, ValueError), open_source(path) as file:
        return [path.parent / name for name in read_header(file).pixel_files]
    return []
