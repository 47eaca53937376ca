"""What the player draws, as JSON values. Points are (x, y) on the cine; the browser only plots."""

from dataclasses import asdict
from typing import Any

import numpy as np

from apical.core.arrays import Array
from apical.core.measurement import Beat, Measurement
from apical.core.settings import MEASURED
from apical.draw.scene import Stage
from apical.measure.curves import Curve, excursion_curves, main_curve
from apical.measure.disks import fit_disks
from apical.store.cine import CINE_FPS
from apical.store.review import Review

_RULER_MARGIN = 8


def fixed_part(review: Review) -> dict[str, Any]:
    """What no correction changes."""
    result = review.result
    stage, times_s = result.stage, result.tracing.times_s
    return {
        "clip_id": result.clip_id,
        "width": stage.cols,
        "height": stage.rows,
        "cine_fps": CINE_FPS,
        "times_s": None if times_s is None else _numbers(times_s - times_s[0], 4),
        "outlines": [_flat(points) for points in _placed(stage, result.tracing.outlines)],
        "ruler": _ruler(stage, np.reshape(result.ruler, (-1, 2))),
        **result.provenance,
    }


def live_part(review: Review) -> dict[str, Any]:
    """The measurements and all that is drawn from them."""
    tracing, stage = review.tracing, review.result.stage
    status, reasons = review.verdict
    shown = review.measurement
    frames = sorted({frame for span in tracing.spans for frame in span.frames})
    frames = [frame for frame in frames if np.isfinite(tracing.outlines[frame]).all()]
    disks = fit_disks(tracing.outlines[frames], tracing.pixel)
    axes = np.stack([disks.base, disks.apex], 1)[:, None]
    lines = np.concatenate([axes, disks.chords], 1) if tracing.has_walls else axes
    placed = _placed(stage, lines / tracing.pixel)
    if status not in MEASURED:
        # The marks stay, so that a person can put them right; the numbers go.
        shown = Measurement(beats=tuple(Beat(**vars(span)) for span in tracing.spans))
    return {
        "status": status,
        "reasons": reasons,
        "notes": review.notes,
        "view": review.view,
        "decision": review.corrections.decision,
        "saved_at": review.corrections.saved_at,
        "corrected": review.record().row.get("corrected", "").split(),
        "measurement": asdict(shown),
        "redrawn": {at: _flat(_placed(stage, each)) for at, each in review.redrawn.items()},
        "disks": {
            at: [_flat(line) for line in each] for at, each in zip(frames, placed, strict=True)
        },
        "volume": _curve(main_curve(tracing)),
        "excursion": _curve(excursion_curves(tracing)),
    }


def _placed(stage: Stage, points: Array) -> Array:
    return stage.place(points)[..., ::-1]


def _flat(points: Array) -> list[float] | None:
    return points.round(1).ravel().tolist() if np.isfinite(points).all() else None


def _numbers(values: Array, decimals: int) -> list[float | None]:
    return [each if np.isfinite(each) else None for each in values.round(decimals).tolist()]


def _curve(curve: Curve) -> dict[str, Any]:
    series = np.atleast_2d(curve.values.T)
    return {"title": curve.title, "series": [_numbers(values, 2) for values in series]}


def _ruler(stage: Stage, marks: Array) -> list[list[float]]:
    """The ruler's marks at their own spacing, stood upright at the side of the picture."""
    if len(marks) < 2:
        return []
    gap = np.hypot(*np.ptp(stage.place(marks), axis=0)) / (len(marks) - 1)
    depths = np.arange(_RULER_MARGIN, stage.rows - _RULER_MARGIN, gap)
    return [[stage.cols - _RULER_MARGIN, depth] for depth in depths.round(3).tolist()]
