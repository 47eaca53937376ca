"""Outline in full a clip that a glance at a few frames refused. This needs its source file."""

from contextlib import suppress
from pathlib import Path

from apical.cine.sources import content_digest
from apical.core.errors import ApicalError
from apical.core.settings import Settings
from apical.observe.ventricle.card import read_card
from apical.results.clip import StoredClip
from apical.results.ledger import Ledger
from apical.results.listing import Listing
from apical.run.job import Job
from apical.run.options import Options
from apical.run.workers import available_cores, local_workers


def outline_in_full(ledger: Ledger, clip: StoredClip, model: Path | None) -> None:
    """Analyse the clip again as before, in a process of its own, whatever view it shows."""
    result = clip.result
    if result.observation.outlines is not None:
        raise ApicalError("the clip has been outlined already")
    stored = result.provenance["settings"]
    spacing = stored["spacing_mm"]
    settings = Settings(**stored | {"spacing_mm": spacing and tuple(spacing)})
    card = None if settings.unsupervised else read_card(model)
    if card and card.sha256 != result.provenance["model_sha256"]:
        raise ApicalError(
            "another model analysed this clip; start `apical view` with that model as --model"
        )
    source, identity = _source(ledger, result.clip_id), card.identity if card else None
    job = Job(source, ledger.out, result.clip_id, settings, model, identity, "cpu", in_full=True)
    with local_workers(1, available_cores(), Options().timeout_s) as workers:
        ((_, record),) = workers.outcomes([job])
    if record.try_again or not record.stored:
        cause = "" if record.stored else f": {record.reason}"
        raise ApicalError(f"the clip could not be outlined{cause}")
    ledger.put_clip(result.clip_id, record, made_from=job.made_from)


def _source(ledger: Ledger, clip_id: str) -> Path:
    """A file that still holds the clip's bytes."""
    listing = Listing(ledger)
    for entry in ledger.entries_of(clip_id):
        if source := listing.private(entry._asdict())["source"]:
            with suppress(OSError):
                if content_digest(Path(source)).startswith(clip_id):
                    return Path(source)
    raise ApicalError(
        "the clip's source file is gone or has changed; put it back where it was analysed"
    )
