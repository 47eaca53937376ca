"""What the ledger holds of each input file and of each clip."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from apical.core.settings import Status, View


@dataclass(frozen=True)
class Record:
    """What became of one clip."""

    status: Status
    reason: str
    row: dict[str, Any] = field(default_factory=dict)
    beats: list[dict[str, Any]] = field(default_factory=list)
    contribution: dict[str, Any] | None = None
    """What it gives its study."""
    stored: bool = False
    """Whether it has a folder."""
    uncertainty: float = 0.0
    """Sorts the clips of one status, the most doubtful highest."""
    stamp: str = ""
    """The `folder_stamp` of the files that it was made from."""
    acted_at: str | None = None
    acted_by: str | None = None
    """The time and the reader of the latest correction that can be undone."""
    reported: bool = False
    """Its report and `frames.csv` were written from the same files."""
    try_again: bool = False
    """Its failure was not the file's own, so the next run analyses it again."""


@dataclass(frozen=True)
class Said:
    """What a manifest said of a file. None of it identifies anyone."""

    view: View | None = None
    spacing_mm: tuple[float, float] | None = None
    fps: float | None = None
    reference_ef_percent: float | None = None
    reference_edv_ml: float | None = None
    reference_esv_ml: float | None = None
    sex: str | None = None
    height_cm: float | None = None
    weight_kg: float | None = None
    stage: str | None = None
    study: str | None = None
    """A hash of the study's name."""
    patient: str | None = None
    """A `patient_tag`."""

    def known(self) -> dict[str, Any]:
        """The fields that were given."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def as_text(self) -> str:
        """What `from_text` reads."""
        return json.dumps(self.known())

    @classmethod
    def from_text(cls, text: str) -> Said:
        """From JSON."""
        values: dict[str, Any] = json.loads(text)
        spacing = values.pop("spacing_mm", None)
        return cls(**values, spacing_mm=spacing and tuple(spacing))


class Entry(NamedTuple):
    """One input file. It has a status of its own only where its header settled that."""

    place: str
    """A hash of its path."""
    number: int | None = None
    """Its `file` in the tables, given when it is first stored."""
    current: bool = True
    """False once another file has taken its path."""
    stamp: str | None = None
    """Changes when the file does; None for a file that must be tried again."""
    status: Status | None = None
    reason: str = ""
    frames: int | None = None
    clip_id: str | None = None
    digest: str | None = None
    instance: str | None = None
    """From the SOPInstanceUID."""
    own_study: str | None = None
    """From the StudyInstanceUID."""
    named_study: str | None = None
    """From the manifest or the folder."""
    header: str = "{}"
    """JSON: the stage, sex and size, and `patient_tag`s of the ID and of all that names them."""
    said: str = "{}"
    """`Said`, as text."""
    sealed: bytes | None = None
    """Its path and all other text that may name a patient, encrypted."""
