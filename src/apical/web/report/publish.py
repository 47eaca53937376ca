"""Bring an output folder's tables and pages up to date with its ledger and its corrections."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from filelock import FileLock

from apical.core.errors import ApicalError, UnwrittenError
from apical.core.settings import MEASURED
from apical.results import layout
from apical.results.clip import open_clip
from apical.results.following import follow_folders
from apical.results.ledger import Ledger
from apical.results.listing import Listing, snapshot
from apical.results.studies import mark_reported, unreported_studies
from apical.web.report.agreement import comparisons, write_agreement
from apical.web.report.clip_files import write_clip_files
from apical.web.report.pages import write_index, write_study_report
from apical.web.report.rows import clip_rows, study_table
from apical.web.report.tables import BEAT_COLUMNS, CLIP_COLUMNS, write_table
from apical.web.report.upgrade import secure_pictures

_MOST_NAMED = 5


class _Attempts:
    """Notes each file that cannot be written, so that the others still are."""

    def __init__(self) -> None:
        self.faults: list[str] = []

    @contextmanager
    def at(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            in_use = isinstance(error, PermissionError)
            hint = "; it may be open in another program, such as Excel" if in_use else ""
            self.faults.append(f"{name} ({error.strerror}{hint})")


def publish(ledger: Ledger, progress: Callable[[str, int, int], None] = lambda *_: None) -> None:
    """Write every table, and each page that is outdated or missing.

    Raises `UnwrittenError`, naming the files, if some could not be written. The rest have been.
    """
    out, attempts = ledger.out, _Attempts()
    with FileLock(out / ".tables.lock"):
        follow_folders(ledger)
        changed = unreported_studies(ledger)
        with snapshot(ledger) as listing:
            with attempts.at(layout.CLIPS):
                write_table(out / layout.CLIPS, CLIP_COLUMNS, clip_rows(listing))
            with attempts.at(layout.BEATS):
                write_table(out / layout.BEATS, BEAT_COLUMNS, listing.beats())
            with attempts.at(layout.STUDIES):
                identify = bool(ledger.remembered("identify"))
                write_table(out / layout.STUDIES, *study_table(listing, identify=identify))
            _write_clip_pages(ledger, listing, attempts, progress)
            _write_study_pages(ledger, listing, changed, attempts, progress)
            compared = comparisons(listing)
            with attempts.at(layout.AGREEMENT):
                write_agreement(ledger, compared)
            with attempts.at(layout.INDEX):
                write_index(listing, compared)
            wanted = bool(ledger.remembered("dicom_sr"))
            if wanted or (out / layout.STRUCTURED_REPORTS).exists():
                from apical.web.report.dicom_sr import write_structured_reports

                with attempts.at(layout.STRUCTURED_REPORTS):
                    write_structured_reports(listing, wanted=wanted)
    if faults := attempts.faults:
        more = f" and {len(faults) - _MOST_NAMED} more" if len(faults) > _MOST_NAMED else ""
        raise UnwrittenError(f"cannot write {', '.join(faults[:_MOST_NAMED])}{more}")


def _write_clip_pages(
    ledger: Ledger, listing: Listing, attempts: _Attempts, progress: Callable[[str, int, int], None]
) -> None:
    measured = listing.measured_clips()
    due = []
    for known in ledger.stored_clips():
        folder = layout.clip_folder(ledger.out, known.clip_id)
        expected = (layout.REPORT, layout.FRAMES) if known.clip_id in measured else ()
        if known.reported != known.stamp or not all((folder / name).exists() for name in expected):
            due.append(folder)
    for done, folder in enumerate(due):
        progress("Writing reports", done, len(due))
        with attempts.at(f"{folder.name}/{layout.REPORT}"):
            try:
                clip = open_clip(folder)
                write_clip_files(clip)
                ledger.mark_reported(clip.result.clip_id, clip.stamp)
            except ApicalError:
                # Its row says what is wrong. An old report would show numbers that no longer stand.
                secure_pictures(folder)
                for name in (layout.REPORT, layout.FRAMES):
                    (folder / name).unlink(missing_ok=True)


def _write_study_pages(
    ledger: Ledger,
    listing: Listing,
    changed: set[str],
    attempts: _Attempts,
    progress: Callable[[str, int, int], None],
) -> None:
    outdated = set(ledger.out.glob(f"{layout.STUDY_REPORTS}/study-*.html"))
    due: list[dict[str, Any]] = []
    written: list[dict[str, Any]] = []
    for study in listing.studies():
        path = layout.study_report(ledger.out, study["study_id"])
        if study["status"] in MEASURED:
            due += [study] if study["study_id"] in changed or path not in outdated else []
            outdated.discard(path)
    for study in due:
        progress("Writing study reports", len(written), len(due))
        with attempts.at(f"{layout.STUDY_REPORTS}/study-{study['study_id']}.html"):
            write_study_report(ledger.out, study)
            written.append(study)
    mark_reported(ledger, written)
    for path in outdated:
        with attempts.at(f"{layout.STUDY_REPORTS}/{path.name}"):
            path.unlink()
