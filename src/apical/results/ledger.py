"""The ledger: every input file and what became of it, in SQLite.

A run and the viewer may use it at once. So each method is one short transaction, and none leaves
a read open.
"""

import json
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from apical.core.atomic import replacing
from apical.core.errors import ApicalError
from apical.results import layout
from apical.results.entries import Entry, Record, Said
from apical.results.private import CarriedOver, seal
from apical.results.schema import migrate

_ENTRY = ", ".join(Entry._fields)
_PAGE = 500


class KnownClip(NamedTuple):
    """How far the work on a clip has come."""

    clip_id: str
    made_from: str | None
    """A hash of the model and settings that observed it; None if it must be tried again."""
    stored: bool
    stamp: str
    """The `folder_stamp` that its rows follow."""
    reported: str | None
    """The same for its report."""


class Ledger:
    """An open ledger."""

    def __init__(self, out: Path, connection: sqlite3.Connection) -> None:
        self.out, self.connection = out, connection

    def entry(self, place: str) -> Entry | None:
        """The file that was last seen at a path."""
        found = self._rows(f"SELECT {_ENTRY} FROM files WHERE place = ? AND current", place)
        return Entry(*found[0]) if found else None

    def entries(self) -> Iterator[Entry]:
        """Every file, in order."""
        query, last = (
            f"SELECT {_ENTRY} FROM files WHERE number > ? ORDER BY number LIMIT {_PAGE}",
            0,
        )
        while page := self._rows(query, last):
            yield from (Entry(*row) for row in page)
            last = page[-1]["number"]

    def entries_of(self, clip_id: str) -> list[Entry]:
        """The files that hold a clip's bytes."""
        return [
            Entry(*row)
            for row in self._rows(f"SELECT {_ENTRY} FROM files WHERE clip_id = ?", clip_id)
        ]

    def copies_of(self, entry: Entry) -> list[Entry]:
        """The other files with the same bytes, or for one that was never hashed, the same UID."""
        column = "clip_id" if entry.clip_id else "instance"
        query = f"SELECT {_ENTRY} FROM files WHERE {column} = ? AND number != ?"
        return [Entry(*row) for row in self._rows(query, getattr(entry, column), entry.number)]

    def put_entries(self, entries: Iterable[Entry]) -> None:
        """Replace the files that have a number, and add the others."""
        marks = ", ".join("?" * len(Entry._fields))
        with self.connection as sql:
            for entry in entries:
                if entry.number is None:
                    sql.execute(f"INSERT INTO files ({_ENTRY}) VALUES ({marks})", entry)
                else:
                    change = (
                        f"UPDATE files SET ({_ENTRY}, study_id) = ({marks}, NULL) WHERE number = ?"
                    )
                    sql.execute(change, (*entry, entry.number))

    def forget(self, numbers: Iterable[int | None]) -> None:
        """Remove files' rows."""
        with self.connection as sql:
            sql.executemany("DELETE FROM files WHERE number = ?", ([each] for each in numbers))

    def clip(self, clip_id: str | None) -> KnownClip | None:
        """A clip, if any work on it is known."""
        found = self._rows(
            f"SELECT {', '.join(KnownClip._fields)} FROM clips WHERE clip_id = ?", clip_id
        )
        return KnownClip(*found[0]) if found else None

    def stored_clips(self) -> list[KnownClip]:
        """Every clip that has a folder."""
        query = f"SELECT {', '.join(KnownClip._fields)} FROM clips WHERE stored"
        return [KnownClip(*row) for row in self._rows(query)]

    def put_clip(self, clip_id: str, record: Record, **marks: str | None) -> None:
        """Add or replace a clip's rows, and set `made_from` if it is given."""
        values = {
            name: value
            for name, value in vars(record).items()
            if name not in ("try_again", "reported")
        }
        values |= {"reported": record.stamp} if record.reported else {}
        values |= {name: json.dumps(values[name]) for name in ("row", "beats", "contribution")}
        with self.connection as sql:
            sql.execute("INSERT OR IGNORE INTO clips (clip_id) VALUES (?)", [clip_id])
            self._update_clip(clip_id, values | marks)

    def mark_reported(self, clip_id: str, stamp: str) -> None:
        """Note which state of a clip its report shows."""
        with self.connection:
            self._update_clip(clip_id, {"reported": stamp})

    def last_acted_on(self, reader: str | None) -> str | None:
        """The clip that holds this reader's latest action that can be undone."""
        query = """SELECT clip_id FROM clips WHERE acted_at NOTNULL AND acted_by IS ?
            ORDER BY acted_at DESC LIMIT 1"""
        return next((str(row[0]) for row in self._rows(query, reader)), None)

    def remembered(self, name: str) -> Any:
        """A choice that an earlier run made; None if it made none."""
        found = self._rows("SELECT value FROM remembered WHERE name = ?", name)
        return found[0][0] if found else None

    def remember(self, **choices: str | bytes | bool | None) -> None:
        """Keep choices for later runs and for the viewer."""
        with self.connection as sql:
            sql.executemany("REPLACE INTO remembered VALUES (?, ?)", choices.items())

    def keep_copy(self) -> None:
        """Save a copy, from which a ledger that is deleted comes back."""
        with (
            replacing(self.out / layout.LEDGER_COPY) as path,
            closing(sqlite3.connect(path)) as copy,
        ):
            self.connection.backup(copy)

    def _update_clip(self, clip_id: str, values: dict[str, Any]) -> None:
        changes = ", ".join(f"{name} = ?" for name in values)
        self.connection.execute(
            f"UPDATE clips SET {changes} WHERE clip_id = ?", [*values.values(), clip_id]
        )

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        return self.connection.execute(query, values).fetchall()


@contextmanager
def open_ledger(out: Path, *, create: bool = False) -> Iterator[Ledger]:
    """An output folder's ledger, in the present format."""
    path, copy = out / layout.LEDGER, out / layout.LEDGER_COPY
    if not path.exists() and copy.is_file():
        with replacing(path) as temporary:
            shutil.copyfile(copy, temporary)
    if not create and not path.is_file():
        raise ApicalError("found no results in that folder; give one that `apical analyze` wrote")
    try:
        with closing(sqlite3.connect(path, timeout=600)) as connection:
            connection.row_factory = sqlite3.Row
            _teach_migrations(connection, CarriedOver(out))
            ledger = Ledger(out, connection)
            if migrate(connection) == 1:
                ledger.remember(dicom_sr=(out / layout.STRUCTURED_REPORTS).is_dir())
            yield ledger
    except sqlite3.DatabaseError as error:
        remedies = {
            sqlite3.SQLITE_CORRUPT: f"delete {layout.LEDGER}",
            sqlite3.SQLITE_NOTADB: f"delete {layout.LEDGER}",
            sqlite3.SQLITE_BUSY: "close the other program that has it open",
            sqlite3.SQLITE_ERROR: "check that this Python has SQLite 3.15 or later",
        }
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        remedy = remedies.get(code, "check the disk's free space and permissions")
        raise ApicalError(
            f"cannot use {layout.LEDGER} ({error}); {remedy}, then try again"
        ) from None


def _teach_migrations(connection: sqlite3.Connection, tables: CarriedOver) -> None:
    """Format 1 kept its paths in `clips.csv` alone, so they are taken from there once."""

    def sealed_source(place: str) -> bytes | None:
        return seal({"source": source}) if (source := tables.source(place)) else None

    def said(study: str | None, reference: float | None) -> str:
        return Said(study=study, reference_ef_percent=reference).as_text()

    connection.create_function("sealed_source", 1, sealed_source)
    connection.create_function("listed_at", 1, tables.source)
    connection.create_function("said_of_format_1", 2, said)
