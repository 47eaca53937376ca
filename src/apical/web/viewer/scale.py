"""Help with setting a scale: the ruler's marks, and what a scale would lead to."""

from dataclasses import replace
from typing import Any

import numpy as np

from apical.assess.clip import assess
from apical.assess.plausibility import diastolic_length
from apical.core.corrections import Corrections
from apical.results.clip import StoredClip
from apical.results.result import Result
from apical.web.report.sheet import number

_MARGIN = 8
_SCALE_DOUBTS = ("not_adult", "bad_scale")


def ruler_marks(result: Result) -> list[list[float]]:
    """The ruler's marks at their own spacing, as (x, y, 1 if long), at the side of the cine."""
    stage = result.stage
    if len(result.ruler_marks) < 2:
        return []
    stored = np.array(result.ruler_marks)
    marks = stage.place(stored[:, :2])
    gap = np.hypot(*(marks[-1] - marks[0])) / (len(marks) - 1)
    depths = marks[0, 0] + gap * np.arange(len(marks))
    placed = np.c_[np.full(len(marks), stage.cols - _MARGIN), depths, stored[:, 2]]
    return list(placed[(depths >= 0) & (depths < stage.rows)].round(3).tolist())


def scale_outcome(clip: StoredClip, corrections: Corrections) -> dict[str, Any]:
    """What a new scale would give, in words: `values` by their labels, and any `doubts`."""
    assessment = assess(clip.result.observation, replace(corrections, decision=None), clip.naming)
    tracing, box = assessment.tracing, clip.result.stage.box
    if tracing is None:
        return {"values": [], "doubts": []}
    length_mm, reported = diastolic_length(tracing), assessment.reported
    values = (
        ("Depth of the picture", (box[2] - box[0]) * tracing.pixel[0] / 10, 1, "cm"),
        ("Length of the ventricle at ED", length_mm and length_mm / 10, 1, "cm"),
        ("End-diastolic volume", reported.edv_ml if reported else None, 0, "mL"),
    )
    return {
        "values": [(label, f"{number(it, places)} {unit}") for label, it, places, unit in values],
        "doubts": [each.sentence for each in assessment.findings if each.code in _SCALE_DOUBTS],
    }
