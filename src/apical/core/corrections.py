"""What a person changed in one clip."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from apical.core.arrays import Array
from apical.core.measurement import Span
from apical.core.views import View

type Chamber = Literal["ventricle", "atrium"]

REJECTIONS = {
    "wrong_view": "not an apical view",
    "foreshortened": "foreshortened or off axis",
    "poor_window": "poor picture",
    "bad_outline": "the outline cannot be put right",
    "rhythm": "no usable beat",
    "wrong_patient": "wrong patient or visit",
    "other": "another reason",
}
"""The reasons for rejecting a clip, by their codes."""


@dataclass(frozen=True, eq=False)
class KnownDistance:
    """Two points, and how far apart they really are."""

    points: Array
    distance_mm: float

    def __post_init__(self) -> None:
        check_points(self.points)
        if len(self.points) != 2 or not np.ptp(self.points, axis=0).any():
            raise ValueError("the scale needs two points that lie apart")
        if not 0 < self.distance_mm < 1000:
            raise ValueError("the distance must lie between 0 and 100 cm")


@dataclass(frozen=True, eq=False)
class Corrections:
    """A person's changes. A field that is None leaves the automatic value.

    Points are (row, column) in the source's pixels.
    """

    decision: Literal["accepted", "rejected"] | None = None
    rejection: str | None = None
    """Why it was rejected, as a code of `REJECTIONS`."""
    rejection_words: str | None = None
    """The same in the reader's words. They may name someone, so no page that is sent has them."""
    seen: tuple[str, ...] | None = None
    """The codes of the findings that were on show when the clip was accepted; None for all."""
    overruled: bool = False
    """The person wants numbers for a clip that was refused."""
    counts: bool | None = None
    """Whether the clip counts towards its study."""
    counts_by_file: Mapping[int, bool | None] = field(default_factory=dict)
    """The same by the number of a file, for a clip whose copies lie in several studies."""
    last_file: int | None = None
    """The highest number of a file when the clip was ruled out. Later files were not on show."""
    view: View | None = None
    scale: KnownDistance | None = None
    beats: tuple[Span, ...] | None = None
    outlines: Mapping[int, Array] = field(default_factory=dict)
    """The ventricle as it was drawn, by frame."""
    vouched: Mapping[int, Array] = field(default_factory=dict)
    """The automatic outlines at ED and ES as they were accepted, so that no new analysis moves
    them."""
    atria: Mapping[int, Array] = field(default_factory=dict)
    """The atrium as it was drawn."""
    held_atria: Mapping[int, Array] = field(default_factory=dict)
    """Its automatic outlines as they were accepted, or as moved hinges carried them along."""
    atrium_left_out: bool = False

    def __post_init__(self) -> None:
        for outlines in (self.outlines, self.vouched, self.atria, self.held_atria):
            for points in outlines.values():
                check_points(points)
        if self.rejection not in (None, *REJECTIONS):
            raise ValueError(f"expected one of the reasons {', '.join(REJECTIONS)}")

    @property
    def ruled_out(self) -> bool:
        """Whether the clip is rejected, or left out of any study."""
        return self.decision == "rejected" or False in (self.counts, *self.counts_by_file.values())

    def replaced(self, chamber: Chamber) -> dict[int, Array]:
        """A chamber's outlines that take the place of the automatic ones, by frame."""
        if chamber == "ventricle":
            return {**self.vouched, **self.outlines}
        return {**self.held_atria, **self.atria}


def check_points(points: Array) -> None:
    """Raise `ValueError` unless an array is (point, 2), and within any picture's reach."""
    if points.ndim != 2 or points.shape[1] != 2 or not (np.abs(points) < 1e5).all():
        raise ValueError("expected points as pairs of numbers")
