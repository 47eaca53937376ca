"""Lay out curves for SVG. Positions are in percent, so a chart fits any width and its type never
shrinks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from apical.core.arrays import Array
from apical.core.measurement import Span, Tracing
from apical.measure import curves

_MARGIN = 0.2
"""The room above and below a curve, as a share of its range."""


@dataclass(frozen=True, eq=False)
class Chart:
    """One curve, or a pair of them."""

    name: str
    title: str
    paths: dict[str, str]
    """Each series' SVG path, by its name."""
    heights: Array
    """For each frame, how far down the first series lies; at the bottom where it is unknown."""
    ticks: list[tuple[str, float]]
    """The labels of the value axis, and how far down each lies."""


def charts(tracing: Tracing) -> list[Chart]:
    """Volume, strain, annular excursion and valve opening; of these, the ones that are known."""
    along = frame_positions(tracing)
    wanted = {
        "volume": (curves.main_curve(tracing), ["volume"]),
        "strain": (curves.strain_curve(tracing), ["strain"]),
        "excursion": (curves.excursion_curves(tracing), list(tracing.walls)),
        "opening": (curves.opening_curve(tracing), ["opening"]),
    }
    return [
        _chart(name, curve, series, along)
        for name, (curve, series) in wanted.items()
        if np.isfinite(curve.values).any()
    ]


def frame_positions(tracing: Tracing) -> Array:
    """How far across a chart each frame lies."""
    clock = _clock(tracing)
    return (100 * clock / (clock[-1] or 1)).round(3)


def contractions(tracing: Tracing) -> list[tuple[Span, float, float]]:
    """Each beat's band from ED to ES, as how far across a chart it starts and how wide it is.

    Where ES comes first, the frames between the two show the filling. The contraction then leads
    up to ES and sets out from ED, in two bands.
    """
    along, bands = frame_positions(tracing), []
    marks = {frame for span in tracing.kept for frame in span.frames}
    for span in tracing.spans:
        ed, es = span.frames
        parts = [(ed, es)]
        if es < ed:
            first = max(0, es - (ed - es), *(frame for frame in marks if frame < es))
            last = min(len(along) - 1, ed + (ed - es), *(frame for frame in marks if frame > ed))
            parts = [(first, es), (ed, last)]
        bands += [(span, along[a], round(along[b] - along[a], 3)) for a, b in parts if a < b]
    return bands


def stretches(tracing: Tracing, frames: Sequence[int]) -> list[tuple[float, float]]:
    """Each run of these frames, as how far across a chart it starts and how wide it is."""
    along = frame_positions(tracing)
    edges = np.r_[0, (along[1:] + along[:-1]) / 2, along[-1]].round(3)
    runs = np.ma.clump_masked(np.ma.masked_array(along, np.isin(np.arange(len(along)), frames)))
    return [(edges[run.start], round(edges[run.stop] - edges[run.start], 3)) for run in runs]


def time_ticks(tracing: Tracing) -> list[tuple[str, float]]:
    """The labels of the time axis, in seconds or else in frames, and how far across each lies."""
    end = float(_clock(tracing)[-1]) or 1
    ticks = round_values(0, end, 6)
    if tracing.times_s is None:
        labels = {at: f"{at:.0f}" if at else "frame 0" for at in ticks if at == round(at)}
    else:
        labels = {at: f"{at:g} s" for at in ticks}
    return [(label, round(100 * at / end, 2)) for at, label in labels.items()]


def _clock(tracing: Tracing) -> Array:
    times_s = tracing.times_s
    return np.arange(float(len(tracing.outlines))) if times_s is None else times_s - times_s[0]


def _chart(name: str, curve: curves.Curve, names: list[str], along: Array) -> Chart:
    series = np.atleast_2d(curve.values.T)
    known = series[np.isfinite(series)]
    room = _MARGIN * (float(np.ptp(known)) or 10)
    low, high = float(known.min()) - room, float(known.max()) + room
    heights = (100 * (high - series.astype(float)) / (high - low)).round(1)
    ticks = [
        (f"{value:g}".replace("-", "\u2212"), round(100 * (high - value) / (high - low), 1))
        for value in round_values(low, high, 5)
    ]
    paths = {each: _path(along, down) for each, down in zip(names, heights, strict=True)}
    return Chart(name, curve.title, paths, np.nan_to_num(heights[0], nan=100), ticks)


def _path(along: Array, down: Array) -> str:
    """A line through the known values. Each stretch starts twice, so that a lone value is a dot."""
    points = [f"{x:g} {y:g}" for x, y in zip(along.tolist(), down.tolist(), strict=True)]
    runs = np.ma.clump_unmasked(np.ma.masked_invalid(down))
    return "".join(f"M{points[each.start]} {' '.join(points[each])}" for each in runs)


def round_values(low: float, high: float, most: int) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten, in at most `most` steps across the range."""
    rough = (high - low) / most
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(each * power for each in (1, 2, 5, 10) if each * power >= rough)
    return [round(at * step, 9) for at in range(math.ceil(low / step), math.floor(high / step) + 1)]
