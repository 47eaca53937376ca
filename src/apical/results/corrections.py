"""`corrections.json`: what a person changed, and the history that lets each change be undone."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from apical.core.atomic import write_json
from apical.core.corrections import Corrections
from apical.core.errors import ApicalError
from apical.results.layout import CORRECTIONS
from apical.results.stored import as_json, from_json, read_versioned

FORMAT_VERSION = 3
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
    old: str = ""
    new: str = ""
    """With `old`, what it changed, in words that name nobody. Release 0.2.0 kept none."""


class Entry(NamedTuple):
    """A step as a reader sees it. An undo or a redo goes by the step that it reverses."""

    step: Step
    subject: Step
    """The step itself, or the one that it undoes or redoes."""
    stands: bool
    """False for a step that was taken back and not redone."""

    @property
    def name(self) -> str:
        """Such as "accept" or "undo: accept"."""
        own = self.step is self.subject
        return self.step.action if own else f"{self.step.action}: {self.subject.action}"

    @property
    def change(self) -> str:
        """The old value and the new one; empty where they are unknown."""
        values = self.subject.old, self.subject.new
        return " → ".join(values[:: -1 if self.step.action == UNDO else 1]) * all(values)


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

    @cached_property
    def history(self) -> list[Entry]:
        """An entry for each step, the oldest first."""
        done, undone, subjects = list[int](), list[int](), list[int]()
        for at, step in enumerate(self.steps):
            source, target = (done, undone) if step.action == UNDO else (undone, done)
            target.append(source.pop() if step.action in (UNDO, REDO) and source else at)
            subjects.append(target[-1])
        taken_back = set(undone)
        return [
            Entry(step, self.steps[subject], at not in taken_back)
            for at, (step, subject) in enumerate(zip(self.steps, subjects, strict=True))
        ]

    def subject(self, step: Step) -> str:
        """The name of a step, or for an undo or a redo, of the one that it reverses."""
        return next(entry.subject.action for entry in self.history if entry.step is step)

    @property
    def readers(self) -> list[str]:
        """Those whose steps stand."""
        own = (e.step for e in self.history if e.stands and e.step is e.subject)
        return list(dict.fromkeys(step.reader for step in own if step.reader))

    def after(
        self,
        action: str,
        corrections: Corrections,
        reader: str | None,
        old: str = "",
        new: str = "",
    ) -> Log:
        """The log with one more step."""
        was, now = as_json(self.corrections), as_json(corrections)
        before = {name: value for name, value in was.items() if now[name] != value}
        at = datetime.now(UTC).isoformat(timespec="milliseconds")
        step = Step(action, at, reader, before, old=old, new=new)
        return Log(corrections, (*self.steps, step), self.revision + 1)

    def nameless(self, readers: dict[str, str]) -> Log:
        """The log without a reader's own words, and with numbered readers, whom `readers` keeps."""
        steps = []
        for step in self.steps:
            reader = step.reader and readers.setdefault(step.reader, f"Reader {len(readers) + 1}")
            before = {name: each for name, each in step.before.items() if name != "rejection_words"}
            steps.append(replace(step, reader=reader, before=before))
        return Log(replace(self.corrections, rejection_words=None), tuple(steps), self.revision)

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
