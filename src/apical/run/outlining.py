"""Outline in full a clip that a glance at a few frames refused. This needs its source file."""

from contextlib import suppress
from pathlib import Path

from apical.cine.recording import recording_digest
from apical.cine.sources import content_digest
from apical.core.errors import ApicalError
from apical.observe.ventricle.card import read_card
from apical.results.results import Results
from apical.run.job import Job
from apical.run.options import Options
from apical.run.workers import available_cores, local_workers


def outline_in_full(results: Results, clip_id: str, model: Path | None = None) -> None:
    """Analyse the clip again as before, in a process of its own, whatever view it shows."""
    result, choices = results.clip(clip_id).result, results.ledger.choices
    if result.observation.outlines is not None:
        raise ApicalError("the clip has been outlined already")
    settings = result.provenance.settings
    model = model or (Path(choices.model) if choices.model else None)
    card = None if settings.unsupervised else read_card(model)
    if card and card.sha256 != result.provenance.model_sha256:
        raise ApicalError(
            "another model analysed this clip; give that one to `apical view` as --model, or "
            "run `apical analyze` again"
        )
    source, identity = _source(results, clip_id), card.identity if card else None
    job = Job(source, results.folder, clip_id, settings, model, identity, "cpu", choices, True)
    with local_workers(1, available_cores(), Options().timeout_s) as workers:
        ((_, outcome),) = workers.outcomes([job])
    if outcome.status:
        raise ApicalError(f"the clip could not be outlined: {outcome.reason}")


def _source(results: Results, clip_id: str) -> Path:
    """A file that still holds the clip's recording."""
    for file in results.grouping.files:
        if file.clip_id == clip_id and file.source:
            digest = recording_digest if file.content else content_digest
            with suppress(OSError):
                if digest(Path(file.source)).startswith(file.content or clip_id):
                    return Path(file.source)
    raise ApicalError(
        "the clip's source file is gone or has changed; put it back where it was analysed"
    )
