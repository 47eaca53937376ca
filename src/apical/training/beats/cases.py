"""Labelled clips, cut from simulated recordings as scanners and people cut real ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from apical.core.arrays import Array
from apical.measure.appearance import picture_steps, widest_gap
from apical.measure.phases import EMPTY, FILLING, FULL, Cues, halves_of
from apical.observe.ventricle.steadying import smoothing
from apical.training.beats.hearts import Recording, record

type Kind = Literal["loop", "rotated", "repeated", "part", "long"]

SHARES: dict[Kind, float] = {
    "loop": 0.2,
    "rotated": 0.17,
    "repeated": 0.06,
    "part": 0.42,
    "long": 0.15,
}
"""One beat from about its R wave; that started anywhere; that played over; a window; many beats."""
_TOLERANCE = 0.03
"""An extreme counts as seen if the frame that stands in for it changes EF by less than this."""
_NEAR_ED_S = 0.07
"""Nor may it lie further from ED: how much an atrial kick adds cannot be told before it."""
_CLIPS_A_HEART = 3


@dataclass(frozen=True, eq=False)
class Case:
    """What `find_beats` is given, and the truth. The arrays have a value for each frame."""

    kind: Kind
    curve: Array
    lost: Array
    cues: Cues
    phases: Array
    at_ed: Array
    seen: Array
    """With `at_ed` and `loop`, the right answers for a `Reading`."""
    loop: bool
    steady: Array
    """The curve with no jitter."""
    whole: Array
    """The true ED or ES volume of the frame's half of its cycle, be that in the clip or not."""
    earlier: Array
    """The same for the half before."""


def cases(seed: int) -> Iterator[Case]:
    """Cases of every kind, without end."""
    rng, kinds = np.random.default_rng(seed), list(SHARES)
    while True:
        kind = kinds[rng.choice(len(kinds), p=list(SHARES.values()))]
        recording = record(rng, int(rng.integers(4, 10)) if kind == "long" else 4)
        extremes = _extremes(recording)
        for _ in range(_CLIPS_A_HEART):
            frames, loop = _cut(rng, recording, kind)
            if len(frames) > 1:
                yield _case(rng, kind, recording, extremes, frames, loop)
            if kind == "long":
                break
            kind = kinds[rng.choice(len(kinds), p=list(SHARES.values()))]


def _cut(rng: Generator, recording: Recording, kind: Kind) -> tuple[Array, bool]:
    """The frames that a clip plays, and whether they are one cycle."""
    first = 1 + (rng.normal(0, 0.015) if rng.random() < 0.8 else -rng.uniform(0, 0.15))
    last = 2 + float(np.clip(rng.normal(-0.02, 0.06), -0.16, 0.12))
    if kind == "long":
        first = first if rng.random() < 0.4 else rng.uniform(0.6, 1.6)
        last = rng.uniform(first + 1.2, recording.cycles[-1] - 0.3)
    elif kind == "part":
        style = rng.random()
        if style < 0.15:  # From the R wave, as a stress exam's clips of systole are.
            last = first + rng.uniform(0.15, 0.85)
        elif style < 0.55:  # Within a loop.
            first = rng.uniform(1.04, 1.6)
            last = min(last, first + rng.uniform(0.3, 1.1))
        else:
            first = rng.uniform(0.8, 1.8)
            last = first + rng.uniform(0.15, 1.3)
    start, stop = np.abs(recording.cycles - [[first], [last]]).argmin(1)
    if kind not in ("part", "long") and rng.random() < 0.3:  # Cut by eye, at the fullest frame.
        near = np.flatnonzero((recording.from_ed_s == 0) & (np.abs(recording.cycles - 1) < 0.5))
        start = max(near, key=lambda frame: recording.volumes[frame], default=start)
    frames, loop = np.arange(start, stop), 0.83 < last - first < 1.15
    if kind == "repeated":
        frames, loop = np.tile(frames, rng.integers(2, 4)), False
    if kind == "rotated" or (kind == "repeated" and rng.random() < 0.7):
        frames = np.roll(frames, rng.integers(len(frames) + 1))
    return frames, loop


def _extremes(recording: Recording) -> Array:
    """For each frame, the volume at the ED or ES of its half of the cycle."""
    halves, extremes = halves_of(recording.phases), np.empty(len(recording.phases))
    for half in _runs(halves):
        volumes, away = recording.volumes[half], recording.from_ed_s[half]
        extremes[half] = volumes.min() if halves[half[0]] % 2 else volumes[away == away.min()].max()
    return extremes


def _case(
    rng: Generator, kind: Kind, recording: Recording, extremes: Array, frames: Array, loop: bool
) -> Case:
    steady, phases, whole = recording.volumes[frames], recording.phases[frames], extremes[frames]
    cues, lost = recording.cues.of_frames(frames), np.zeros(len(frames), bool)
    if rng.random() < (0.3 if kind == "long" else 0.03):
        lost[rng.integers(len(frames)) :][: rng.integers(1 + len(frames) // 4)] = True
    if rng.random() < 0.3:  # Valve events are often missed in a short clip.
        cues = replace(cues, openings=(), closures=())

    fuller = (phases == FULL) | (phases < EMPTY)
    halves = _runs(fuller)
    if loop and len(halves) > 2 and fuller[0] == fuller[-1]:
        halves = [np.concatenate([halves[-1], halves[0]]), *halves[1:-1]]
    # Only refilling shows that a contraction had ended.
    refills = (phases == FILLING).any() or (np.diff(phases) == FULL - EMPTY).any()
    at_ed, seen = np.zeros((2, len(frames)), bool)
    emptiness = recording.volumes.min() / recording.volumes.max()
    for half in halves:
        if fuller[half[0]]:
            away = recording.from_ed_s[frames[half]]
            good = emptiness * (whole[half] / steady[half] - 1) < _TOLERANCE
            good &= (away < _NEAR_ED_S) | (whole[half] == steady[half])
            # Where a loop's seam parts two EDs, the one that its contraction sets out from counts.
            own = np.abs(recording.cycles[frames[half]] - recording.cycles[frames[half[-1]]]) < 0.55
            away = np.where(own | ~(good & own).any(), away, np.inf)
            at_ed[half], seen[half] = away == away.min(), good[away == away.min()].any()
        else:
            short = (steady[half] - whole[half]).min() * emptiness / whole[half].min()
            seen[half] = refills and short < _TOLERANCE
    changes = np.flatnonzero(np.diff(extremes, prepend=np.nan))
    earlier = extremes[changes[(changes.searchsorted(frames, "right") - 2).clip(0)]]
    curve = _observed(rng, steady, recording.jitter, cues)
    return Case(kind, curve, lost, cues, phases, at_ed, seen, loop, steady, whole, earlier)


def _observed(rng: Generator, steady: Array, jitter: float, cues: Cues) -> Array:
    """The volumes as outlines give them: jittery, unsettled at first, and then smoothed."""
    count = len(steady)
    errors = rng.standard_t(5, count) * jitter
    if rng.random() < 0.15:  # The outline slips to another edge for a while.
        errors[rng.integers(count) :][: rng.integers(1 + count // 3)] += rng.normal(0, 4 * jitter)
    errors += rng.normal(0, 0.01 + jitter) * np.exp(-np.arange(count) / rng.uniform(1, 6))
    curve = steady * np.exp(errors)
    if rng.random() < 0.1:
        return np.asarray(curve)
    steps = np.abs(curve - np.roll(curve, 1)) / np.ptp(curve)
    if cues.appearance is not None:
        steps += rng.uniform(0, 0.8) * picture_steps(cues.appearance) / widest_gap(cues.appearance)
    members, kernels = smoothing(curve, steps, np.full(count, 0.9))
    return np.asarray((curve[members] * kernels).sum(1))


def _runs(values: Array) -> list[Array]:
    return np.split(np.arange(len(values)), np.flatnonzero(np.diff(values)) + 1)
