"""Values in every frame, for plots."""

from typing import NamedTuple

import numpy as np

from apical.core.arrays import Array
from apical.core.measurement import Tracing
from apical.measure.disks import annular_excursion, fit_disks


class Curve(NamedTuple):
    """NaN marks a frame with no outline."""

    title: str
    values: Array


def main_curve(tracing: Tracing) -> Curve:
    """The ventricle's volume, or its length where only landmarks were traced."""
    disks = fit_disks(tracing.outlines, tracing.pixel)
    name, unit, values = "Length", "mm", disks.length
    if tracing.has_walls:
        name, unit, values = "Volume", "mL", disks.volume / 1000
    if tracing.calibrated:
        return Curve(f"{name}, {unit}", values)
    diastolic = np.nanmedian(values[[span.ed_frame for span in tracing.spans]])
    return Curve(f"{name}, % of end-diastole", 100 * values / diastolic)


def excursion_curves(tracing: Tracing) -> Curve:
    """(time, 2): how far the septal and the lateral hinge have moved since the latest ED."""
    starts = sorted(span.ed_frame for span in tracing.spans)
    moved = np.empty((len(tracing.outlines), 2))
    for ed, first, last in zip(starts, [0, *starts[1:]], [*starts[1:], None], strict=True):
        diastolic = tracing.outlines[ed]
        moved[first:last] = annular_excursion(
            diastolic, tracing.outlines[first:last], tracing.pixel
        )
        if not tracing.calibrated:
            moved[first:last] *= 100 / fit_disks(diastolic, tracing.pixel).length
    return Curve(f"Annular excursion, {'mm' if tracing.calibrated else '% of length'}", moved)
