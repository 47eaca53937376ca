"""Check a file's timing and scale against what a heart can do, and set aside what fails."""

from dataclasses import replace

import numpy as np

from apical.core.measurement import Tracing
from apical.measure.beats import beat_rates
from apical.measure.disks import fit_disks

HEART_RATE_BPM = (30, 230)
SYSTOLE_S = (0.08, 0.65)
DIASTOLE_S = (0.05, 2.0)
LENGTH_MM = (25, 135)
"""The ventricle's diastolic length, from a newborn's to a grossly dilated one."""
_OFF_RECORDED = 1.5


def with_plausible_timing(
    tracing: Tracing, recorded_bpm: float | None
) -> tuple[Tracing, list[str]]:
    """The tracing, without its times if they cannot be true, and why."""
    if tracing.times_s is None:
        return tracing, []
    rate = beat_rates(tracing.spans, tracing.times_s)[1]
    lengths = [np.diff(tracing.times_s[span.frames])[0] for span in tracing.spans]
    systoles = [length for length in lengths if length > 0]
    systole = float(np.median(systoles)) if systoles else None
    if rate and not HEART_RATE_BPM[0] <= rate <= HEART_RATE_BPM[1]:
        found = f"{rate:.0f} beats a minute"
    elif rate and recorded_bpm and max(rate / recorded_bpm, recorded_bpm / rate) > _OFF_RECORDED:
        found = f"{rate:.0f} beats a minute where the scanner recorded {recorded_bpm:.0f}"
    elif systole and not SYSTOLE_S[0] <= systole <= SYSTOLE_S[1]:
        found = f"a contraction of {systole:.2f} s"
    elif not systoles and not DIASTOLE_S[0] <= -min(lengths) <= DIASTOLE_S[1]:
        found = f"a filling of {-min(lengths):.2f} s"
    else:
        return tracing, []
    doubt = f"the timing is implausible ({found}), so there is no heart rate; EF does not need it"
    return replace(tracing, times_s=None), [doubt]


def with_plausible_scale(tracing: Tracing) -> tuple[Tracing, list[str]]:
    """The tracing, uncalibrated if its scale gives a length that no ventricle has, and why."""
    frames = [span.ed_frame for span in tracing.spans if not span.excluded]
    if not tracing.calibrated or not frames:
        return tracing, []
    length = float(np.median(fit_disks(tracing.outlines[frames], tracing.pixel).length))
    if LENGTH_MM[0] <= length <= LENGTH_MM[1]:
        return tracing, []
    doubt = f"the scale is implausible (a ventricle {length:.0f} mm long), so there are no volumes"
    return replace(tracing, calibrated=False), [doubt]
