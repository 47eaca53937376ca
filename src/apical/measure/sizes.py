"""A heart's dimensions at ED and ES: the common ground of a beat's, a clip's and a study's values.

Lengths are in the units of the tracing's `pixel`. An unknown dimension is NaN.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from apical.core.arrays import Array, Spacing
from apical.core.measurement import Span, Tracing
from apical.measure.disks import DISKS, annular_excursion, biplane_volumes, fit_disks, wall_length


@dataclass(frozen=True, eq=False)
class Sizes:
    """One view's dimensions. Each array's first axis is (ED, ES) unless it says otherwise."""

    ventricle: Array
    """The length, and then the diameter of each disk."""
    atrium: Array
    """The same for the atrium."""
    area_root: Array
    """The square root of the cavity's area, so that every field scales alike."""
    wall: Array
    """The outline's length from hinge to hinge."""
    annulus: Array
    """The distance between the hinges."""
    excursion: Array
    """(septal, lateral): how far each hinge moves towards the apex."""
    atrial_wall: Array = field(default_factory=lambda: np.full(2, np.nan))
    """The length of the atrium's outline."""

    @property
    def length(self) -> float:
        """The ventricle's length at ED."""
        return float(self.ventricle[0, 0])

    def scaled(self, factor: float) -> Sizes:
        """The same shape at another size."""
        return Sizes(**{name: factor * values for name, values in vars(self).items()})


def beat_sizes(tracing: Tracing, span: Span) -> Sizes:
    """The dimensions of one beat. Bare landmarks give lengths, and no areas or diameters."""
    outlines, pixel = tracing.outlines[span.frames], tracing.pixel
    walls = 1.0 if tracing.has_walls else np.nan
    disks = fit_disks(outlines, pixel)
    atria = None if tracing.atria is None else tracing.atria[span.frames]
    return Sizes(
        np.column_stack([disks.length, walls * disks.diameters]),
        np.full((2, 1 + DISKS), np.nan) if atria is None else _chamber(atria, pixel),
        walls * np.sqrt(disks.area),
        walls * wall_length(outlines, pixel),
        np.hypot(*((outlines[:, 0] - outlines[:, -1]) * pixel).T),
        annular_excursion(outlines[0], outlines[1], pixel)[list(tracing.hinges)],
        np.full(2, np.nan) if atria is None else wall_length(atria, pixel),
    )


def mean_sizes(several: Sequence[Sizes]) -> Sizes:
    """Dimensions with the mean lengths, areas and volumes of several beats or clips."""
    parts = {name: np.array([vars(each)[name] for each in several]) for name in vars(several[0])}
    # Only whole pairs of atria count, or their ratio would compare different beats.
    whole = np.isfinite(parts["atrium"]).all((1, 2))
    atria = parts["atrium"][whole] if whole.any() else parts["atrium"]
    return Sizes(
        _mean_chamber(parts["ventricle"]),
        _mean_chamber(atria),
        np.sqrt(np.square(parts["area_root"]).mean(0)),
        **{name: parts[name].mean(0) for name in ("wall", "annulus", "excursion")},
        atrial_wall=parts["atrial_wall"][whole].mean(0) if whole.any() else np.full(2, np.nan),
    )


def chamber_volumes(chambers: Sequence[Array]) -> Array:
    """The volumes at (ED, ES) of a chamber in one view or two; NaN where there is none."""
    if not chambers:
        return np.full(2, np.nan)
    pair = np.array([chambers[0], chambers[-1]])
    return biplane_volumes(pair[..., 1:], pair[..., 0])


def _chamber(outlines: Array, pixel: Spacing) -> Array:
    disks = fit_disks(outlines, pixel)
    return np.column_stack([disks.length, disks.diameters + 0 * disks.length[:, None]])


def _mean_chamber(chambers: Array) -> Array:
    """One length and set of diameters with the mean volume of several.

    Weighting each squared diameter by its chamber's length keeps the mean volume.
    """
    lengths, diameters = chambers[..., :1], chambers[..., 1:]
    with np.errstate(invalid="ignore"):
        total = np.nansum(lengths, axis=0)
        squares = np.where(np.isnan(lengths), 0, lengths * diameters**2).sum(0) / total
        return np.concatenate([total / np.isfinite(lengths).sum(0), np.sqrt(squares)], -1)
