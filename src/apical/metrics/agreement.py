"""Agreement between measured and reference values."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from apical.core.arrays import Array

_RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    """A statistic with its 95 % bootstrap interval; None where there are too few pairs."""

    value: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Agreement:
    """Pearson's r, and the mean, SD and mean size of measured minus reference."""

    pairs: int
    r: Estimate
    bias: Estimate
    sd: Estimate
    mae: Estimate


def agreement(
    measured: ArrayLike, reference: ArrayLike, groups: ArrayLike | None = None
) -> Agreement:
    """Compare paired values. Pairs of one group, such as a patient, are resampled together."""
    ours, theirs = np.asarray(measured, float), np.asarray(reference, float)
    _, member = np.unique(np.arange(len(ours)) if groups is None else groups, return_inverse=True)
    values = _statistics(ours, theirs, np.ones(len(ours)))
    count = member.max(initial=-1) + 1
    bounds = np.full((2, 4), np.nan)
    if count >= 5:
        rng = np.random.default_rng(0)
        draws = (
            np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES)
        )
        resampled = np.array([_statistics(ours, theirs, draw[member]) for draw in draws])
        for index, column in enumerate(resampled.T):
            if np.isfinite(column).any():
                bounds[:, index] = np.nanpercentile(column, (2.5, 97.5))
    table = np.vstack([values, bounds]).T
    estimates = [Estimate(*(float(x) if np.isfinite(x) else None for x in row)) for row in table]
    return Agreement(len(ours), *estimates)


def _statistics(ours: Array, theirs: Array, weights: Array) -> Array:
    total, error = weights.sum(), ours - theirs
    with np.errstate(all="ignore"):
        x, y, d = (each - weights @ each / total for each in (ours, theirs, error))
        r = (
            weights @ (x * y) / np.sqrt((weights @ x**2) * (weights @ y**2))
            if total > 2
            else np.nan
        )
        sd = np.sqrt(weights @ d**2 / (total - 1)) if total > 1 else np.nan
        return np.array([r, weights @ error / total, sd, weights @ np.abs(error) / total])
