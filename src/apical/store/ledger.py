"""The ledger: every input file and what became of it, in SQLite, so that memory stays flat.

It holds no path. A file's key is a hash of its path, and the paths themselves live in a temporary
table, filled from the run's inputs and from the last `clips.csv`.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from apical.core.errors import ApicalError
from apical.core.settings import Status
from apical.store.layout import LEDGER, opaque_id

FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE files (
    key TEXT PRIMARY KEY, stamp TEXT, status TEXT, reason TEXT, frames INTEGER, clip_id TEXT,
    digest TEXT, instance TEXT, own_study TEXT, named_study TEXT, reference_ef REAL
) WITHOUT ROWID;
CREATE INDEX files_by_clip ON files (clip_id);
CREATE TABLE clips (
    clip_id TEXT PRIMARY KEY, recipe TEXT, status TEXT, reason TEXT, doubt REAL, stored INTEGER,
    corrections_stamp INTEGER, row TEXT, plane TEXT, beats TEXT
);
CREATE TABLE study_ids (named_study TEXT PRIMARY KEY, study_id TEXT) WITHOUT ROWID;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class Record:
    """What became of one clip."""

    status: Status
    reason: str
    row: dict[str, Any] = field(default_factory=dict)
    beats: list[dict[str, Any]] = field(default_factory=list)
    plane: dict[str, Any] | None = None
    """What it gives its study."""
    doubt: float | None = None
    """Higher is more doubtful, and from one up the clip is for review. None if it has no folder."""


class Entry(NamedTuple):
    """One input file. It has a status of its own only where its header settled that."""

    key: str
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
    reference_ef: float | None = None


class Ledger:
    """An open ledger. Writes take effect at `commit`."""

    def __init__(self, out: Path, connection: sqlite3.Connection) -> None:
        self.out, self.sql, self.commit = out, connection.execute, connection.commit
        self.sql_each = connection.executemany

    def add_sources(self, sources: Iterable[str]) -> None:
        """Tell the ledger, for as long as it is open, the paths behind its keys."""
        pairs = ((opaque_id(source), source) for source in sources)
        self.sql_each("INSERT OR IGNORE INTO sources VALUES (?, ?)", pairs)
        self.commit()

    def entry(self, key: str) -> Entry | None:
        """A file as it was last seen."""
        found = self.sql("SELECT * FROM files WHERE key = ?", [key]).fetchone()
        return Entry(*found) if found else None

    def put_entry(self, entry: Entry) -> None:
        """Add or replace a file."""
        self.sql(f"REPLACE INTO files VALUES ({', '.join('?' * len(entry))})", entry)

    def clip(self, clip_id: str | None) -> sqlite3.Row | None:
        """A clip's recipe, and whether it has a folder."""
        query = "SELECT recipe, stored FROM clips WHERE clip_id = ?"
        return self.sql(query, [clip_id]).fetchone()

    def put_clip(
        self, clip_id: str, recipe: str | None, record: Record, corrections_stamp: int = 0
    ) -> None:
        """Add or replace a clip. One with no `recipe` is tried again by the next run."""
        values = [clip_id, recipe, record.status, record.reason, record.doubt]
        values += [record.doubt is not None, corrections_stamp]
        values += [json.dumps(part) for part in (record.row, record.plane, record.beats)]
        self.sql(f"REPLACE INTO clips VALUES ({', '.join('?' * len(values))})", values)


@contextmanager
def open_ledger(out: Path, *, create: bool = False) -> Iterator[Ledger]:
    """An output folder's ledger."""
    if not create and not (out / LEDGER).is_file():
        raise ApicalError("found no results in that folder; give one that `apical analyze` wrote")
    try:
        with closing(sqlite3.connect(out / LEDGER, timeout=600)) as connection:
            connection.row_factory = sqlite3.Row
            connection.create_function("opaque_id", -1, opaque_id, deterministic=True)
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise ApicalError("these results are from a later release; upgrade Apical")
            if not version:
                connection.executescript(_SCHEMA)
            connection.execute("CREATE TEMP TABLE sources (key TEXT PRIMARY KEY, source TEXT)")
            yield Ledger(out, connection)
            connection.commit()
    except sqlite3.DatabaseError as error:
        damaged = error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        remedy = f"delete {LEDGER}" if damaged else "check the disk's free space and permissions"
        raise ApicalError(f"cannot use {LEDGER} ({error}); {remedy}, then analyse again") from None
