"""Are the beats real, whole and alike, and are their values possible?"""

from collections.abc import Iterator

import numpy as np

from apical.assess.tracing import NO_OUTLINE, Automatic
from apical.core.arrays import spread_indices
from apical.core.findings import Finding, found
from apical.core.measurement import Measurement, Tracing
from apical.core.observation import Observation
from apical.measure.annulus import DISPLACEMENT_RANGE_PERCENT
from apical.measure.appearance import confirms
from apical.measure.beats import LOST
from apical.measure.curves import size_curve
from apical.measure.rhythm import beat_gaps, irregularity

_LEAST_EF, _LOW_EF, _GREATEST_EF, _BEATS_SD = 5.0, 10.0, 85.0, 6.0
_FEWEST_FRAMES_A_BEAT = 7


def check_contraction(tracing: Tracing, measurement: Measurement) -> Iterator[Finding]:
    """Refuse a clip with no beat that counts, or whose beats are no contractions."""
    if not tracing.spans:
        yield found("no_beat")
    elif not tracing.kept:
        lost = all(span.excluded == LOST for span in tracing.spans)
        yield found("beats_lost" if lost else "no_beat_left")
    elif not tracing.has_walls:
        moves = [beat.mapse_percent or 0.0 for beat in measurement.kept]
        if np.std(moves) > 0.5 * np.mean(moves):
            yield found("erratic_annulus")
    elif (measurement.ef_percent or 0) < _LEAST_EF:
        yield found("no_contraction")


def check_rhythm(seen: Observation, automatic: Automatic, tracing: Tracing) -> Iterator[Finding]:
    """Compare the beats with each other, and with what the picture itself shows."""
    period = seen.picture_period
    if period and len(tracing.spans) < ((~automatic.lost).sum() / period - 1) / 2:
        yield found("out_of_step")
    if not tracing.kept or seen.appearance is None:
        return
    frames = np.arange(seen.frames)
    clock = frames if seen.times_s is None else seen.times_s
    if ratio := irregularity(tracing.spans, clock, tracing.breaks):
        yield found("irregular", ratio=ratio)
    if (pictures := automatic.rhythm.pictures_a_beat) and pictures < _FEWEST_FRAMES_A_BEAT:
        yield found("few_frames", frames=pictures)
    some = [tracing.kept[index] for index in spread_indices(len(tracing.kept), 5)]
    if np.mean([confirms(seen.appearance, span) for span in some]) < 0.5:
        yield found("unconfirmed")
    dropped = sum(span.excluded in (LOST, NO_OUTLINE) for span in tracing.spans)
    if dropped:
        enough = len(tracing.kept) >= max(2, dropped)
        code = "some_beats_dropped" if enough else "beats_dropped"
        yield found(code, dropped=dropped, count=len(tracing.spans))


def check_frames(seen: Observation, automatic: Automatic, tracing: Tracing) -> Iterator[Finding]:
    """Doubts that ED and ES are the true extremes, whether Apical or a person chose them."""
    # No choice of frames can supply an extreme that was not recorded.
    if automatic.rhythm.cut_short and tracing.kept:
        yield found("cut_short")
    known = {tuple(span.frames) for span in automatic.rhythm.spans}
    moved = [span for span in tracing.kept if tuple(span.frames) not in known]
    if not moved or not tracing.has_walls or seen.outlines is None:
        return
    curve = size_curve(Tracing(seen.outlines, (), None, seen.pixel, False))
    for span in moved:
        first, last = sorted(span.frames)
        reach = max(3, last - first)
        near = np.ma.masked_invalid(curve[max(0, first - reach) : last + reach + 1]).compressed()
        if near.size and curve[span.ed_frame] - curve[span.es_frame] < 0.65 * np.ptp(near):
            yield found("off_extreme", beat=tracing.spans.index(span) + 1)


def check_values(measurement: Measurement, tracing: Tracing) -> Iterator[Finding]:
    """Doubts about the values, and why some are missing."""
    if not tracing.kept:
        return
    if (spread := measurement.ef_sd_percent or 0.0) > _BEATS_SD:
        yield found("beats_disagree", sd=spread)
    if (ef := measurement.ef_percent) is not None and not _LOW_EF <= ef <= _GREATEST_EF:
        yield found("high_ef" if ef > _GREATEST_EF else "low_ef")
    if not tracing.calibrated:
        yield found("no_scale")
    if measurement.ef_annulus_percent is None:
        low, high = DISPLACEMENT_RANGE_PERCENT
        yield found("annulus_range", moved=measurement.mapse_percent or 0.0, low=low, high=high)
    if measurement.heart_rate_bpm is None:
        yield found("no_timing" if tracing.times_s is None else "one_beat")
    elif tracing.times_s is not None:
        gaps = beat_gaps(tracing.spans, tracing.times_s, tracing.breaks)
        if np.isfinite(gaps).sum() == 1:
            yield found("one_interval")
