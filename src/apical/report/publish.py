"""Bring an output folder's tables and pages up to date with its ledger and its corrections."""

from pathlib import Path

from filelock import FileLock

from apical.core.errors import ApicalError
from apical.report.pages import write_index, write_report
from apical.report.studies import (
    AGREEMENT_COLUMNS,
    STUDY_COLUMNS,
    agreement_rows,
    clip_rows,
    study_rows,
)
from apical.report.tables import BEAT_COLUMNS, CLIP_COLUMNS, write_table
from apical.store import layout
from apical.store.ledger import Ledger, Record
from apical.store.listing import beat_rows, make_listing
from apical.store.review import open_review

_DAMAGED = -1


def publish(ledger: Ledger, *, dicom_sr: bool = False) -> None:
    """Write every table and the index. Structured reports that exist are kept true as well."""
    out = ledger.out
    with FileLock(out / ".tables.lock"):
        follow_all_corrections(ledger)
        make_listing(ledger)
        write_table(out / layout.CLIPS, CLIP_COLUMNS, clip_rows(ledger))
        write_table(out / layout.BEATS, BEAT_COLUMNS, beat_rows(ledger))
        write_table(out / layout.STUDIES, STUDY_COLUMNS, study_rows(ledger))
        if agreement := agreement_rows(ledger):
            write_table(out / layout.AGREEMENT, AGREEMENT_COLUMNS, agreement)
        else:
            (out / layout.AGREEMENT).unlink(missing_ok=True)
        write_index(ledger, agreement)
        if dicom_sr or (out / layout.STRUCTURED_REPORTS).exists():
            from apical.report.dicom_sr import write_structured_reports

            write_structured_reports(out, study_rows(ledger), only_existing=not dicom_sr)


def follow_all_corrections(ledger: Ledger) -> None:
    """Measure a clip again, and rewrite its report, wherever its corrections have changed."""
    query = "SELECT clip_id, recipe, corrections_stamp FROM clips WHERE stored"
    changed = [
        (clip_id, recipe, stamp)
        for clip_id, recipe, known in ledger.sql(query)
        if (stamp := _stamp(layout.clip_folder(ledger.out, clip_id) / layout.CORRECTIONS)) != known
    ]
    for each in changed:
        _follow(ledger, *each)


def _follow(ledger: Ledger, clip_id: str, recipe: str | None, stamp: int) -> None:
    folder = layout.clip_folder(ledger.out, clip_id)
    try:
        review = open_review(folder)
        record = review.record()
        write_report(review)
    except ApicalError as error:
        # The automatic values must not stand in for corrections that cannot be read.
        record, stamp = Record("failed", str(error), doubt=9.0), _DAMAGED
    ledger.put_clip(clip_id, recipe, record, stamp)
    ledger.commit()


def _stamp(path: Path) -> int:
    try:
        found = path.stat()
    except FileNotFoundError:
        return 0
    return hash((found.st_mtime_ns, found.st_size, found.st_ino))
