"""The 90 % interval on EF: where an expert's tracing of the same pictures would fall."""

import numpy as np

from apical.core.arrays import Array
from apical.core.levels import Levels

COVERAGE = 0.9
_Z = 1.645
"""How many standard deviations hold 90 % of a normal distribution."""


def interval_features(confidence: float, ef: float) -> Array:
    """What the size of EF's error is predicted from, given the means over the kept beats.

    The confidence is that at ES, where most of the error is made. An error in the ratio of the
    volumes costs more points of EF where ESV is large.
    """
    remaining = np.clip(1 - ef / 100, 0.2, 1)
    return np.array([1, np.log(max(1 - confidence, 1e-3)), np.log(remaining)])


def half_width(features: Array, levels: Levels, beats_sd: float | None) -> float:
    """Half the interval, in points. An expert traces one beat, so their spread adds to it."""
    return float(np.hypot(np.exp(features @ levels.interval_weights), _Z * (beats_sd or 0)))


def picture_part(half: float, beats_sd: float | None) -> float:
    """What is left of half an interval without the spread of the beats."""
    return float(max(0.0, half**2 - (_Z * (beats_sd or 0)) ** 2) ** 0.5)


def interval(ef: float, half: float) -> tuple[float, float]:
    """The interval round an EF, within what an EF can be."""
    return max(0.0, ef - half), min(100.0, ef + half)
