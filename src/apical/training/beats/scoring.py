"""How the beats that are found compare with a generated case's truth."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from apical.measure.beats import find_beats
from apical.measure.phases import Weights, halves_of
from apical.training.beats.cases import Case, Kind

WRONG_POINTS = 5
_ENOUGH_FRAMES = 8


class Outcome(NamedTuple):
    """What became of one case."""

    kind: Kind
    sureness: float
    cut_short: bool
    error_points: float
    """How far the EF of the chosen frames lies from that of their whole beats, jitter apart."""


def outcomes(some: Iterable[Case], weights: Weights | None = None) -> list[Outcome]:
    """The outcomes of the cases that have enough frames, and keep a beat."""
    found = []
    for case in some:
        rhythm = find_beats(case.curve, case.lost, case.cues, weights)
        kept = [span.frames for span in rhythm.spans if not span.excluded]
        if not kept or len(case.curve) < _ENOUGH_FRAMES:
            continue
        (full, empty), (ed, es) = (each[kept].mean(0) for each in (case.steady, case.whole))
        # An ES and the next ED belong to two beats, and an EF between those two is right.
        low, high = sorted(es / np.array([ed, case.earlier[kept].mean(0)[1]]))
        error = 100 * max(0.0, low - empty / full, empty / full - high)
        if not np.diff(halves_of(case.phases)[kept] % 2).any():
            error = np.inf  # ED and ES lie in one half of the cycle.
        found.append(Outcome(case.kind, rhythm.sureness, rhythm.cut_short, error))
    return found


def summary(found: list[Outcome]) -> list[str]:
    """A line for each kind of case."""
    lines = []
    for kind in sorted({each.kind for each in found}):
        doubted, errors = np.array([each[2:] for each in found if each.kind == kind]).T
        wrong = (errors > WRONG_POINTS) & (doubted == 0)
        lines.append(
            f"{kind}: of {len(errors)}, {doubted.mean():.1%} are doubted, and {wrong.mean():.1%} "
            f"pass though over {WRONG_POINTS} points off"
        )
    return lines
