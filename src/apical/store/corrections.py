"""What a person changed, in `corrections.json` beside the automatic result."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
from filelock import FileLock

from apical.core.arrays import Array
from apical.core.errors import ApicalError
from apical.core.measurement import Span
from apical.core.settings import View
from apical.io.atomic import write_json
from apical.store.layout import CORRECTIONS, read_versioned

FORMAT_VERSION = 1


class StaleError(ApicalError):
    """Corrections were saved from elsewhere since these were read."""


@dataclass(frozen=True, eq=False)
class Ruler:
    """Two points, and how far apart they really are."""

    points: Array
    distance_mm: float


@dataclass(frozen=True, eq=False)
class Corrections:
    """None leaves the automatic value. Points are (row, column) in the source's pixels."""

    revision: int = 0
    saved_at: str | None = None
    decision: Literal["accepted", "rejected"] | None = None
    view: View | None = None
    ruler: Ruler | None = None
    beats: tuple[Span, ...] | None = None
    outlines: Mapping[int, Array] = field(default_factory=dict)


def parse_corrections(stored: Any) -> Corrections:
    """Corrections from JSON values, each checked for its type."""
    try:
        ruler, beats = stored["ruler"], stored["beats"]
        corrections = Corrections(
            _whole(stored["revision"]),
            stored.get("saved_at"),
            _one_of(stored["decision"], "accepted", "rejected"),
            _one_of(stored["view"], "A4C", "A2C"),
            None if ruler is None else Ruler(_points(ruler["points"]), float(ruler["distance_mm"])),
            None if beats is None else tuple(_span(**beat) for beat in beats),
            {int(frame): _points(points) for frame, points in stored["outlines"].items()},
        )
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
        raise ApicalError("the corrections are not in the expected form") from None
    ruler = corrections.ruler
    if ruler and not (len(ruler.points) == 2 and np.ptp(ruler.points, axis=0).max() >= 2):
        raise ApicalError("the scale needs two points that lie apart")
    if ruler and not 0 < ruler.distance_mm < 1000:
        raise ApicalError("the distance must lie between 0 and 100 cm")
    return corrections


def as_json(corrections: Corrections) -> dict[str, Any]:
    """What `parse_corrections` reads."""
    ruler, beats = corrections.ruler, corrections.beats
    return vars(corrections) | {
        "ruler": ruler and {"points": ruler.points.tolist(), "distance_mm": ruler.distance_mm},
        "beats": None if beats is None else [asdict(span) for span in beats],
        "outlines": {str(at): each.tolist() for at, each in sorted(corrections.outlines.items())},
    }


def read_corrections(folder: Path) -> Corrections:
    """A clip's corrections; empty ones where it has none."""
    if not (folder / CORRECTIONS).exists():
        return Corrections()
    stored = read_versioned(folder / CORRECTIONS, FORMAT_VERSION)
    try:
        return parse_corrections(stored)
    except ApicalError as error:
        raise ApicalError(f"{folder.name}/{CORRECTIONS}: {error}") from None


def save_corrections(folder: Path, corrections: Corrections) -> Corrections:
    """Save the next revision, unless the one that these were made from is no longer the last."""
    with FileLock(folder.parent / ".corrections.lock"):
        if read_corrections(folder).revision != corrections.revision:
            raise StaleError("this clip was changed in another tab, so your change was not saved")
        now = datetime.now(UTC).isoformat(timespec="seconds")
        saved = replace(corrections, revision=corrections.revision + 1, saved_at=now)
        write_json(folder / CORRECTIONS, {"format_version": FORMAT_VERSION, **as_json(saved)})
    return saved


def _whole(value: Any) -> int:
    if type(value) is not int or value < 0:
        raise ValueError
    return value


def _one_of(value: Any, *choices: str) -> Any:
    if value is not None and value not in choices:
        raise ValueError
    return value


def _span(ed_frame: Any, es_frame: Any, excluded: Any) -> Span:
    return Span(_whole(ed_frame), _whole(es_frame), str(excluded)[:200] if excluded else None)


def _points(values: Any) -> Array:
    points = np.array(values, float)
    if points.ndim != 2 or points.shape[1] != 2 or not (np.abs(points) < 1e5).all():
        raise ValueError
    return points
