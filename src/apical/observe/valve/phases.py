"""End-diastole and end-systole from RNMF's H, with no trained model (the paper's section 3.1)."""

import numpy as np

from apical.core.arrays import Array
from apical.observe.valve.continuity import stretches
from apical.observe.valve.rnmf import rnmf
from apical.observe.valve.window import SPARSITY, as_matrix

_STRETCH_FRAMES = 60


def filling_curve(frames: Array, ventricle: Array | None = None) -> Array:
    """A curve that peaks at ED and dips at ES, from RNMF's H.

    RNMF describes each frame as a mixture of two pictures, one diastolic and one systolic. The
    paper does not say which is which: here the diastolic one is darker over the `ventricle` mask,
    since a full ventricle shows more blood.
    """
    factors = rnmf(as_matrix(frames), 2, SPARSITY, tolerance=1e-2)
    share = factors.H[0] / (factors.H.sum(0) + 1e-12)
    region = slice(None) if ventricle is None else ventricle.ravel()
    first, second = factors.W[region].sum(0) / (factors.W.sum(0) + 1e-12)
    curve = (share - share.mean()) / (share.std() + 1e-12)
    return np.asarray(curve if first < second else -curve, float)


def drifting_filling_curve(frames: Array, ventricle: Array, period: int | None) -> Array:
    """`filling_curve` for a long clip, in which the probe drifts.

    RNMF's two components would describe the drift and not the beat. With a known period, each
    beat's mean picture is subtracted first. Otherwise the clip is factored in short stretches.
    """
    if period and len(frames) > 2 * period:
        sums = np.cumsum(frames, axis=0)
        means = (sums[period:] - sums[:-period]) / period
        nearest = (np.arange(len(frames)) - period // 2 - 1).clip(0, len(means) - 1)
        return filling_curve(np.maximum(frames - means[nearest] + frames.mean(0), 0), ventricle)
    parts = stretches(len(frames), _STRETCH_FRAMES)
    return np.concatenate([filling_curve(frames[part], ventricle) for part in parts])
