"""A whole run: list the files, sort them by header, analyse what is left, write the tables."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from msgspec import structs

from apical.cine.sources import names_in, source_exists
from apical.core.atomic import locked
from apical.core.errors import STILL, ApicalError, UnwrittenError
from apical.core.settings import Settings
from apical.observe.ventricle.card import read_card
from apical.results import layout
from apical.results.files import File, Given, merged
from apical.results.ledger import Ledger
from apical.results.replacing import remove_partial_files
from apical.run.inventory import Inventory, Progress
from apical.run.job import Job, Outcome
from apical.run.manifest import Manifest
from apical.run.opening import open_ledger
from apical.run.options import Options
from apical.run.walk import absolute, clip_parts, walk
from apical.run.workers import Workers, available_cores, local_workers

_ROWS_SHOWN, _FEWEST_FRAMES = 20, 8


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
    faults: list[str]
    """What this run was asked for and could not do, where no row says so."""


def analyze_files(
    inputs: Sequence[Path], out: Path, options: Options, progress: Progress = lambda *_: None
) -> Summary:
    """Bring `out` up to date with the inputs. Whatever stops it, the same call finishes the job."""
    manifest = Manifest.read(options.manifest) if options.manifest else None
    inputs = inputs or (
        [each for each in manifest.paths() if source_exists(each)] if manifest else []
    )
    if not any(path.is_symlink() or source_exists(path) for path in inputs):
        raise ApicalError("found no such file or folder; check the path")
    if any(path.resolve() == out.resolve() for path in inputs):
        raise ApicalError("the output folder is also an input; choose another")
    if out.exists() and not out.is_dir():
        raise ApicalError("the output is a file; give a folder")
    if options.choices.model:
        read_card(Path(options.choices.model))
    remarks: list[str] = []
    with _claimed(out := absolute(out)):
        run = _Run(open_ledger(out, remarks.append, progress), options, progress, remarks)
        progress("Listing the files", 0, 1)
        parts: set[str] = set()
        found = walk(inputs, numbered_frames=bool(run.choices.numbered_frames), parts=parts)
        # As text, since half a million Path objects would take ten times the memory.
        paths = sorted(set(map(str, found)))
        if manifest:
            manifest.check(map(Path, paths))
        run.ledger.write(layout.CHOICES, run.choices)
        inventory = Inventory(run.ledger, options, manifest)
        inventory.take(paths, parts, progress)
        remarks += manifest.remarks if manifest else []
        analysed = run.analyse(inventory)
        return run.finish(inventory.paths, analysed)


class _Run:
    def __init__(
        self, ledger: Ledger, options: Options, progress: Progress, remarks: list[str]
    ) -> None:
        self.ledger, self._options, self._progress = ledger, options, progress
        self._files, self._remarks, self._faults = ledger.files.items, remarks, list[str]()
        earlier = ledger.choices
        if earlier.identify and not options.choices.identify:
            remarks.append("without --identify, studies.csv no longer names the patients")
        model = None if options.forget_settings else earlier.model
        self.choices = merged(structs.replace(earlier, model=model, identify=None), options.choices)
        self._model = Path(self.choices.model) if self.choices.model else None
        if self._model and not self._model.exists():
            raise ApicalError(
                "the model that analysed this folder is not here; give it as --model, or use "
                "the bundled one with --forget-settings"
            )
        if options.device != "cpu" and not options.scheduler:
            import_module("apical.observe.ventricle.model").execution_provider(options.device)
        self._model_identity = read_card(self._model).identity
        self._holders: dict[str | None, set[int]] = defaultdict(set)
        """The numbers of each clip's files."""

    def analyse(self, inventory: Inventory) -> int:
        """Work through the files that are still due, and return the number of clips among them."""
        for file in self._files.values():
            if file.clip_id:
                self._holders[file.clip_id].add(file.number)
        cines = [f for n in inventory.paths if not (f := self._files[n]).status or f.clip_id]
        # Of a recording's copies, one that the manifest lists says how it is analysed.
        cines.sort(key=lambda file: (not file.said, file.number))
        taken: set[str] = set()
        due = {
            f.number: job for f in cines if f.clip_id and (job := self._due(f, inventory, taken))
        }
        if not (pending := [file for file in cines if not file.clip_id or file.number in due]):
            return 0
        for job in due.values():
            self._set_outcome(job, Outcome(final=False))
        self.ledger.files.save()
        analysed = passed_over = 0

        def jobs() -> Iterator[Job]:
            nonlocal passed_over
            for file in pending:
                if not (job := due.get(file.number)):
                    file = inventory.identified(file, inventory.paths[file.number])
                    self.ledger.put_files([file])
                    self._holders[file.clip_id].add(file.number)
                    job = self._due(file, inventory, taken) if file.clip_id else None
                if job:
                    yield job
                else:
                    passed_over += 1
            import_module("apical.web.report.publish")  # While the last clips are being analysed.

        self._progress("Analysing", 0, len(pending))
        with self._workers(len(pending)) as workers:
            for job, outcome in workers.outcomes(jobs()):
                self._keep(job, outcome)
                analysed += 1
                self._progress("Analysing", analysed + passed_over, len(pending))
        inventory.pass_on_manifest()
        return analysed

    def finish(self, paths: dict[int, str], analysed: int) -> Summary:
        """Write the tables and pages, and say what became of the run's files."""
        from apical.results.results import Results
        from apical.web.report.publish import publish

        self._progress("Writing the tables", 0, 1)
        self.ledger.files.save()
        remove_partial_files(self.ledger.out)
        results = Results(self.ledger, publish)
        try:
            publish(results, self._progress)
        except UnwrittenError as error:
            self._faults.append(f"{error}; put that right and run the same command again")
        counts, shown = Counter[str](), list[dict[str, Any]]()
        files = [self._files[number] for number in sorted(paths)]
        for row in results.file_rows(files):
            counts[row["status"]] += 1
            wanted = len(files) <= _ROWS_SHOWN or row["status"] == "failed"
            shown += [row] if wanted and len(shown) < _ROWS_SHOWN else []
        if results.grouping.shared_rows:
            self._remarks.append(
                "a row of the manifest gives a reference for several patients, dates or stages, "
                "so it is left out; give each a row of its own, with its `stage` if it has one"
            )
        if not self.choices.numbered_frames and _may_be_frames(files):
            self._remarks.append("some single frames may be those of one clip; add --frames")
        return Summary(counts, analysed, shown, self._remarks, self._faults)

    def _due(self, file: File, inventory: Inventory, taken: set[str]) -> Job | None:
        """A file's job, unless its clip is done, or another copy of it has been taken."""
        assert file.clip_id
        copies = [self._files[number] for number in sorted(self._holders[file.clip_id])]
        job = self._job(file, copies, Path(inventory.paths[file.number]))
        is_first = file.clip_id not in taken
        taken.add(file.clip_id)
        done = next((f for f in copies if f.made_from == job.made_from), None)
        if is_first and not (done and (done.status or (job.folder / layout.RESULT).exists())):
            return job if source_exists(job.source) else None
        if done := done or next((f for f in copies if f.status or f.made_from), None):
            self.ledger.put_files([_with_outcome(file, done, done.made_from)])
        return None

    def _job(self, file: File, copies: list[File], path: Path) -> Job:
        """A clip's settings are its manifest's, or else the latest that a command gave for it."""
        others = [] if self._options.forget_settings else copies
        said = [each.said.given for each in (*copies[::-1], file) if each.said]
        given = merged(Given(), *(each.given for each in (*others, file)), *said)
        settings = Settings(**{k: v for k, v in structs.asdict(given).items() if v is not None})
        identity = None if settings.unsupervised else self._model_identity
        where = (path, self.ledger.out, str(file.clip_id))
        return Job(*where, settings, self._model, identity, self._options.device, self.choices)

    def _keep(self, job: Job, outcome: Outcome) -> None:
        """Note a job's outcome. One that failed leaves an earlier result standing."""
        if outcome.status and (job.folder / layout.RESULT).exists():
            number = min(self._holders[job.clip_id])
            self._faults.append(f"file {number} keeps its earlier result: {outcome.reason}")
            outcome = Outcome(final=False)
        if outcome.record:
            self.ledger.records.put(job.clip_id, outcome.record)
            self.ledger.written.put(job.folder.name, outcome.record.page_stamp)
        self._set_outcome(job, outcome)
        for journal in (self.ledger.records, self.ledger.written, self.ledger.files):
            journal.save()

    def _set_outcome(self, job: Job, outcome: Outcome) -> None:
        made_from = job.made_from if outcome.final else None
        copies = (self._files[number] for number in self._holders[job.clip_id])
        self.ledger.put_files([_with_outcome(file, outcome, made_from) for file in copies])

    def _workers(self, pending: int) -> AbstractContextManager[Workers]:
        options, cores = self._options, available_cores()
        if options.scheduler:
            from apical.run.cluster import cluster_workers

            return cluster_workers(options.scheduler, options.timeout_s)
        workers = min(options.workers or cores, pending)
        threads = max(1, min(cores, options.workers or cores) // workers)
        return local_workers(workers, threads, options.timeout_s)


def _with_outcome(file: File, of: File | Outcome, made_from: str | None) -> File:
    return structs.replace(
        file, status=of.status, reason=of.reason, findings=of.findings, made_from=made_from
    )


def _may_be_frames(files: list[File]) -> bool:
    """Whether a folder with no cine holds stills that `--frames` would read as one."""
    folders = Counter(Path(f.source).parent for f in files if f.source and f.reason == STILL)
    with_cines = {Path(file.source).parent for file in files if file.source and file.clip_id}
    # Looking reads a folder's headers again, so a few folders stand for all.
    many = [
        f for f, count in folders.most_common() if count >= _FEWEST_FRAMES and f not in with_cines
    ]
    return any(clip_parts(folder, names_in(folder), numbered_frames=True) for folder in many[:3])


@contextmanager
def _claimed(out: Path) -> Iterator[None]:
    """The output folder, for this run alone and cleared of what a stopped run left half written."""
    names = (layout.CLIPS, layout.BEATS, layout.STUDIES, layout.AGREEMENT, layout.INDEX)
    foreign = [name for name in (*names, layout.PRIVATE) if (out / name).exists()]
    if foreign and not (layout.holds_results(out) or (out / layout.RUN_LOCK).exists()):
        raise ApicalError(f"the output folder holds a {foreign[0]} of its own; choose another")
    out.mkdir(parents=True, exist_ok=True)
    with locked(out / layout.RUN_LOCK, "another run is writing to this output folder", 0):
        remove_partial_files(out)
        yield
