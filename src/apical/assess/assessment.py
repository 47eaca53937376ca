"""What assessing one clip gives."""

from dataclasses import dataclass, field

from apical.assess.views import Naming
from apical.core.arrays import Array
from apical.core.findings import Verdict
from apical.core.measurement import Measurement, Tracing
from apical.core.settings import View
from apical.measure.sizes import Sizes
from apical.measure.walls import segment_names


@dataclass(frozen=True, eq=False)
class Assessment(Verdict):
    """A clip's findings and values. The values may be reported only unless it is refused."""

    view: View | None = None
    tracing: Tracing | None = field(default=None, repr=False)
    """The outlines and beats with the corrections applied; None if it was never outlined."""
    measurement: Measurement | None = None
    sizes: Sizes | None = field(default=None, repr=False)
    confidence: float | None = None
    """The Dice that the network expects of its own outline, in the median frame."""
    hidden_segments: Array | None = field(default=None, repr=False)
    """How far each of the six wall segments is hidden, from 0 to 1, in the outline's order."""
    guessed: tuple[bool, ...] | None = None
    """Whether each was guessed and not seen; None where the model cannot tell."""
    error_features: Array | None = field(default=None, repr=False)
    """What the interval's width was predicted from."""
    half_width: float | None = None
    """Half of the interval on EF, also in a view that reports no EF."""
    naming: Naming | None = None

    @property
    def wall_seen(self) -> dict[str, bool] | None:
        """For each of the view's six wall segments, whether it was seen and not guessed."""
        if not self.guessed or not self.tracing:
            return None
        names = segment_names(self.tracing.walls)
        return {name: not each for name, each in zip(names, self.guessed, strict=True)}

    @property
    def reported(self) -> Measurement | None:
        """The measurement, unless the clip is refused."""
        return None if self.status == "refused" else self.measurement

    @property
    def can_overrule(self) -> bool:
        """Whether a person's word alone would turn the refusal into numbers."""
        refusals = [each for each in self.findings if each.severity == "refuse"]
        return bool(self.tracing and refusals) and all(f.subject != "fact" for f in refusals)
