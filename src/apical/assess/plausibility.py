"""Check a file's timing and scale against what a heart can do, and set aside what fails."""

from dataclasses import replace

import numpy as np

from apical.core.findings import Finding, found
from apical.core.measurement import Tracing
from apical.core.observation import Observation
from apical.measure.beats import Rhythm
from apical.measure.disks import fit_disks
from apical.measure.rhythm import beat_rates

HEART_RATE_BPM = (30, 230)
SYSTOLE_S = (0.08, 0.65)
DIASTOLE_S = (0.05, 2.0)
LENGTH_MM = (25, 135)
"""The ventricle's diastolic length, from a newborn's to a grossly dilated one."""
ADULT_LENGTH_MM = (55, 120)
_OFF_RECORDED = 1.5


def header_rate(seen: Observation, rhythm: Rhythm) -> float | None:
    """The heart rate of a clip that has too few beats to give one itself.

    It comes from the R waves, or is the scanner's own. Where the clip shows a whole cycle whose
    length contradicts the scanner, that length gives the rate, so that the timing is questioned.
    """
    times_s, recorded = seen.times_s, seen.recorded_heart_rate_bpm
    if recorded and not HEART_RATE_BPM[0] <= recorded <= HEART_RATE_BPM[1]:
        recorded = None
    if times_s is None:
        return recorded
    if len(seen.r_wave_frames) > 1:
        return float(60 / np.diff(times_s[list(seen.r_wave_frames)]).mean())
    if not rhythm.cycle_frames or not (recorded or (rhythm.loop and seen.r_wave_frames)):
        return recorded
    rate = float(60 / np.diff(times_s[slice(*seen.trim or (0, None))]).mean() / rhythm.cycle_frames)
    # A loop may end early.
    return recorded if recorded and 0.85 < rate / recorded < 1.3 else rate


def with_plausible_timing(
    tracing: Tracing, other_rate: float | None, recorded_bpm: float | None
) -> tuple[Tracing, list[Finding]]:
    """The tracing, without its times if they cannot be true, and why."""
    if tracing.times_s is None or not tracing.kept:
        return tracing, []
    rate = beat_rates(tracing.spans, tracing.times_s, tracing.breaks)[1] or other_rate
    lengths = [np.diff(tracing.times_s[span.frames])[0] for span in tracing.kept]
    systoles = [length for length in lengths if length > 0]
    systole = float(np.median(systoles)) if systoles else None
    if rate and not HEART_RATE_BPM[0] <= rate <= HEART_RATE_BPM[1]:
        what = f"{rate:.0f} beats a minute"
    elif rate and recorded_bpm and max(rate / recorded_bpm, recorded_bpm / rate) > _OFF_RECORDED:
        what = f"{rate:.0f} beats a minute where the scanner recorded {recorded_bpm:.0f}"
    elif systole and not SYSTOLE_S[0] <= systole <= SYSTOLE_S[1]:
        what = f"a contraction of {systole:.2f} s"
    elif not systoles and not DIASTOLE_S[0] <= -min(lengths) <= DIASTOLE_S[1]:
        what = f"a filling of {-min(lengths):.2f} s"
    else:
        return tracing, []
    return replace(tracing, times_s=None), [found("bad_timing", found=what)]


def diastolic_length(tracing: Tracing) -> float | None:
    """The ventricle's length at ED, in the units of the tracing's `pixel`."""
    frames = [span.ed_frame for span in tracing.kept]
    if not frames:
        return None
    return float(np.median(fit_disks(tracing.outlines[frames], tracing.pixel).length))


def with_plausible_scale(tracing: Tracing) -> tuple[Tracing, list[Finding]]:
    """The tracing, uncalibrated if its scale gives a length that no ventricle has, and why."""
    length = diastolic_length(tracing) if tracing.calibrated else None
    if length is None or ADULT_LENGTH_MM[0] <= length <= ADULT_LENGTH_MM[1]:
        return tracing, []
    if LENGTH_MM[0] <= length <= LENGTH_MM[1]:
        return tracing, [found("not_adult", length=length)]
    return replace(tracing, calibrated=False), [found("bad_scale", length=length)]
