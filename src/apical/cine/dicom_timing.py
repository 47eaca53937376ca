"""What a DICOM header says of time: when each frame was taken, the R waves, and the trim."""

import numpy as np
from pydicom.valuerep import DT

from apical.cine.dicom_header import DicomHeader, numbers
from apical.core.arrays import Array

_FRAME_TIME = 0x00181063
_WITHIN_QRS_MS = 40
"""A frame taken this soon after an R wave still shows end-diastole."""


def frame_times_s(header: DicomHeader) -> Array | None:
    """Frame times from zero. RecommendedDisplayFrameRate is only a playback hint, and is unused."""
    count = header.shape()[0]
    vector = numbers(header.get("FrameTimeVector"))
    # The first increment should be zero and is not always; some writers leave it out.
    varying = vector[-(count - 1) :] if len(vector) in (count, count - 1) else np.zeros(0)
    steady = numbers(header.get("FrameTime"))[:1].repeat(count - 1)
    steady_first = header.get("FrameIncrementPointer") == _FRAME_TIME
    rate = numbers(header.get("CineRate"))[:1]
    for steps_ms in (
        *((steady, varying) if steady_first else (varying, steady)),
        np.diff(numbers(header.per_frame("TemporalPositionSequence", "TemporalPositionTimeOffset")))
        * 1000,
        _steps_between_dates_ms(header, "FrameReferenceDateTime"),
        _steps_between_dates_ms(header, "FrameAcquisitionDateTime"),
        np.diff(_trigger_delays_ms(header)),
        (1000 / rate[rate > 0]).repeat(count - 1),
    ):
        if 0 < len(steps_ms) == count - 1 and np.isfinite(steps_ms).all() and (steps_ms > 0).all():
            return np.asarray(np.r_[0, steps_ms.cumsum()] / 1000)
    return None


def r_wave_frames(header: DicomHeader, times_s: Array | None) -> tuple[int, ...]:
    """The frames nearest the R waves, from the first element that names any within the clip."""
    count = header.shape()[0]
    for frames in (
        _nearest_frames(numbers(header.get("RWaveTimeVector")) / 1000, times_s),
        numbers(header.get("RWavePointer")) - 1,
        _triggered_frames(header),
    ):
        if inside := {int(frame) for frame in frames if 0 <= frame < count}:
            return tuple(sorted(inside))
    return ()


def trim(header: DicomHeader) -> tuple[int, int] | None:
    """The frames from Start Trim to Stop Trim, as (start, stop), where those leave some out."""
    count = header.shape()[0]
    start, stop = header.number("StartTrim"), header.number("StopTrim")
    start, stop = 1 if start is None else start, count if stop is None else stop
    # Frames count from one, so a zero is a placeholder, or a count that we cannot be sure of.
    sound = 1 <= start < stop <= count
    return (int(start) - 1, int(stop)) if sound and stop - start + 1 < count else None


def _nearest_frames(events_s: Array, times_s: Array | None) -> Array:
    """The frames nearest those events that lie in the clip, or within a frame of its ends."""
    if times_s is None or len(times_s) < 2:
        return np.zeros(0)
    step_s = np.diff(times_s).mean()
    events_s = events_s[(events_s >= -step_s) & (events_s <= times_s[-1] + step_s)]
    return np.asarray(np.interp(events_s, times_s, np.arange(len(times_s))).round())


def _triggered_frames(header: DicomHeader) -> Array:
    """The frames that come first after an R wave, by the delays that the header gives."""
    delays_ms = _trigger_delays_ms(header)
    if not delays_ms.size or not np.ptp(delays_ms):
        delays_ms = numbers(header.get("TriggerTime"))[:1]
    # With no ECG leads on, a scanner may still write a zero, beside a heart rate of zero.
    if header.number("HeartRate") == 0:
        return np.zeros(0)
    restarts = np.diff(delays_ms, prepend=np.inf) < 0
    starts_late = (np.arange(len(delays_ms)) == 0) & ~(np.abs(delays_ms) <= _WITHIN_QRS_MS)
    return np.flatnonzero(restarts & ~starts_late)


def _trigger_delays_ms(header: DicomHeader) -> Array:
    """Each frame's time since the last R wave, in an enhanced image."""
    return numbers(
        header.per_frame("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime")
    )


def _steps_between_dates_ms(header: DicomHeader, keyword: str) -> Array:
    try:
        dates = [DT(str(value)) for value in header.per_frame("FrameContentSequence", keyword)]
        return np.diff([(date - dates[0]).total_seconds() * 1000 for date in dates])
    except TypeError, ValueError:
        return np.zeros(0)
