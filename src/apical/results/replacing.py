"""Put a clip's new result in the place of its old one, so that one of them is always whole."""

import os
import shutil
from contextlib import AbstractContextManager
from pathlib import Path

from apical.core.atomic import PARTIAL_PREFIX, locked
from apical.results import layout

_OLD_REMAINS = "old-remains"


def corrections_lock(out: Path) -> AbstractContextManager[None]:
    """Held while a clip's corrections are saved, and while its result is replaced."""
    return locked(out / layout.CORRECTIONS_LOCK, "another program is holding the output folder", 30)


def replace_outputs(staging: Path, folder: Path) -> None:
    """Replace a folder's automatic files with the staged ones."""
    (staging / _OLD_REMAINS).touch()
    for path in staging.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    whole = folder.with_name(layout.WHOLE_PREFIX + folder.name)
    with corrections_lock(folder.parent):
        shutil.rmtree(whole, ignore_errors=True)
        _move_in(staging.rename(whole))


def remove_outputs(folder: Path) -> None:
    """Remove what an earlier analysis wrote, its result first, and nothing else."""
    for name in layout.AUTOMATIC:
        (folder / name).unlink(missing_ok=True)
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()


def finish_replacing(out: Path) -> None:
    """Finish the replacements that a stopped process began."""
    if any(out.glob(f"{layout.WHOLE_PREFIX}clip-*")):
        with corrections_lock(out):
            for whole in list(out.glob(f"{layout.WHOLE_PREFIX}clip-*")):
                _move_in(whole)


def remove_partial_files(out: Path) -> None:
    """Remove what a stopped process left half written, while no other is writing."""
    with locked(out / layout.TABLES_LOCK), corrections_lock(out):
        for leftover in [*out.glob(f"{PARTIAL_PREFIX}*"), *out.glob(f"*/{PARTIAL_PREFIX}*")]:
            shutil.rmtree(leftover, True) if leftover.is_dir() else leftover.unlink(missing_ok=True)


def _move_in(whole: Path) -> None:
    """Each step can be taken again. `result.json` goes in last, so a folder with one is whole."""
    folder = whole.with_name(whole.name.removeprefix(layout.WHOLE_PREFIX))
    if (whole / _OLD_REMAINS).exists():
        remove_outputs(folder)
        (whole / _OLD_REMAINS).unlink()
    folder.mkdir(exist_ok=True)
    for name in reversed(layout.AUTOMATIC):
        if (whole / name).exists():
            (whole / name).replace(folder / name)
    shutil.rmtree(whole)
