"""The overlays of the frames that a person has changed."""

import numpy as np

from apical.assess.atrium import corrected_atria
from apical.results.clip import StoredClip

type Layers = dict[str, dict[int, list[list[float]]]]


def corrected_layers(clip: StoredClip) -> Layers:
    """By structure and frame, the polygons that replace the stored ones; none where withheld.

    The myocardium is not redrawn, so it is withheld wherever the ventricle was.
    """
    now, seen, corrections = clip.assessment, clip.result.observation, clip.log.corrections
    atria = corrected_atria(seen, corrections)
    replaced = (
        {}
        if atria is None
        else {at: atria[at] for at in corrections.replaced("atrium") if at < seen.frames}
    )
    placed = {at: clip.result.stage.place(points)[:, ::-1] for at, points in replaced.items()}
    return {
        "myocardium": {frame: [] for frame in corrections.outlines},
        "atrium": {
            frame: [points.round(1).ravel().tolist()] if np.isfinite(points).all() else []
            for frame, points in placed.items()
        },
        "valve": {frame: [] for frame in now.valveless},
        "leaflets": {frame: [] for frame in now.valveless},
    }


def unmeasured_atria(clip: StoredClip) -> list[int]:
    """The frames in which the atrium failed a check or is left out."""
    tracing, frames = clip.assessment.tracing, clip.result.observation.frames
    if tracing is None or tracing.atria is None or not tracing.gives_ef:
        return list(range(frames))
    return np.flatnonzero(np.isnan(tracing.atria).any((1, 2))).tolist()
