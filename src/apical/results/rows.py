"""The rows of the tables, with the private text that only they may show."""

from collections.abc import Collection, Iterable
from typing import Any

from apical.core.findings import Finding, found
from apical.results.columns import IDENTITY_COLUMNS, STUDY_COLUMNS
from apical.results.files import File
from apical.results.groups import Group
from apical.results.ledger import Record
from apical.results.summaries import Records, all_of

type Row = dict[str, Any]


def file_row(file: File, record: Record | None, shared_rows: Collection[str]) -> Row:
    """A file's cells, with those of its clip's `record` if it has one."""
    row: Row = {"source": file.source, "file": file.number, "clip_id": file.clip_id}
    if record:
        row |= record.row | {"status": record.status, "reason": record.reason}
    else:
        codes = file.findings or ("unsuitable" if file.status == "refused" else "")
        row |= {"status": file.status, "reason": file.reason, "findings": codes}
    row["frames"], row["stored"] = row.get("frames") or file.frames, bool(record and record.stamp)
    for name, reference in file.said.references.items() if file.said else ():
        if reference.row not in shared_rows:
            row[f"reference_{name}"] = reference.value
    return row if file.current else _noted(row, [found("file_replaced")])


def study_row(
    group: Group,
    summary: Row,
    records: Records,
    shared_rows: Collection[str],
    *,
    identify: bool,
) -> Row:
    """A study's cells. The manifest's own columns are under `columns`."""
    acted = [record.row for record in records.values() if record.acted_at]
    row: Row = summary | {
        "stage": group.stage,
        "reader": all_of(name for each in acted for name in each["readers"]),
        "rejection_words": all_of(each["rejection_words"] for each in acted),
    }
    notes = {}
    for name, references in group.references.items():
        values = {each.value for each in references if each.row not in shared_rows}
        if len(values) == 1:
            row[f"reference_{name}"] = values.pop()
        else:
            notes["references_differ" if values else "reference_shared"] = True
    said = [file.said for file in group.files if file.said]
    row["study"] = all_of(each.study for each in said)
    for name in IDENTITY_COLUMNS if identify else ():
        row[name] = all_of(getattr(file.identity, name) for file in group.files)
    ours = {*STUDY_COLUMNS, *(IDENTITY_COLUMNS if identify else ())}
    row["columns"] = {
        f"manifest_{name}" if name.casefold() in ours else name: all_of(
            each.columns.get(name) for each in said
        )
        for name in dict.fromkeys(name for each in said for name in each.columns)
    }
    return _noted(row | row["columns"], map(found, notes))


def _noted(row: Row, findings: Iterable[Finding]) -> Row:
    for finding in findings:
        row["notes"] = "; ".join(filter(None, (row.get("notes"), finding.sentence)))
        row["findings"] = f"{row.get('findings', '')} {finding.code}".strip()
    return row
