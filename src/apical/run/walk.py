"""Find every file under the inputs."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from apical.cine.dicomdir import is_dicomdir, listed_files
from apical.cine.sources import is_archive, is_folder, names_in, read_head
from apical.core.atomic import PARTIAL_PREFIX
from apical.core.errors import ApicalError
from apical.results import layout

_OUTPUT_MARKS = (layout.LEDGER, layout.RUN_LOCK)
_OUTPUT_NAMES = (
    *(layout.CLIPS, layout.BEATS, layout.STUDIES, layout.INDEX, layout.STRUCTURED_REPORTS),
    *(layout.PRIVATE, layout.CACHE, layout.CHANGES, layout.PATIENTS_INDEX, layout.METHODS),
    *(layout.FLOW, layout.FLOW_CHART, layout.DETECTABLE, layout.BLINDED),
    *(layout.READS, layout.READ_VALUES, layout.REPRODUCIBILITY),
)
_OUTPUT_PATTERN = re.compile(
    rf"(clip|study)-[0-9a-f]{{{layout.ID_LENGTH}}}\b|\.?ledger\b|\..*\.lock$"
    rf"|{re.escape(PARTIAL_PREFIX)}|{re.escape(layout.WHOLE_PREFIX)}"
)
_REPORT_NAMES = re.compile(r"study-|studies$|patients$|agreement")
_REPORT_SUFFIXES = (".html", ".json", ".csv", ".png", ".svg")


def walk(
    inputs: Iterable[Path], *, numbered_frames: bool, parts: set[str] | None = None
) -> Iterator[Path]:
    """Absolute paths. Each folder is entered once, however links loop, and results are passed over.

    A zip archive is entered like a folder, and a DICOMDIR among the inputs stands for the files
    that it lists. Any of the three is itself given where it cannot be read, so that it gets a row
    with the reason. A file that is only a part of a clip gives that clip's path,
    and is added to `parts`.
    """
    entered: set[object] = set()
    pending = [file for path in inputs for file in _listed(absolute(path))][::-1]
    links: list[Path] = []
    # Links come last, so that a file is listed where it really lies.
    while pending or links:
        path = (pending or links).pop()
        if (names := _contents(path)) is None:
            yield path
            continue
        if (identity := _identity(path)) in entered:
            continue
        entered.add(identity)
        holds_output = any(mark in names for mark in _OUTPUT_MARKS)
        folders, clips = [], clip_parts(path, names, numbered_frames=numbered_frames)
        if parts is not None:
            parts.update(source_text(path / name) for name in clips)
        for name, folder in names.items():
            child = path / name
            if holds_output and _is_output(child, folder):
                continue
            if folder or _is_archive(child):
                folders.append(child)
            else:
                yield clips.get(name, child)
        for child in sorted(folders, reverse=True):
            # Path.is_symlink raises where access is denied.
            (links if os.path.islink(child) else pending).append(child)  # noqa: PTH114


def clip_parts(folder: Path, names: dict[str, bool], *, numbered_frames: bool) -> dict[str, Path]:
    """For each of a folder's files that is only a part of a clip, the path of that clip."""
    if not numbered_frames and not any(name.lower().endswith(".mhd") for name in names):
        return {}
    from apical.cine.parts import clips_in  # It imports NumPy.

    return clips_in(folder, names, numbered_frames=numbered_frames)


def absolute(path: Path) -> Path:
    """A full path that keeps the names of its links."""
    return path.resolve() if ".." in path.parts else path.absolute()


def source_text(path: Path | str) -> str:
    """A path as `clips.csv` gives it; bytes that are no text are escaped."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _listed(path: Path) -> list[Path]:
    """The files that a sound DICOMDIR lists, or else the path itself."""
    with suppress(OSError, ApicalError):
        if is_dicomdir(read_head(path)):
            return listed_files(path) or [path]
    return [path]


def _contents(path: Path) -> dict[str, bool] | None:
    """`names_in` a folder or an archive. None for a file, and for what needs a row of its own."""
    with suppress(OSError, ApicalError):
        if is_folder(path):
            return names_in(path)
        if _is_archive(path):
            return names_in(path) or None
    return None


def _is_archive(path: Path) -> bool:
    try:
        return is_archive(path, read_head(path))
    except OSError, ApicalError:
        return False


def _identity(path: Path) -> object:
    """What all paths to one folder share. Some network drives give every folder inode 0."""
    with suppress(OSError):
        if (found := path.stat()).st_ino:
            return found.st_dev, found.st_ino
    return os.path.realpath(path)


def _is_output(path: Path, folder: bool) -> bool:
    """Whether Apical wrote this, given that it lies in an output folder.

    People also call their folders `patients` or `study-01`, so those count only if they hold
    nothing but reports.
    """
    if path.name in _OUTPUT_NAMES or _OUTPUT_PATTERN.match(path.name):
        return True
    return bool(_REPORT_NAMES.match(path.name)) and _only_reports(path, folder)


def _only_reports(path: Path, folder: bool) -> bool:
    if not folder:
        return path.suffix in _REPORT_SUFFIXES
    names = None if os.path.islink(path) else _contents(path)  # noqa: PTH114
    return names is not None and all(
        _OUTPUT_PATTERN.match(name) or _only_reports(path / name, inner)
        for name, inner in names.items()
    )
