"""Fit the network of `measure.phases`, and its level of sureness, to generated cases."""

from collections.abc import Callable, Iterable
from itertools import batched, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from apical.core.arrays import Array
from apical.core.atomic import replacing
from apical.measure import phases
from apical.measure.phases import DILATIONS, PHASES, Weights, network_inputs
from apical.training.beats.cases import Case, cases
from apical.training.beats.scoring import outcomes

_WIDTH, _OUTPUTS, _BATCH, _RATE = 40, phases.LOOP + 1, 64, 4e-3
_LUCKY_PARTS = 0.4
_LOOPS_DOUBTED = 0.025
"""The share of generated one-beat loops that the level is set to doubt."""


def fit(
    count: int, passes: int, seed: int, progress: Callable[[str, int, int], None]
) -> dict[str, Array]:
    """The weights and the level, from so many passes over so many cases."""
    torch.manual_seed(seed)
    source, rng = cases(seed), np.random.default_rng(seed)
    batches = _batches(islice((each for each in source if rng.random() < _worth(each)), count))
    weights = starting_weights(batches[0][0].shape[-1])
    steps = passes * len(batches)
    optimiser = torch.optim.AdamW(weights.values(), _RATE, weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, steps, pct_start=0.1)
    order = np.concatenate([rng.permutation(len(batches)) for _ in range(passes)])
    for step, index in enumerate(order):
        inputs, targets, present = (each.float() for each in batches[index])
        optimiser.zero_grad()
        _loss(logits(inputs, present, weights), targets).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        schedule.step()
        progress("Fitting", step + 1, steps)
    fitted = {name: each.detach().half().float().numpy() for name, each in weights.items()}
    return {**fitted, "level": np.array(fitted_level(fitted, islice(source, 200 + count // 15)))}


def save(weights: Weights, path: Path) -> None:
    """Store the weights as `bundled_weights` reads them."""
    halves: dict[str, Any] = {name: each.astype(np.half) for name, each in weights.items()}
    with replacing(path) as temporary:
        np.savez_compressed(temporary, **halves)


def fitted_level(weights: Weights, unseen: Iterable[Case]) -> float:
    """The sureness that all but a few whole loops reach, wherever they start."""
    loops = (case for case in unseen if case.kind in ("loop", "rotated"))
    found = outcomes(loops, {**weights, "level": np.array(0.5)})
    return float(np.quantile([each.sureness for each in found], _LOOPS_DOUBTED))


def starting_weights(channels: int) -> dict[str, Tensor]:
    """Random weights, named and shaped as `run_network` takes them."""
    blocks, spread = len(DILATIONS), _WIDTH**-0.5
    weights = {
        "first": torch.randn(channels, _WIDTH) * channels**-0.5,
        "first_bias": torch.zeros(_WIDTH),
        "taps": torch.randn(blocks, 3, _WIDTH, _WIDTH) * spread * 0.6,
        "biases": torch.zeros(blocks, _WIDTH),
        "mixes": torch.randn(blocks, _WIDTH, _WIDTH) * spread * 0.3,
        "last": torch.randn(_WIDTH, _OUTPUTS) * spread * 0.3,
        "last_bias": torch.zeros(_OUTPUTS),
    }
    return {name: each.requires_grad_() for name, each in weights.items()}


def logits(inputs: Tensor, present: Tensor, weights: dict[str, Tensor]) -> Tensor:
    """`run_network` for a padded batch, in which `present` is zero beyond each case's end."""
    state, length = inputs @ weights["first"] + weights["first_bias"], inputs.shape[1]
    blocks = zip(DILATIONS, weights["taps"], weights["biases"], weights["mixes"], strict=True)
    for reach, taps, bias, mix in blocks:
        state = state * present
        padded = functional.pad(state, (0, 0, reach, reach))
        around = torch.cat([padded[:, :length], state, padded[:, -length:]], 2)
        state = state + torch.relu(around @ taps.flatten(0, 1) + bias) @ mix
    return state @ weights["last"] + weights["last_bias"]


def _worth(case: Case) -> float:
    """How often such a case is learned from.

    Doubting a part of a beat that happens to hold both extremes costs little. So where the network
    cannot tell it from a part that does not, it should doubt both.
    """
    fuller = phases.halves_of(case.phases) % 2 == 0
    lucky = case.seen[fuller].any() and case.seen[~fuller].any()
    return _LUCKY_PARTS if case.kind == "part" and lucky and not case.loop else 1


def _loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy of every output. `targets` ends with a column of each sample's weight."""
    split, weight = len(PHASES), targets[..., -1]
    phase = -(outputs[..., :split].log_softmax(-1) * targets[..., :split]).sum(-1)
    others = functional.binary_cross_entropy_with_logits(
        outputs[..., split:], targets[..., split:-1], reduction="none"
    )
    return ((0.5 * phase + others @ torch.tensor([1, 2, 2, 0.3])) * weight).sum() / weight.sum()


def _batches(some: Iterable[Case]) -> list[tuple[Tensor, ...]]:
    """Inputs, targets and presence, for cases of about one length together."""
    examples = sorted(map(_example, some), key=lambda example: len(example[0]))
    return [
        tuple(
            torch.nn.utils.rnn.pad_sequence(list(map(torch.from_numpy, part)), batch_first=True)
            for part in zip(*batch, strict=True)
        )
        for batch in batched(examples, _BATCH, strict=False)
    ]


def _example(case: Case) -> tuple[Array, Array, Array]:
    inputs, samples = network_inputs(case.curve, case.lost, case.cues)
    fuller = phases.halves_of(case.phases) % 2 == 0
    by_frame = [
        *(case.phases == phase for phase in PHASES),
        case.at_ed,
        case.seen & fuller,
        case.seen & ~fuller,
        np.full(len(fuller), case.loop),
        ~case.lost,
    ]
    targets = np.zeros((len(inputs), len(by_frame)))
    np.add.at(targets, samples, np.stack(by_frame, 1))
    targets /= np.bincount(samples)[:, None]
    return inputs.astype(np.half), targets.astype(np.half), np.ones((len(inputs), 1), np.half)
