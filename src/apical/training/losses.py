"""The loss, which counts labelled frames and labelled structures only."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from apical.core.labels import ATRIUM, CAVITY
from apical.training.network import OUTPUT_STRIDE, STATE_STRIDE, Prediction
from apical.training.sampling import Batch

_EPSILON = 1e-6


@dataclass(frozen=True)
class LossWeights:
    """Terms beyond the paper's cross-entropy plus Dice."""

    boundary: float = 1.0
    hinge: float = 1.0
    volume: float = 0.5
    draft: float = 0.2
    pose: float = 0.1
    visibility: float = 0.1
    steadiness: float = 0.5
    gates: float = 0.002
    stillness: float = 0.0


def frame_losses(
    logits: Tensor,
    draft: Tensor,
    target: Tensor,
    known: Tensor,
    distances: Tensor,
    weights: LossWeights,
) -> tuple[Tensor, Tensor]:
    """Each frame's loss, and the logarithm of its predicted over its true volume."""
    probability = fold_unknown(logits.float().contiguous().softmax(1), known)
    entropy = _entropy(probability, target)
    each = entropy.mean((1, 2)) + dice_loss(probability, target, known)
    if weights.boundary:
        each = each + weights.boundary * boundary_loss(probability, distances)
    if weights.hinge:
        each = each + weights.hinge * annulus_entropy(entropy, target)
    coarse = F.avg_pool2d(target, STATE_STRIDE // OUTPUT_STRIDE)
    drafted = _entropy(fold_unknown(draft.float().softmax(1), known), coarse).mean((1, 2))
    volume_error = _log_volume(probability[:, CAVITY]) - _log_volume(target[:, CAVITY])
    return each + weights.draft * drafted, volume_error


def total_loss(prediction: Prediction, batch: Batch[Tensor], weights: LossWeights) -> Tensor:
    """The mean loss over a batch's labelled frames."""
    target, known, distances = (
        part.flatten(0, 1) for part in (batch.targets, batch.known, batch.distances)
    )
    each, volume_error = frame_losses(
        prediction.logits, prediction.draft, target, known, distances, weights
    )
    labelled = batch.known.any(2).flatten().float()
    loss = (each * labelled).sum() / labelled.sum().clamp(min=1)
    drawn = batch.known[:, :, CAVITY]
    loss = loss + weights.volume * volume_loss(volume_error.reshape(drawn.shape), drawn)
    loss = loss + weights.stillness * stillness_loss(volume_error.reshape(drawn.shape), batch)
    loss = loss + weights.steadiness * steadiness_loss(prediction.logits, batch)
    # A gate whose logit has run far out learns nothing more, and could not close for a dropout.
    loss = loss + weights.gates * F.relu(prediction.gates.float().abs() - 2).square().mean()
    if prediction.hidden is not None:
        loss = loss + weights.visibility * visibility_loss(prediction.hidden.float(), batch)
    return loss + weights.pose * pose_loss(prediction.pose.float(), batch)


def fold_unknown(probability: Tensor, known: Tensor) -> Tensor:
    """Count the classes that nobody drew as background, so that predicting them costs nothing."""
    kept = probability[:, 1:] * known[:, 1:, None, None]
    return torch.cat([(1 - kept.sum(1, keepdim=True)).clamp(min=0), kept], 1)


def dice_loss(probability: Tensor, target: Tensor, known: Tensor) -> Tensor:
    """One minus soft Dice, per frame; the cavity counts as much as the other two together."""
    overlap = (probability * target).sum((2, 3))
    size = (probability.square() + target.square()).sum((2, 3))
    shares = known * probability.new_tensor([0, 2, 1, 1])
    misses = 1 - (2 * overlap + 1) / (size + 1)
    return (misses * shares).sum(1) / shares.sum(1).clamp(min=1)


def boundary_loss(probability: Tensor, distances: Tensor) -> Tensor:
    """Wrong cavity pixels cost their distance from the true outline (Kervadec et al., 2019)."""
    inside = (distances < 0).float()
    return ((probability[:, CAVITY] - inside) * distances).mean((1, 2))


def annulus_entropy(entropy: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy along the annulus, whose ends are the hinge points."""
    near = F.max_pool2d(target[:, [CAVITY, ATRIUM]], 3, 1, 1).prod(1)
    return 0.1 * (entropy * near).sum((1, 2)) / (near.sum((1, 2)) + 1)


def volume_loss(log_ratio: Tensor, known: Tensor) -> Tensor:
    """The error in each frame's volume relative to its clip's, which is the error in EF."""
    error = log_ratio * known
    shared = error.sum(1, keepdim=True) / known.sum(1, keepdim=True).clamp(min=1)
    spread = F.smooth_l1_loss(error, shared * known, beta=0.02, reduction="sum")
    return spread / known.sum().clamp(min=1)


def stillness_loss(log_ratio: Tensor, batch: Batch[Tensor]) -> Tensor:
    """Penalise too little contraction, the more so the more of the wall is hidden.

    The safest guess for a hidden wall is its mean position, which makes EF read low.
    """
    drawn = batch.known[:, :, CAVITY]
    count = drawn.sum(1, keepdim=True).clamp(min=1)
    true, error = (
        (values - (values * drawn).sum(1, keepdim=True) / count) * drawn
        for values in (_log_volume(batch.targets[:, :, CAVITY]), log_ratio)
    )
    hidden, wall = batch.hidden.unbind(2)
    share = (hidden * wall).sum((1, 2, 3)) / (wall.sum((1, 2, 3)) + 1)
    shortfall = F.relu(-error * torch.tanh(true / 0.1))
    # A little of the wall is faint in most pictures, and there the network has no bias to correct.
    weight = 7 * (share - 0.17).clamp(0, 0.25)
    return (shortfall * weight[:, None]).sum() / drawn.sum().clamp(min=1)


def steadiness_loss(logits: Tensor, batch: Batch[Tensor]) -> Tensor:
    """Penalise jitter: the change in the cavity's error from one labelled frame to the next."""
    cavity = logits.float().softmax(1)[:, CAVITY].unflatten(0, batch.known.shape[:2])
    if cavity.shape[1] <= 2:
        return cavity.new_zeros(())
    target, drawn = batch.targets[:, :, CAVITY], batch.known[:, :, CAVITY]
    change = (cavity - target).diff(dim=1).square().sum((2, 3)) / (target[:, 1:].sum((2, 3)) + 50)
    both = drawn[:, 1:] & drawn[:, :-1]
    return (change * both).sum() / both.sum().clamp(min=1)


def visibility_loss(hidden: Tensor, batch: Batch[Tensor]) -> Tensor:
    """Cross-entropy of the map of hidden wall, counted where there is a wall."""
    target, wall = batch.hidden.flatten(0, 1).unbind(1)
    wall = wall * batch.known[:, :, CAVITY].flatten()[:, None, None]
    total = F.binary_cross_entropy_with_logits(hidden, target, wall, reduction="sum")
    return total / wall.sum().clamp(min=1)


def pose_loss(pose: Tensor, batch: Batch[Tensor]) -> Tensor:
    """Cross-entropy of the view and of being mirrored.

    A clip of unknown view only has to be one of the two apical ones.
    """
    pose = pose.unflatten(0, batch.known.shape[:2])
    allowed = (pose[..., :3].softmax(-1) * batch.views[:, None]).sum(-1)
    sign = batch.mirrored[:, None]
    return (
        -(allowed + _EPSILON).log().mean() + (F.softplus(-sign * pose[..., 3]) * sign.abs()).mean()
    )


def _entropy(probability: Tensor, target: Tensor) -> Tensor:
    return -(target * (probability + _EPSILON).log()).sum(1)


def _log_volume(masks: Tensor) -> Tensor:
    """The logarithm of each mask's volume, taking each of its rows as one round disk."""
    return (masks.sum(-1).square().sum(-1) + 10).log()
