"""What the ventricle's segmenter returns."""

from dataclasses import dataclass, field

from apical.core.arrays import Array, Box


@dataclass(frozen=True, eq=False)
class Evidence:
    """The network's raw output, and what it says of how far to trust the labels."""

    scores: Array = field(repr=False)
    """uint8 (time, class, row, column): log-probabilities on the upright crop; 255 is best."""
    box: Box
    """Where that crop lies in the clip."""
    confidence: Array = field(repr=False)
    """For each frame, the Dice that the cavity's probabilities expect of their own outline."""
    hidden: Array | None = field(repr=False)
    """(time, row, column): how far a wall would be hidden, on a coarse grid over that crop."""
    thumbnails: Array = field(repr=False)
    """The upright crop's frames, much reduced, for checks that do not rest on the network."""
    view_odds: Array = field(repr=False)
    """The probability of each of `VIEW_CLASSES`."""
    in_view: Array = field(repr=False)
    """For each frame, whether it lies within the trim and shows the clip's main view."""
    self_agreement: float
    """The cavity's Dice between the wide look and the close one."""
    model_sha256: str
    mirrored_odds: float = 0.0
    """The log-odds that the clip looks like an A4C or an A2C only in a mirror."""


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Labels on the clip's own grid: 0 none, 1 cavity, 2 myocardium, 3 atrium."""

    labels: Array = field(repr=False)
    sector: Array | None = field(default=None, repr=False)
    """bool (row, column): the ultrasound fan."""
    apex_down: bool = False
    mirrored: bool = False
    evidence: Evidence | None = None
    """None for labels that came from elsewhere."""
    on_its_side: bool = False
    """The fan's axis is level. The two flips then apply once rows and columns are swapped."""
