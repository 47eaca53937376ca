"""Keep each study's summary in the ledger, and work it out again when one of its files changes."""

import json
import sqlite3
from collections import defaultdict
from typing import Any

from apical.assess.contribution import Contribution
from apical.assess.grouping import Identity, split_group
from apical.assess.study import combine
from apical.core.body import Body
from apical.core.findings import found
from apical.core.settings import MEASURED
from apical.results.layout import opaque_id
from apical.results.ledger import Ledger
from apical.results.listing import FILES, file_row
from apical.results.schema import GROUPING

REFERENCES = ("reference_ef_percent", "reference_edv_ml", "reference_esv_ml")
_GROUPS_AT_ONCE = 50
_CLIP_FIELDS = (
    *("clip_id", "file", "status", "reason", "view", "ef_percent", "ef_low_percent"),
    *("ef_high_percent", "ef_annulus_percent", "decision", "counts", "uncertainty"),
)
Row = dict[str, Any]


def refresh_studies(ledger: Ledger, *, fix_ids: bool = False) -> None:
    """Bring the summaries up to date. With `fix_ids`, named studies keep their ids for good."""
    while ledger.connection.execute("SELECT 1 FROM stale LIMIT 1").fetchall():
        with ledger.connection as sql:
            sql.execute("BEGIN IMMEDIATE")
            for (group,) in sql.execute(f"SELECT * FROM stale LIMIT {_GROUPS_AT_ONCE}").fetchall():
                _refresh_group(sql, group)
    if fix_ids:
        with ledger.connection as sql:
            query = (
                "SELECT named_study, min(digest) FROM files WHERE named_study NOTNULL GROUP BY 1"
            )
            ids = [(name, opaque_id(name, salt)) for name, salt in sql.execute(query).fetchall()]
            sql.executemany("INSERT OR IGNORE INTO study_ids VALUES (?, ?)", ids)


def unreported_studies(ledger: Ledger) -> set[str]:
    """The studies that have changed since their reports were written."""
    query = "SELECT study_id FROM studies WHERE NOT reported"
    return {row[0] for row in ledger.connection.execute(query).fetchall()}


def mark_reported(ledger: Ledger, summaries: list[Row]) -> None:
    """Note that reports show these summaries, unless a study has changed again meanwhile."""
    with ledger.connection as sql:
        pairs = [(each["study_id"], json.dumps(each)) for each in summaries]
        sql.executemany("UPDATE studies SET reported = 1 WHERE study_id = ? AND summary = ?", pairs)


def _refresh_group(sql: sqlite3.Connection, group: str) -> None:
    query = f"{FILES} WHERE {GROUPING.format('files.')} = ? ORDER BY number"
    rows = [file_row(row) for row in sql.execute(query, [group]).fetchall()]
    sql.execute("DELETE FROM stale WHERE grouping = ?", [group])
    sql.execute("DELETE FROM studies WHERE grouping = ?", [group])
    studies: dict[Identity, list[Row]] = defaultdict(list)
    for row in rows:
        row["facts"] = json.loads(row["header"]) | {
            k: v for k, v in row["said"].items() if k != "patient"
        }
    for row, identity in zip(rows, split_group([_identity(row) for row in rows]), strict=True):
        studies[identity].append(row)
    several_patients = len({identity.patient for identity in studies}) > 1
    for identity, members in studies.items():
        named = members[0]["named_study"] or members[0]["own_study"]
        study_id = _group_id(sql, rows)
        if several_patients or identity.stage:
            study_id = opaque_id(study_id, several_patients and identity.patient, identity.stage)
        _mark_duplicates(members)
        summary = _summary(study_id, members, several_patients)
        # A lone video is a study only once it has been measured.
        summary["listed"] = bool(
            named or any(m["status"] in MEASURED or m.get("decision") for m in members)
        )
        sql.executemany(
            "UPDATE files SET study_id = ?, duplicate = ? WHERE number = ?",
            [(study_id, row["duplicate"], row["file"]) for row in members],
        )
        values = (study_id, group, members[0]["file"], json.dumps(summary))
        sql.execute("REPLACE INTO studies VALUES (?, ?, ?, 0, ?)", values)


def _identity(row: Row) -> Identity:
    marks = (*row["facts"].get("patient", (None, None)), row["said"].get("patient"))
    return Identity(marks, row["facts"].get("stage"))


def _group_id(sql: sqlite3.Connection, rows: list[Row]) -> str:
    """The `study_id` of a group of files, before it is split by patient or stage.

    A name such as a record number is short enough to guess from its hash, so a named study's id is
    salted with the part of a clip's checksum that no table shows.
    """
    if not (name := rows[0]["named_study"]):
        return str(rows[0]["own_study"] or opaque_id(rows[0]["clip_id"]))
    fixed = sql.execute("SELECT study_id FROM study_ids WHERE named_study = ?", [name]).fetchall()
    salt = min((row["digest"] for row in rows if row["digest"]), default=None)
    return str(fixed[0][0]) if fixed else opaque_id(name, salt)


def _mark_duplicates(members: list[Row]) -> None:
    """Mark all but the least doubtful of the files with one SOPInstanceUID or the same bytes."""
    seen = set()
    for row in sorted(members, key=lambda r: (r["status"] not in MEASURED, r["uncertainty"] or 0)):
        key = row["instance"] or row["clip_id"] or row["file"]
        row["duplicate"] = key in seen
        seen.add(key)


def _summary(study_id: str, members: list[Row], several_patients: bool) -> Row:
    """The study's cells in `studies.csv`, and under `clips`, what a list of its clips shows."""
    counted = [row for row in members if not row["duplicate"]]
    measured = [row for row in counted if row["status"] in MEASURED]
    stored = [json.loads(row["contribution"]) for row in measured]
    references = {name: {row[name] for row in members if name in row} for name in REFERENCES}
    notes = [found("mixed_patients")] if several_patients else []
    if any(len(values) > 1 for values in references.values()):
        notes.append(found("references_differ"))
    study = combine(
        [Contribution.from_json(each) for each in stored if each], _body(members), notes
    )
    used = [row for row in measured if row["clip_id"] in study.clips_used]
    return study.row() | {
        **{name: values.pop() if len(values) == 1 else None for name, values in references.items()},
        "study_id": study_id,
        "stage": members[0]["facts"].get("stage"),
        "files": len(counted),
        "measured_clips": len(measured),
        "files_used": " ".join(str(row["file"]) for row in used),
        "corrected": " ".join(sorted({row["view"] for row in used if row["corrected"]})),
        "clips": [
            {name: row.get(name) for name in _CLIP_FIELDS} | {"used": row in used}
            for row in counted
            if row["stored"]
        ],
    }


def _body(members: list[Row]) -> Body:
    """The patient's sex and size: the manifest's, or else the headers', where the files agree."""

    def agreed(name: str) -> Any:
        values = {row["said"].get(name) for row in members} - {None}
        values = values or {row["facts"].get(name) for row in members} - {None}
        return values.pop() if len(values) == 1 else None

    return Body.plausible(agreed("sex"), agreed("height_cm"), agreed("weight_kg"))
