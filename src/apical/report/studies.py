"""Each study's row, and agreement with reference values."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, fields
from typing import Any

from apical.core.measurement import Chamber
from apical.core.settings import MEASURED
from apical.metrics.agreement import agreement
from apical.pipeline.study import Plane, Study, combine
from apical.store.ledger import Ledger
from apical.store.listing import file_rows, study_members

STUDY_COLUMNS = (
    "study_id",
    *(each.name for each in fields(Study)),
    *("files", "measured_clips", "reference_ef_percent", "corrected"),
)
AGREEMENT_COLUMNS = ("of", "pairs", "statistic", "value", "low", "high")


def study_rows(ledger: Ledger) -> Iterator[dict[str, Any]]:
    """A row for every study, also for one with nothing to measure."""
    for study_id, members in study_members(ledger):
        counted = [row for row in members if not row["duplicate"]]
        measured = [row for row in counted if row["status"] in MEASURED]
        study = combine([plane for row in measured if (plane := _plane(row))])
        used = [row for row in measured if row["clip_id"] in (study.a4c_clip_id, study.a2c_clip_id)]
        references = {row["reference_ef"] for row in members} - {None}
        notes = [study.notes, "its files' reference EFs differ" if len(references) > 1 else ""]
        yield vars(study) | {
            "study_id": study_id,
            "files": len(counted),
            "measured_clips": len(measured),
            "reference_ef_percent": references.pop() if len(references) == 1 else None,
            "corrected": " ".join(sorted({row["view"] for row in used if row["corrected"]})),
            "notes": "; ".join(filter(None, notes)),
            "sources": [row["source"] for row in used],
        }


def clip_rows(ledger: Ledger) -> Iterator[dict[str, Any]]:
    """A row for every file."""
    for row in file_rows(ledger):
        shown = {"duplicate": bool(row["duplicate"]), "reference_ef_percent": row["reference_ef"]}
        yield row | shown


def agreement_rows(ledger: Ledger) -> list[dict[str, Any]]:
    """EF against the manifest's reference, for studies and for single clips."""
    if not ledger.sql("SELECT 1 FROM listing WHERE reference_ef IS NOT NULL").fetchone():
        return []
    clips = (row for row in clip_rows(ledger) if not row["duplicate"])
    return [*_agreement("studies", study_rows(ledger)), *_agreement("clips", clips)]


def _agreement(name: str, rows: Iterable[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    values = ((row.get("ef_percent"), row["reference_ef_percent"], row["study_id"]) for row in rows)
    triples = [each for each in values if None not in each]
    if triples:
        found = asdict(agreement(*zip(*triples, strict=True)))
        pairs = found.pop("pairs")
        for statistic, estimate in found.items():
            yield {"of": name, "pairs": pairs, "statistic": statistic, **estimate}


def _plane(row: Mapping[str, Any]) -> Plane | None:
    stored = json.loads(row["plane"])
    if stored is None:
        return None
    ed, es = (Chamber(**each) for each in stored["ventricle"])
    atrium = stored["atrium"] and Chamber(**stored["atrium"])
    return Plane(
        row["clip_id"], stored["view"], (ed, es), atrium, stored["calibrated"], row["doubt"]
    )
