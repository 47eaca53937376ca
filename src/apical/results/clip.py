"""A stored clip as it now stands: its result, with a person's corrections applied."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from apical import __version__
from apical.assess.assessment import Assessment
from apical.assess.clip import assess
from apical.assess.views import Naming
from apical.results import layout
from apical.results.corrections import Log, read_log
from apical.results.result import Result, read_result

_assess = lru_cache(16)(assess)
"""Observations and corrections never change, so each pair of them is assessed once."""


@dataclass(frozen=True, eq=False)
class StoredClip:
    """What every table and page shows."""

    result: Result
    log: Log
    stamp: str
    """The `folder_stamp` from before it was read."""
    naming: Naming | None = None
    """Its view as its exam names it, where the clip alone would be named otherwise."""

    @property
    def assessment(self) -> Assessment:
        """The clip's assessment with its corrections."""
        corrections = self.log.corrections if self.log.revision else None
        return _assess(self.result.observation, corrections, self.naming)

    @property
    def automatic(self) -> Assessment:
        """The clip's assessment without them."""
        naming = None if self.log.corrections.view else self.naming
        return _assess(self.result.observation, None, naming)


def open_clip(folder: Path) -> StoredClip:
    """The clip in a folder, apart from any exam."""
    stamp = folder_stamp(folder)
    return StoredClip(read_result(folder), read_log(folder), stamp)


def folder_stamp(folder: Path) -> str:
    """A hash of a clip's result and corrections, and of the rules; empty if it has neither file.

    It is of their content, so that a folder that was copied need not be assessed again.
    """
    digests = [_digest(folder / name) for name in (layout.RESULT, layout.CORRECTIONS)]
    return layout.opaque_id(__version__, layout.ASSESSMENT_VERSION, digests) * any(digests)


def _digest(path: Path) -> str | None:
    try:
        found = path.stat()
        return _digest_while(str(path), found.st_mtime_ns, found.st_size, found.st_ino)
    except FileNotFoundError:
        return None
    except OSError:
        return "unreadable"


@lru_cache(2**16)
def _digest_while(path: str, *_unchanged: int) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
