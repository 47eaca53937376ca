"""EF, volumes and excursion from the model, each beside the same from the labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from apical.core.arrays import Array
from apical.evaluation.score import Ends, Score
from apical.measure.disks import Disks, biplane_volumes, ejection_fraction

LOW_EF = 40
LOW = f" below {LOW_EF}"


class Pair(NamedTuple):
    """One value of a clip or a patient."""

    quantity: str
    patient: str
    case: str
    predicted: float
    labelled: float


def clinical_pairs(scores: Sequence[Score]) -> list[Pair]:
    """Every value, and then each EF once more among weak hearts alone."""
    pairs = []
    views: dict[str, dict[str | None, Ends]] = defaultdict(dict)
    for score in scores:
        case, ends = score.case, score.ends
        if ends:
            pairs += [Pair(name, case.patient, case.name, *both) for name, both in _single(ends)]
            if score.calibrated:
                views[case.patient][case.view] = ends
    for patient, ends_by_view in views.items():
        if {"A4C", "A2C"} <= ends_by_view.keys():
            found = _biplane(ends_by_view["A4C"], ends_by_view["A2C"])
            pairs += [Pair(name, patient, patient, *both) for name, both in found]
    weak = [pair for pair in pairs if pair.quantity.endswith("EF") and pair.labelled < LOW_EF]
    return pairs + [p._replace(quantity=p.quantity + LOW) for p in weak if p.quantity != "area EF"]


def _single(ends: Ends) -> Iterator[tuple[str, Sequence[float]]]:
    yield "single-plane EF", [_ef(disks.volume) for disks in (ends.predicted, ends.labelled)]
    yield "area EF", [_ef(areas) for areas in ends.areas]
    if ends.excursions_mm:
        yield "annular excursion, mm", ends.excursions_mm


def _biplane(four: Ends, two: Ends) -> Iterator[tuple[str, Sequence[float]]]:
    sides = [(four.predicted, two.predicted), (four.labelled, two.labelled)]
    volumes = [_volumes(views, one_length=False) for views in sides]
    yield "biplane EF", [_ef(each) for each in volumes]
    yield "biplane EDV, mL", [float(each[0]) for each in volumes]
    yield "biplane ESV, mL", [float(each[1]) for each in volumes]
    yield "one-length biplane EF", [_ef(_volumes(views, one_length=True)) for views in sides]


def _volumes(views: Sequence[Disks], *, one_length: bool) -> Array:
    diameters = np.array([disks.diameters for disks in views])
    lengths = np.array([disks.length for disks in views])
    return np.nan_to_num(biplane_volumes(diameters, lengths, one_length=one_length)) / 1000


def _ef(sizes: Array) -> float:
    """An empty prediction is never dropped: it counts as an EF of zero."""
    return ejection_fraction(*sizes) if (sizes > 0).all() else 0.0
