"""The peaks, troughs and period of a curve, whatever it measures."""

import cv2
import numpy as np

from apical.core.arrays import Array

_PERIODIC = 0.35


def turning_points(values: Array, retreat: float) -> list[int]:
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


def dominant_period(values: Array) -> int | None:
    """The period in samples, by autocorrelation; None if the curve does not clearly repeat."""
    count = len(values)
    if count < 12:
        return None
    centred = values - np.polyval(np.polyfit(np.arange(count), values, 1), np.arange(count))
    # Changes over a few samples keep the beat and lose slow drift, which would hide it.
    for signal in (centred, np.gradient(blurred(centred, 1.0))):
        power = np.abs(np.fft.rfft(signal - signal.mean(), 2 * count)) ** 2
        sums = np.fft.irfft(power)[: 2 * count // 3]
        if sums[0] <= 0:
            break
        similar = sums / sums[0] * np.sqrt(count / (count - np.arange(len(sums))))
        peaks = 1 + np.flatnonzero((similar[1:-1] > similar[:-2]) & (similar[1:-1] >= similar[2:]))
        peaks = peaks[np.minimum.accumulate(similar)[peaks] < 0]
        if peaks.size and similar[peaks].max() > _PERIODIC:
            return int(peaks[np.argmax(similar[peaks] >= 0.7 * similar[peaks].max())])
    return None


def without_drift(values: Array, period: int) -> Array:
    """The curve less its mean over one period, which is held level at each end."""
    means = np.convolve(values, np.full(period, 1 / period), "valid")
    places = np.arange(len(means)) + (period - 1) / 2
    return np.asarray(values - np.interp(np.arange(len(values)), places, means))


def blurred(values: Array, sigma: float) -> Array:
    """The curve under a Gaussian filter."""
    row = np.ascontiguousarray(values, float)[None]
    size = (2 * int(3 * sigma) + 3, 1)
    return np.asarray(cv2.GaussianBlur(row, size, sigma, borderType=cv2.BORDER_REPLICATE)[0])
