"""Every measurement, each defined once. The tables, pages and structured reports follow this list.

To add one, add a `Quantity` to `DEFINITIONS` and its name to `core.values`, and describe its column
in docs/outputs.md.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from apical.core.arrays import Array
from apical.measure.annulus import ef_from_displacement
from apical.measure.sizes import Sizes, chamber_volumes

NAN = math.nan


@dataclass(frozen=True, eq=False)
class Heart:
    """What a value is worked out from: a beat, a clip, or a study's one or two views."""

    views: tuple[Sizes, ...]
    calibrated: bool
    rate_bpm: float | None = None
    body_surface_m2: float | None = None

    @property
    def mm(self) -> float:
        """Millimetres for each unit of length; NaN where the scale is unknown."""
        return 1.0 if self.calibrated else NAN

    @cached_property
    def ventricle(self) -> Array:
        """The ventricle's volumes at (ED, ES), in thousands of cubic units."""
        return chamber_volumes([view.ventricle for view in self.views]) / 1000

    @cached_property
    def atrium(self) -> Array:
        """The same for the atrium, from the views that show it whole at ES."""
        seen = [view.atrium for view in self.views if np.isfinite(view.atrium[1]).all()]
        return chamber_volumes(seen) / 1000

    def mean(self, value: Callable[[Sizes], float]) -> float:
        """A value's mean over the views."""
        return sum(value(view) for view in self.views) / len(self.views)

    def indexed(self, volume: float) -> float:
        """A volume in millilitres for each square metre of body surface."""
        return self.mm * volume / (self.body_surface_m2 or NAN)


@dataclass(frozen=True)
class Quantity:
    """One measurement."""

    name: str
    label: str
    unit: str
    compute: Callable[[Heart], float | None]
    """Gives NaN or None where the value is unknown."""
    tables: tuple[str, ...] = ("clip",)
    """`clip`, which covers beats too, and `study`."""
    decimals: int = 0
    """How many to show on a page."""
    loinc: Mapping[str, str] = field(default_factory=dict)
    """Its code by the study's method. Without one, a structured report uses Apical's own."""
    any_view: bool = False
    """It is no EF and no volume, so a three-chamber view has it too."""


def _lost(sizes: Array) -> float:
    """The share lost from the first size to the second, in percent."""
    return float(100 * (1 - sizes[1] / sizes[0]))


def _excursion(hinges: slice, *, percent: bool) -> Callable[[Heart], float]:
    def compute(heart: Heart) -> float:
        return heart.mean(
            lambda v: float(v.excursion[hinges].mean()) * (100 / v.length if percent else heart.mm)
        )

    return compute


def _reservoir_strain(heart: Heart) -> float | None:
    """How far the atrium's outline lengthens from ED to ES, in the views that show it at both."""
    each = [-_lost(view.atrial_wall) for view in heart.views if np.isfinite(view.atrial_wall).all()]
    return sum(each) / len(each) if each else None


def _loinc(*codes: str) -> dict[str, str]:
    return dict(zip(("biplane", "single-plane A4C", "single-plane A2C"), codes, strict=True))


_BOTH, _STUDY = ("clip", "study"), ("study",)
_HINGES = {"": slice(None), "septal": slice(1), "lateral": slice(1, 2)}
# fmt: off
DEFINITIONS = (
    Quantity("heart_rate_bpm", "Heart rate", "bpm", lambda h: h.rate_bpm, _BOTH,
             loinc=_loinc(*["8867-4"] * 3), any_view=True),
    Quantity("ef_percent", "Ejection fraction", "%", lambda h: _lost(h.ventricle), _BOTH, 1,
             _loinc("79991-6", "79993-2", "79992-4")),
    Quantity("ef_area_percent", "Fractional area change", "%",
             lambda h: h.mean(lambda v: _lost(v.area_root**2))),
    Quantity("ef_annulus_percent", "EF from the annulus", "%",
             lambda h: ef_from_displacement(_excursion(_HINGES[""], percent=True)(h))),
    Quantity("edv_ml", "End-diastolic volume", "mL", lambda h: h.mm * h.ventricle[0], _BOTH,
             loinc=_loinc("79996-5", "79999-9", "79998-1")),
    Quantity("esv_ml", "End-systolic volume", "mL", lambda h: h.mm * h.ventricle[1], _BOTH,
             loinc=_loinc("80001-1", "80004-5", "80003-7")),
    Quantity("stroke_volume_ml", "Stroke volume", "mL",
             lambda h: h.mm * (h.ventricle[0] - h.ventricle[1]), _BOTH),
    *(
        Quantity("_".join(filter(None, ("mapse", hinge, suffix))),
                 f"{hinge} annular excursion".strip().capitalize(), unit,
                 _excursion(which, percent=suffix == "percent"), decimals=1, any_view=True)
        for suffix, unit in (("mm", "mm"), ("percent", "% of length"))
        for hinge, which in _HINGES.items()
    ),
    Quantity("strain_percent", "Endocardial outline strain", "%",
             lambda h: h.mean(lambda v: -_lost(v.wall)), _BOTH, 1, any_view=True),
    Quantity("length_mm", "End-diastolic length", "mm",
             lambda h: h.mm * h.mean(lambda v: v.length), any_view=True),
    Quantity("annulus_ed_mm", "Annulus diameter at ED", "mm",
             lambda h: h.mm * h.mean(lambda v: v.annulus[0]), any_view=True),
    Quantity("annulus_es_mm", "Annulus diameter at ES", "mm",
             lambda h: h.mm * h.mean(lambda v: v.annulus[1]), any_view=True),
    Quantity("la_volume_ml", "Left atrial volume", "mL", lambda h: h.mm * h.atrium[1], _BOTH,
             loinc=_loinc("79983-3", "79986-6", "79985-8")),
    Quantity("la_emptying_percent", "Left atrial emptying fraction", "%",
             lambda h: _lost(h.atrium[::-1]), _BOTH),
    Quantity("la_strain_percent", "Left atrial reservoir strain", "%", _reservoir_strain, _BOTH, 1),
    Quantity("edv_ml_m2", "Indexed end-diastolic volume", "mL/m²",
             lambda h: h.indexed(h.ventricle[0]), _STUDY, loinc={"biplane": "79997-3"}),
    Quantity("esv_ml_m2", "Indexed end-systolic volume", "mL/m²",
             lambda h: h.indexed(h.ventricle[1]), _STUDY, loinc={"biplane": "80002-9"}),
    Quantity("la_volume_ml_m2", "Indexed left atrial volume", "mL/m²",
             lambda h: h.indexed(h.atrium[1]), _STUDY, loinc={"biplane": "79984-1"}),
)
# fmt: on
CLIP_QUANTITIES = tuple(each for each in DEFINITIONS if "clip" in each.tables)
STUDY_QUANTITIES = tuple(each for each in DEFINITIONS if "study" in each.tables)


def values_of(
    heart: Heart | None, quantities: tuple[Quantity, ...] = CLIP_QUANTITIES
) -> dict[str, float | None]:
    """Each quantity's value by its name; None where it is unknown, and throughout with no heart."""
    with np.errstate(all="ignore"):
        found = {each.name: each.compute(heart) if heart else None for each in quantities}
    return {k: None if v is None or not math.isfinite(v) else float(v) for k, v in found.items()}
