"""EF, volumes, strain and excursion from the model, each beside the same from the labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from apical.assess.study import combine
from apical.core.arrays import Array
from apical.measure.disks import Disks, biplane_volumes, ejection_fraction
from apical.training.evaluation.score import Ends, Score

LOW_EF = 40
LOW = f" below {LOW_EF}"
_ATRIAL = {
    "reported atrial volume, mL": "la_volume_ml",
    "reported atrial strain": "la_strain_percent",
}


class Pair(NamedTuple):
    """One value of a clip or a patient."""

    quantity: str
    patient: str
    case: str
    predicted: float
    labelled: float
    low: float | None = None
    high: float | None = None
    """With `low`, the interval that was reported."""


def clinical_pairs(scores: Sequence[Score]) -> list[Pair]:
    """Every value, and then each EF once more among weak hearts alone.

    A "reported" value is what a user gets, and exists only where the clip was not refused. The
    others are measured at the labelled ED and ES, on every clip.
    """
    pairs = []
    views: dict[str, dict[str | None, Score]] = defaultdict(dict)
    for score in scores:
        case, ends, values = score.case, score.ends, score.reported
        if not ends:
            continue
        pairs += [Pair(name, case.patient, case.name, *both) for name, both in _single(ends)]
        views[case.patient][case.view] = score
        for name, quantity in _ATRIAL.items():
            ours, theirs = (e.values[quantity] if e else None for e in (values, ends.atrium))
            if ours and theirs:
                pairs.append(Pair(name, case.patient, case.name, ours, theirs))
        if values and values.ef_percent is not None:
            told = (
                values.ef_percent,
                _ef(ends.labelled.volume),
                values.ef_low_percent,
                values.ef_high_percent,
            )
            kinds = [
                "",
                *([f", {case.view}"] if case.view else []),
                *([", sequences"] if score.sequence else []),
            ]
            pairs += [Pair(f"reported EF{kind}", case.patient, case.name, *told) for kind in kinds]
    for patient, by_view in views.items():
        both = [by_view.get("A4C"), by_view.get("A2C")]
        if both[0] and both[1] and both[0].calibrated and both[1].calibrated:
            pairs += _biplane(patient, both[0], both[1])
    weak = [p for p in pairs if p.quantity.endswith("plane EF") and p.labelled < LOW_EF]
    return pairs + [
        pair._replace(quantity=pair.quantity + LOW, low=None, high=None) for pair in weak
    ]


def _single(ends: Ends) -> Iterator[tuple[str, Sequence[float]]]:
    yield "single-plane EF", [_ef(disks.volume) for disks in (ends.predicted, ends.labelled)]
    yield "area EF", [_ef(areas) for areas in ends.areas]
    if ends.walls is not None:
        yield "strain", [-_ef(lengths) for lengths in ends.walls]
    if ends.excursions_mm:
        yield "annular excursion, mm", ends.excursions_mm


def _biplane(patient: str, *scores: Score) -> Iterator[Pair]:
    ends = [score.ends for score in scores if score.ends]
    sides = [[each.predicted for each in ends], [each.labelled for each in ends]]
    volumes = [_volumes(views, one_length=False) for views in sides]
    values = {
        "biplane EF": [_ef(each) for each in volumes],
        "biplane EDV, mL": [float(each[0]) for each in volumes],
        "biplane ESV, mL": [float(each[1]) for each in volumes],
        "one-length biplane EF": [_ef(_volumes(views, one_length=True)) for views in sides],
    }
    walls = [each.walls for each in ends if each.walls is not None]
    if len(walls) == 2:
        values["two-view strain"] = np.mean(
            [[-_ef(side) for side in each] for each in walls], 0
        ).tolist()
    yield from (Pair(name, patient, patient, *both) for name, both in values.items())
    study = combine([score.contribution for score in scores if score.contribution])
    if study.method == "biplane" and study.ef_percent:
        interval = (study.ef_low_percent, study.ef_high_percent)
        yield Pair(
            "reported EF, biplane", patient, patient, study.ef_percent, _ef(volumes[1]), *interval
        )


def _volumes(views: Sequence[Disks], *, one_length: bool) -> Array:
    diameters = np.array([disks.diameters for disks in views])
    lengths = np.array([disks.length for disks in views])
    return np.nan_to_num(biplane_volumes(diameters, lengths, one_length=one_length)) / 1000


def _ef(sizes: Array) -> float:
    """The share lost from ED to ES, in percent. An empty prediction counts as zero."""
    return ejection_fraction(*sizes) if (sizes > 0).all() else 0.0
