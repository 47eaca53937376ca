"""One study's values, from all of its trustworthy apical clips together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np

from apical.assess.contribution import Contribution
from apical.assess.dates import at_rest
from apical.assess.planes import HALF_WIDTH_UNKNOWN, Plane, choose_clips
from apical.assess.views import Naming, name_views
from apical.core.body import Body
from apical.core.findings import Finding, Verdict, found
from apical.core.values import StudyValues
from apical.core.views import PLANES, VIEWS, View
from apical.measure.interval import interval
from apical.measure.quantities import STUDY_QUANTITIES, Heart, values_of

_LENGTH_GAP = 0.2
"""How much shorter the ventricle may be in one view than in another."""
_SAME_RECORDING, _SURE_OF_VIEW = 0.97, 0.9
_NORMAL_EF = {"M": (52, 72), "F": (54, 74)}


@dataclass(frozen=True, kw_only=True)
class Study(Verdict, StudyValues):
    """What a row of `studies.csv` holds. Each value can be read as an attribute."""

    values: Mapping[str, float | None]
    method: str | None = None
    ef_low_percent: float | None = None
    ef_high_percent: float | None = None
    a4c_ef_percent: float | None = None
    a2c_ef_percent: float | None = None
    a4c_strain_percent: float | None = None
    a2c_strain_percent: float | None = None
    a3c_strain_percent: float | None = None
    strain_three_view_percent: float | None = None
    """The mean of those three, where the three ventricles agree in length."""
    la_method: str | None = None
    ase_band: str | None = None
    sex: str | None = None
    bsa_m2: float | None = None
    a4c_clip_id: str | None = None
    a2c_clip_id: str | None = None
    a3c_clip_id: str | None = None
    """With the two before, the least doubtful of each view's clips that were used."""
    clips_used: tuple[str, ...] = ()
    """The clips that the EF is from."""
    a3c_clips_used: tuple[str, ...] = ()
    namings: Mapping[str, Naming] = field(default_factory=dict, repr=False)
    """Each clip's view, as the exam settles it."""
    planes: Mapping[View, Plane] = field(default_factory=dict, repr=False, compare=False)
    """The views that were used."""

    @property
    def ef_interval_percent(self) -> tuple[float, float] | None:
        """The 90 % interval for an expert's EF on the same pictures."""
        if self.ef_low_percent is None or self.ef_high_percent is None:
            return None
        return self.ef_low_percent, self.ef_high_percent

    def as_dict(self) -> dict[str, Any]:
        """The values and the other fields that a table has."""
        inner = ("values", "namings", "planes")
        return {**self.values, **{k: v for k, v in vars(self).items() if k not in inner}}

    def row(self) -> dict[str, Any]:
        """The study's cells in the table."""
        lists = {name: " ".join(getattr(self, name)) for name in ("clips_used", "a3c_clips_used")}
        return self.as_dict() | self.cells() | lists


def combine(
    clips: Sequence[Contribution],
    body: Body | None = None,
    known: Sequence[Finding] = (),
    *,
    stage: str | None = None,
    automatic: Sequence[Contribution] | None = None,
) -> Study:
    """Settle the exam's views, and measure it: biplane where it can be, or else in one plane.

    The clips must be of one patient at one `stage`. `known` are findings to add to the study's own.
    Where a person has corrected any clip, `automatic` is what all of them gave before that.
    """
    body = body or Body()
    named = name_views([clip.evidence for clip in clips])
    namings = {clip.clip_id: naming for clip, naming in zip(clips, named, strict=True)}
    offered = before = _offered(clips, named)
    if automatic is not None:
        before = _offered(automatic, name_views([clip.evidence for clip in automatic]))
    planes, findings = _planes(offered, before)
    if not planes:
        nothing = values_of(None, STUDY_QUANTITIES)
        cause = [] if Verdict(tuple(known)).status == "refused" else [found("no_clip")]
        return Study(findings=(*cause, *findings, *known), values=nothing, namings=namings)

    used = [planes[view] for view in PLANES if view in planes]
    if third := planes.get("A3C"):
        # A view that gives no EF must not hold up a study that was sound without it.
        own = findings if automatic is None else _planes(before, before)[1]
        ticked = any(clip.counts for clip in third.clips)
        if third.doubted and used and not ticked and Verdict(tuple(own)).status == "ok":
            findings.append(found("a3c_doubt"))
            del planes["A3C"]
        else:
            findings += third.findings
    findings += _three_lengths(planes)
    strains = {view: plane.values["strain_percent"] for view, plane in planes.items()}
    agree = len(planes) == len(VIEWS) and not any(_three_lengths(planes))

    study = measured(used, body)
    ef, resting = study.ef_percent, at_rest(stage)
    findings += [*study.findings, *([] if resting or not ef else [found("no_band")])]
    efs = {plane.view: plane.values["ef_percent"] for plane in used}
    ids = {view: tuple(clip.clip_id for clip in plane.clips) for view, plane in planes.items()}
    best = {view: each[0] for view, each in ids.items()}
    return replace(
        study,
        findings=(*findings, *known),
        a4c_ef_percent=efs.get("A4C"),
        a2c_ef_percent=efs.get("A2C"),
        a4c_strain_percent=strains.get("A4C"),
        a2c_strain_percent=strains.get("A2C"),
        a3c_strain_percent=strains.get("A3C"),
        strain_three_view_percent=fmean(s or 0.0 for s in strains.values()) if agree else None,
        ase_band=ase_band(ef, body.sex) if ef and resting else None,
        a4c_clip_id=best.get("A4C"),
        a2c_clip_id=best.get("A2C"),
        a3c_clip_id=best.get("A3C"),
        a3c_clips_used=ids.get("A3C", ()),
        namings=namings,
        planes=planes,
    )


def measured(planes: Sequence[Plane], body: Body) -> Study:
    """A study of just the values that follow from the disks of one plane or two."""
    bsa = body_surface_m2(body)
    if not planes:
        nothing = values_of(None, STUDY_QUANTITIES)
        return Study(findings=(), values=nothing, sex=body.sex, bsa_m2=bsa)
    calibrated = all(plane.calibrated for plane in planes)
    # Both views show one long axis, which ties their unknown scales together.
    sizes = [p.sizes.scaled(1 if calibrated else 1 / p.sizes.length) for p in planes]
    members = [clip for plane in planes for clip in plane.clips]
    rates = [clip.rate_bpm for clip in members if clip.rate_bpm]
    heart = Heart(tuple(sizes), calibrated, fmean(rates) if rates else None, bsa)
    values = values_of(heart, STUDY_QUANTITIES)
    atria = [plane for plane in planes if plane.values["la_volume_ml"]]
    findings = [] if calibrated else [found("no_volumes")]
    if atria and not calibrated:
        # One view's scale is enough for that view's atrium.
        lone = values_of(Heart((atria[0].sizes,), True, None, bsa), STUDY_QUANTITIES)
        values |= {name: each for name, each in lone.items() if name.startswith("la_")}
    elif calibrated and not atria:
        findings.append(found("no_atrium"))
    if values["la_strain_percent"] is None and (atria or not calibrated):
        findings.append(found("no_atrial_function"))
    low = high = None
    if all(halves := [plane.half_width or 0.0 for plane in planes]):
        share = fmean(clip.biplane_share for clip in members) if len(planes) == 2 else 1
        half = share * float(np.sqrt(np.mean(np.square(halves))))
        low, high = interval(values["ef_percent"] or 0.0, half)
    return Study(
        findings=tuple(findings),
        values=values,
        method=_method(planes),
        ef_low_percent=low,
        ef_high_percent=high,
        la_method=_method(atria) if atria else None,
        sex=body.sex,
        bsa_m2=bsa,
        clips_used=tuple(clip.clip_id for clip in members),
    )


def ase_band(ef_percent: float, sex: str | None = None) -> str:
    """The ASE/EACVI 2015 band. Where the sex is unknown and matters, both bands are given."""
    if sex is None:
        men, women = ase_band(ef_percent, "M"), ase_band(ef_percent, "F")
        if men == women:
            return men
        return (
            f"normal in men, {women} in women"
            if men == "normal"
            else f"normal in women, {men} in men"
        )
    low, high = _NORMAL_EF[sex]
    bands = (
        (high + 1, "hyperdynamic"),
        (low, "normal"),
        (41, "mildly reduced"),
        (30, "moderately reduced"),
    )
    return next((band for least, band in bands if ef_percent >= least - 0.5), "severely reduced")


def body_surface_m2(body: Body) -> float | None:
    """The body surface area, by Mosteller's formula."""
    if body.height_cm is None or body.weight_kg is None:
        return None
    return float(np.sqrt(body.height_cm * body.weight_kg / 3600))


type _ByView = dict[View, list[Contribution]]


def _offered(clips: Sequence[Contribution], namings: Sequence[Naming]) -> _ByView:
    """The measured clips of each view, with the exam's doubts about their views."""
    offered: _ByView = {view: [] for view in VIEWS}
    for clip, naming in zip(clips, namings, strict=True):
        view = naming.view or ("A4C" if clip.vouched else None)
        if view and clip.measured:
            doubted = (naming.doubted or not naming.view) and not clip.view_settled
            offered[view].append(replace(clip, doubted=clip.doubted or doubted))
    return offered


def _planes(offered: _ByView, automatic: _ByView) -> tuple[dict[View, Plane], list[Finding]]:
    """Each view that has a clip to count, and the findings of the two that give the EF."""
    every = [
        choose_clips(view, clips, {clip.clip_id: clip for clip in automatic[view]})
        for view, clips in offered.items()
    ]
    planes = {plane.view: plane for plane in every if plane.clips}
    findings = [finding for plane in every if not plane.clips for finding in plane.findings]
    if planes.keys() >= set(PLANES) and (lone := _one_view_twice(planes["A4C"], planes["A2C"])):
        planes = {view: p for view, p in planes.items() if view == lone or view not in PLANES}
        findings.append(found("one_view_twice", view=lone))
    used = [planes[view] for view in PLANES if view in planes]
    findings += [finding for plane in used for finding in plane.findings]
    if planes:
        findings += _between_planes(used) if used else [found("no_plane")]
    return planes, findings


def _one_view_twice(four: Plane, two: Plane) -> View | None:
    """The view that both planes really show, if they show one."""
    for one, other in product(four.clips, two.clips):
        if not (one.signature and other.signature):
            continue
        odds = [clip.evidence.four_chamber for clip in (one, other)]
        one_recording = np.dot(one.signature, other.signature) > _SAME_RECORDING
        one_view = min(odds) > _SURE_OF_VIEW or max(odds) < 1 - _SURE_OF_VIEW
        if one_recording or (one_view and not (one.view_confirmed or other.view_confirmed)):
            return "A4C" if fmean(odds) >= 0.5 else "A2C"
    return None


def _between_planes(planes: Sequence[Plane]) -> Iterator[Finding]:
    """The findings from comparing the A4C with the A2C.

    Two planes may truly differ, so they disagree only where their intervals do not meet.
    """
    if len(planes) < 2:
        return
    if all(plane.calibrated for plane in planes) and _lengths_differ(planes):
        yield found("lengths_differ")
    efs = {plane.view.lower(): plane.values["ef_percent"] or 0.0 for plane in planes}
    if np.ptp([*efs.values()]) > sum(plane.half_width or HALF_WIDTH_UNKNOWN for plane in planes):
        yield found("views_disagree", **efs)


def _three_lengths(planes: Mapping[View, Plane]) -> Iterator[Finding]:
    """Why three views give no three-view strain, if they do not."""
    if len(planes) < len(VIEWS):
        return
    if not all(plane.calibrated for plane in planes.values()):
        yield found("three_lengths", why="cannot be compared without a scale")
    elif _lengths_differ([*planes.values()]):
        yield found("three_lengths", why="differ by over a fifth")


def _lengths_differ(planes: Sequence[Plane]) -> bool:
    lengths = [plane.sizes.length for plane in planes]
    return min(lengths) < (1 - _LENGTH_GAP) * max(lengths)


def _method(planes: Sequence[Plane]) -> str:
    return "biplane" if len(planes) == 2 else f"single-plane {planes[0].view}"
