"""One clip's work, as a worker process does it. Heavy imports happen there, on first use."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from apical import __version__
from apical.core import views
from apical.core.errors import ApicalError, LaterReleaseError, RefusedError, TransientError
from apical.core.settings import Settings, Status
from apical.observe.ventricle.card import read_card
from apical.results import layout
from apical.results.ledger import Choices, Record
from apical.results.replacing import remove_outputs

if TYPE_CHECKING:
    from apical.results.clip import StoredClip
    from apical.results.result import Provenance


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
    choices: Choices = field(default_factory=Choices)
    """They say which videos to write, and have no part in the analysis."""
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


class Outcome(NamedTuple):
    """What came of a job. It has a `status` only where it wrote no result."""

    status: Status | None = None
    reason: str = ""
    findings: str = ""
    record: Record | None = None
    """The rows of the result that it wrote, with its report."""
    final: bool = True
    """False for a failure that is not the file's own, which the next run tries again."""


def run_job(job: Job) -> Outcome:
    """Analyse a clip and write its folder. Raises `OSError` where that cannot be written."""
    from apical.results.clip import open_clip
    from apical.results.records import record_of
    from apical.web.report.clip_files import write_clip_files

    provenance = _provenance(job)
    try:
        earlier = open_clip(job.folder)
    except LaterReleaseError as error:
        return Outcome("failed", str(error), final=False)
    except ApicalError:
        earlier = None
    done = earlier and earlier.result.provenance.made_from == job.made_from and not job.in_full
    if not done and (outcome := _analyse(job, provenance, earlier)):
        return outcome
    try:
        clip = open_clip(job.folder)
        write_clip_files(clip, job.choices)
    except ApicalError:
        return Outcome()  # Its corrections cannot be read, and its row will say so.
    return Outcome(record=record_of(clip))


def _analyse(job: Job, provenance: Provenance, earlier: StoredClip | None) -> Outcome | None:
    """Write the clip's result, or else return why it has none."""
    from apical.assess.clip import assess
    from apical.core.findings import codes
    from apical.results.outputs import write_outputs
    from apical.run.analyze import observe_source

    corrected = (job.folder / layout.CORRECTIONS).exists()
    in_full = job.in_full or corrected
    try:
        observed = observe_source(
            job.source, job.settings, job.model, job.device, in_full=in_full, scratch=job.out
        )
    except RefusedError as refusal:
        if earlier and corrected:
            return None
        remove_outputs(job.folder)
        return Outcome("refused", str(refusal))
    except ApicalError as error:
        return Outcome("failed", str(error), final=not isinstance(error, TransientError))
    automatic, odds = assess(observed.observation), observed.observation.view_odds
    if automatic.status == "refused":
        if earlier and earlier.log.revision and earlier.automatic.reported:
            # A person has looked at this clip, which outweighs a later refusal.
            return None
        if not in_full and odds is not None and odds[views.NOT_A_HEART] > 0.8:
            remove_outputs(job.folder)
            return Outcome("refused", automatic.reason, codes(automatic.findings))
    write_outputs(observed, automatic, job.folder, provenance, in_full=in_full)
    return None


def _provenance(job: Job) -> Provenance:
    """What `result.json` says of its making. A fault here is the whole run's, and stops it."""
    from apical.observe.ventricle.model import load_model
    from apical.results.result import Provenance

    card = None if job.settings.unsupervised else read_card(job.model)
    if job.version != __version__ or job.model_identity != (card and card.identity):
        raise ApicalError(
            "a worker has another release of Apical or another model; give all workers the same"
        )
    if card:
        load_model(job.model, job.device)
    return Provenance(__version__, card.sha256 if card else None, job.settings, job.made_from)
