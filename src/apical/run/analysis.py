"""What analysing one clip gives."""

from dataclasses import dataclass, field

from apical.assess.assessment import Assessment
from apical.core.arrays import Array
from apical.core.clip import Clip
from apical.core.errors import ApicalError
from apical.core.findings import Verdict
from apical.core.measurement import Measurement, Tracing
from apical.core.observation import Observation
from apical.core.segmentation import Segmentation
from apical.core.values import ClipValues
from apical.core.valve import Valve
from apical.core.views import View
from apical.measure.curves import frame_table
from apical.measure.quantities import values_of
from apical.observe.clip import Observed
from apical.results.draw.preview import preview_png
from apical.results.draw.scene import Scene, make_scene


@dataclass(frozen=True, eq=False)
class Analysis(Verdict, ClipValues):
    """A clip's status and findings, with its outlines and measurement unless it was refused.

    The measurement's quantities can be read directly, as in `analysis.ef_percent`.
    """

    view: View | None = None
    measurement: Measurement | None = None
    confidence: float | None = None
    """The Dice that the network expects of its own outline, in the median frame."""
    clip: Clip | None = field(default=None, repr=False)
    sector: Array | None = field(default=None, repr=False)
    anatomy: Segmentation | None = field(default=None, repr=False)
    valve: Valve | None = field(default=None, repr=False)
    tracing: Tracing | None = field(default=None, repr=False)
    observation: Observation | None = field(default=None, repr=False)
    assessment: Assessment | None = field(default=None, repr=False)

    @classmethod
    def of(cls, observed: Observed, assessment: Assessment) -> Analysis:
        """The analysis of an observed clip. A refused one shows no view, outlines or numbers."""
        shown = (assessment.view, assessment.measurement, assessment.confidence, observed.clip)
        pictured = (observed.sector, observed.anatomy, observed.valve, assessment.tracing)
        if assessment.status == "refused":
            shown, pictured = (None, None, None, observed.clip), (None,) * 4  # type: ignore[assignment]
        return cls(assessment.findings, *shown, *pictured, observed.observation, assessment)

    def __post_init__(self) -> None:
        vars(self)["values"] = self.measurement.values if self.measurement else values_of(None)

    @property
    def ef_interval_percent(self) -> tuple[float, float] | None:
        """(low, high): where an expert's tracing of the same pictures falls nine times in ten."""
        values = self.measurement
        if values is None or values.ef_low_percent is None or values.ef_high_percent is None:
            return None
        return values.ef_low_percent, values.ef_high_percent

    @property
    def wall_seen(self) -> dict[str, bool] | None:
        """For each of the view's six wall segments, whether it was seen and not guessed."""
        return self.assessment.wall_seen if self.assessment and self.view else None

    def frame_table(self) -> dict[str, Array]:
        """The columns of `frames.csv`, as arrays that `pandas.DataFrame` takes. NaN is unknown."""
        if self.tracing is None:
            raise ApicalError(f"the clip was refused, so it has no values: {self.reason}")
        return frame_table(self.tracing)

    def scene(self) -> Scene | None:
        """The heart alone, with its overlays, for drawing."""
        if self.clip is None or self.sector is None:
            return None
        return make_scene(self.clip, self.sector, self.anatomy, self.valve)

    def _repr_png_(self) -> bytes | None:
        """The picture that a notebook shows."""
        scene = self.scene()
        return preview_png(scene, self.assessment) if scene and self.assessment else None
