"""`corrections.json`: what a person changed, and the history that lets each change be undone."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from apical.core.atomic import write_json
from apical.core.corrections import Corrections
from apical.core.errors import ApicalError
from apical.results.layout import CORRECTIONS
from apical.results.stored import as_json, from_json, read_versioned

FORMAT_VERSION = 2
"""Of this file alone, which changes less often than the folder does."""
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
        old, new = as_json(self.corrections), as_json(corrections)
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
        earlier = from_json(as_json(self.corrections) | last.before, Corrections)
        return replace(self, steps=steps).after(action, earlier, reader)


def read_log(folder: Path) -> Log:
    """A clip's corrections; empty ones where it has none."""
    if not (folder / CORRECTIONS).exists():
        return Log()
    stored = read_versioned(folder / CORRECTIONS, FORMAT_VERSION)
    try:
        steps = from_json(stored["history"], tuple[Step, ...])
        return Log(from_json(stored, Corrections), steps, from_json(stored["revision"], int))
    except ValueError, KeyError:
        raise ApicalError(
            f"{folder.name}/{CORRECTIONS} is not in the expected form; restore it, or move it away"
        ) from None


def write_log(folder: Path, log: Log) -> None:
    """Replace a clip's corrections in one step."""
    stored = {"format_version": FORMAT_VERSION, "revision": log.revision}
    history = {"saved_at": log.steps[-1].at, "history": as_json(log.steps)}
    write_json(folder / CORRECTIONS, stored | as_json(log.corrections) | history)
