"""`corrections.json`: what a person changed, and the history that lets each change be undone."""

from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from apical.core.arrays import Array
from apical.core.atomic import write_json
from apical.core.corrections import Corrections, KnownDistance
from apical.core.errors import ApicalError
from apical.core.measurement import Span
from apical.results.layout import CORRECTIONS, read_versioned

FORMAT_VERSION = 2
UNDO, REDO = "undo", "redo"


@dataclass(frozen=True)
class Step:
    """One action in a clip's history. Steps are never removed."""

    action: str
    at: str
    reader: str | None
    before: dict[str, Any]
    """The fields that it changed, as they were, in JSON."""
    undone: bool = False


@dataclass(frozen=True, eq=False)
class Log:
    """A clip's corrections, with every step that led to them."""

    corrections: Corrections = field(default_factory=Corrections)
    steps: tuple[Step, ...] = ()
    revision: int = 0

    @property
    def undoable(self) -> Step | None:
        """The latest step that has not been undone."""
        return next((s for s in self.steps[::-1] if not s.undone and s.action != UNDO), None)

    @property
    def redoable(self) -> Step | None:
        """The latest undo that still stands, unless something new has been done since."""
        for step in self.steps[::-1]:
            if step.action not in (UNDO, REDO):
                break
            if step.action == UNDO and not step.undone:
                return step
        return None

    def after(self, action: str, corrections: Corrections, reader: str | None) -> Log:
        """The log with one more step."""
        old, new = _as_json(self.corrections), _as_json(corrections)
        before = {name: value for name, value in old.items() if new[name] != value}
        step = Step(action, datetime.now(UTC).isoformat(timespec="milliseconds"), reader, before)
        return Log(corrections, (*self.steps, step), self.revision + 1)

    def undone(self, reader: str | None) -> Log:
        """The log with its latest step taken back."""
        return self._reversed(self.undoable, UNDO, reader)

    def redone(self, reader: str | None) -> Log:
        """The log with its latest undo taken back."""
        return self._reversed(self.redoable, REDO, reader)

    def _reversed(self, last: Step | None, action: str, reader: str | None) -> Log:
        if last is None:
            raise ApicalError(f"there is nothing to {action}")
        steps = tuple(replace(step, undone=True) if step is last else step for step in self.steps)
        earlier = _parsed(_as_json(self.corrections) | last.before)
        return replace(self, steps=steps).after(action, earlier, reader)


def read_log(folder: Path) -> Log:
    """A clip's corrections, of any format; empty ones where it has none."""
    if not (folder / CORRECTIONS).exists():
        return Log()
    stored = read_versioned(folder / CORRECTIONS, FORMAT_VERSION)
    try:
        if stored["format_version"] == 1:
            # It kept no history, so all that it holds is one step.
            nothing = _as_json(Corrections())
            step = asdict(Step("earlier corrections", stored["saved_at"], None, nothing))
            stored = nothing | {"history": [step], "scale": stored["ruler"]} | stored
        steps = tuple(Step(**step) for step in stored["history"])
        return Log(_parsed(stored), steps, whole_number(stored["revision"]))
    except ValueError, KeyError, TypeError, AttributeError, OverflowError:
        raise ApicalError(
            f"{folder.name}/{CORRECTIONS} is not in the expected form; restore it, or move it away"
        ) from None


def write_log(folder: Path, log: Log) -> None:
    """Replace a clip's corrections in one step."""
    stored = {"format_version": FORMAT_VERSION, "revision": log.revision}
    history = {"saved_at": log.steps[-1].at, "history": [asdict(step) for step in log.steps]}
    write_json(folder / CORRECTIONS, stored | _as_json(log.corrections) | history)


def whole_number(value: Any) -> int:
    """A JSON value as a frame or a count; `ValueError` if it is none."""
    if type(value) is not int or value < 0:
        raise ValueError
    return value


def points_from(values: Any) -> Array:
    """A JSON value as (point, 2); `ValueError` if it is none."""
    points = np.array(values, float)
    if points.ndim != 2 or points.shape[1] != 2 or not (np.abs(points) < 1e5).all():
        raise ValueError
    return points


def one_of(value: Any, *choices: object) -> Any:
    """A JSON value, if it is among the choices; otherwise `ValueError`."""
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        raise ValueError
    return value


def _as_json(corrections: Corrections) -> dict[str, Any]:
    scale, beats = corrections.scale, corrections.beats
    plain = {
        name: getattr(corrections, name) for name in ("decision", "overruled", "counts", "view")
    }
    return plain | {
        "seen": None if corrections.seen is None else list(corrections.seen),
        "scale": scale and {"points": scale.points.tolist(), "distance_mm": scale.distance_mm},
        "beats": None if beats is None else [asdict(span) for span in beats],
        "outlines": {str(at): each.tolist() for at, each in sorted(corrections.outlines.items())},
        "vouched": {str(at): each.tolist() for at, each in sorted(corrections.vouched.items())},
    }


def _parsed(stored: dict[str, Any]) -> Corrections:
    known, beats = stored["scale"], stored["beats"]
    scale = known and KnownDistance(points_from(known["points"]), float(known["distance_mm"]))
    if scale and not (
        len(scale.points) == 2 and np.ptp(scale.points, axis=0).any() and scale.distance_mm > 0
    ):
        raise ValueError
    return Corrections(
        one_of(stored["decision"], None, "accepted", "rejected"),
        None if stored["seen"] is None else tuple(stored["seen"]),
        one_of(stored["overruled"], False, True),
        one_of(stored["counts"], None, False, True),
        one_of(stored["view"], None, "A4C", "A2C"),
        scale,
        tuple(_span(**beat) for beat in beats) if beats else None,
        *(
            {int(at): points_from(each) for at, each in stored[name].items()}
            for name in ("outlines", "vouched")
        ),
    )


def _span(ed_frame: Any, es_frame: Any, excluded: Any, id: Any = None) -> Span:
    why = str(excluded)[:200] if excluded else None
    return Span(
        whole_number(ed_frame), whole_number(es_frame), why, -1 if id is None else whole_number(id)
    )
