"""The tracing that is measured: observed outlines and their beats, with corrections applied."""

from dataclasses import dataclass, replace

import numpy as np

from apical.core.arrays import Array
from apical.core.corrections import Corrections
from apical.core.measurement import Span, Tracing
from apical.core.observation import Observation
from apical.measure.beats import Rhythm, find_beats
from apical.measure.disks import fit_disks
from apical.measure.opening import valve_events
from apical.measure.phases import Cues

NO_OUTLINE = "it has no outline"


@dataclass(frozen=True, eq=False)
class Automatic:
    """The beats as they are found with no person's help."""

    rhythm: Rhythm
    in_view: Array
    """For each frame, whether it belongs to the one recording of one view that is measured."""
    lost: Array
    """For each frame, whether the picture faded or the outline let go of the ventricle."""


def automatic_beats(seen: Observation) -> Automatic:
    """Find the beats among the frames that are in view."""
    assert seen.outlines is not None
    everywhere = np.ones(seen.frames, bool)
    faded = ~everywhere if seen.faded is None else seen.faded
    if seen.spans is not None or seen.confidence is None or seen.appearance is None:
        return Automatic(Rhythm(seen.spans or ()), everywhere, faded)
    in_view = everywhere if seen.in_view is None else seen.in_view
    disks = fit_disks(seen.outlines, seen.pixel)
    lengths = np.nan_to_num(disks.length)
    unsure = 1 - seen.confidence > max(2 * (1 - np.median(seen.confidence[in_view])), 0.1)
    lost = unsure | faded | ~in_view | ~(lengths > 0.55 * np.median(lengths[in_view]))

    start, stop = (int(each) for each in np.flatnonzero(in_view)[[0, -1]] + (0, 1))
    part = np.arange(start, stop)
    rhythm = find_beats(disks.volume[part], lost[part], cues_of(seen).of_frames(part))
    spans = (Span(s.ed_frame + start, s.es_frame + start, s.excluded) for s in rhythm.spans)
    return Automatic(replace(rhythm, spans=tuple(spans)), in_view, lost)


def cues_of(seen: Observation) -> Cues:
    """The R waves, the valve's events and the pictures' likeness."""
    events = ((), ()) if seen.leaflets is None else valve_events(seen.leaflets, seen.pixel)
    return Cues(seen.r_wave_frames, *events, seen.appearance)


def fits(corrections: Corrections, seen: Observation) -> bool:
    """Whether an analysis can use the corrected outlines and beats.

    Whole walls and bare landmarks cannot stand in for each other.
    """
    drawn = corrections.replaced("ventricle")
    frames = [*drawn, *(frame for span in corrections.beats or () for frame in span.frames)]
    if seen.outlines is None:
        return not frames
    shapes = {points.shape for points in drawn.values()}
    return shapes <= {seen.outlines.shape[1:]} and all(0 <= at < seen.frames for at in frames)


def corrected_tracing(seen: Observation, automatic: Automatic, corrections: Corrections) -> Tracing:
    """The observed tracing, with the person's outlines, beats and scale in place of its own."""
    assert seen.outlines is not None
    outlines, rhythm = seen.outlines.copy(), automatic.rhythm
    for frame, points in corrections.replaced("ventricle").items():
        outlines[frame] = points
    spans = tuple(
        span
        if span.excluded or np.isfinite(outlines[span.frames]).all()
        else replace(span, excluded=NO_OUTLINE)
        for span in (rhythm.spans if corrections.beats is None else corrections.beats)
    )
    pixel, scale = seen.pixel, corrections.scale
    if scale:
        apart = float(np.hypot(*(scale.points[1] - scale.points[0]) * pixel))
        pixel = (pixel[0] * scale.distance_mm / apart, pixel[1] * scale.distance_mm / apart)
    calibrated = seen.calibrated or scale is not None
    removed = (each for each in rhythm.spans if not any(map(each.overlaps, spans)))
    breaks = (*np.flatnonzero(automatic.lost).tolist(), *(span.es_frame for span in removed))
    chambers = seen.atria, seen.leaflets
    return Tracing(outlines, spans, seen.times_s, pixel, calibrated, *chambers, breaks=breaks)
