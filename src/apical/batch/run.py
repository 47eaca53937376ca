"""A whole run: list the files, sort them by header, analyse what is left, write the tables."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path

from filelock import FileLock, Timeout

from apical.batch.inventory import content_digest, inspect, unopened
from apical.batch.job import Job
from apical.batch.manifest import Facts, Manifest
from apical.batch.walk import absolute, source_text, walk
from apical.batch.workers import Crew, available_cores, local_crew
from apical.core.errors import ApicalError
from apical.core.settings import Settings
from apical.io.atomic import PARTIAL_PREFIX
from apical.store import layout
from apical.store.ledger import Ledger, open_ledger
from apical.store.listing import file_rows, settle
from apical.ventricle.card import read_card

Progress = Callable[[str, int, int], None]
"""Told a stage's name, how much of it is done, and its size."""
_PAGE, _ROWS_SHOWN = 500, 20


@dataclass(frozen=True)
class Options:
    """A run's choices beyond each clip's settings."""

    settings: Settings = field(default_factory=Settings)
    model: Path | None = None
    device: str = "cpu"
    manifest: Path | None = None
    study_by_folder: bool = False
    numbered_frames: bool = False
    dicom_sr: bool = False
    workers: int | None = None
    scheduler: str | None = None
    timeout_s: float = 900.0


@dataclass(frozen=True)
class Summary:
    """What became of this run's inputs."""

    counts: Counter[str]
    analysed: int
    """How many clips this run worked on."""
    rows: list[dict[str, object]]
    """Every row of a small run, and a large one's first failures."""


def analyze_files(
    inputs: Sequence[Path], out: Path, options: Options, progress: Progress = lambda *_: None
) -> Summary:
    """Bring `out` up to date with the inputs. Whatever stops it, the same call finishes the job."""
    manifest = Manifest(options.manifest) if options.manifest else None
    inputs = inputs or (manifest.paths() if manifest else [])
    if not any(os.path.lexists(path) for path in inputs):
        raise ApicalError("found no such file or folder; check the path")
    if any(path.resolve() == out.resolve() for path in inputs):
        raise ApicalError("the output folder is also an input; choose another")
    if out.exists() and not out.is_dir():
        raise ApicalError("the output is a file; give a folder")
    out, checksum = absolute(out), _model_checksum(options)
    with _claimed(out), open_ledger(out, create=True) as ledger:
        run = _Run(ledger, options, manifest, checksum, progress)
        run.list_files(inputs)
        analysed = run.analyse(run.take_inventory())

        from apical.report.publish import publish

        progress("Writing the tables", 0, 1)
        settle(ledger)
        publish(ledger, dicom_sr=options.dicom_sr)
        ours = "key IN (SELECT key FROM inputs)"
        counts = Counter(row[0] for row in ledger.sql(f"SELECT status FROM listing WHERE {ours}"))
        shown = ours if counts.total() <= _ROWS_SHOWN else f"{ours} AND status = 'failed'"
        return Summary(
            counts, analysed, list(file_rows(ledger, shown, f"rowid LIMIT {_ROWS_SHOWN}"))
        )


@dataclass(frozen=True)
class _Run:
    ledger: Ledger
    options: Options
    manifest: Manifest | None
    model_sha256: str | None
    progress: Progress

    def list_files(self, inputs: Sequence[Path]) -> None:
        paths = walk(inputs, numbered_frames=self.options.numbered_frames)
        paths = self.manifest.matched(paths) if self.manifest else paths
        for table in ("inputs", "pending"):
            self.ledger.sql(f"CREATE TEMP TABLE {table} (path BLOB PRIMARY KEY, key TEXT)")
        self.ledger.sql("CREATE TEMP TABLE claimed (clip_id TEXT PRIMARY KEY)")
        self.progress("Listing the files", 0, 1)
        self.ledger.sql_each(
            "INSERT OR IGNORE INTO inputs VALUES (?, ?)",
            ((os.fsencode(path), layout.opaque_id(source_text(path))) for path in paths),
        )
        self.ledger.add_sources(source_text(path) for path, _ in self._each("inputs"))

    def take_inventory(self) -> int:
        """Settle what headers can, and return the number of files that need more."""
        total, pending = self.ledger.sql("SELECT count(*) FROM inputs").fetchone()[0], 0
        for done, (path, key) in enumerate(self._each("inputs"), 1):
            known, facts = self.ledger.entry(key), self._facts(path)
            folder = ("folder", source_text(path.parent)) if self.options.study_by_folder else None
            study = ("manifest", facts.study) if facts.study else folder
            entry = inspect(path, key, known)._replace(
                named_study=study and layout.opaque_id(study), reference_ef=facts.reference_ef
            )
            if entry != known:
                self.ledger.put_entry(entry)
            if entry.clip_id and self._done(job := self._job(path, entry.clip_id)):
                self._claim(job)
            elif not entry.status:
                self.ledger.sql("INSERT INTO pending VALUES (?, ?)", [os.fsencode(path), key])
                pending += 1
            if done % _PAGE == 0:
                self.ledger.commit()
                self.progress("Reading headers", done, total)
        self.ledger.commit()
        return pending

    def analyse(self, pending: int) -> int:
        """Work through the pending files, and return the number of clips among them."""
        if not pending:
            return 0
        analysed = passed_over = 0

        def jobs() -> Iterator[Job]:
            nonlocal passed_over
            for path, key in self._each("pending"):
                job = self._identified(path, key)
                if job and self._claim(job) and not self._done(job):
                    yield job
                else:
                    passed_over += 1
            import_module("apical.report.publish")  # While the last clips are being analysed.

        self.progress("Analysing", 0, pending)
        with self._crew(pending) as crew:
            for job, record, final in crew.outcomes(jobs()):
                self.ledger.put_clip(job.clip_id, job.recipe if final else None, record)
                self.ledger.commit()
                analysed += 1
                self.progress("Analysing", analysed + passed_over, pending)
        return analysed

    def _identified(self, path: Path, key: str) -> Job | None:
        entry = self.ledger.entry(key)
        assert entry is not None
        try:
            digest = entry.digest or content_digest(path)
            entry = entry._replace(digest=digest, clip_id=digest[: layout.ID_LENGTH])
        except OSError as error:
            entry = unopened(key, error)._replace(named_study=entry.named_study)
        self.ledger.put_entry(entry)
        self.ledger.commit()
        return self._job(path, entry.clip_id) if entry.clip_id else None

    def _claim(self, job: Job) -> bool:
        """Whether this is the first file with its bytes, which then speaks for the rest."""
        return bool(
            self.ledger.sql("INSERT OR IGNORE INTO claimed VALUES (?)", [job.clip_id]).rowcount
        )

    def _done(self, job: Job) -> bool:
        known = self.ledger.clip(job.clip_id)
        if known is None or known["recipe"] != job.recipe:
            return False
        return not known["stored"] or (job.folder / layout.RESULT).exists()

    def _job(self, path: Path, clip_id: str) -> Job:
        options, facts = self.options, self._facts(path)
        said = {name: getattr(facts, name) for name in ("view", "spacing_mm", "fps")}
        settings = replace(options.settings, **{name: each for name, each in said.items() if each})
        model = options.model and options.model.resolve()
        return Job(
            path, self.ledger.out, clip_id, settings, model, self.model_sha256, options.device
        )

    def _facts(self, path: Path) -> Facts:
        return self.manifest.facts(path) if self.manifest else Facts()

    def _crew(self, pending: int) -> AbstractContextManager[Crew]:
        options, cores = self.options, available_cores()
        if options.scheduler:
            from apical.batch.cluster import cluster_crew

            return cluster_crew(options.scheduler, options.timeout_s)
        workers = min(options.workers or cores, pending)
        threads = max(1, min(cores, options.workers or cores) // workers)
        return local_crew(workers, threads, options.timeout_s)

    def _each(self, table: str) -> Iterator[tuple[Path, str]]:
        """A temporary table's rows in order, a page at a time, so that no read stays open."""
        query, last = f"SELECT * FROM {table} WHERE path > ? ORDER BY path LIMIT {_PAGE}", b""
        while page := self.ledger.sql(query, [last]).fetchall():
            yield from ((Path(os.fsdecode(path)), key) for path, key in page)
            last = page[-1][0]


def _model_checksum(options: Options) -> str | None:
    if options.settings.unsupervised:
        return None
    if options.device != "cpu" and not options.scheduler:
        from apical.ventricle.model import execution_provider

        execution_provider(options.device)
    return read_card(options.model).sha256


@contextmanager
def _claimed(out: Path) -> Iterator[None]:
    """The output folder, for this run alone and cleared of what a stopped run left half written."""
    names = (layout.CLIPS, layout.BEATS, layout.STUDIES, layout.AGREEMENT, layout.INDEX)
    foreign = [name for name in names if (out / name).exists()]
    if (
        foreign
        and not (out / layout.LEDGER).exists()
        and not any(out.glob(f"clip-*/{layout.RESULT}"))
    ):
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
