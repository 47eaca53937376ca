"""Score one clip against its labels: at their own resolution, and with nothing dropped."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from apical.assess.contribution import Contribution
from apical.core.arrays import Array
from apical.core.labels import CAVITY, STRUCTURES
from apical.core.measurement import Measurement, Span, Tracing
from apical.core.values import Values
from apical.measure.disks import Disks, annular_excursion, fit_disks, wall_length
from apical.measure.metrics.distance import border_distances
from apical.measure.metrics.overlap import dice, temporal_matching_error
from apical.measure.outline import trace_clip
from apical.measure.summary import measure
from apical.training.datasets.cases import Case, LabelledClip
from apical.training.evaluation.pictures import comparison
from apical.training.evaluation.trial import Trial, middle_third


@dataclass(frozen=True, eq=False)
class Ends:
    """The model's and the labels' geometry at the labelled ED and ES, traced by the same rule."""

    predicted: Disks
    labelled: Disks
    areas: Array
    """(model or labels, phase): the cavity's pixels."""
    walls: Array | None
    """The same for the outline's length, where the labels show the hinges."""
    excursions_mm: tuple[float, float] | None
    atrium: Values | None
    """The atrium's values by the labels, where those have one."""


@dataclass(frozen=True, eq=False)
class Score:
    """All that is kept of one clip."""

    case: Case
    calibrated: bool
    status: str
    reason: str
    findings: tuple[str, ...]
    view: str | None
    frames: list[dict[str, Any]]
    """A row for each labelled structure in each labelled frame."""
    ends: Ends | None
    reported: Measurement | None
    """What a user would have got, with ED and ES found by the pipeline."""
    contribution: Contribution | None
    sequence: dict[str, float] | None
    """Figures that only a clip with frames between ED and ES has."""
    picture: bytes


def score_trial(trial: Trial) -> Score:
    """A refused clip's outlines are scored like any other's."""
    loaded, anatomy = trial.loaded, trial.anatomy
    assert anatomy.evidence is not None
    phases = dict(zip(loaded.ed_es or (), ("ED", "ES"), strict=False))
    rows = []
    for frame, annotation in sorted(loaded.annotations.items()):
        for structure, value in STRUCTURES.items():
            ours, theirs = anatomy.labels[frame] == value, annotation.labels == value
            if value in annotation.structures and theirs.any():
                row = {"frame": frame, "phase": phases.get(frame, "other"), "structure": structure}
                rows.append(row | {"dice": dice(ours, theirs)} | _distances(ours, theirs, loaded))
    return Score(
        trial.case,
        loaded.clip.spacing_mm is not None,
        trial.assessment.status,
        trial.assessment.reason,
        tuple(each.code for each in trial.assessment.findings if each.severity != "note"),
        trial.assessment.view,
        rows,
        _ends(trial),
        trial.assessment.reported,
        trial.contribution,
        _sequence(trial, rows),
        comparison(loaded, anatomy),
    )


def _distances(ours: Array, theirs: Array, loaded: LabelledClip) -> dict[str, float]:
    if loaded.clip.spacing_mm is None:
        return {}
    found = border_distances(ours, theirs, loaded.clip.spacing_mm)
    return {"hd95_mm": found.hd95, "mean_distance_mm": found.mean}


def _sequence(trial: Trial, rows: list[dict[str, Any]]) -> dict[str, float] | None:
    """A sequence's jitter, mid-systolic Dice and frame errors; None for a bare pair.

    Jitter is the mean distance of a frame's area from its two neighbours' mean.
    """
    loaded, cavity = trial.loaded, trial.anatomy.labels == CAVITY
    if len(cavity) <= 2:
        return None
    areas = cavity.sum((1, 2))
    figures = {
        "jitter_percent": 50 * float(np.abs(np.diff(areas, 2)).mean() / max(areas.mean(), 1))
    }
    if len(loaded.annotations) == len(cavity):
        truth = np.stack([loaded.annotations[at].labels == CAVITY for at in range(len(cavity))])
        figures["temporal_matching_error"] = temporal_matching_error(cavity, truth)
    if loaded.ed_es:
        middle = middle_third(*loaded.ed_es)
        dices = [r["dice"] for r in rows if r["structure"] == "cavity" and r["frame"] in middle]
        figures |= {"mid_systole_dice": float(np.mean(dices))} if dices else {}
        if values := trial.assessment.reported:
            errors = np.abs(
                np.array([(b.ed_frame, b.es_frame) for b in values.kept]) - loaded.ed_es
            )
            ed, es = errors[errors.sum(1).argmin()].tolist()
            figures |= {"ed_frame_error": ed, "es_frame_error": es}
    return figures


def _ends(trial: Trial) -> Ends | None:
    loaded, anatomy, theirs = trial.loaded, trial.anatomy, trial.labelled_outlines()
    observed = trial.observed.observation.outlines
    if theirs is None or observed is None or loaded.ed_es is None:
        return None
    frames, pixel = list(loaded.ed_es), loaded.clip.pixel_size
    cavities = [anatomy.labels[frames] == CAVITY]
    cavities.append(np.stack([loaded.annotations[frame].labels == CAVITY for frame in frames]))
    ours = observed[frames]
    if not trial.hinged:
        # Labels with no atrium do not show the hinges, so the model's are hidden too.
        ours = trace_clip(replace(anatomy, labels=cavities[0].view(np.uint8), evidence=None), pixel)
    moved = [
        float(np.nan_to_num(annular_excursion(ed, es, pixel).mean())) for ed, es in (ours, theirs)
    ]
    atria = trial.labelled_outlines(atrium=True) if trial.hinged else None
    labelled = Tracing(theirs, (Span(0, 1),), None, pixel, bool(loaded.clip.spacing_mm), atria)
    return Ends(
        fit_disks(ours, pixel),
        fit_disks(theirs, pixel),
        np.array([each.sum((1, 2)) for each in cavities]),
        wall_length(np.stack([ours, theirs]), pixel) if trial.hinged else None,
        (moved[0], moved[1]) if trial.hinged and loaded.clip.spacing_mm else None,
        measure(labelled)[0] if labelled.atria is not None else None,
    )
