"""One study's volumes and EF, from its best four- and two-chamber clips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from apical.core.arrays import Array
from apical.core.measurement import Chamber
from apical.core.settings import Status, View
from apical.measure.disks import biplane_volumes, ejection_fraction

_LENGTH_GAP = 0.2
_BANDS = (
    (75, "hyperdynamic"),
    (73, "normal in women, hyperdynamic in men"),
    (54, "normal"),
    (52, "normal in men, mildly reduced in women"),
    (41, "mildly reduced"),
    (30, "moderately reduced"),
)


@dataclass(frozen=True)
class Plane:
    """What one measured clip gives its study."""

    clip_id: str
    view: View
    ventricle: tuple[Chamber, Chamber]
    """At ED and at ES."""
    atrium: Chamber | None = None
    calibrated: bool = True
    doubt: float = 0.0
    """Lower is better; one or more means that the clip is marked for review."""


@dataclass(frozen=True)
class Study:
    """A row of `studies.csv`."""

    status: Status
    reason: str
    method: str | None = None
    ef_percent: float | None = None
    edv_ml: float | None = None
    esv_ml: float | None = None
    stroke_volume_ml: float | None = None
    la_volume_ml: float | None = None
    la_method: str | None = None
    ase_band: str | None = None
    a4c_clip_id: str | None = None
    a2c_clip_id: str | None = None
    notes: str = ""


def combine(planes: Sequence[Plane]) -> Study:
    """Biplane where both views were measured, and otherwise the one that was."""
    ranked = sorted(planes, key=lambda plane: (plane.doubt, plane.clip_id), reverse=True)
    by_view = {plane.view: plane for plane in ranked}
    best = [by_view[view] for view in sorted(by_view, reverse=True)]
    if not best:
        return Study("refused", "no apical clip gave an EF by disks")
    reasons = [f"the {plane.view} clip is marked for review" for plane in best if plane.doubt >= 1]
    calibrated = all(plane.calibrated for plane in best)
    diameters, lengths = _arrays([plane.ventricle for plane in best])
    if not calibrated:
        # Both views show one long axis, which ties their unknown scales together.
        diameters, lengths = diameters / lengths[:, :1, None], lengths / lengths[:, :1]
    elif lengths[:, 0].min() < (1 - _LENGTH_GAP) * lengths[:, 0].max():
        reasons.append("the two views' lengths differ by over a fifth, so one is foreshortened")
    edv, esv = (biplane_volumes(diameters, lengths) / 1000).tolist()
    ef = ejection_fraction(edv, esv)

    atria = [(plane, plane.atrium) for plane in best if plane.calibrated and plane.atrium]
    la_ml = biplane_volumes(*_arrays([[each] for _, each in atria]))[0] / 1000 if atria else None
    notes = [] if calibrated else ["no ventricular volumes: a clip's scale is unknown"]
    if calibrated and not atria:
        notes.append("no atrial volume: the atrium is not wholly in view")
    return Study(
        "review" if reasons else "ok",
        "; ".join(reasons),
        _method(best),
        ef,
        edv if calibrated else None,
        esv if calibrated else None,
        edv - esv if calibrated else None,
        None if la_ml is None else float(la_ml),
        _method([plane for plane, _ in atria]) if atria else None,
        ase_band(ef),
        by_view["A4C"].clip_id if "A4C" in by_view else None,
        by_view["A2C"].clip_id if "A2C" in by_view else None,
        "; ".join(notes),
    )


def ase_band(ef_percent: float) -> str:
    """The ASE/EACVI 2015 band. The patient's sex is never read, so where it matters both stand."""
    return next((band for least, band in _BANDS if ef_percent >= least - 0.5), "severely reduced")


def _method(planes: Sequence[Plane]) -> str:
    return "biplane" if len(planes) == 2 else f"single-plane {planes[0].view}"


def _arrays(views: Sequence[Sequence[Chamber]]) -> tuple[Array, Array]:
    """Diameters and lengths by view and phase. A lone view stands for both."""
    pair = (views[0], views[-1])
    diameters = np.array([[chamber.diameters for chamber in view] for view in pair])
    return diameters, np.array([[chamber.length for chamber in view] for view in pair])
