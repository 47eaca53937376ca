"""What the valve's segmenters return."""

from dataclasses import dataclass, field

from apical.core.arrays import Array, Box


@dataclass(frozen=True, eq=False)
class Valve:
    """The mitral leaflets in every frame."""

    mask: Array = field(repr=False)
    """bool, in the shape of the clip's frames."""
    window: Box
    """Where the leaflets move; the median window if it follows the annulus."""
    windows: Array = field(repr=False)
    """(time, 4): each frame's window."""
    leaflets: Array | None = field(default=None, repr=False)
    """(time, leaflet, point, 2): the anterior and the posterior leaflet, each as (row, column)
    from its hinge to its tip. NaN where a leaflet cannot be seen."""
