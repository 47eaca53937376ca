"""What a person changed in one clip."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from apical.core.arrays import Array
from apical.core.measurement import Span
from apical.core.settings import View


@dataclass(frozen=True, eq=False)
class KnownDistance:
    """Two points, and how far apart they really are."""

    points: Array
    distance_mm: float


@dataclass(frozen=True, eq=False)
class Corrections:
    """A person's changes. A field that is None leaves the automatic value.

    Points are (row, column) in the source's pixels.
    """

    decision: Literal["accepted", "rejected"] | None = None
    seen: tuple[str, ...] | None = None
    """The codes of the findings that were on show when the clip was accepted; None for all."""
    overruled: bool = False
    """The person wants numbers for a clip that was refused."""
    counts: bool | None = None
    """Whether the clip counts towards its study."""
    view: View | None = None
    scale: KnownDistance | None = None
    beats: tuple[Span, ...] | None = None
    outlines: Mapping[int, Array] = field(default_factory=dict)
    vouched: Mapping[int, Array] = field(default_factory=dict)
    """The automatic outlines at ED and ES as they were accepted, so that no new analysis moves
    them."""
