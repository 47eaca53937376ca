"""A stored clip as it now stands: its result, with a person's corrections applied."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from apical.assess.assessment import Assessment
from apical.assess.clip import assess
from apical.core.errors import ApicalError
from apical.results import layout
from apical.results.corrections import Log, read_log, write_log
from apical.results.result import Result, read_result


class StaleError(ApicalError):
    """The clip has changed since it was shown."""


@dataclass(frozen=True, eq=False)
class StoredClip:
    """What every table and page shows."""

    result: Result
    log: Log
    stamp: str
    """The `folder_stamp` from before it was read."""

    @cached_property
    def assessment(self) -> Assessment:
        """The clip's assessment with its corrections."""
        return assess(self.result.observation, self.log.corrections)

    @cached_property
    def automatic(self) -> Assessment:
        """The clip's assessment without them."""
        return assess(self.result.observation) if self.log.revision else self.assessment


def open_clip(folder: Path) -> StoredClip:
    """The clip in a folder."""
    stamp = layout.folder_stamp(folder)
    return StoredClip(read_result(folder), read_log(folder), stamp)


def corrections_lock(out: Path) -> FileLock:
    """Held while a clip's corrections are saved, and while its result is replaced."""
    return FileLock(out / ".corrections.lock")


def change_clip(folder: Path, shown: str | None, change: Callable[[StoredClip], Log]) -> StoredClip:
    """Save the log that `change` gives, unless the clip's stamp is no longer the one `shown`.

    So nobody decides on outlines that another tab or a new analysis has since replaced. Where
    `change` gives the clip's own log back, nothing is saved.
    """
    with corrections_lock(folder.parent):
        clip = open_clip(folder)
        if shown is not None and clip.stamp != shown:
            raise StaleError(
                "this clip was changed in another tab or analysed again; your change was not saved"
            )
        log = change(clip)
        if log is clip.log:
            return clip
        write_log(folder, log)
        return StoredClip(clip.result, log, layout.folder_stamp(folder))
