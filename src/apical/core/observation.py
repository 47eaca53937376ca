"""What was seen in a clip: all that `assess` needs, with no pixels and no model."""

from dataclasses import dataclass, field

from apical.core.arrays import Array, Spacing
from apical.core.findings import Finding
from apical.core.levels import Levels
from apical.core.measurement import Span
from apical.core.views import View


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Observation:
    """A clip's outlines, times and scale, with the evidence for trusting them.

    Points are (row, column) in the clip's pixels. Evidence that was not gathered is None. A clip
    that a few frames showed to be no apical view has no outlines. One that was traced with no
    model, or stored in format 1, has its beats as `spans` and little other evidence.
    """

    frames: int
    shape: tuple[int, int] | None = None
    """A frame's rows and columns."""
    times_s: Array | None = None
    pixel: Spacing = (1.0, 1.0)
    calibrated: bool = False
    """Whether `pixel` is in mm, and not just a shape."""
    recorded_heart_rate_bpm: float | None = None
    r_wave_frames: tuple[int, ...] = ()
    trim: tuple[int, int] | None = None
    given_view: View | None = None
    """The view that the user named."""
    given_mirrored: bool | None = None
    """Whether the user said that the laboratory mirrors its pictures."""
    levels: Levels = field(default_factory=Levels)
    findings: tuple[Finding, ...] = ()
    """What reading the file found, and for format 1, what that release's checks did."""

    outlines: Array | None = None
    """(time, point, 2), as in `Tracing`."""
    atria: Array | None = None
    leaflets: Array | None = None
    fan: Array | None = None
    """(point, 2): the corners of the ultrasound fan."""
    spans: tuple[Span, ...] | None = None

    view_odds: Array | None = None
    """The probability of each of `VIEW_CLASSES`, over the frames that are in view."""
    mirrored: float = 0.0
    """The log-odds that the clip looks like an A4C or an A2C only in a mirror."""
    in_view: Array | None = None
    """For each frame, whether it lies within the trim and shows the clip's main view."""
    confidence: Array | None = None
    """For each frame, the Dice that the network expects of its own outline."""
    atrial_confidence: Array | None = None
    """The same for the atrium."""
    atrial_contrast: Array | None = None
    """For each frame, by how many standard deviations the atrium is darker than its rim."""
    hidden: Array | None = None
    """(time, point): how far the wall is hidden at each point of the outline, from 0 to 1."""
    lettered: Array | None = None
    """For each frame, the share of the picture round either hinge that lettering covers."""
    faded: Array | None = None
    """For each frame, whether it has much less detail than the rest."""
    appearance: Array | None = None
    """(time, axis): coordinates that lie close together for frames that look alike."""
    signature: Array | None = None
    """A few numbers that are nearly the same for two copies of one recording."""
    self_agreement: float | None = None
    """The cavity's Dice between the wide look and the close one."""
    chambers: tuple[float, float, float] | None = None
    """The ventricle's width over its length, its wall's area over its own, and how far the atrium
    lies below it, as a share of the crop."""
    change: tuple[float, float, float] | None = None
    """Of the change in the picture: the share that lasts into the next frame, the size of that, and
    the share that covers areas. See `measure.motion`."""
    rigid_likeness: float = 0.0
    """How well frames match once they are shifted, turned and zoomed onto each other."""
    two_pictures: bool = False
    picture_period: int | None = None
    """After how many frames the picture's motion repeats, where it clearly does."""
