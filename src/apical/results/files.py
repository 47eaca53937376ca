"""What is kept of each input file. A part that is unknown is None."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from msgspec import Struct, structs

from apical.assess.grouping import Identity
from apical.assess.visits import Visit
from apical.core.body import Body
from apical.core.settings import Status
from apical.core.table import folded
from apical.core.views import View
from apical.results.layout import opaque_id


class Given(Struct, frozen=True, omit_defaults=True):
    """The settings that a command or a manifest gave for a file."""

    view: View | None = None
    spacing_mm: tuple[float, float] | None = None
    fps: float | None = None
    mirrored: bool | None = None
    unsupervised: bool | None = None


class Reference(Struct, frozen=True):
    """A value to compare Apical's with."""

    value: float
    row: str
    """Tells the manifest's rows apart, since one row's value is one study's."""


class Said(Struct, frozen=True, omit_defaults=True):
    """What a manifest said of a file."""

    path: str | None = None
    """Where the file lay then."""
    study: str | None = None
    """The study's name as it was written."""
    group: str | None = None
    """The same for all spellings of that name."""
    patient: str | None = None
    visit: str | None = None
    stage: str | None = None
    sex: str | None = None
    height_cm: float | None = None
    weight_kg: float | None = None
    given: Given = Given()
    references: dict[str, Reference] = {}
    """By the name of the quantity."""
    columns: dict[str, str] = {}
    """The manifest's own columns."""


class File(Struct, frozen=True, omit_defaults=True, gc=False):
    """One input file."""

    number: int
    """Its `file` in the tables, which it keeps when it is moved or sent again."""
    source: str | None = None
    current: bool = True
    """False once another file has taken its path."""
    stamp: str | None = None
    """Changes when the file does; None for a file whose header must be read again."""
    status: Status | None = None
    """With `reason` and `findings`, the outcome of a file that has no clip's folder."""
    reason: str = ""
    findings: str = ""
    frames: int | None = None
    content: str | None = None
    """A hash of its recording."""
    clip_id: str | None = None
    made_from: str | None = None
    """A hash of the model and settings that it was analysed with; None if it is still due."""
    instance: str | None = None
    """A hash of its SOPInstanceUID."""
    study: str | None = None
    """A hash of its StudyInstanceUID."""
    folder: str | None = None
    """A hash of its folder, where each folder is a study."""
    study_id: str | None = None
    """An id that its study has had, and keeps."""
    identity: Identity = Identity()
    body: Body = Body()
    given: Given = Given()
    said: Said | None = None
    visit: Visit | None = None
    """Its study's patient and place, in a list that has no names or dates to find them from."""

    def __post_init__(self) -> None:
        for name in ("reason", "study", "identity", "body"):
            structs.force_setattr(self, name, _one_copy(getattr(self, name)))

    @property
    def exam(self) -> str | None:
        """What it shares with the other files of its exam, by the manifest, folder or header."""
        said = self.said
        if exam := (said and said.group) or self.folder or self.study:
            return exam
        listed = said and said.patient and said.visit and (said.patient, said.visit)
        return opaque_id("visit", *map(folded, listed)) if listed else None


_one_copy: Callable[[Any], Any] = lru_cache(4096)(lambda value: value)
"""Lets neighbouring files share equal values, which halves a large export's memory."""


def merged[S: Struct](first: S, *others: S) -> S:
    """The first record, with all that each later one knows in place of its own."""
    for other in others:
        known = {}
        for name, value in structs.asdict(other).items():
            if isinstance(value, Struct):
                known[name] = merged(getattr(first, name), value)
            elif isinstance(value, dict):
                own = getattr(first, name)
                known[name] = own | {k: v for k, v in value.items() if v or k not in own}
            elif value is not None:
                known[name] = value
        first = structs.replace(first, **known)
    return first
