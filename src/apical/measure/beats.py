"""Find the beats in a curve that rises in diastole and falls in systole.

Every length here is a share of the clip's own heart period on its time axis, so the frame rate
does not matter, and neither do missing or wrong units.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from apical.core.arrays import Array
from apical.core.measurement import Span

LOST = "the outline was lost"
_PERIODIC = 0.35
_TURN = 0.35
"""The share of the curve's range by which it must come back for a turn to count."""
_SMOOTHING, _LOST_MARGIN, _SHORTEST_CYCLE = 0.025, 0.2, 0.45


@dataclass(frozen=True)
class Rhythm:
    """The beats of a curve."""

    spans: tuple[Span, ...]
    cut_short: bool = False
    """No whole contraction was seen, so the clip's edge stands in for ED or ES."""
    periodicity: float | None = None
    """The curve's correlation with itself one beat later, if it is long enough to tell."""

    @property
    def wandering(self) -> bool:
        """Whether the curve is long enough to repeat, and does not."""
        return self.periodicity is not None and self.periodicity < _PERIODIC


def find_beats(curve: Array, times_s: Array | None, lost: Array | None = None) -> Rhythm:
    """Pair each peak (ED) with the next trough (ES); a lone pair may come in either order.

    Beats near a frame that is `lost`, or NaN, are marked as excluded.
    """
    lost = ~np.isfinite(curve) if lost is None else lost | ~np.isfinite(curve)
    if (~lost).sum() < 2:
        return Rhythm(())
    clock = np.arange(len(curve), dtype=float) if times_s is None else times_s - times_s[0]
    even = np.linspace(0, clock[-1], len(clock))
    values = np.interp(even, clock[~lost], curve[~lost])
    period, periodicity = dominant_period(values)
    cycle = period or len(values)
    if period and len(values) > 3 * period:
        values = values - _running_mean(values, period)
    values = np.interp(clock, even, _blurred(values, _SMOOTHING * cycle))
    low, high = np.percentile(values[~lost], (3, 97))
    turns = _turning_points(values, _TURN * (high - low))
    if period:
        turns = _without_ripples(turns, values, clock, _SHORTEST_CYCLE * period * even[1])
    if len(turns) < 2:
        return Rhythm((), periodicity=periodicity)

    pairs = _pairs(_trusted(turns, values, high - low), values)
    cut_short = not pairs
    margin = _LOST_MARGIN * cycle * even[1]
    spans = []
    for ed, es in pairs or _pairs(turns, values):
        ed = _end_of_plateau(values, ed, es)
        near = (clock >= clock[min(ed, es)] - margin) & (clock <= clock[max(ed, es)] + margin)
        spans.append(Span(ed, es, LOST if lost[near].any() else None))
    return Rhythm(tuple(spans), cut_short, periodicity)


def dominant_period(values: Array) -> tuple[int | None, float | None]:
    """The period in samples, by autocorrelation, and the correlation at that lag."""
    count = len(values)
    if count < 12:
        return None, None
    centred = values - np.polyval(np.polyfit(np.arange(count), values, 1), np.arange(count))
    # Changes over a few samples keep the beat and lose slow drift, which would hide it.
    best: tuple[int | None, float | None] = (None, None)
    for signal in (centred, np.gradient(_blurred(centred, 1.0))):
        power = np.abs(np.fft.rfft(signal - signal.mean(), 2 * count)) ** 2
        sums = np.fft.irfft(power)[: 2 * count // 3]
        if sums[0] <= 0:
            break
        similar = sums / sums[0] * np.sqrt(count / (count - np.arange(len(sums))))
        peaks = 1 + np.flatnonzero((similar[1:-1] > similar[:-2]) & (similar[1:-1] >= similar[2:]))
        peaks = peaks[(np.minimum.accumulate(similar)[peaks] < 0) & (peaks > 3)]
        if peaks.size:
            highest = similar[peaks].max()
            lag = int(peaks[np.argmax(similar[peaks] >= min(0.7 * highest, highest))])
            if similar[lag] > _PERIODIC:
                return lag, float(similar[lag])
            best = (None, max(best[1] or 0, float(similar[lag])))
    return best


def beat_rates(
    spans: Sequence[Span], times_s: Array | None
) -> tuple[list[float | None], float | None]:
    """Each beat's heart rate and the clip's, from the gaps between neighbouring kept beats."""
    if times_s is None or len(spans) < 2:
        return [None] * len(spans), None
    gaps = np.diff([times_s[span.frames].mean() for span in spans])
    gaps[[bool(one.excluded or other.excluded) for one, other in pairwise(spans)]] = np.nan
    gaps[~(gaps > 0)] = np.nan
    if np.isnan(gaps).all():
        return [None] * len(spans), None
    each = np.where(np.isnan(np.r_[gaps, np.nan]), np.r_[np.nan, gaps], np.r_[gaps, np.nan])
    # A gap near double the usual one holds a beat that was missed.
    usual = gaps[gaps < 1.7 * np.nanmedian(gaps)]
    return [None if np.isnan(gap) else float(60 / gap) for gap in each], float(60 / usual.mean())


def _end_of_plateau(values: Array, ed: int, es: int) -> int:
    """A slow heart rests full for a while, and ED is the last frame of that rest."""
    step = 1 if es > ed else -1
    inner = np.arange(ed + step, es, step)
    falls = values[inner - step] - values[inner]
    full = values[inner] > values[ed] - 0.07 * (values[ed] - values[es])
    resting = inner[full & (falls < 0.15 * falls.max(initial=0))]
    return int(resting[-1]) if len(resting) > max(2, len(inner) / 6) else ed


def _turning_points(values: Array, retreat: float) -> list[int]:
    """Peaks and troughs in turn, each followed or preceded by a move of at least `retreat`."""
    turns: list[int] = []
    high = low = direction = 0
    for index, value in enumerate(values):
        high = index if value > values[high] else high
        low = index if value < values[low] else low
        if direction >= 0 and value < values[high] - retreat:
            turns.append(high)
            direction, low = -1, index
        elif direction <= 0 and value > values[low] + retreat:
            turns.append(low)
            direction, high = 1, index
    return [*turns, high if direction > 0 else low] if turns else []


def _without_ripples(turns: list[int], values: Array, clock: Array, shortest: float) -> list[int]:
    """Drop the smallest swings that would make a cycle far shorter than the period."""
    while len(turns) > 3:
        swings = np.abs(np.diff(values[turns]))
        short = clock[turns[2:]] - clock[turns[:-2]] < shortest
        suspect = np.r_[short, False] | np.r_[False, short]
        if not suspect.any():
            break
        weakest = int(np.where(suspect, swings, np.inf).argmin())
        turns = turns[:weakest] + turns[weakest + 2 :]
    return turns


def _trusted(turns: list[int], values: Array, swing: float) -> list[int]:
    """Leave out a first or last turn that may only be where the recording stopped.

    It stays if the curve comes back before the edge, or if it matches the others of its kind.
    """

    def whole(place: int, beyond: Array) -> bool:
        alike = np.delete(values[turns[place % 2 :: 2]], place // 2)
        retreat = np.abs(beyond - values[turns[place]]).max(initial=0) / swing
        if not alike.size:
            return bool(retreat > 0.08)
        middle = values[turns].mean()
        short = (abs(np.median(alike) - middle) - abs(values[turns[place]] - middle)) / swing
        return bool(abs(short) < 0.1 or (retreat > 0.08 and short < 0.3) or retreat > _TURN)

    first, last = whole(0, values[: turns[0]]), whole(len(turns) - 1, values[turns[-1] + 1 :])
    return turns[0 if first else 1 : None if last else -1]


def _pairs(turns: list[int], values: Array) -> list[tuple[int, int]]:
    falls = [(one, other) for one, other in pairwise(turns) if values[one] > values[other]]
    if len(falls) == 1 and turns[-1] != falls[0][1]:
        # A lone ES lies between two EDs. An outline that strays inflates one of them, so where
        # they disagree the smaller counts, whichever way the clip is played.
        (ed, es), later = falls[0], turns[-1]
        if values[ed] - values[later] > 0.1 * (values[ed] - values[es]):
            return [(later, es)]
    return falls or [(other, one) for one, other in pairwise(turns)]


def _blurred(values: Array, sigma: float) -> Array:
    reach = int(3 * sigma) + 1
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return np.convolve(np.pad(values, reach, "edge"), kernel / kernel.sum(), "valid")


def _running_mean(values: Array, period: int) -> Array:
    """The mean over one period, held level over the half period at each end."""
    means = np.convolve(values, np.full(period, 1 / period), "valid")
    return np.interp(np.arange(len(values)), np.arange(len(means)) + (period - 1) / 2, means)
