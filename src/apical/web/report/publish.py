"""Bring an output folder's tables and pages up to date with its results."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from apical.core.atomic import locked, write_bytes
from apical.core.errors import ApicalError, UnwrittenError
from apical.core.settings import MEASURED
from apical.results import layout
from apical.results.exams import stress_exams
from apical.results.journal import write_journal
from apical.results.nameless import nameless_files
from apical.results.results import Results
from apical.web.cohort.publish import write_cohort
from apical.web.report.agreement import comparisons, write_agreement
from apical.web.report.clip_files import VIDEOS, wanted_videos, write_clip_files
from apical.web.report.overview import exam_page
from apical.web.report.pages import stress_page, write_index, write_study_report
from apical.web.report.tables import write_table

_MOST_NAMED = 5


def publish(results: Results, progress: Callable[[str, int, int], None] = lambda *_: None) -> None:
    """Write every table, and each page that is outdated or missing.

    Raises `UnwrittenError`, naming the files, if some could not be written. The rest have been.
    """
    with locked(results.folder / layout.TABLES_LOCK, "", wait_s=-1):
        results.refresh(folders=True)
        results.ledger.written.follow()
        writer = _Writer(results, progress)
        try:
            writer.write_all()
        finally:
            results.ledger.written.save()
            results.save_cache()
    if faults := writer.faults:
        more = f" and {len(faults) - _MOST_NAMED} more" if len(faults) > _MOST_NAMED else ""
        raise UnwrittenError(f"cannot write {', '.join(faults[:_MOST_NAMED])}{more}")


class _Writer:
    """Notes each file that cannot be written, so that the others still are."""

    def __init__(self, results: Results, progress: Callable[[str, int, int], None]) -> None:
        self._results, self._out, self._progress = results, results.folder, progress
        self._written, self._choices = results.ledger.written, results.ledger.choices
        self.faults: list[str] = []

    def write_all(self) -> None:
        results = self._results
        tables = {
            layout.CLIPS: results.clip_table,
            layout.BEATS: results.beat_table,
            layout.STUDIES: results.study_table,
        }
        for name, table in tables.items():
            with self._attempt(name):
                write_table(self._out / name, *table())
        self._write_nameless_list()
        self._write_clip_pages()
        self._write_study_pages()
        self._write_stress_pages()
        write_cohort(results, self._attempt, self._progress)
        compared = comparisons(results)
        with self._attempt(layout.AGREEMENT):
            write_agreement(results.ledger, compared)
        with self._attempt(layout.INDEX):
            write_index(results, compared)
        if self._choices.dicom_sr or (self._out / layout.STRUCTURED_REPORTS).exists():
            from apical.web.report.dicom_sr import write_structured_reports

            with self._attempt(layout.STRUCTURED_REPORTS):
                write_structured_reports(results, wanted=bool(self._choices.dicom_sr))

    def _write_nameless_list(self) -> None:
        """With it, the studies stay whole in a folder that has lost `private`."""
        stamp, path = self._results.ledger.files.stamp, self._out / layout.LEDGER
        if not path.exists() or (stamp and stamp != self._written.items.get(layout.LEDGER)):
            with self._attempt(layout.LEDGER):
                write_journal(path, nameless_files(self._results.grouping, new_ids=False))
                self._written.put(layout.LEDGER, stamp)

    def _write_clip_pages(self) -> None:
        due = []
        for clip_id, record in self._results.shown():
            folder = layout.clip_folder(self._out, clip_id)
            present = {path.name for path in folder.glob("*")}
            pages = {layout.REPORT, layout.FRAMES} if record.status in MEASURED else set()
            whole = pages <= present and wanted_videos(self._choices, present) == present & {
                *VIDEOS
            }
            if not whole or self._written.items.get(folder.name) != record.page_stamp:
                due.append((clip_id, folder, record.page_stamp))
        for done, (clip_id, folder, stamp) in enumerate(due):
            self._progress("Writing reports", done, len(due))
            with self._attempt(f"{folder.name}/{layout.REPORT}"):
                self._written.put(folder.name, None)
                try:
                    clip = self._results.clip(clip_id)
                except ApicalError:
                    # Its row says what is wrong. An old report's numbers no longer stand.
                    for name in (layout.REPORT, layout.FRAMES):
                        (folder / name).unlink(missing_ok=True)
                    continue
                write_clip_files(clip, self._choices)
                self._written.put(folder.name, stamp)

    def _write_study_pages(self) -> None:
        outdated, due = set(self._out.glob(f"{layout.STUDY_REPORTS}/study-*.html")), []
        for group in self._results.grouping:
            summary, path = self._results.summary(group), layout.study_report(self._out, group.id)
            if summary.row["status"] in MEASURED:
                stamp = summary.stamp + (exam_page(self._results, group) or "")
                if path not in outdated or self._written.items.get(path.name) != stamp:
                    due.append((path, summary, stamp))
                outdated.discard(path)
        for done, (path, summary, stamp) in enumerate(due):
            self._progress("Writing study reports", done, len(due))
            with self._attempt(f"{layout.STUDY_REPORTS}/{path.name}"):
                write_study_report(self._results, summary.row)
                self._written.put(path.name, stamp)
        self._remove(outdated)

    def _write_stress_pages(self) -> None:
        results, folder = self._results, self._out / layout.STUDY_REPORTS
        outdated = set(folder.glob("stress-*.html"))
        for stages in dict.fromkeys(stress_exams(results.grouping).values()):
            path = folder / str(exam_page(results, stages[0]))
            stamp = layout.opaque_id([results.summary(stage).stamp for stage in stages])
            if path not in outdated or self._written.items.get(path.name) != stamp:
                with self._attempt(f"{layout.STUDY_REPORTS}/{path.name}"):
                    folder.mkdir(exist_ok=True)
                    write_bytes(path, stress_page(results, stages).encode())
                    self._written.put(path.name, stamp)
            outdated.discard(path)
        self._remove(outdated)

    def _remove(self, pages: Iterable[Path]) -> None:
        for path in pages:
            with self._attempt(f"{layout.STUDY_REPORTS}/{path.name}"):
                path.unlink()
                self._written.put(path.name, None)

    @contextmanager
    def _attempt(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            in_use = isinstance(error, PermissionError)
            hint = "; it may be open in another program, such as Excel" if in_use else ""
            self.faults.append(f"{name} ({error.strerror}{hint})")
        except ApicalError as error:
            self.faults.append(f"{name} ({error})")
