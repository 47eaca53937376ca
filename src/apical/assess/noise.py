"""A study's values on each set of its views, with how far a repeat of the study would stray."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from statistics import fmean
from typing import Any, NamedTuple

from apical.assess.planes import Plane
from apical.assess.study import Study
from apical.core.errors import ApicalError
from apical.core.views import PLANES, VIEWS
from apical.measure.interval import picture_part


class Followed(NamedTuple):
    """A quantity that is followed from visit to visit."""

    stem: str
    """Starts the names of its columns in the table of changes."""
    unit: str
    """Ends them."""
    least_sd: float
    """Between two loops of one view: in points, or for a volume, as a share of it."""

    @property
    def name(self) -> str:
        """Its column in the table of studies."""
        return f"{self.stem}_{self.unit}"

    def column(self, what: str) -> str:
        """Its column for a `baseline`, a `change` or the least that is `detectable`."""
        return f"{self.stem}_{what}_{self.unit}"


# docs/visits.md says where each figure is from.
FOLLOWED = (
    EF := Followed("ef", "percent", 4.2),
    STRAIN := Followed("strain", "percent", 2.8),
    Followed("edv", "ml", 0.07),
    Followed("esv", "ml", 0.09),
    Followed("la_volume", "ml", 0.12),
)
_SEVERAL_VIEWS = 0.87
"""The SD of a value from several views, over that of one. Independent views would give 0.71, and
so put biplane EF's detectable change under the 10 points that stable patients are known to vary."""
_USUAL_PICTURE = 11.0
"""The picture's part in half of EF's interval, in the median real clip."""
_Z = 1.96

type Readings = dict[str, dict[str, tuple[float, float]]]
"""By quantity, and then by views such as `A4C A2C`, the most first: the value and its SD."""
type Values = Mapping[str, Any]


class Loop(NamedTuple):
    """One clip's values, and those of its beats."""

    values: Values
    beats: Sequence[Values]


def readings(study: Study, loops: Mapping[str, Loop]) -> Readings:
    """All that a comparison with another visit may need. `loops` are the study's clips, by id."""
    found: Readings = {}
    for quantity in FOLLOWED if study.planes else ():
        name = quantity.name
        views = [*VIEWS] if quantity is STRAIN else PLANES
        alone: dict[str, tuple[float, float]] = {
            view: (value, _sd(quantity, value, plane, loops))
            for view in views
            if (plane := study.planes.get(view)) and (value := plane.values[name]) is not None
        }
        three = study.strain_three_view_percent if quantity is STRAIN else None
        together = {
            " ".join(several): (value, _pooled([alone[view][1] for view in several]))
            for several, value in ((VIEWS, three), (PLANES, study.values[name]))
            if value is not None and alone.keys() >= set(several)
        }
        found[name] = together | alone
    return found


def detectable(one_sd: float, other_sd: float) -> float:
    """The change that noise alone exceeds one time in twenty: 2.77 SDs, where both are equal."""
    return _Z * math.hypot(one_sd, other_sd)


def own_figures(given: Mapping[str, object]) -> dict[str, float]:
    """A laboratory's detectable changes by the quantities' stems, checked, and without any None."""
    units, own = {each.stem: each.unit for each in FOLLOWED}, {}
    for stem, size in given.items():
        if stem not in units:
            raise ApicalError(f"expected a detectable change for one of {', '.join(units)}")
        low, high, unit = (1, 500, "mL") if units[stem] == "ml" else (0.5, 50, "points")
        if isinstance(size, Real) and low <= float(size) <= high:
            own[stem] = float(size)
        elif size is not None:
            raise ApicalError(f"expected the detectable change of {stem} as {low} to {high} {unit}")
    return own


def _sd(quantity: Followed, value: float, plane: Plane, loops: Mapping[str, Loop]) -> float:
    """The largest of what the picture, the beats and the loops of one view each suggest.

    More loops never bring it under the least SD, since they share a day and a sonographer.
    """
    least = quantity.least_sd * (value if quantity.unit == "ml" else 1)
    own = [loops[clip.clip_id] for clip in plane.clips]
    pictures = [
        picture_part(clip.half_width, loop.values.get("ef_sd_percent"))
        for clip, loop in zip(plane.clips, own, strict=True)
        if clip.half_width
    ]
    beats = [_known(loop.beats, quantity.name) for loop in own]
    return max(
        least * fmean(pictures or [0]) / _USUAL_PICTURE,
        math.sqrt(least**2 + fmean(_variance(each) / (len(each) or 1) for each in beats)),
        math.sqrt(_variance(_known([loop.values for loop in own], quantity.name))),
    )


def _pooled(sds: Sequence[float]) -> float:
    return _SEVERAL_VIEWS * math.sqrt(fmean(sd**2 for sd in sds))


def _known(rows: Sequence[Values], name: str) -> list[float]:
    return [row[name] for row in rows if row.get(name) is not None]


def _variance(values: Sequence[float]) -> float:
    """0 for a lone value. `statistics.variance` works in fractions, and takes 20 times as long."""
    mean = fmean(values or [0])
    return sum((each - mean) ** 2 for each in values) / max(1, len(values) - 1)
