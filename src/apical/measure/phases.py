"""Read each frame's phase of the heart's cycle from a volume curve, with a small fitted network.

The network is a stack of dilated convolutions along time, which `apical train-beats` fits to
generated curves. It is given no times, because a video's frame rate is often wrong.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from apical.core.arrays import Array
from apical.measure.appearance import new_pictures, picture_steps, widest_gap
from apical.measure.paths import best_path
from apical.measure.turns import half_period, usual_range

type Weights = Mapping[str, Array]

BUNDLED = Path(__file__).with_name("phases.npz")
PHASES = EMPTYING, EMPTY, FILLING, FULL = range(4)
"""The first half of ejection; the rest of it; the first half of filling; the rest of diastole."""
AT_ED, ED_SEEN, ES_SEEN, LOOP = range(4, 8)
"""The network's outputs that follow those for the phases. See `Reading`."""
DILATIONS = (1, 2, 4, 8, 16, 1, 3, 9)

_LONGEST_HALF_BEAT = 14
"""A curve with more samples than this in half a beat is thinned."""
_STEP_COSTS = np.array([np.roll([0, 0.5, 2, 8], phase) for phase in PHASES])
"""The price of staying in a phase, going to the next, skipping one, and skipping two."""


@dataclass(frozen=True, eq=False)
class Cues:
    """What else is known of the beats, apart from the curve."""

    r_waves: tuple[int, ...] = ()
    openings: tuple[int, ...] = ()
    closures: tuple[int, ...] = ()
    """With `openings`, the frames at which the mitral valve opens and shuts."""
    appearance: Array | None = field(default=None, repr=False)
    """As in `Observation`."""

    def of_frames(self, frames: Array) -> Cues:
        """The cues of a clip that plays these frames."""
        r_waves, openings, closures = (
            tuple(at for at, frame in enumerate(frames.tolist()) if frame in marked)
            for marked in map(set, (self.r_waves, self.openings, self.closures))
        )
        appearance = None if self.appearance is None else self.appearance[frames]
        return Cues(r_waves, openings, closures, appearance)


class Reading(NamedTuple):
    """What the network makes of a clip. The arrays have a probability for each frame."""

    halves: Array
    """Numbers the halves of the cycles: even round an ED, and odd round an ES."""
    at_ed: Array
    """That the contraction sets out from about here."""
    ed_seen: Array
    es_seen: Array
    """That this half's ED, or ES, lies within the clip, or so nearly that EF hardly suffers."""
    loop: bool
    """The clip is one cycle, whose end joins its start."""


@cache
def bundled_weights() -> Weights:
    """The network's weights, and the `level` of sureness that a beat must reach."""
    with np.load(BUNDLED) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}


def read_phases(curve: Array, lost: Array, cues: Cues, weights: Weights) -> Reading:
    """The phases of a volume curve, of which at least two frames are not `lost`."""
    inputs, samples = network_inputs(curve, lost, cues)
    outputs = run_network(inputs, weights)
    known = np.bincount(samples, ~lost, len(inputs)) > 0
    phases = best_path(outputs[:, : len(PHASES)] * known[:, None], _STEP_COSTS)
    chances = 1 / (1 + np.exp(-outputs.clip(-30, 30)))
    frames = np.arange(len(curve))
    middles = np.bincount(samples, frames) / np.bincount(samples)
    at_ed = np.interp(frames, middles, chances[:, AT_ED])
    ed_seen, es_seen = chances[samples, ED_SEEN], chances[samples, ES_SEEN]
    loop = bool(outputs[known, LOOP].mean() > 0)
    return Reading(halves_of(phases)[samples], at_ed, ed_seen, es_seen, loop)


def halves_of(phases: Array) -> Array:
    """`Reading.halves` for phases that only go forwards."""
    return (np.cumsum(np.diff(phases, prepend=0) % len(PHASES)) + 1) // 2


def network_inputs(curve: Array, lost: Array, cues: Cues) -> tuple[Array, Array]:
    """(sample, channel) for the network, and the sample that stands for each frame.

    Repeated pictures are left out, and a high frame rate is thinned.
    """
    frames = np.arange(len(curve))
    fresh = np.ones(len(curve), bool) if cues.appearance is None else new_pictures(cues.appearance)
    shown = np.flatnonzero(fresh)
    volumes = np.interp(shown, frames[~lost], curve[~lost])
    count = round(len(shown) * min(1, _LONGEST_HALF_BEAT / half_period(volumes)))
    places = np.linspace(0, len(shown) - 1, count)
    nearest = shown[places.round().astype(int)]
    samples = ((fresh.cumsum() - 1) * (count - 1) / max(1, len(shown) - 1)).round().astype(int)

    low, high = usual_range(curve[~lost])
    levels = (np.interp(places, np.arange(len(shown)), volumes) - low) / (high - low or 1)
    levels, order = levels.clip(-1, 2), np.arange(count)
    marks = (cues.r_waves, cues.openings, cues.closures)
    channels = [
        4 * levels - 2,
        6 * np.diff(levels, prepend=levels[0]),
        3 * (levels - levels[0]),
        3 * (levels - levels[-1]),
        4 * (high - low) / (high or 1) - 2,
        2 * np.exp(-order / 8),
        2 * np.exp(-order[::-1] / 8),
        np.log(min(count, 100) / 24),
        lost[nearest],
        bool(cues.r_waves),
        *(2 * np.bincount(samples[list(each)], minlength=count).clip(0, 1) for each in marks),
        *_likeness(cues.appearance, shown, nearest),
    ]
    inputs = np.empty((count, len(channels)), np.float32)
    for column, channel in zip(inputs.T, channels, strict=True):
        column[:] = channel
    return inputs, samples


def _likeness(appearance: Array | None, shown: Array, nearest: Array) -> list[Array | float]:
    """Channels for the pictures: whether there are any, their jumps, and how well the ends join."""
    if appearance is None or not (widest := widest_gap(appearance)):
        return [0.0] * 4
    steps = picture_steps(appearance[shown]) / widest + 0.01
    jumps = picture_steps(appearance[nearest]) / widest + 0.01
    return [
        1.0,
        np.log(jumps / jumps.mean()).clip(0, 2),
        np.log(steps[0] / max(steps[1], steps[-1])).clip(-0.5, 2),
        2 * steps[0] - 1,
    ]


def run_network(inputs: Array, weights: Weights) -> Array:
    """(sample, output): the network's logits."""
    state = inputs @ weights["first"] + weights["first_bias"]
    for block, reach in enumerate(DILATIONS):
        before, here, after = state @ weights["taps"][block]
        here[reach:] += before[:-reach]
        here[:-reach] += after[reach:]
        state += np.maximum(here + weights["biases"][block], 0) @ weights["mixes"][block]
    return np.asarray(state @ weights["last"] + weights["last_bias"])
