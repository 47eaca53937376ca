"""Find every file under the inputs."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from apical.io.kinds import is_picture
from apical.store.layout import LEDGER


def walk(inputs: Iterable[Path], *, numbered_frames: bool) -> Iterator[Path]:
    """Absolute paths. Each folder is entered once, however links loop, and results are passed over.

    A folder is itself given where it cannot be read, or where its pictures are one clip's frames.
    """
    entered: set[tuple[int, int]] = set()
    pending = [absolute(path) for path in inputs][::-1]
    links: list[Path] = []
    # Links come last, so that a file is listed where it really lies.
    while pending or links:
        path = (pending or links).pop()
        try:
            identity = (found := path.stat()).st_dev, found.st_ino
            listing = os.scandir(path)
        except OSError:
            yield path
            continue
        with listing:
            if identity in entered or os.path.lexists(path / LEDGER):
                continue
            entered.add(identity)
            folders = []
            for entry in listing:
                child = Path(entry.path)
                if os.path.isdir(entry):  # noqa: PTH112 - Path.is_dir raises where access is denied.
                    folders.append(child)
                else:
                    yield path if numbered_frames and is_picture(child) else child
        for folder in sorted(folders, reverse=True):
            (links if folder.is_symlink() else pending).append(folder)


def absolute(path: Path) -> Path:
    """A full path that keeps the names of its links."""
    return path.resolve() if ".." in path.parts else path.absolute()


def source_text(path: Path) -> str:
    """A path as `clips.csv` gives it; bytes that are no text are escaped."""
    return os.fsencode(path).decode(errors="backslashreplace")
