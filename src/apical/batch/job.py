"""One clip's work, as a worker process does it. Heavy imports happen there, on first use."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apical import __version__
from apical.core.errors import ApicalError, LaterReleaseError, RefusedError
from apical.core.settings import Settings
from apical.store import layout
from apical.store.ledger import Record


@dataclass(frozen=True)
class Job:
    """All that a worker needs, on this machine or another that sees the same paths."""

    source: Path
    out: Path
    clip_id: str
    settings: Settings
    model: Path | None
    model_sha256: str | None
    device: str

    @property
    def provenance(self) -> dict[str, Any]:
        """All that decides the result, apart from the file, as `result.json` gives it."""
        spacing = self.settings.spacing_mm
        settings = vars(self.settings) | {"spacing_mm": spacing and list(spacing)}
        return {
            "apical_version": __version__,
            "model_sha256": self.model_sha256,
            "settings": settings,
        }

    @property
    def recipe(self) -> str:
        """The provenance in short."""
        return layout.opaque_id(self.provenance)

    @property
    def folder(self) -> Path:
        """Where its result goes."""
        return layout.clip_folder(self.out, self.clip_id)


def run_job(job: Job) -> Record:
    """Analyse a clip and write its folder. Raises `OSError` where that cannot be written."""
    from apical.io.read import read
    from apical.pipeline.analyze import analyze
    from apical.report.outputs import remove_outputs, write_outputs
    from apical.store.corrections import Corrections
    from apical.store.result import read_result
    from apical.store.review import Review
    from apical.ventricle.model import load_model

    try:
        earlier = Review(read_result(job.folder), Corrections())
    except LaterReleaseError as error:
        return Record("failed", str(error))
    except ApicalError:
        earlier = None
    if earlier and earlier.result.provenance == job.provenance:
        return earlier.record()
    settings = job.settings
    if not settings.unsupervised:
        load_model(job.model, job.device)  # A fault here is the whole run's, and stops it.
    try:
        clip = read(job.source, only_measurable=True)
        analysis = analyze(
            clip,
            view=settings.view,
            spacing_mm=settings.spacing_mm,
            fps=settings.fps,
            unsupervised=settings.unsupervised,
            model=job.model,
            device=job.device,
        )
    except ApicalError as error:
        record = Record("refused" if isinstance(error, RefusedError) else "failed", str(error))
    else:
        if analysis.measurement:
            return write_outputs(analysis, job.out, job.clip_id, job.provenance)
        record = Record("refused", analysis.reason, {"frames": len(clip.frames)})
    if record.status == "refused":
        if earlier and (job.folder / layout.CORRECTIONS).exists():
            # A person has looked at this clip, which outweighs a later refusal.
            return earlier.record()
        remove_outputs(job.folder)
    return record
