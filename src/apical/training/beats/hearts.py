"""Simulated recordings of a beating ventricle, in which each frame's phase is known."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from apical.core.arrays import Array
from apical.measure.phases import EMPTY, EMPTYING, FILLING, FULL, Cues


@dataclass(frozen=True, eq=False)
class Recording:
    """A long recording, to cut clips from. Its arrays have a value for each frame."""

    cycles: Array
    """The number of R waves since the first, with the share of the present beat that has passed."""
    phases: Array
    from_ed_s: Array
    """The time to the nearest end-diastole, which is zero from the R wave until ejection."""
    volumes: Array
    """As a steady outline would give them."""
    jitter: float
    """The SD of what is added to that in each frame."""
    cues: Cues


def record(rng: Generator, beats: int) -> Recording:
    """A heart of any rate, rhythm, strength and way of filling, at any frame rate."""
    bpm = rng.uniform(50, 100) if rng.random() < 0.7 else _log_uniform(rng, 35, 190)
    lengths, fibrillating = _beat_lengths(rng, beats)
    lengths = lengths * 60 / bpm
    r_waves_s = np.concatenate([[0], lengths.cumsum()])
    frames_a_beat = _log_uniform(rng, *((13, 70) if rng.random() < 0.75 else (3.5, 110)))
    times_s = np.arange(rng.random(), r_waves_s[-1] * bpm / 60 * frames_a_beat)
    times_s *= 60 / bpm / frames_a_beat
    if rng.random() < 0.15:  # A video whose rate is not the scanner's repeats or skips pictures.
        tick = 60 / bpm / frames_a_beat * rng.uniform(0.6, 2.2)
        times_s = times_s // tick * tick
    cycles = np.interp(times_s, r_waves_s, np.arange(beats + 1))
    fullness, phases, onsets_s, valve = _pump(rng, times_s, r_waves_s, bpm, fibrillating)

    ef = rng.uniform(0.4, 0.78) if rng.random() < 0.65 else rng.uniform(0.1, 0.85)
    roughness = _log_uniform(rng, 0.15, 1.5) * (0.4 + ef)
    # An outline errs alike at the same point of each beat, and also wanders.
    harmonics = np.arange(2, 7)
    waves = np.sin(2 * np.pi * (cycles[:, None] * harmonics + rng.random(5)))
    fullness = fullness + waves @ (rng.normal(0, 1, 5) / harmonics) * rng.uniform(0, 0.07)
    errors = 0.03 * roughness * _wander(rng, times_s, rng.uniform(0.04, 0.15))[:, 0]
    errors += _log_uniform(rng, 0.01, 0.13) * _wander(rng, times_s, rng.uniform(0.4, 2.5))[:, 0]
    volumes = (1 - ef * (1 - fullness)).clip(0.05) * np.exp(errors)

    moves = np.diff((phases >= FILLING).astype(int), prepend=int(phases[0] >= FILLING))
    openings, closures = _valve_events(rng, moves, frames_a_beat)
    r_waves = np.abs(times_s - r_waves_s[:-1, None] - rng.normal(0, 0.015)).argmin(1)
    cues = Cues(
        tuple(r_waves.tolist()) if rng.random() < 0.2 else (),
        openings,
        closures,
        _appearance(rng, times_s, fullness, valve) if rng.random() < 0.85 else None,
    )
    early, late = r_waves_s[:-1, None] - 0.03 - times_s, times_s - onsets_s[:, None] - 0.01
    from_ed_s = np.maximum(early, late).clip(0).min(0)
    return Recording(cycles, phases, from_ed_s, volumes, 0.025 * roughness, cues)


def _beat_lengths(rng: Generator, beats: int) -> tuple[Array, bool]:
    """Each beat's length over the usual one, and whether the atria fibrillate."""
    lengths, kind = np.exp(rng.normal(0, rng.uniform(0, 0.06), beats)), rng.random()
    if kind < 0.12:
        return np.exp(rng.normal(0, rng.uniform(0.1, 0.35), beats)).clip(0.55, 2), True
    if kind < 0.22:  # Premature beats and their pauses, alone or as bigeminy.
        for early in range(rng.integers(3), beats - 1, rng.choice([2, 3, 9])):
            lengths[early : early + 2] *= rng.uniform(0.55, 0.8), rng.uniform(1, 1.5)
    elif kind < 0.26:
        lengths[rng.random(beats) < 0.3] *= rng.uniform(1.5, 3)
    return lengths, False


def _pump(
    rng: Generator, times_s: Array, r_waves_s: Array, bpm: float, fibrillating: bool
) -> tuple[Array, Array, Array, Array]:
    """Fullness from 0 at ES to 1 at ED, the phases, when ejections begin, and the valve's opening.

    Each beat is a sum of smooth steps: ejection, early filling, a slow drift through diastasis, the
    atrial kick, and a slight fall before the next ejection.
    """
    starts, ends, pace = r_waves_s[:-1, None], r_waves_s[1:, None], (60 / bpm) ** 0.5
    plain = rng.random() < 0.08  # Nearly a sine wave, as a blurred or a simulated heart gives.

    def step(first: Array, last: Array, start: float = 2.0, end: float = 2.5) -> Array:
        share = ((times_s - first) / np.maximum(last - first, 0.02)).clip(0, 1)
        return np.asarray(1 - (1 - share**start) ** end)

    delay = 0 if plain else rng.uniform(-0.01, 0.075) * pace
    systole = 30 / bpm if plain else rng.uniform(0.3, 0.44) * pace
    onsets = starts + delay
    emptied = starts + np.minimum(systole, 0.66 * (ends - starts))
    shape = (2.0, 2.5) if plain else (rng.uniform(1.15, 2.1), _log_uniform(rng, 1.4, 5))
    ejected = step(onsets, emptied, *shape)
    if rng.random() < 0.2:  # Walls that contract out of step give a shoulder.
        split, share = onsets + rng.uniform(0.25, 0.6) * (emptied - onsets), rng.uniform(0.15, 0.85)
        ejected = share * step(onsets, split) + (1 - share) * step(split - 0.03, emptied)

    opens = emptied + np.minimum(rng.uniform(-0.02, 0.12) * (not plain), 0.3 * (ends - emptied))
    # A stiff ventricle fills late, and mostly by the atrial kick.
    sags, stiff = rng.random(2) < 0.2
    kicked = ends + (rng.uniform(-0.12, -0.02) if sags else rng.uniform(-0.03, 0.03) + delay / 2)
    kicked = np.maximum(kicked, (opens + ends) / 2)
    rushed = ends if plain else np.minimum(opens + rng.uniform(0.1, 0.32) * pace, kicked)
    kicks = np.maximum(kicked - rng.uniform(0.08, 0.28 if stiff else 0.2), opens)
    kick = rng.uniform(0.45, 0.85) if stiff else rng.beta(1.8, 3.6) * 0.8
    kick *= not (plain or fibrillating)
    slow = 0 if plain else float(np.clip(rng.normal(0.03, 0.11), -0.25, 0.9 - kick))
    early = step(opens, rushed, *((2.0, 2.5) if plain else rng.uniform((1.3, 1.5), (2.4, 3.5))))
    atrial = step(kicks, kicked, 2, rng.uniform(1.2, 2.5))
    slow = max(slow, -kick - 0.05)
    resting = step(rushed - 0.04, np.maximum(kicks, rushed + 0.05), 1.2, 1.5)
    filled = (1 - kick - slow) * early + slow * resting + kick * atrial
    sag = rng.uniform(0, 0.12) * sags * step(kicked, ends + delay / 2)

    # A short diastole fills less, and the beats differ a little besides.
    varied = rng.normal(0, _log_uniform(rng, 0.015, 0.15), (2, *starts.shape))
    rest = (ends - opens) / max(np.median(ends - opens), 0.05)
    peaks = (rest ** rng.uniform(0, 0.45)).clip(0.5, 1.15) + varied[0]
    troughs = 0.4 * varied[1]
    before = np.concatenate([[[1]], (peaks - sag[:, -1:])[:-1]])
    fullness = 1 + ((troughs - before) * ejected + (peaks - troughs) * filled - sag).sum(0)

    beat = (np.searchsorted(onsets[:, 0], times_s) - 1).clip(0), np.arange(len(times_s))
    stages = [times_s <= onsets[0], ejected[beat] < 0.5, filled[beat] < 0.12, filled[beat] < 0.55]
    phases = np.select(stages, [FULL, EMPTYING, EMPTY, FILLING], FULL)
    valve = np.sin(np.pi * early) + np.sin(np.pi * atrial) * (kick > 0)
    valve += rng.uniform(0, 0.6) * (step(opens, opens + 0.05) - step(ends - 0.03, ends + 0.02))
    return fullness, phases, onsets[:, 0], valve.sum(0)


def _valve_events(
    rng: Generator, moves: Array, frames_a_beat: float
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Openings and closures as traced leaflets give them: early or late, missed, or false."""
    found, false = rng.choice([0, 0.5, 0.9]), rng.choice([0, 0.15, 0.7])
    events = []
    for move in (1, -1):
        true = np.flatnonzero(moves == move)
        true = true + (rng.normal(-0.025, 0.04, len(true)) * frames_a_beat).round().astype(int)
        slips = np.flatnonzero(rng.random(len(moves)) < false / frames_a_beat)
        events.append((*true[rng.random(len(true)) < found].tolist(), *slips.tolist()))
    return events[0], events[1]


def _appearance(rng: Generator, times_s: Array, fullness: Array, valve: Array) -> Array:
    """Pictures that follow the walls and the valve, while speckle changes and the probe drifts."""
    rates = rng.normal(0, 1, (2, 12)) * rng.uniform((1, 0.2), (3, 1.3))[:, None]
    pictures = np.cos(np.stack([fullness, valve], 1) @ rates + rng.uniform(0, 7, 12))
    pictures += _log_uniform(rng, 0.15, 2) * _wander(rng, times_s, rng.uniform(0.25, 1.2), 12)
    pictures += _log_uniform(rng, 0.08, 0.9) * _wander(rng, times_s, rng.uniform(0.02, 0.15), 12)
    return np.asarray(pictures + rng.normal(0, _log_uniform(rng, 0.005, 0.2), pictures.shape))


def _wander(rng: Generator, times_s: Array, lasting_s: float, count: int = 1) -> Array:
    """(time, count): smooth noise with an SD of one, which keeps its value for about so long."""
    waves = np.cos(times_s[:, None] * rng.normal(0, 1 / lasting_s, 12) + rng.uniform(0, 7, 12))
    return np.asarray(waves @ rng.normal(0, (2 / 12) ** 0.5, (12, count)))


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
