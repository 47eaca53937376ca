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
    icc: Estimate
    """The intraclass correlation for absolute agreement of single measurements, ICC(2,1)."""
    lower_limit: Estimate
    upper_limit: Estimate
    """Bland and Altman's limits of agreement: the bias, less and plus 1.96 SD."""


def agreement(
    measured: ArrayLike,
    reference: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    intervals: bool = True,
) -> Agreement:
    """Compare paired values. Pairs of one group, such as a patient, are resampled together."""
    ours, theirs = np.asarray(measured, float), np.asarray(reference, float)
    _, member = np.unique(np.arange(len(ours)) if groups is None else groups, return_inverse=True)
    values = _statistics(ours, theirs, np.ones(len(ours)))
    count = member.max(initial=-1) + 1
    bounds = np.full((2, len(values)), np.nan)
    if intervals and count >= 5:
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


def smallest_detectable_change(one: ArrayLike, other: ArrayLike) -> float:
    """2.77 times the SD within a subject, from two reads of each. A bias between reads counts."""
    return float(1.96 * np.sqrt(np.mean(np.square(np.subtract(one, other)))))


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
        bias, mae = weights @ error / total, weights @ np.abs(error) / total
        # The mean squares of a two-way analysis of variance: subjects, methods and the rest.
        subjects, methods, rest = (
            weights @ (x + y) ** 2 / (2 * total - 2),
            total * bias**2 / 2,
            sd**2 / 2,
        )
        icc = (subjects - rest) / (subjects + rest + 2 * (methods - rest) / total)
        return np.array(
            [r, bias, sd, mae, icc if total > 2 else np.nan, bias - 1.96 * sd, bias + 1.96 * sd]
        )
