"""What one apical clip gives its study."""

from dataclasses import dataclass

from apical.assess.assessment import Assessment
from apical.assess.views import NAMING_CODES, ViewEvidence
from apical.core.corrections import Corrections
from apical.core.observation import Observation
from apical.core.views import OUTFLOW
from apical.measure.quantities import Heart, values_of
from apical.measure.sizes import Sizes


@dataclass(frozen=True, eq=False)
class Contribution:
    """A clip's dimensions and standing, in the form that its study needs.

    It is small enough to keep in the ledger, so that a study is combined without opening its clips.
    """

    clip_id: str
    evidence: ViewEvidence
    sizes: Sizes | None = None
    """None for a clip with no numbers, which still says something of its exam's views."""
    ef_percent: float = 0.0
    """By disks, whatever the view turns out to be."""
    calibrated: bool = True
    half_width: float | None = None
    biplane_share: float = 1.0
    rate_bpm: float | None = None
    doubted: bool = False
    """It is marked for review, whatever its exam says of its view."""
    uncertainty: float = 0.0
    counts: bool | None = None
    """A person's word on whether it counts."""
    view_confirmed: bool = False
    """A person named the view while looking at the clip."""
    vouched: bool = False
    """A person accepted the clip, or overruled its refusal."""
    view_settled: bool = False
    """A person named the view or accepted the clip, so no doubt about the view is left."""
    signature: list[float] | None = None
    scale: float = 1.0
    """The size of its pixels, which a person may have set."""
    file: int | None = None
    """The number of its file, where it has one."""

    @property
    def measured(self) -> bool:
        """Whether it has numbers to give."""
        return self.sizes is not None

    @property
    def rank(self) -> tuple[bool, float, str]:
        """Sorts the least doubtful clip first."""
        return self.doubted, self.uncertainty, self.clip_id


def uncertainty(assessment: Assessment, corrections: Corrections) -> float:
    """How much a clip needs a look, among those of its status. It only serves to sort them."""
    spread = assessment.measurement.ef_sd_percent if assessment.measurement else None
    unsure = 1 - (assessment.confidence or 0.5) + min(spread or 0, 20) / 100
    return len(assessment.reasons) + unsure - (corrections.decision == "accepted")


def contribution(
    clip_id: str, seen: Observation, corrections: Corrections, assessment: Assessment
) -> Contribution | None:
    """What a clip gives its study, from its assessment alone; None if it is no apical view."""
    evidence, values = ViewEvidence.of(seen, corrections), assessment.measurement
    if evidence is None or assessment.tracing is None:
        return None
    # The exam has the last word on which apical view this is.
    graver = {each.severity for each in assessment.findings if each.code not in NAMING_CODES}
    ef = assessment.sizes and values_of(Heart((assessment.sizes,), False))["ef_percent"]
    if "refuse" in graver or not values or not ef:
        odds = seen.view_odds
        apical = odds is not None and odds[: OUTFLOW + 1].sum() >= seen.levels.apical[1]
        return Contribution(clip_id, evidence) if apical and assessment.sizes else None
    return Contribution(
        clip_id,
        evidence,
        assessment.sizes,
        ef,
        calibrated=assessment.tracing.calibrated,
        half_width=assessment.half_width,
        biplane_share=seen.levels.biplane_share,
        rate_bpm=values.heart_rate_bpm,
        doubted="review" in graver,
        uncertainty=uncertainty(assessment, corrections),
        counts=corrections.counts,
        view_confirmed=corrections.view is not None,
        vouched=corrections.decision == "accepted" or corrections.overruled,
        view_settled=corrections.view is not None or corrections.decision == "accepted",
        scale=assessment.tracing.pixel[0],
        signature=None if seen.signature is None else seen.signature.round(3).tolist(),
    )
