"""What one measured clip gives its study."""

from dataclasses import dataclass, replace
from typing import Any

from apical.assess.assessment import Assessment
from apical.core.corrections import Corrections
from apical.core.observation import Observation
from apical.core.settings import View
from apical.measure.sizes import Sizes


@dataclass(frozen=True, eq=False)
class Contribution:
    """A clip's dimensions and standing, in the form that its study needs.

    It is small enough to keep in the ledger, so that a study is combined without opening its clips.
    """

    clip_id: str
    view: View
    sizes: Sizes
    ef_percent: float
    calibrated: bool = True
    half_width: float | None = None
    biplane_share: float = 1.0
    rate_bpm: float | None = None
    doubted: bool = False
    """It is marked for review."""
    uncertainty: float = 0.0
    counts: bool | None = None
    """A person's word on whether it counts."""
    view_confirmed: bool = False
    """A person named the view while looking at the clip."""
    four_chamber_odds: float | None = None
    """The view network's probability for A4C against A2C, whatever the clip was called."""
    signature: list[float] | None = None
    earlier: bool = False
    """It was analysed by release 0.1.0."""

    @property
    def rank(self) -> tuple[bool, float, str]:
        """Sorts the least doubtful clip first."""
        return self.doubted, self.uncertainty, self.clip_id

    def as_json(self) -> dict[str, Any]:
        """What `from_json` reads."""
        return vars(self) | {"sizes": self.sizes.as_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Contribution:
        """A contribution from JSON values."""
        return replace(cls(**stored), sizes=Sizes.from_json(stored["sizes"]))


def uncertainty(assessment: Assessment, corrections: Corrections) -> float:
    """How much a clip needs a look, among those of its status. It only serves to sort them."""
    spread = assessment.measurement.ef_sd_percent if assessment.measurement else None
    unsure = 1 - (assessment.confidence or 0.5) + min(spread or 0, 20) / 100
    return len(assessment.reasons) + unsure - (corrections.decision == "accepted")


def contribution(
    clip_id: str, seen: Observation, corrections: Corrections, assessment: Assessment
) -> Contribution | None:
    """What a clip gives its study; None if it has no EF by disks."""
    values, odds = assessment.reported, seen.view_odds
    if not (values and values.ef_percent and assessment.view and assessment.sizes):
        return None
    low, high, ef = values.ef_low_percent, values.ef_high_percent, values.ef_percent
    return Contribution(
        clip_id,
        assessment.view,
        assessment.sizes,
        ef,
        calibrated=bool(assessment.tracing and assessment.tracing.calibrated),
        half_width=None if low is None or high is None else max(ef - low, high - ef),
        biplane_share=seen.levels.biplane_share,
        rate_bpm=values.heart_rate_bpm,
        doubted=assessment.status == "review",
        uncertainty=uncertainty(assessment, corrections),
        counts=corrections.counts,
        view_confirmed=corrections.view is not None,
        four_chamber_odds=None if odds is None else float(odds[0] / (odds[:2].sum() + 1e-9)),
        signature=None if seen.signature is None else seen.signature.round(3).tolist(),
        earlier=seen.from_format_1,
    )
