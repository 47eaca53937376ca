"""The peaks, troughs and pace of a curve, whatever it measures."""

import numpy as np

from apical.core.arrays import Array

_SWING = 0.4
"""The share of a curve's range that it must cover for a move to count as a half of a beat."""


def turning_points(values: Array, retreat: float) -> list[int]:
    """Peaks and troughs in turn, each followed or preceded by a move of at least `retreat`."""
    turns: list[int] = []
    high = low = direction = 0
    levels = values.tolist()
    for index, level in enumerate(levels):
        high = index if level > levels[high] else high
        low = index if level < levels[low] else low
        if direction >= 0 and level < levels[high] - retreat:
            turns.append(high)
            direction, low = -1, index
        elif direction <= 0 and level > levels[low] + retreat:
            turns.append(low)
            direction, high = 1, index
    return [*turns, high if direction > 0 else low] if turns else []


def usual_range(values: Array) -> tuple[float, float]:
    """The lowest and highest values, less the twentieth at each end that may be slips."""
    ordered, slips = np.sort(values), len(values) // 20
    return float(ordered[slips]), float(ordered[-1 - slips])


def half_period(values: Array, *, joined: bool = False) -> float:
    """How many samples a rise or a fall lasts on average. A `joined` curve is read round."""
    count, (low, high) = len(values), usual_range(values)
    if joined:
        values = values[(values.argmax() + np.arange(count + 1)) % count]
    return count / max(1, len(turning_points(values, _SWING * (high - low))) - 1)
