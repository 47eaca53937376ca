"""The ledger's files in the order of the tables, each with its study."""

import csv
import json
import os
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from apical.store.layout import CLIPS, opaque_id
from apical.store.ledger import Ledger

UNFINISHED = "not analysed yet; run the same command again"

# A name such as a record number is short enough to guess from its hash, so a named study's id
# is salted with the part of a clip's checksum that no table shows.
_STUDY_IDS = """
SELECT named_study, opaque_id(named_study, min(digest)) AS study_id FROM files
WHERE named_study NOT IN (SELECT named_study FROM study_ids) AND named_study IS NOT NULL
GROUP BY named_study
"""
_LISTING = f"""
CREATE TEMP TABLE listing AS
WITH named AS (SELECT * FROM study_ids UNION ALL {_STUDY_IDS}),
joined AS (
    SELECT source, key, clip_id, instance, reference_ef, frames, row, plane, doubt, stored,
        coalesce(files.status, clips.status, 'failed') AS status,
        coalesce(nullif(files.reason, ''), clips.reason, '{UNFINISHED}') AS reason,
        coalesce(named.study_id, own_study, iif(stored, opaque_id(clip_id), NULL)) AS study_id
    FROM files LEFT JOIN sources USING (key) LEFT JOIN clips USING (clip_id)
        LEFT JOIN named USING (named_study)
)
SELECT *, 1 < row_number() OVER (
    PARTITION BY study_id, coalesce(instance, clip_id, key)
    ORDER BY status NOT IN ('ok', 'review'), doubt, source
) AS duplicate
FROM joined ORDER BY source IS NULL, source, key
"""


def make_listing(ledger: Ledger) -> None:
    """Take a snapshot of the ledger, which the other functions here read."""
    ledger.add_sources(_listed_sources(ledger.out / CLIPS))
    ledger.sql("DROP TABLE IF EXISTS listing")
    ledger.sql(_LISTING)
    ledger.commit()


def settle(ledger: Ledger) -> None:
    """After a whole run: forget files that have gone, and fix the named studies' ids for good.

    A measured clip keeps its row when its file is gone, unless the same bytes lie elsewhere.
    """
    (inputs,) = ledger.sql("SELECT coalesce(max(rowid), 0) FROM sources").fetchone()
    ledger.add_sources(_listed_sources(ledger.out / CLIPS))
    ledger.sql("CREATE TEMP TABLE gone (key TEXT PRIMARY KEY)")
    for key, source in ledger.sql("SELECT * FROM sources WHERE rowid > ?", [inputs]):
        parent = [opaque_id(str(Path(source).parent)), inputs]
        now_a_frame = ledger.sql(
            "SELECT 1 FROM sources WHERE key = ? AND rowid <= ?", parent
        ).fetchone()
        escaped = re.search(r"\\x[89a-f][0-9a-f]", source)  # Such a name cannot be looked up.
        if now_a_frame or not (escaped or os.path.lexists(source)):
            ledger.sql("INSERT INTO gone VALUES (?)", [key])
    ledger.sql("""
        DELETE FROM files WHERE key IN gone AND (
            NOT EXISTS (SELECT 1 FROM clips WHERE clip_id = files.clip_id AND stored)
            OR EXISTS (SELECT 1 FROM files AS other
                WHERE other.clip_id = files.clip_id AND other.key NOT IN gone))
    """)
    ledger.sql(f"INSERT INTO study_ids {_STUDY_IDS}")
    ledger.commit()


def file_rows(ledger: Ledger, where: str = "1", order: str = "rowid") -> Iterator[dict[str, Any]]:
    """A row for each file, with its clip's values."""
    for row in ledger.sql(f"SELECT rowid, * FROM listing WHERE {where} ORDER BY {order}"):
        yield dict(row) | json.loads(row["row"] or "{}")


def beat_rows(ledger: Ledger) -> Iterator[dict[str, Any]]:
    """A row for each beat of each measured clip."""
    listed = "SELECT clip_id, min(rowid) AS place FROM listing WHERE stored GROUP BY clip_id"
    query = f"SELECT clip_id, beats FROM ({listed}) JOIN clips USING (clip_id) ORDER BY place"
    for clip_id, beats in ledger.sql(query):
        for number, beat in enumerate(json.loads(beats), 1):
            yield {"clip_id": clip_id, "beat": number, **beat}


def study_members(ledger: Ledger) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Each study's files."""
    rows = file_rows(ledger, "study_id IS NOT NULL", "study_id, rowid")
    return ((study, list(members)) for study, members in groupby(rows, lambda r: r["study_id"]))


def _listed_sources(table: Path) -> Iterator[str]:
    """The first column of `clips.csv`, also after a spreadsheet has saved it its own way."""
    if table.exists():
        with table.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            delimiter = next((each for each in file.readline() if each in ",;\t"), ",")
            yield from (cells[0] for cells in csv.reader(file, delimiter=delimiter) if cells)
