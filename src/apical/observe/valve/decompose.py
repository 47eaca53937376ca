"""Algorithm 3: split a clip into myocardium, valve and noise."""

from dataclasses import dataclass

import numpy as np

from apical.core.arrays import Array, Box, box_slices
from apical.observe.valve.rnmf import Factors, rnmf
from apical.observe.valve.window import SPARSITY, as_matrix, detect_window, valve_sized_windows

_SECOND_SPARSITY = 0.02


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Three parts that add up to the frames, and the steps that led to them."""

    myocardium: Array
    valve: Array
    noise: Array
    mask: Array
    window: Box
    first: Factors
    """RNMF of the frames as they are (step 1)."""


def threshold_top(values: Array, percent: float) -> Array:
    """T_p: the brightest `percent` of the pixels. Zeros are never among them."""
    cut = np.percentile(values.ravel("K")[:: values.size // 200_000 | 1], 100 - percent)
    return np.asarray(values > max(cut, 0))


def perona_malik(images: Array, steps: int = 2, kappa: float = 2.0, rate: float = 0.2) -> Array:
    """D_r: anisotropic diffusion over the last two axes. Edges above `kappa` hardly diffuse."""
    images = images.astype(np.float32)
    for _ in range(steps):
        down, right = np.diff(images, axis=-2), np.diff(images, axis=-1)
        for flux in (down, right):
            flux *= rate / (1 + np.square(flux / kappa))
        images[..., :-1, :] += down
        images[..., 1:, :] -= down
        images[..., :-1] += right
        images[..., 1:] -= right
    return images


def decompose(
    frames: Array, window: Box | None = None, percents: tuple[float, float] = (1.0, 0.8)
) -> Decomposition:
    """Algorithm 3, on frames from 0 to 1. Without a `window`, Algorithm 2 finds one."""
    rank = min(2, len(frames))
    first = rnmf(as_matrix(frames), rank, SPARSITY, tolerance=3e-3)
    if window is None:
        window = detect_window(frames, valve_sized_windows(frames.shape[1:]))
    inside = (slice(None), *box_slices(window))

    def diffused(values: Array, percent: float) -> Array:
        weights = np.zeros(frames.shape, np.float32)
        weights[inside] = perona_malik(threshold_top(values, percent)[inside]).clip(0, 1)
        return weights

    without_valve = frames * (1 - diffused(first.S.T.reshape(frames.shape), percents[0]))
    second = rnmf(as_matrix(without_valve), rank, _SECOND_SPARSITY, tolerance=1e-2)
    myocardium = (second.H.T @ second.W.T).reshape(frames.shape)
    rest = frames - myocardium
    mask = diffused(rest, percents[1]) > 0.4
    valve = np.maximum(rest, 0) * mask
    return Decomposition(myocardium, valve, rest - valve, mask, window, first)
