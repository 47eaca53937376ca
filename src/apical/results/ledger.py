"""An output folder's lists: its input files, its runs' choices, and the cache of its rows.

The files, the choices and the clips' folders are the truth. The cache only spares work: each entry
says what it was made from, and is made again when that has changed or the entry is lost.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from apical.core.atomic import write_bytes
from apical.core.errors import ApicalError
from apical.core.settings import Status
from apical.results import layout
from apical.results.files import File
from apical.results.journal import Journal


class Choices(Struct, frozen=True, omit_defaults=True):
    """What a run was told, and later runs and the viewer keep to. None where nothing was said."""

    study_by_folder: bool | None = None
    numbered_frames: bool | None = None
    model: str | None = None
    identify: bool | None = None
    dicom_sr: bool | None = None
    video: bool | None = None
    decomposition: bool | None = None


class Record(Struct, frozen=True):
    """A clip's rows. The parts that only some readers need stay as JSON until they do."""

    status: Status
    reason: str
    stamp: str = ""
    """The stamp of the folder that it was made from; empty where there is none."""
    row: dict[str, Any] = {}
    beats: msgspec.Raw = msgspec.Raw(b"[]")
    contribution: msgspec.Raw = msgspec.Raw(b"null")
    naming: dict[str, Any] | None = None
    """The view's naming that it was assessed under."""
    counts_by_file: dict[int, bool | None] = {}
    uncertainty: float = 0.0
    """Sorts the clips of one status, the most doubtful highest."""
    acted_at: str | None = None
    acted_by: str | None = None
    """The time and the reader of the latest correction that can be undone."""

    @property
    def page_stamp(self) -> str:
        """Changes when what the clip's pages show does."""
        return layout.opaque_id(self.stamp, self.naming)


class Summary(Struct, frozen=True):
    """A study's combined result. None of it names anyone."""

    stamp: str
    """A hash of all that it was made from."""
    row: dict[str, Any]
    """Its cells in `studies.csv`, and under `clips`, what a list of its clips shows."""
    duplicates: list[int]
    """The files that another file stands for."""
    namings: dict[str, dict[str, Any]]
    """For each clip whose view the exam names otherwise than the clip alone would."""
    readings: dict[str, dict[str, tuple[float, float]]]
    """Its values and their noise on each set of its views, as `assess.noise` gives them."""


class Ledger:
    """The lists of one folder. It imports nothing heavy, so a run can start on them at once."""

    def __init__(self, out: Path) -> None:
        self.out, cache = out, out / layout.CACHE
        self.files = Journal(out / layout.PRIVATE / layout.LEDGER, int, File)
        self.records = Journal(cache / "clips.jsonl", str, Record, cache=True)
        self.summaries = Journal(cache / "studies.jsonl", str, Summary, cache=True)
        self.written = Journal(cache / "written.jsonl", str, str, cache=True)
        """For each page, plot or video, the stamp of what it shows."""
        self.files.follow()
        if not self.files.path.exists():
            self.put_files(self._nameless_files())

    def put_files(self, files: Iterable[File]) -> None:
        """Add or replace files, by their numbers. `files.save` writes them."""
        for file in files:
            self.files.put(file.number, file)

    @property
    def choices(self) -> Choices:
        """What the latest run kept to."""
        return self.read(layout.CHOICES, Choices) or Choices()

    def read[T](self, name: str, kind: type[T]) -> T | None:
        """What a JSON file of the folder holds; None if there is no such file."""
        try:
            return msgspec.json.decode((self.out / name).read_bytes(), type=kind)
        except FileNotFoundError:
            return None
        except msgspec.MsgspecError, UnicodeError:
            raise ApicalError(f"{name} is damaged; restore it, or delete it") from None

    def write(self, name: str, value: object) -> None:
        """Replace such a file."""
        (self.out / name).parent.mkdir(exist_ok=True)
        write_bytes(self.out / name, msgspec.json.format(msgspec.json.encode(value), indent=1))

    def _nameless_files(self) -> Iterable[File]:
        """The files of a folder that has no `private`: the nameless list, or else one a clip."""
        nameless = Journal(self.out / layout.LEDGER, int, File)
        nameless.follow()
        clips = [] if nameless.items else layout.stored_clips(self.out)
        return nameless.items.values() or [File(n, clip_id=id) for n, id in enumerate(clips, 1)]
