"""OSA's recurrent state: the gated delta rule and its orthogonalised update (OSU)."""

import torch
from torch import Tensor

NEWTON_SCHULZ = (15 / 8, -10 / 8, 3 / 8)
"""The quintic whose fixed point is exactly one, so that singular values converge on it."""
NEWTON_SCHULZ_STEPS = 8


def pool_positions(keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """A frame's `k k^T` and `v k^T`, pooled over its positions.

    `keys` is (..., Ck, N) and `values` (..., Cv, N). Each key channel takes the mean of the
    positions that chose it, so that a write has the same strength at every image size.
    """
    shares = (keys / (keys.sum(-1, keepdim=True) + 1e-2)).transpose(-1, -2)
    return keys @ shares, values @ shares


def delta_rule(kk: Tensor, vk: Tensor, alpha: Tensor, beta: Tensor) -> tuple[Tensor, Tensor]:
    """`keep` and `write` such that `S keep + write = alpha S (I - beta k k^T) + beta v k^T`.

    Neither depends on S, so they are made for all frames at once, outside the recurrence.
    """
    identity = torch.eye(kk.shape[-1], device=kk.device)
    return alpha * (identity - beta * kk), beta * vk


def newton_schulz(update: Tensor) -> Tensor:
    """OSU: the nearest matrix with orthonormal columns, by Newton-Schulz iteration."""
    a, b, c = NEWTON_SCHULZ
    fused = torch.addmm if update.ndim == 2 else torch.baddbmm
    x = update / (update.square().sum((-2, -1), keepdim=True).sqrt() + 1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x.transpose(-1, -2) @ x
        x = fused(x, x, fused(gram, gram, gram, beta=b, alpha=c), beta=a)
    return x


def update_state(state: Tensor, keep: Tensor, write: Tensor, *, osu: bool) -> Tensor:
    """The state after one more frame."""
    update = state @ keep + write
    return newton_schulz(update) if osu else update
