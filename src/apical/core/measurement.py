"""Measurements, and the tracing that they are made from. Unknown values are None."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from apical.core.arrays import Array, Spacing
from apical.core.values import ClipValues
from apical.core.views import VIEWS, View


@dataclass(frozen=True)
class Span:
    """A beat's end-diastolic and end-systolic frames, counted from zero."""

    ed_frame: int
    es_frame: int
    excluded: str | None = None
    """Why the beat is left out of the clip's values."""
    id: int = -1
    """Names the beat while its frames are moved and others are added: at first, its ES frame."""

    def __post_init__(self) -> None:
        if self.id < 0:
            object.__setattr__(self, "id", self.es_frame)

    @property
    def frames(self) -> list[int]:
        """ED, then ES."""
        return [self.ed_frame, self.es_frame]

    def overlaps(self, other: Span) -> bool:
        """Whether two beats share a frame."""
        return min(self.frames) <= max(other.frames) and min(other.frames) <= max(self.frames)


@dataclass(frozen=True, eq=False)
class Tracing:
    """All that measuring needs. A person's corrections change this, and the numbers follow."""

    outlines: Array = field(repr=False)
    """(time, point, 2): (row, column) from one hinge round the apex to the other.

    NaN where there is none. Without a model there are three points: the hinges and the apex.
    """
    spans: tuple[Span, ...]
    times_s: Array | None = field(repr=False)
    """None where timing is unknown or implausible."""
    pixel: Spacing
    calibrated: bool
    """Whether `pixel` is in mm, and not just a shape."""
    atria: Array | None = field(default=None, repr=False)
    """The atrium's outlines in the same form; NaN where it is not wholly in view."""
    leaflets: Array | None = field(default=None, repr=False)
    """As in `Valve`."""
    breaks: tuple[int, ...] = ()
    """Frames at which a beat may have passed uncounted, so no interval is timed across them."""
    view: View | None = None
    reversed: bool = False
    """The outlines run round the view's walls from the second to the first."""

    @property
    def walls(self) -> tuple[str, str]:
        """The names of the two walls, and of their hinges, in the outline's order."""
        first, second = VIEWS[self.view or "A4C"].walls
        return (second, first) if self.reversed else (first, second)

    @property
    def hinges(self) -> tuple[int, int]:
        """The outline's ends that the tables call septal and lateral.

        Where neither wall is the septum, they are the first and the last.
        """
        return (-1, 0) if "septal" in self.walls[1] else (0, -1)

    @property
    def gives_ef(self) -> bool:
        """Whether the view is one from which EF and volumes are reported."""
        return VIEWS[self.view or "A4C"].gives_ef

    @property
    def has_walls(self) -> bool:
        """Whether the outlines can give areas and volumes."""
        return bool(self.outlines.shape[1] > 3)

    @property
    def kept(self) -> list[Span]:
        """The beats that count."""
        return [span for span in self.spans if not span.excluded]


@dataclass(frozen=True, kw_only=True)
class _Measured(ClipValues):
    """Values, each of which can be read as an attribute, as in `beat.ef_percent`."""

    values: Mapping[str, float | None]

    def as_dict(self) -> dict[str, Any]:
        """The values and all other fields, as JSON values."""
        others = {name: each for name, each in vars(self).items() if name != "values"}
        if "beats" in others:
            others["beats"] = [beat.as_dict() for beat in others["beats"]]
        return {**self.values, **others}


@dataclass(frozen=True, kw_only=True)
class Beat(_Measured):
    """One contraction. An excluded beat has no values."""

    id: int
    ed_frame: int
    es_frame: int
    excluded: str | None = None


@dataclass(frozen=True, kw_only=True)
class Measurement(_Measured):
    """A clip's values, averaged over the beats that were kept."""

    beats: tuple[Beat, ...]
    ed_frame: int | None = None
    es_frame: int | None = None
    """With `ed_frame`, the kept beat whose EF is nearest the clip's."""
    ef_sd_percent: float | None = None
    """The standard deviation of EF between beats."""
    ef_low_percent: float | None = None
    ef_high_percent: float | None = None
    """With `ef_low_percent`, the 90 % interval for an expert's EF on the same pictures."""
    notes: tuple[str, ...] = ()
    """Why a value is missing."""

    @property
    def kept(self) -> tuple[Beat, ...]:
        """The beats that count."""
        return tuple(beat for beat in self.beats if not beat.excluded)
