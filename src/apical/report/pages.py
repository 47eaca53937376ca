"""A clip's self-contained report, and a run's index."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from apical.report.agreement import Comparison
from apical.store.clip import StoredClip
from apical.store.listing import Listing


def write_report(clip: StoredClip) -> None:
    pass


def write_study_report(out: Path, study: dict[str, Any]) -> None:
    pass


def write_index(listing: Listing, compared: Sequence[Comparison]) -> None:
    pass
