"""One clip's work, as a worker process does it. Heavy imports happen there, on first use."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from apical import __version__
from apical.core import views
from apical.core.errors import ApicalError, LaterReleaseError, RefusedError, TransientError
from apical.core.settings import Settings
from apical.observe.ventricle.card import read_card
from apical.results import layout
from apical.results.entries import Record

if TYPE_CHECKING:
    from apical.results.clip import StoredClip


@dataclass(frozen=True)
class Job:
    """All that a worker needs, on this machine or another that sees the same paths."""

    source: Path
    out: Path
    clip_id: str
    settings: Settings
    model: Path | None
    model_identity: str | None
    """None where no model is used."""
    device: str
    in_full: bool = False
    """Outline the clip and keep all of its files, whatever view it shows."""
    version: str = __version__

    @property
    def made_from(self) -> str:
        """A hash of all that decides the observation, apart from the file."""
        return layout.opaque_id(
            layout.OBSERVATION_VERSION, self.model_identity, vars(self.settings)
        )

    @property
    def folder(self) -> Path:
        """Where its result goes."""
        return layout.clip_folder(self.out, self.clip_id)


def run_job(job: Job) -> Record:
    """Analyse a clip and write its folder. Raises `OSError` where that cannot be written."""
    from apical.results.clip import open_clip
    from apical.results.records import record_of
    from apical.web.report.outputs import remove_outputs

    provenance = _provenance(job)
    try:
        earlier = open_clip(job.folder)
    except LaterReleaseError as error:
        return Record("failed", str(error), try_again=True)
    except ApicalError:
        earlier = None
    if earlier and earlier.result.provenance["made_from"] == job.made_from and not job.in_full:
        return record_of(earlier)
    corrected = (job.folder / layout.CORRECTIONS).exists()
    try:
        _analyse(replace(job, in_full=job.in_full or corrected), provenance, earlier)
    except RefusedError as refusal:
        if not (earlier and corrected):
            remove_outputs(job.folder)
            row = {"findings": getattr(refusal, "codes", "unsuitable")}
            return Record("refused", str(refusal), row)
    except ApicalError as error:
        if not earlier:
            return Record("failed", str(error), try_again=isinstance(error, TransientError))
        return replace(record_of(earlier), try_again=True)
    return _reported(job.folder)


class _NoHeart(RefusedError):
    """The clip shows no heart, so nothing of it is stored."""

    def __init__(self, reason: str, codes: str) -> None:
        super().__init__(reason)
        self.codes = codes


def _analyse(job: Job, provenance: dict[str, Any], earlier: StoredClip | None) -> None:
    from apical.assess.clip import assess
    from apical.core.findings import codes
    from apical.run.analyze import observe_source
    from apical.web.report.outputs import write_outputs

    observed = observe_source(
        job.source, job.settings, job.model, job.device, in_full=job.in_full, scratch=job.out
    )
    automatic, odds = assess(observed.observation), observed.observation.view_odds
    if automatic.status == "refused":
        if earlier and earlier.log.revision and earlier.automatic.reported:
            # A person has looked at this clip, which outweighs a later refusal.
            return
        if not job.in_full and odds is not None and odds[views.NOT_A_HEART] > 0.8:
            raise _NoHeart(automatic.reason, codes(automatic.findings))
    whole = job.in_full or automatic.status != "refused"
    write_outputs(observed, automatic, job.folder, provenance, whole=whole)


def _reported(folder: Path) -> Record:
    """The rows of a folder that was just written, once its report is written too."""
    from apical.results.clip import open_clip
    from apical.results.records import record_of
    from apical.web.report.clip_files import write_clip_files

    try:
        clip = open_clip(folder)
        write_clip_files(clip)
    except ApicalError as error:
        return Record("failed", str(error), stored=True)
    return replace(record_of(clip), reported=True)


def _provenance(job: Job) -> dict[str, Any]:
    """What `result.json` says of its making. A fault here is the whole run's, and stops it."""
    from apical.observe.ventricle.model import load_model

    card = None if job.settings.unsupervised else read_card(job.model)
    if job.version != __version__ or job.model_identity != (card and card.identity):
        raise ApicalError(
            "a worker has another release of Apical or another model; give all workers the same"
        )
    if card:
        load_model(job.model, job.device)
    spacing = job.settings.spacing_mm
    return {
        "apical_version": __version__,
        "model_sha256": card and card.sha256,
        "settings": vars(job.settings) | {"spacing_mm": spacing and list(spacing)},
        "made_from": job.made_from,
    }
