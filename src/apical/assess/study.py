"""One study's values, from all of its trustworthy four- and two-chamber clips together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from statistics import fmean
from typing import Any

import numpy as np

from apical.assess.contribution import Contribution
from apical.core.body import Body
from apical.core.findings import Finding, Verdict, found
from apical.core.measurement import Values
from apical.core.settings import View
from apical.measure.interval import interval
from apical.measure.quantities import STUDY_QUANTITIES, Heart, values_of
from apical.measure.sizes import Sizes, mean_sizes

VIEWS: tuple[View, View] = ("A4C", "A2C")
_FORESHORTENED, _LENGTH_GAP = 0.1, 0.2
"""How much shorter a ventricle may be than in another clip of its view, and of the other view."""
_SAME_RECORDING, _SURE_OF_VIEW = 0.97, 0.9
_HALF_WIDTH_UNKNOWN = 10.0
_NORMAL_EF = {"M": (52, 72), "F": (54, 74)}


@dataclass(frozen=True, kw_only=True)
class Study(Verdict, Values):
    """What a row of `studies.csv` holds. Each value can be read as an attribute."""

    method: str | None = None
    ef_low_percent: float | None = None
    ef_high_percent: float | None = None
    a4c_ef_percent: float | None = None
    a2c_ef_percent: float | None = None
    la_method: str | None = None
    ase_band: str | None = None
    sex: str | None = None
    bsa_m2: float | None = None
    a4c_clip_id: str | None = None
    a2c_clip_id: str | None = None
    """With `a4c_clip_id`, the least doubtful of each view's clips that were used."""
    clips_used: tuple[str, ...] = ()

    @property
    def ef_interval_percent(self) -> tuple[float, float] | None:
        """The 90 % interval for an expert's EF on the same pictures."""
        if self.ef_low_percent is None or self.ef_high_percent is None:
            return None
        return self.ef_low_percent, self.ef_high_percent

    def row(self) -> dict[str, Any]:
        """The study's cells in the table."""
        return self.as_dict() | self.cells() | {"clips_used": " ".join(self.clips_used)}


def combine(
    clips: Sequence[Contribution], body: Body | None = None, known: Sequence[Finding] = ()
) -> Study:
    """Biplane where both views were measured, and otherwise the one that was.

    The clips must be of one patient at one stage. `known` are findings to add to the study's own.
    """
    body, findings = body or Body(), list[Finding]()
    offered = sorted((c for c in clips if c.counts is not False), key=lambda c: c.rank)
    used: dict[View, list[Contribution]] = {}
    for view in VIEWS:
        if candidates := [clip for clip in offered if clip.view == view]:
            used[view] = _trustworthy(candidates, findings)
    if not used:
        nothing = values_of(None, STUDY_QUANTITIES)
        return Study(findings=(found("no_clip"), *known), values=nothing)
    if len(used) == 2 and (lone := _one_view_twice(used)):
        findings.append(found("one_view_twice", view=lone))
        used = {lone: used[lone]}

    views = {view: _view_heart(members) for view, members in used.items()}
    halves = {view: _half_width(members) for view, members in used.items()}
    efs = {view: values_of(heart, STUDY_QUANTITIES)["ef_percent"] for view, heart in views.items()}
    findings += _between_views(views, efs, halves)
    calibrated = all(heart.calibrated for heart in views.values())
    # Both views show one long axis, which ties their unknown scales together.
    sizes = [h.views[0].scaled(1 if calibrated else 1 / h.views[0].length) for h in views.values()]
    members = [clip for each in used.values() for clip in each]
    rates = [clip.rate_bpm for clip in members if clip.rate_bpm]
    bsa = body_surface_m2(body)
    heart = Heart(tuple(sizes), calibrated, fmean(rates) if rates else None, bsa)
    values = values_of(heart, STUDY_QUANTITIES)
    atria = [v for v, h in views.items() if h.calibrated and np.isfinite(h.atrium[1])]
    if not calibrated:
        findings.append(found("no_volumes"))
        # One view's scale is enough for that view's atrium.
        lone_view = (
            values_of(Heart(views[atria[0]].views, True, None, bsa), STUDY_QUANTITIES)
            if atria
            else {}
        )
        values |= {name: each for name, each in lone_view.items() if name.startswith("la_")}
    elif not atria:
        findings.append(found("no_atrium"))
    ef = values["ef_percent"] or 0.0
    low = high = None
    if all(known_halves := list(halves.values())):
        share = fmean(clip.biplane_share for clip in members) if len(used) == 2 else 1
        low, high = interval(
            ef, share * float(np.sqrt(np.mean(np.square(np.array(known_halves, float)))))
        )
    best = {view: members[0].clip_id for view, members in used.items()}
    return Study(
        findings=(*findings, *known),
        values=values,
        method=_method(list(used)),
        ef_low_percent=low,
        ef_high_percent=high,
        a4c_ef_percent=efs.get("A4C"),
        a2c_ef_percent=efs.get("A2C"),
        la_method=_method(atria) if atria else None,
        ase_band=ase_band(ef, body.sex),
        sex=body.sex,
        bsa_m2=bsa,
        a4c_clip_id=best.get("A4C"),
        a2c_clip_id=best.get("A2C"),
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


def _trustworthy(clips: list[Contribution], findings: list[Finding]) -> list[Contribution]:
    """The clips of one view that count: the sound ones if there are any, less the foreshortened."""
    view = clips[0].view
    chosen = [clip for clip in clips if not clip.doubted or clip.counts] or clips
    longest = max((clip.sizes.length for clip in chosen if clip.calibrated), default=0)
    short = [
        clip
        for clip in clips
        if clip.calibrated
        and not clip.counts
        and clip.sizes.length < (1 - _FORESHORTENED) * longest
    ]
    if all(clip.earlier and not clip.counts for clip in clips):
        # Release 0.1.0 took the least doubtful clip alone, and its numbers stand.
        chosen, short = clips[:1], []
    findings += [found("foreshortened", clip=clip.clip_id) for clip in short if clip in chosen]
    chosen = [clip for clip in chosen if clip not in short]
    if any(clip.doubted for clip in chosen):
        findings.append(found("clip_doubt", view=view))
    # A clip that is left out still shows that the answer depends on the choice.
    apart = [
        sorted((one.ef_percent, other.ef_percent))
        for one, other in combinations(clips, 2)
        if (one in chosen or other in chosen)
        and abs(one.ef_percent - other.ef_percent)
        > math.hypot(*(clip.half_width or _HALF_WIDTH_UNKNOWN for clip in (one, other)))
    ]
    if apart:
        low, high = max(apart, key=np.ptp)
        findings.append(found("clips_disagree", view=view, low=low, high=high))
    return chosen


def _one_view_twice(used: dict[View, list[Contribution]]) -> View | None:
    """The view that both planes really show, if they show one."""
    for four, two in product(*used.values()):
        if not (four.signature and two.signature):
            continue
        odds = [clip.four_chamber_odds or 0.0 for clip in (four, two)]
        one_recording = np.dot(four.signature, two.signature) > _SAME_RECORDING
        one_view = min(odds) > _SURE_OF_VIEW or max(odds) < 1 - _SURE_OF_VIEW
        if one_recording or (one_view and not (four.view_confirmed or two.view_confirmed)):
            return "A4C" if fmean(odds) >= 0.5 else "A2C"
    return None


def _view_heart(clips: list[Contribution]) -> Heart:
    """One view's mean shape, at the mean size of those clips that have a scale."""
    lengths = [clip.sizes.length for clip in clips if clip.calibrated]
    shape: Sizes = mean_sizes([clip.sizes.scaled(1 / clip.sizes.length) for clip in clips])
    return Heart((shape.scaled(fmean(lengths) if lengths else 1),), bool(lengths))


def _half_width(clips: list[Contribution]) -> float | None:
    """Half of one view's interval: its clips' mean, widened by their spread.

    Clips of one heart err alike, so more of them do not narrow the interval.
    """
    halves = [clip.half_width for clip in clips if clip.half_width]
    if len(halves) < len(clips):
        return None
    return float(np.hypot(fmean(halves), np.std([clip.ef_percent for clip in clips])))


def _between_views(
    views: dict[View, Heart], efs: dict[View, float | None], halves: dict[View, float | None]
) -> list[Finding]:
    """The findings from comparing the A4C with the A2C.

    Two planes may truly differ, so they disagree only where their intervals do not meet.
    """
    if len(views) < 2:
        return []
    findings, (four, two) = [], (efs[view] or 0.0 for view in VIEWS)
    lengths = [heart.views[0].length for heart in views.values() if heart.calibrated]
    if len(lengths) == 2 and min(lengths) < (1 - _LENGTH_GAP) * max(lengths):
        findings.append(found("lengths_differ"))
    if abs(four - two) > sum(half or _HALF_WIDTH_UNKNOWN for half in halves.values()):
        findings.append(found("views_disagree", a4c=four, a2c=two))
    return findings


def _method(views: Sequence[View]) -> str:
    return "biplane" if len(views) == 2 else f"single-plane {views[0]}"
