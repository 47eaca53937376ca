"""Score one clip against its labels: at their own resolution, and with nothing dropped."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from apical.core.arrays import Array
from apical.core.labels import ATRIUM, CAVITY, STRUCTURES
from apical.core.segmentation import Segmentation
from apical.datasets.cases import Case, LabelledClip
from apical.evaluation.pictures import comparison
from apical.measure.disks import Disks, annular_excursion, fit_disks
from apical.measure.outline import trace_clip
from apical.metrics.distance import border_distances
from apical.metrics.overlap import dice, temporal_matching_error
from apical.pipeline.analyze import analyze
from apical.ventricle.segment import segment


@dataclass(frozen=True, eq=False)
class Ends:
    """The model's and the labels' geometry at ED and ES, each traced by the same rule."""

    predicted: Disks
    labelled: Disks
    areas: Array
    """(model or labels, phase): the cavity's pixels."""
    excursions_mm: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Score:
    """All that is kept of one clip."""

    case: Case
    calibrated: bool
    status: str
    reason: str
    view: str
    frames: list[dict[str, Any]]
    """A row for each labelled structure in each labelled frame."""
    ends: Ends | None
    temporal_matching_error: float | None
    picture: bytes


def score_case(case: Case, model: Path | None, device: str) -> Score:
    """A refused clip is scored like any other."""
    loaded = case.load()
    clip, annotations = loaded.clip, loaded.annotations
    analysis = analyze(clip, model=model, device=device)
    anatomy = analysis.anatomy or segment(clip, model=model, device=device)
    assert anatomy.evidence is not None
    phases = dict(zip(loaded.ed_es or (), ("ED", "ES"), strict=False))
    rows = []
    for frame, annotation in sorted(annotations.items()):
        for structure, value in STRUCTURES.items():
            ours, theirs = anatomy.labels[frame] == value, annotation.labels == value
            if value in annotation.structures and theirs.any():
                row = {"frame": frame, "phase": phases.get(frame, "other"), "structure": structure}
                rows.append(row | {"dice": dice(ours, theirs)} | _distances(ours, theirs, loaded))
    error = None
    if len(annotations) == len(clip.frames) > 2:
        truth = np.stack([annotations[frame].labels == CAVITY for frame in sorted(annotations)])
        error = temporal_matching_error(anatomy.labels == CAVITY, truth)
    return Score(
        case,
        clip.spacing_mm is not None,
        analysis.status,
        analysis.reason,
        anatomy.evidence.view,
        rows,
        _ends(case, loaded, anatomy),
        error,
        comparison(loaded, anatomy),
    )


def _distances(ours: Array, theirs: Array, loaded: LabelledClip) -> dict[str, float]:
    if loaded.clip.spacing_mm is None:
        return {}
    found = border_distances(ours, theirs, loaded.clip.spacing_mm)
    return {"hd95_mm": found.hd95, "mean_distance_mm": found.mean}


def _ends(case: Case, loaded: LabelledClip, anatomy: Segmentation) -> Ends | None:
    if loaded.ed_es is None or anatomy.evidence is None:
        return None
    frames, pixel = list(loaded.ed_es), loaded.clip.pixel_size
    drawn = [loaded.annotations[frame] for frame in frames]
    flips = (False, False) if case.upright else (anatomy.apex_down, anatomy.mirrored)
    theirs = Segmentation(np.stack([each.labels for each in drawn]), None, *flips)
    evidence = replace(anatomy.evidence, scores=anatomy.evidence.scores[frames])
    ours = replace(anatomy, labels=anatomy.labels[frames], evidence=evidence)
    hinged = all(ATRIUM in each.structures for each in drawn)
    if not hinged:
        # Labels with no atrium do not show the hinges, so the model's are hidden too.
        ours, theirs = (
            replace(each, labels=(each.labels == CAVITY).view(np.uint8), evidence=None)
            for each in (ours, theirs)
        )
    outlines = [trace_clip(each, pixel) for each in (ours, theirs)]
    if np.isnan(outlines[1]).any():
        return None
    moved = [float(np.nan_to_num(annular_excursion(ed, es, pixel).mean())) for ed, es in outlines]
    return Ends(
        fit_disks(outlines[0], pixel),
        fit_disks(outlines[1], pixel),
        np.array([(each.labels == CAVITY).sum((1, 2)) for each in (ours, theirs)]),
        (moved[0], moved[1]) if hinged and loaded.clip.spacing_mm else None,
    )
