"""Set a model's levels of doubt, and calibrate its EF interval, on the validation patients.

Each clip is tried as it is and under each simulated degradation. No weight is changed.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from apical.core.arrays import Array
from apical.core.levels import Levels
from apical.core.measurement import Span, Tracing
from apical.core.views import OUTFLOW, PLANES
from apical.measure.disks import fit_disks
from apical.measure.interval import COVERAGE
from apical.measure.quantities import Heart, values_of
from apical.measure.sizes import Sizes, beat_sizes
from apical.measure.walls import SEGMENTS, worst_neighbours
from apical.observe.ventricle.model import Model
from apical.training.datasets.cases import Case
from apical.training.datasets.degrade import WALL_DEGRADATIONS
from apical.training.evaluation.trial import Trial, run_trial

FEWEST_PATIENTS = 20
_DOUBT, _REFUSAL = 1.5, 2.5
"""How many times a clean clip's mean error is too much to sign, and too much to give a number."""
_SEED = 1
"""`apical evaluate` draws its degradations from another seed."""


class Outcome(NamedTuple):
    """What one trial of one clip gave."""

    patient: str
    degradation: str | None
    features: Array
    confidence: float
    agreement: float
    hidden: Array
    """How far each wall segment is hidden."""
    ours: Sizes
    theirs: Sizes
    atrium: tuple[tuple[float, float], ...] = ()
    """At ED and ES: the confidence in the atrium, and the share by which its volume is off."""
    outflow: float | None = None
    """The view network's odds for an outflow, in a clip that is known to show none."""


def calibrate(
    model: Model, cases: Sequence[Case], progress: Callable[[str, int, int], None]
) -> Levels:
    """The model's levels, from clips that it was not trained on."""
    outcomes = []
    for done, case in enumerate(cases):
        progress("Calibrating", done, len(cases))
        trials = (run_trial(case, model, kind, _SEED) for kind in (None, *WALL_DEGRADATIONS))
        found = map(_outcome, trials, (None, *WALL_DEGRADATIONS), strict=False)
        outcomes += [each for each in found if each]
    return fitted_levels(outcomes, model.card.levels)


def fitted_levels(outcomes: Sequence[Outcome], base: Levels) -> Levels:
    """Levels at which the error has grown too far, and the interval.

    The interval is conformal: a regression predicts each error's size, and that is scaled by the
    quantile of errors over predictions that gives the wanted coverage, on all clips and on the
    clean ones alone.
    """
    if len({each.patient for each in outcomes}) < FEWEST_PATIENTS:
        return replace(base, patients=0)
    clean = np.array([each.degradation is None for each in outcomes])
    features = np.array([each.features for each in outcomes])
    errors = np.array([abs(_ef([each.ours]) - _ef([each.theirs])) for each in outcomes])
    weights = _error_weights(features, errors)
    ratios = errors / np.exp(features @ weights)
    weights[0] += np.log(max(conformal_quantile(ratios), conformal_quantile(ratios[clean])))
    halves = np.exp(features @ weights)

    def levels_of(values: list[float], refusal: float, doubt: float) -> tuple[float, float]:
        """The scores that refuse and doubt a clip: multiples of the worst clean clips' shortfall.

        The margin is there because good clips from other scanners score a little lower.
        """
        shortfall = 1 - float(np.percentile(np.array(values)[clean], 2))
        return 1 - refusal * shortfall, 1 - doubt * shortfall

    pairs = np.array([worst_neighbours(each.hidden) for each in outcomes])
    walls = np.array([each.hidden.mean() for each in outcomes])
    usual = errors[clean].mean()
    if odds := [each.outflow for each in outcomes if each.outflow and not each.degradation]:
        # Nine pictures in ten that show no outflow are to count as evidence against one.
        base = replace(base, outflow_weight=1 / float(np.percentile(odds, 90)))
    atria = np.array([(*at, each.degradation is None) for each in outcomes for at in each.atrium])
    if len(atria) >= FEWEST_PATIENTS and atria[:, 2].any():
        limit = _DOUBT * atria[atria[:, 2] > 0, 1].mean()
        base = replace(base, atrium=-where_error_passes(-atria[:, 0], atria[:, 1], limit))
    return replace(
        base,
        patients=len({each.patient for each in outcomes}),
        confidence=levels_of([each.confidence for each in outcomes], 1.5, 1.1),
        agreement=levels_of([each.agreement for each in outcomes], 6, 2),
        guessed=where_error_passes(pairs, errors, _DOUBT * usual),
        dim=where_error_passes(walls, errors, _DOUBT * usual),
        unseen=where_error_passes(walls, errors, _REFUSAL * usual),
        interval_weights=tuple(weights.tolist()),
        biplane_share=_biplane_share(outcomes, halves) or base.biplane_share,
        wide_interval=where_error_passes(2 * halves, errors, _DOUBT * usual),
    )


def where_error_passes(scores: Array, errors: Array, limit: float) -> float:
    """The score above which the error, taken to grow with it, is on average over the limit.

    That is where an isotonic regression crosses the limit, and so where the sum of the excess
    errors above it is greatest. It is the highest score if the error never grows that far.
    """
    order = np.argsort(scores)[::-1]
    excess = np.cumsum(np.r_[0, errors[order] - limit])
    return float(scores[order[min(int(excess.argmax()), len(order) - 1)]])


def conformal_quantile(ratios: Array) -> float:
    """The ratio that a new case stays under nine times in ten, allowing for a small sample."""
    rank = min(len(ratios), int(np.ceil((len(ratios) + 1) * COVERAGE)))
    return float(np.sort(ratios)[rank - 1])


def _error_weights(features: Array, errors: Array) -> Array:
    """Weights whose product with the features is the log of the mean error (a gamma regression)."""
    mean = np.r_[0, features.mean(0)[1:]]
    centred, weights = features - mean, np.zeros(features.shape[1])
    weights[0] = np.log(errors.mean())
    ridge = 0.5 * np.diag(np.r_[0, np.ones(len(weights) - 1)])
    for _ in range(50):
        slope = centred.T @ (errors / np.exp(centred @ weights) - 1) - ridge @ weights
        weights += 0.5 * np.linalg.solve(centred.T @ centred + ridge, slope)
    weights[0] -= mean @ weights
    return weights


def _biplane_share(outcomes: Sequence[Outcome], halves: Array) -> float | None:
    exams = defaultdict(list)
    for outcome, half in zip(outcomes, halves, strict=True):
        exams[outcome.patient, outcome.degradation].append((outcome.ours, outcome.theirs, half))
    ratios = [
        abs(_ef(ours) - _ef(theirs)) / np.sqrt(np.mean(np.square(widths)))
        for ours, theirs, widths in (
            zip(*views, strict=True) for views in exams.values() if len(views) == 2
        )
    ]
    return conformal_quantile(np.array(ratios)) if len(ratios) >= FEWEST_PATIENTS else None


def _outcome(trial: Trial, degradation: str | None) -> Outcome | None:
    found, outlines = trial.assessment, trial.labelled_outlines()
    if outlines is None or found.error_features is None or found.sizes is None:
        return None
    tracing = Tracing(outlines, (), None, trial.loaded.clip.pixel_size, False)
    return Outcome(
        trial.case.patient,
        degradation,
        found.error_features,
        found.confidence or 0.0,
        trial.observed.observation.self_agreement or 0.0,
        np.zeros(SEGMENTS) if found.hidden_segments is None else found.hidden_segments,
        found.sizes,
        beat_sizes(tracing, Span(0, 1)),
        _atrium(trial),
        _outflow(trial),
    )


def _atrium(trial: Trial) -> tuple[tuple[float, float], ...]:
    seen, theirs = trial.observed.observation, trial.labelled_outlines(atrium=True)
    if theirs is None or seen.atria is None or seen.atrial_confidence is None:
        return ()
    frames = list(trial.loaded.ed_es or ())
    ours, true = (fit_disks(each, seen.pixel).volume for each in (seen.atria[frames], theirs))
    pairs = zip(seen.atrial_confidence[frames], np.abs(ours / true - 1), strict=True)
    return tuple(pair for pair, whole in zip(pairs, ours > 0, strict=True) if whole)


def _outflow(trial: Trial) -> float | None:
    odds = trial.observed.observation.view_odds
    if odds is None or trial.case.view not in PLANES:
        return None
    return float(odds[OUTFLOW] / odds[:OUTFLOW].sum())


def _ef(views: Sequence[Sizes]) -> float:
    return values_of(Heart(tuple(views), False))["ef_percent"] or 0.0
