"""A whole run: list the files, sort them by header, analyse what is left, write the tables."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import batched
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from apical.cine.sources import source_exists
from apical.core.atomic import PARTIAL_PREFIX
from apical.core.errors import ApicalError, UnwrittenError
from apical.observe.ventricle.card import read_card
from apical.results import layout
from apical.results.entries import Entry, Said
from apical.results.ledger import Ledger, open_ledger
from apical.results.listing import Listing
from apical.results.private import seal, unseal
from apical.run.inventory import Inventory, forget_departed, identified, place_of
from apical.run.job import Job
from apical.run.manifest import Manifest
from apical.run.options import Options
from apical.run.walk import absolute, walk
from apical.run.workers import Workers, available_cores, local_workers

Progress = Callable[[str, int, int], None]
"""Told a stage's name, how much of it is done, and its size."""
_PAGE, _ROWS_SHOWN = 500, 20


@dataclass(frozen=True)
class Summary:
    """What became of this run's inputs."""

    counts: Counter[str]
    analysed: int
    """How many clips this run worked on."""
    rows: list[dict[str, Any]]
    """Every row of a small run, and a large one's first failures."""
    remarks: list[str]
    """What the user should know, such as a manifest's row that matched nothing."""
    unwritten: str | None
    """Which outputs could not be written, and why."""


def analyze_files(
    inputs: Sequence[Path], out: Path, options: Options, progress: Progress = lambda *_: None
) -> Summary:
    """Bring `out` up to date with the inputs. Whatever stops it, the same call finishes the job."""
    manifest = Manifest.read(options.manifest) if options.manifest else None
    inputs = inputs or (manifest.paths() if manifest else [])
    if not any(path.is_symlink() or source_exists(path) for path in inputs):
        raise ApicalError("found no such file or folder; check the path")
    if any(path.resolve() == out.resolve() for path in inputs):
        raise ApicalError("the output folder is also an input; choose another")
    if out.exists() and not out.is_dir():
        raise ApicalError("the output is a file; give a folder")
    out, model_identity = absolute(out), _model_identity(options)
    with _claimed(out), open_ledger(out, create=True) as ledger:
        progress("Listing the files", 0, 1)
        # As text, since half a million Path objects would take ten times the memory.
        paths = {str(path) for path in walk(inputs, numbered_frames=options.numbered_frames)}
        paths |= set(map(str, manifest.check(map(Path, paths)) if manifest else ()))
        remarks = list(manifest.remarks) if manifest else []
        if ledger.remembered("identify") and not options.identify:
            remarks.append("without --identify, studies.csv no longer names the patients")
        run = _Run(ledger, options, model_identity, progress)
        analysed = run.analyse(
            run.take_inventory(sorted(paths), _inventory(ledger, options, manifest))
        )
        places = {place_of(Path(path)) for path in paths}
        unwritten = _finish(ledger, paths, not (manifest or options.forget_manifest), progress)
        listing = Listing(ledger)
        statuses = [pair for pair in listing.statuses() if pair[0] in places]
        few = len(statuses) <= _ROWS_SHOWN
        shown = [place for place, status in statuses if few or status == "failed"][:_ROWS_SHOWN]
        rows = sorted(map(listing.file_at, shown), key=lambda row: row["file"])
        return Summary(
            Counter(status for _, status in statuses), analysed, rows, remarks, unwritten
        )


def _inventory(ledger: Ledger, options: Options, manifest: Manifest | None) -> Inventory:
    """Remember this run's choices, and fill in from earlier runs those that it leaves open."""
    choices = {"study_by_folder": options.study_by_folder, "dicom_sr": options.dicom_sr}
    ledger.remember(
        **{k: v for k, v in choices.items() if v is not None}, identify=options.identify
    )
    if is_new := bool(manifest or options.forget_manifest):
        ledger.remember(manifest=seal(manifest.as_json()) if manifest else None)
    elif earlier := unseal(ledger.remembered("manifest")):
        manifest = Manifest.from_json(earlier)
    by_folder = bool(ledger.remembered("study_by_folder"))
    return Inventory(ledger, manifest, is_new, by_folder, options.identify)


def _finish(ledger: Ledger, paths: set[str], same_manifest: bool, progress: Progress) -> str | None:
    """Tidy the ledger and write the tables; return what could not be written."""
    from apical.results.following import adopt_folders, follow_folders
    from apical.results.studies import refresh_studies
    from apical.web.report.publish import publish

    progress("Writing the tables", 0, 1)
    adopt_folders(ledger)
    forget_departed(ledger, paths, keep_listed=same_manifest)
    follow_folders(ledger)
    refresh_studies(ledger, fix_ids=True)
    try:
        publish(ledger, progress)
    except UnwrittenError as error:
        return str(error)
    finally:
        ledger.keep_copy()
    return None


class _Run:
    def __init__(
        self, ledger: Ledger, options: Options, model_identity: str | None, progress: Progress
    ) -> None:
        self.ledger, self.options, self.progress = ledger, options, progress
        self._model = (options.model and options.model.resolve(), model_identity, options.device)
        self._taken: set[str] = set()

    def take_inventory(self, paths: list[str], inventory: Inventory) -> list[str]:
        """Settle what headers can, and return the files that need more."""
        pending = []
        for number, page in enumerate(batched(paths, _PAGE, strict=False)):
            self.progress("Reading headers", number * _PAGE, len(paths))
            changed: list[Entry] = []
            for path in page:
                entry, to_store = inventory.entries(Path(path))
                changed += to_store
                if entry.status:
                    continue
                if entry.clip_id and self._done(self._job(Path(path), entry)):
                    self._taken.add(entry.clip_id)
                else:
                    pending.append(path)
            self.ledger.put_entries(changed)
        return pending

    def analyse(self, pending: list[str]) -> int:
        """Work through the pending files, and return the number of clips among them."""
        if not pending:
            return 0
        analysed = passed_over = 0

        def jobs() -> Iterator[Job]:
            nonlocal passed_over
            for path in map(Path, pending):
                if job := self._first_with_its_bytes(path):
                    yield job
                else:
                    passed_over += 1
            import_module("apical.web.report.publish")  # While the last clips are being analysed.

        self.progress("Analysing", 0, len(pending))
        with self._workers(len(pending)) as workers:
            for job, record in workers.outcomes(jobs()):
                made_from = None if record.try_again else job.made_from
                self.ledger.put_clip(job.clip_id, record, made_from=made_from)
                analysed += 1
                self.progress("Analysing", analysed + passed_over, len(pending))
        return analysed

    def _first_with_its_bytes(self, path: Path) -> Job | None:
        """A file's job, unless another file with the same bytes speaks for it or it is done."""
        known = self.ledger.entry(place_of(path))
        assert known is not None
        entry = identified(path, known)
        self.ledger.put_entries([entry])
        if entry.status or not entry.clip_id or entry.clip_id in self._taken:
            return None
        self._taken.add(entry.clip_id)
        return None if self._done(job := self._job(path, entry)) else job

    def _done(self, job: Job) -> bool:
        known = self.ledger.clip(job.clip_id)
        if known is None or known.made_from != job.made_from:
            return False
        return not known.stored or (bool(known.stamp) and (job.folder / layout.RESULT).exists())

    def _job(self, path: Path, entry: Entry) -> Job:
        said = Said.from_text(entry.said).known()
        own = {name: said[name] for name in ("view", "spacing_mm", "fps") if name in said}
        settings = replace(self.options.settings, **own)
        return Job(path, self.ledger.out, str(entry.clip_id), settings, *self._model)

    def _workers(self, pending: int) -> AbstractContextManager[Workers]:
        options, cores = self.options, available_cores()
        if options.scheduler:
            from apical.run.cluster import cluster_workers

            return cluster_workers(options.scheduler, options.timeout_s)
        workers = min(options.workers or cores, pending)
        threads = max(1, min(cores, options.workers or cores) // workers)
        return local_workers(workers, threads, options.timeout_s)


def _model_identity(options: Options) -> str | None:
    if options.settings.unsupervised:
        return None
    if options.device != "cpu" and not options.scheduler:
        from apical.observe.ventricle.model import execution_provider

        execution_provider(options.device)
    return read_card(options.model).identity


@contextmanager
def _claimed(out: Path) -> Iterator[None]:
    """The output folder, for this run alone and cleared of what a stopped run left half written."""
    names = (layout.CLIPS, layout.BEATS, layout.STUDIES, layout.AGREEMENT, layout.INDEX)
    foreign = [name for name in names if (out / name).exists()]
    marks = (layout.LEDGER, layout.LEDGER_COPY, f"clip-*/{layout.RESULT}")
    if foreign and not any(any(out.glob(mark)) for mark in marks):
        raise ApicalError(f"the output folder holds a {foreign[0]} of its own; choose another")
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".run.lock").acquire(timeout=1)
    except Timeout:
        raise ApicalError("another run is writing to this output folder; wait for it") from None
    with lock:
        with FileLock(out / ".tables.lock"):
            for leftover in out.glob(f"{PARTIAL_PREFIX}*"):
                shutil.rmtree(leftover, True) if leftover.is_dir() else leftover.unlink()
        yield
