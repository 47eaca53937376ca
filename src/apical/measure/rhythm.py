"""Heart rate and regularity, from the beats."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from apical.core.arrays import Array
from apical.core.measurement import Span

_IRREGULAR, _TIMING_SLACK_FRAMES = 1.3, 2
_SPARSE_FRAMES, _ROOM_FOR_TWO = 5, 1.7
"""At so few frames a beat, a whole beat can pass unseen in a gap that is this much too long."""


def beat_gaps(spans: Sequence[Span], clock: Array, breaks: Sequence[int] = ()) -> Array:
    """The time from each beat to the next; NaN where either is left out, or a break parts them."""
    gaps = np.diff([clock[span.frames].mean() for span in spans]).astype(float)
    passed = np.searchsorted(np.sort(breaks), [np.mean(span.frames) for span in spans])
    gaps[np.diff(passed) > 0] = np.nan
    gaps[[bool(one.excluded or other.excluded) for one, other in pairwise(spans)]] = np.nan
    frames = np.diff([np.mean(span.frames) for span in spans])
    if frames.size and (usual := np.median(frames)) < _SPARSE_FRAMES:
        gaps[frames > _ROOM_FOR_TWO * usual] = np.nan
    return np.where(gaps > 0, gaps, np.nan)


def beat_rates(
    spans: Sequence[Span], times_s: Array | None, breaks: Sequence[int] = ()
) -> tuple[list[float | None], float | None]:
    """Each beat's heart rate and the clip's, from the gaps between neighbouring kept beats."""
    if times_s is None or np.isnan(gaps := beat_gaps(spans, times_s, breaks)).all():
        return [None] * len(spans), None
    each = np.where(np.isnan(np.r_[gaps, np.nan]), np.r_[np.nan, gaps], np.r_[gaps, np.nan])
    return [None if np.isnan(gap) else float(60 / gap) for gap in each], 60 / float(
        np.nanmean(gaps)
    )


def irregularity(spans: Sequence[Span], clock: Array, breaks: Sequence[int] = ()) -> float | None:
    """The longest beat over the shortest, where breathing and the frame rate cannot explain it."""
    gaps = beat_gaps(spans, clock, breaks)
    gaps = gaps[np.isfinite(gaps)]
    if len(gaps) < 2:
        return None
    slack = _TIMING_SLACK_FRAMES * float(np.median(np.diff(clock)))
    shorter, longer = np.sort([gaps[:-1], gaps[1:]], axis=0)
    return float(gaps.max() / gaps.min()) if (longer > _IRREGULAR * shorter + slack).any() else None
