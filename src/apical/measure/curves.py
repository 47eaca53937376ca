"""Values in every frame, for frames.csv and for plots. NaN marks an unknown value."""

from typing import NamedTuple

import numpy as np

from apical.core.arrays import Array
from apical.core.measurement import Tracing
from apical.measure.disks import annular_excursion, fit_disks, wall_length
from apical.measure.opening import tip_opening, valve_events


class Curve(NamedTuple):
    """What a plot shows."""

    title: str
    values: Array


def frame_table(tracing: Tracing) -> dict[str, Array]:
    """A column for each value, with a row for each frame."""
    outlines, pixel, count = tracing.outlines, tracing.pixel, len(tracing.outlines)
    disks, unknown = fit_disks(outlines, pixel), np.full(count, np.nan)
    mm = 1.0 if tracing.calibrated else np.nan
    walls = np.where(np.isfinite(disks.length) & tracing.has_walls, 1.0, np.nan)
    volume = walls * disks.volume if tracing.gives_ef else unknown
    atrium = unknown if tracing.atria is None else fit_disks(tracing.atria, pixel).area
    opening = _opening(tracing)
    events = ((), ()) if tracing.leaflets is None else valve_events(tracing.leaflets, pixel)
    diastolic = _latest_ed(tracing)
    hinges = {
        f"{side}_hinge_{axis}": outlines[:, end, index]
        for side, end in zip(("septal", "lateral"), tracing.hinges, strict=True)
        for index, axis in enumerate(("row", "col"))
    }
    return {
        "frame": np.arange(count),
        "time_s": unknown if tracing.times_s is None else tracing.times_s - tracing.times_s[0],
        "phase": _marked(
            count, ED=[s.ed_frame for s in tracing.kept], ES=[s.es_frame for s in tracing.kept]
        ),
        "volume_ml": mm * volume / 1000,
        "area_cm2": mm * walls * disks.area / 100,
        "length_mm": mm * disks.length,
        "strain_percent": strain_curve(tracing).values,
        **hinges,
        "atrial_area_cm2": mm * atrium / 100,
        "valve_opening_mm": mm * opening,
        "valve_event": _marked(count, opens=list(events[0]), shuts=list(events[1])),
        "volume_percent": _of_ed(volume, volume, diastolic),
        "area_percent": _of_ed(walls * disks.area, walls * disks.area, diastolic),
        "length_percent": _of_ed(disks.length, disks.length, diastolic),
        "atrial_area_percent": _of_ed(atrium, walls * disks.area, diastolic),
        "valve_opening_percent": _of_ed(opening, _annulus(tracing), diastolic),
    }


def size_curve(tracing: Tracing) -> Array:
    """The ventricle's volume in each frame, or its length where only landmarks were traced."""
    disks = fit_disks(tracing.outlines, tracing.pixel)
    return disks.volume / 1000 + 0 * disks.length if tracing.has_walls else disks.length


def main_curve(tracing: Tracing) -> Curve:
    """The ventricle's volume, or failing that its area or length; as in `frame_table`."""
    disks = fit_disks(tracing.outlines, tracing.pixel)
    name, unit, values = "Length", "mm", disks.length
    if tracing.has_walls and tracing.gives_ef:
        name, unit, values = "Volume", "mL", size_curve(tracing)
    elif tracing.has_walls:
        name, unit, values = "Area", "cm²", disks.area / 100
    if tracing.calibrated:
        return Curve(f"{name}, {unit}", values)
    if (diastolic := _latest_ed(tracing)) is None:
        return Curve(f"{name}, % of the largest", 100 * values / (np.nan_to_num(values).max() or 1))
    return Curve(f"{name}, % of end-diastole", _of_ed(values, values, diastolic))


def strain_curve(tracing: Tracing) -> Curve:
    """The change in the outline's length since the latest ED."""
    lengths = wall_length(tracing.outlines, tracing.pixel) * (1 if tracing.has_walls else np.nan)
    return Curve(
        "Endocardial outline strain, %", _of_ed(lengths, lengths, _latest_ed(tracing)) - 100
    )


def opening_curve(tracing: Tracing) -> Curve:
    """The gap between the tips of the mitral leaflets."""
    opening = _opening(tracing)
    if tracing.calibrated:
        return Curve("Valve opening, mm", opening)
    percent = _of_ed(opening, _annulus(tracing), _latest_ed(tracing))
    return Curve("Valve opening, % of the annulus", percent)


def excursion_curves(tracing: Tracing) -> Curve:
    """(time, 2): how far each hinge, in the outline's order, has moved since the latest ED."""
    moved, latest = np.full((len(tracing.outlines), 2), np.nan), _latest_ed(tracing)
    for ed in () if latest is None else np.unique(latest):
        diastolic, after = tracing.outlines[ed], latest == ed
        moved[after] = annular_excursion(diastolic, tracing.outlines[after], tracing.pixel)
        if not tracing.calibrated:
            moved[after] *= 100 / fit_disks(diastolic, tracing.pixel).length
    return Curve(f"Annular excursion, {'mm' if tracing.calibrated else '% of length'}", moved)


def _latest_ed(tracing: Tracing) -> Array | None:
    """For each frame, the ED of the kept beat that it belongs to, or that it follows."""
    spans = sorted(tracing.kept, key=lambda span: min(span.frames))
    if not spans:
        return None
    starts, frames = [min(span.frames) for span in spans], np.arange(len(tracing.outlines))
    beats = (np.searchsorted(starts, frames, "right") - 1).clip(min=0)
    return np.array([span.ed_frame for span in spans])[beats]


def _of_ed(values: Array, reference: Array, diastolic: Array | None) -> Array:
    """Values in percent of a reference curve at ED."""
    with np.errstate(all="ignore"):
        return np.asarray(100 * values / (np.nan if diastolic is None else reference[diastolic]))


def _opening(tracing: Tracing) -> Array:
    if tracing.leaflets is None:
        return np.full(len(tracing.outlines), np.nan)
    return tip_opening(tracing.leaflets, tracing.pixel)


def _annulus(tracing: Tracing) -> Array:
    return np.hypot(*((tracing.outlines[:, 0] - tracing.outlines[:, -1]) * tracing.pixel).T)


def _marked(count: int, **frames: list[int]) -> Array:
    column = np.full(count, "", "U5")
    for word, where in frames.items():
        column[where] = word
    return column
