"""From a clip to its analysis: outlines, beats, measurements, and whether to trust them."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from apical.core.arrays import Array, Spacing
from apical.core.clip import Clip
from apical.core.errors import STILL, ApicalError, RefusedError
from apical.core.measurement import Span, Tracing
from apical.core.settings import view_named
from apical.io.read import read
from apical.measure import quality
from apical.measure.atrium import atrial_chamber
from apical.measure.beats import find_beats
from apical.measure.disks import fit_disks
from apical.measure.outline import trace_clip
from apical.measure.plausibility import with_plausible_scale, with_plausible_timing
from apical.measure.summary import measure
from apical.pipeline.analysis import Analysis
from apical.sector.fan import find_sector
from apical.valve.guided import guided_valve
from apical.valve.phases import confirmed_share
from apical.valve.tracking import landmark_tracing
from apical.valve.unsupervised import SectorView, unsupervised_valve
from apical.ventricle.segment import segment

_NO_BEAT = f"{quality.NO_HEARTBEAT}: no contraction was found"


def analyze(
    source: Clip | str | os.PathLike[str],
    *,
    view: str | None = None,
    spacing_mm: Spacing | None = None,
    fps: float | None = None,
    unsupervised: bool = False,
    model: str | Path | None = None,
    device: str = "cpu",
) -> Analysis:
    """Analyse a clip or a file, and write nothing.

    What cannot be measured comes back with the status `refused` and a reason. A file that cannot
    be read raises `ApicalError`. `view` overrides the choice between A4C and A2C; `spacing_mm` and
    `fps` supply what the clip lacks; `unsupervised` uses the RNMF paper's method and no model.
    """
    if not isinstance(source, Clip | str | os.PathLike):
        raise ApicalError(f"expected a Clip or a path, found {type(source).__name__}")
    named, clip = view_named(view) if view else None, None
    try:
        clip = source if isinstance(source, Clip) else read(source, only_measurable=True)
        clip = clip.supplied(spacing_mm=spacing_mm, fps=fps)
        if clip.refusal or len(clip.frames) == 1:
            raise RefusedError(clip.refusal or STILL)
        analysis = _without_model(clip) if unsupervised else _with_model(clip, model, device)
    except RefusedError as refusal:
        return Analysis("refused", (str(refusal),), clip=clip)
    return replace(analysis, view=named or analysis.view)


def _with_model(clip: Clip, model: str | Path | None, device: str) -> Analysis:
    anatomy = segment(clip, model=model, device=device)
    evidence, sector = anatomy.evidence, anatomy.sector
    assert evidence is not None and sector is not None
    outlines = trace_clip(anatomy, clip.pixel_size)
    disks = fit_disks(outlines, clip.pixel_size)
    if np.isnan(disks.length).mean() > 0.5:
        raise RefusedError("not an apical view: no ventricle was found")
    lost = quality.lost_frames(evidence, disks)
    rhythm = find_beats(disks.volume, clip.times_s, lost)
    refusal, doubts = quality.judge_view(evidence, disks, rhythm)
    _refuse(refusal, quality.stillness(evidence.thumbnails), None if rhythm.spans else _NO_BEAT)
    _refuse(quality.out_of_step(evidence.thumbnails, rhythm, lost))
    if all(span.excluded for span in rhythm.spans):
        raise RefusedError("the outline was lost in every beat")

    tracing, implausible = _plausible(clip, outlines, rhythm.spans)
    measurement = measure(tracing)
    _refuse(quality.no_contraction(measurement, rhythm))
    doubts += quality.beat_doubts(measurement, rhythm) + quality.cut_off(tracing, sector)
    if confirmed_share(evidence.thumbnails, tracing.spans) < 0.5:
        doubts.append("the picture's own motion does not confirm the outline's beats")
    doubts += implausible
    return Analysis(
        "review" if doubts else "ok",
        tuple(doubts),
        evidence.view,
        measurement,
        clip,
        sector,
        anatomy,
        guided_valve(clip, anatomy, outlines),
        tracing,
        atrial_chamber(anatomy, tracing, sector),
        float(np.median(evidence.confidence)),
    )


def _without_model(clip: Clip) -> Analysis:
    sector = find_sector(clip.frames)
    _refuse(quality.stillness(SectorView(clip, sector, rows=48).frames() * 255))
    valve = unsupervised_valve(clip, sector)
    landmarks, spans = landmark_tracing(clip, sector, valve)
    _refuse(None if spans else _NO_BEAT)
    if all(span.excluded for span in spans):
        raise RefusedError("the valve's hinge points were not found in any beat")
    tracing, implausible = _plausible(clip, landmarks, spans)
    measurement = measure(tracing)
    _refuse(quality.erratic_annulus(measurement))
    doubts = ("with no model, the view is unchecked and there is no EF by disks", *implausible)
    return Analysis("review", doubts, None, measurement, clip, sector, None, valve, tracing)


def _plausible(clip: Clip, outlines: Array, spans: tuple[Span, ...]) -> tuple[Tracing, list[str]]:
    tracing = Tracing(outlines, spans, clip.times_s, clip.pixel_size, clip.spacing_mm is not None)
    tracing, timing = with_plausible_timing(tracing, clip.recorded_heart_rate_bpm)
    tracing, scale = with_plausible_scale(tracing)
    return tracing, timing + scale


def _refuse(*refusals: str | None) -> None:
    for refusal in refusals:
        if refusal:
            raise RefusedError(refusal)
