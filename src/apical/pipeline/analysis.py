"""What analysing one clip gives."""

from dataclasses import dataclass, field
from typing import Any

from apical.core.arrays import Array
from apical.core.clip import Clip
from apical.core.measurement import QUANTITIES, Chamber, Measurement, Tracing
from apical.core.segmentation import Segmentation
from apical.core.settings import Status, View
from apical.core.valve import Valve
from apical.draw.preview import preview_png
from apical.draw.scene import Scene, make_scene


@dataclass(frozen=True, eq=False)
class Analysis:
    """A clip's status, with its outlines and measurement unless it was refused.

    The measurement's quantities can be read directly, as in `analysis.ef_percent`.
    """

    status: Status
    reasons: tuple[str, ...] = ()
    """Why the clip was refused, or why a person should look."""
    view: View | None = None
    measurement: Measurement | None = None
    clip: Clip | None = field(default=None, repr=False)
    sector: Array | None = field(default=None, repr=False)
    anatomy: Segmentation | None = field(default=None, repr=False)
    valve: Valve | None = field(default=None, repr=False)
    tracing: Tracing | None = field(default=None, repr=False)
    atrium: Chamber | None = field(default=None, repr=False)
    confidence: float | None = None
    """The Dice that the network expects of its own outline, in the median frame."""

    @property
    def reason(self) -> str:
        """The reasons as one line."""
        return "; ".join(self.reasons)

    def __getattr__(self, name: str) -> Any:
        if name not in QUANTITIES:
            raise AttributeError(f"'Analysis' object has no attribute {name!r}")
        return getattr(self.measurement, name, None)

    def _repr_png_(self) -> bytes | None:
        """The picture that a notebook shows."""
        scene = self.scene()
        if scene is None or self.tracing is None or self.measurement is None:
            return None
        return preview_png(scene, self.tracing, self.measurement)

    def scene(self) -> Scene | None:
        """The sector alone, with its overlays, for drawing."""
        if self.clip is None or self.sector is None:
            return None
        return make_scene(self.clip, self.sector, self.anatomy, self.valve)
