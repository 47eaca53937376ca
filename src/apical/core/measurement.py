"""Measurements, and the tracing that they are made from. Unknown values are None."""

from dataclasses import dataclass, field, fields

from apical.core.arrays import Array, Spacing


@dataclass(frozen=True)
class Span:
    """A beat's end-diastolic and end-systolic frames, counted from zero."""

    ed_frame: int
    es_frame: int
    excluded: str | None = None
    """Why the beat is left out of the clip's values."""

    @property
    def frames(self) -> list[int]:
        """ED, then ES."""
        return [self.ed_frame, self.es_frame]


@dataclass(frozen=True, eq=False)
class Tracing:
    """All that measuring needs. A person's corrections change this, and the numbers follow."""

    outlines: Array = field(repr=False)
    """(time, point, 2): (row, column) from the septal hinge round the apex to the lateral hinge.

    NaN where there is none. Without a model there are three points: the hinges and the apex.
    """
    spans: tuple[Span, ...]
    times_s: Array | None = field(repr=False)
    """None where timing is unknown or implausible."""
    pixel: Spacing
    calibrated: bool
    """Whether `pixel` is in mm, and not just a shape."""

    @property
    def has_walls(self) -> bool:
        """Whether the outlines can give areas and volumes."""
        return bool(self.outlines.shape[1] > 3)


@dataclass(frozen=True, kw_only=True)
class Quantities:
    """What is measured for each beat and for the whole clip."""

    heart_rate_bpm: float | None = None
    ef_percent: float | None = None
    """By the single-plane method of disks."""
    ef_area_percent: float | None = None
    """The OSA paper's fractional change in area."""
    ef_annulus_percent: float | None = None
    """From annular displacement, by the RNMF paper's equation 3: a second opinion only."""
    edv_ml: float | None = None
    esv_ml: float | None = None
    stroke_volume_ml: float | None = None
    mapse_mm: float | None = None
    """Annular excursion, the mean of the two hinges."""
    mapse_septal_mm: float | None = None
    mapse_lateral_mm: float | None = None
    mapse_percent: float | None = None
    """The same, in percent of end-diastolic length."""
    mapse_septal_percent: float | None = None
    mapse_lateral_percent: float | None = None


QUANTITIES = tuple(each.name for each in fields(Quantities))


@dataclass(frozen=True, kw_only=True)
class Beat(Quantities):
    """One contraction. An excluded beat has no values."""

    ed_frame: int
    es_frame: int
    excluded: str | None = None


@dataclass(frozen=True, kw_only=True)
class Measurement(Quantities):
    """A clip's values, averaged over the beats that were kept."""

    beats: tuple[Beat, ...]
    ed_frame: int | None = None
    es_frame: int | None = None
    """With `ed_frame`, the kept beat whose EF is nearest the clip's."""
    ef_sd_percent: float | None = None
    """The standard deviation of EF between beats."""
    notes: tuple[str, ...] = ()
    """Why a value is missing."""

    @property
    def kept(self) -> tuple[Beat, ...]:
        """The beats that count."""
        return tuple(beat for beat in self.beats if not beat.excluded)


@dataclass(frozen=True)
class Chamber:
    """A chamber's disks in one view and phase, which a biplane volume is made from."""

    length: float
    diameters: tuple[float, ...]
