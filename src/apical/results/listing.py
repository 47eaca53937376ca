"""Read the ledger's files and studies, for the tables and the pages."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from apical.core.findings import found
from apical.results.ledger import Ledger
from apical.results.private import CarriedOver, unseal

UNFINISHED = "not analysed yet; run the same command again"
FILES = f"""
SELECT number AS file, place, current, clip_id, digest, instance, own_study, named_study, header,
    said, sealed, study_id, duplicate, frames, row, contribution, uncertainty, stored,
    coalesce(files.status, clips.status, 'failed') AS status,
    coalesce(nullif(files.reason, ''), clips.reason, '{UNFINISHED}') AS reason
FROM files LEFT JOIN clips USING (clip_id)
"""


def file_row(row: sqlite3.Row) -> dict[str, Any]:
    """A row of `FILES` with its clip's values and its references, and no private text."""
    cells = dict(row)
    values, said = json.loads(cells.pop("row") or "{}"), json.loads(cells["said"] or "{}")
    references = {name: value for name, value in said.items() if name.startswith("reference")}
    cells |= {"findings": "unsuitable" if cells["status"] == "refused" else "", **references}
    cells |= values | {"frames": values.get("frames") or cells["frames"]}
    if not cells["current"]:
        note = found("file_replaced")
        cells["notes"] = "; ".join(filter(None, (cells.get("notes"), note.sentence)))
        cells["findings"] = f"{cells['findings']} {note.code}".strip()
    return cells | {"duplicate": bool(cells["duplicate"]), "said": said}


class Listing:
    """Queries on a ledger, or on a snapshot of one."""

    def __init__(self, ledger: Ledger, connection: sqlite3.Connection | None = None) -> None:
        self.out, self._sql = ledger.out, (connection or ledger.connection).execute
        self.carried_over = CarriedOver(ledger.out)

    def files(self) -> Iterator[dict[str, Any]]:
        """A row for each file, in the order of their numbers."""
        return map(file_row, self._sql(f"{FILES} ORDER BY number"))

    def files_of(self, study_id: str | None) -> list[dict[str, Any]]:
        """The files of one study, or with None, those of none."""
        rows = self._sql(f"{FILES} WHERE study_id IS ? ORDER BY number", [study_id])
        return list(map(file_row, rows))

    def file_at(self, place: str) -> dict[str, Any]:
        """The row of the file that now lies at a path."""
        return file_row(self._sql(f"{FILES} WHERE place = ? AND current", [place]).fetchall()[0])

    def statuses(self) -> Iterator[tuple[str, str]]:
        """The place and the status of each file that is still at its path."""
        return iter(self._sql(f"SELECT place, status FROM ({FILES}) WHERE current"))

    def measured_clips(self) -> set[str]:
        """The ids of the clips that have numbers."""
        query = "SELECT clip_id FROM clips WHERE status IN ('ok', 'review')"
        return {row[0] for row in self._sql(query)}

    def counts(self) -> dict[str, int]:
        """How many files have each status."""
        return dict(self._sql(f"SELECT status, count(*) FROM ({FILES}) GROUP BY 1").fetchall())

    def studies(self) -> Iterator[dict[str, Any]]:
        """Each study's summary, as `store.studies` makes it, in the order of their first files."""
        return (
            json.loads(row[0])
            for row in self._sql("SELECT summary FROM studies ORDER BY first_file")
        )

    def study(self, study_id: str) -> dict[str, Any] | None:
        """One study's summary."""
        found = self._sql("SELECT summary FROM studies WHERE study_id = ?", [study_id]).fetchall()
        return dict(json.loads(found[0][0])) if found else None

    def studies_of(self, clip_id: str) -> list[str]:
        """The studies that hold a clip."""
        query = "SELECT DISTINCT study_id FROM files WHERE clip_id = ? AND study_id NOTNULL"
        return [row[0] for row in self._sql(query, [clip_id]).fetchall()]

    def beats(self) -> Iterator[dict[str, Any]]:
        """A row for each beat of each measured clip."""
        listed = "SELECT clip_id, min(number) AS first FROM files GROUP BY clip_id"
        query = f"SELECT clip_id, beats FROM ({listed}) JOIN clips USING (clip_id) ORDER BY first"
        for clip_id, beats in self._sql(query):
            for number, beat in enumerate(json.loads(beats), 1):
                yield {"clip_id": clip_id, "beat": number, "beat_id": beat.get("id"), **beat}

    def private(self, row: dict[str, Any]) -> dict[str, Any]:
        """A file's `source`, and where they are known its `study`, `columns` and `identity`.

        `carried_over` is set where they could not be decrypted.
        """
        source = self.carried_over.source
        return unseal(row["sealed"]) or {"source": source(row["place"]), "carried_over": True}


@contextmanager
def snapshot(ledger: Ledger) -> Iterator[Listing]:
    """A listing of the ledger as it is now, which can be read at leisure and holds nobody up."""
    with closing(sqlite3.connect("")) as copy:
        ledger.connection.backup(copy)
        copy.row_factory = sqlite3.Row
        yield Listing(ledger, copy)
