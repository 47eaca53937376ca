"""What assessing one clip gives."""

from dataclasses import dataclass, field

from apical.assess.views import Naming
from apical.core.arrays import Array
from apical.core.findings import Finding, Severity, Verdict
from apical.core.measurement import Measurement, Tracing
from apical.core.views import View
from apical.measure.sizes import Sizes
from apical.measure.walls import segment_names


class Accepted(Finding):
    """A doubt that a person saw and accepted. It no longer sets the status, and stays on show."""

    @property
    def severity(self) -> Severity:
        """Only that of a note."""
        return "note"

    @property
    def sentence(self) -> str:
        """The doubt in words."""
        return f"accepted in review: {super().sentence}"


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
    unmeasured: tuple[int, ...] = field(default=(), repr=False)
    """The frames whose outline was lost, or belongs only to a beat that is left out."""
    valveless: tuple[int, ...] = ()
    """The frames whose leaflets are withheld, since a person moved the hinges."""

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
