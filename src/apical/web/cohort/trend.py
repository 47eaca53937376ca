"""Lay out one quantity over a patient's visits, each beside the band that noise could fill."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from apical.assess.change import Change, Difference, Measured
from apical.web.report.charts import round_values

_MARGIN, _LABEL_WIDTH = 8, 13
"""In percent of the chart's width."""


class Point(NamedTuple):
    """A visit. Positions are in percent of the chart, from its top left."""

    x: float
    y: float
    value: float
    kind: str
    """`baseline`, `beyond` or `within`."""
    views: str
    """Empty, unless they are fewer than the baseline's."""


class Band(NamedTuple):
    """The baseline on a visit's views, less and plus the detectable change."""

    left: float
    right: float
    top: float
    middle: float
    bottom: float


class Trend(NamedTuple):
    """A chart."""

    points: list[Point]
    bands: list[Band]
    ticks: list[tuple[str, float]]
    times: list[tuple[str, float]]
    in_days: bool


def trend(name: str, baseline: Measured, changes: Sequence[Change]) -> Trend | None:
    """The chart of a quantity; None if no later visit can be compared on it."""
    later: list[tuple[Measured, Difference]] = [
        (each.study, each.differences[name]) for each in changes if name in each.differences
    ]
    if not later:
        return None
    first = max((each for _, each in later), key=lambda each: len(each.views))
    visits = [baseline.visit, *(study.visit for study, _ in later)]
    in_days = all(visit.days for visit in visits[1:])
    times = [(visit.days if in_days else visit.place) or 0 for visit in visits]
    across = [_MARGIN + (100 - 2 * _MARGIN) * time / max(times) for time in times]
    reach = [
        v for _, d in later for v in (d.value, d.baseline - d.detectable, d.baseline + d.detectable)
    ]
    room = 0.22 * (max(reach) - min(reach))
    low, high = min(reach) - room, max(reach) + room

    def down(value: float) -> float:
        return round(100 * (high - value) / (high - low), 1)

    points = [Point(across[0], down(first.baseline), first.baseline, "baseline", "")]
    edges, bands = [0, *((a + b) / 2 for a, b in pairwise(across[1:])), 100], []
    for (_, each), x, (left, right) in zip(later, across[1:], pairwise(edges), strict=True):
        views = "" if each.views == first.views else each.views.replace(" ", "+")
        kind = "beyond" if each.beyond_noise else "within"
        points.append(Point(x, down(each.value), each.value, kind, views))
        levels = (down(each.baseline + side * each.detectable) for side in (1, 0, -1))
        bands.append(Band(left, right, *levels))
    labels: list[tuple[str, float]] = []
    for time, x in zip(times, across, strict=True):
        labels += [(str(time), x)] if not labels or x - labels[-1][1] >= _LABEL_WIDTH else []
    ticks = [(f"{at:g}".replace("-", "\u2212"), down(at)) for at in round_values(low, high, 6)]
    return Trend(points, bands, ticks, labels, in_days)
