"""What the player draws, as JSON values. Points are (x, y) on the cine; the browser only plots."""

from itertools import groupby
from typing import Any

import numpy as np

from apical.assess.assessment import Assessment
from apical.core.arrays import Array
from apical.core.measurement import Tracing
from apical.measure.disks import fit_disks
from apical.measure.walls import SEGMENTS, segment_of_points
from apical.results.cine import CINE_FPS
from apical.results.clip import StoredClip
from apical.results.draw.corrected import corrected_layers, unmeasured_atria
from apical.results.draw.scene import Stage
from apical.results.export import stored_overlays
from apical.web.report.charts import frame_positions


def fixed_part(clip: StoredClip, *, overlays: bool = True) -> dict[str, Any]:
    """What no correction changes. Without `overlays`, the ventricle is the only structure."""
    result, seen = clip.result, clip.result.observation
    outlines = () if seen.outlines is None else on_cine(result.stage, seen.outlines)
    return {
        "clip_id": result.clip_id,
        "width": result.stage.cols,
        "height": result.stage.rows,
        "cine_fps": CINE_FPS,
        "outlines": [_flat(points) for points in outlines],
        "overlays": stored_overlays(result) if overlays else {},
    }


def atrial_outlines(clip: StoredClip) -> list[list[float] | None]:
    """The atrium's automatic outlines, for the viewer to put handles on."""
    atria = clip.result.observation.atria
    return [] if atria is None else [_flat(each) for each in on_cine(clip.result.stage, atria)]


def live_part(clip: StoredClip) -> dict[str, Any]:
    """What follows the corrections: the beats, the outlines that replace others, and the stills."""
    now, stage, corrections = clip.assessment, clip.result.stage, clip.log.corrections
    if (tracing := now.tracing) is None:
        return {"beats": []}
    times_s, runs = tracing.times_s, _runs(now, tracing.outlines.shape[1])
    used = all(finding.code != "corrections_unused" for finding in now.findings)
    replaced = corrections.replaced("ventricle") if used else {}
    typical = now.measurement and now.measurement.ed_frame
    return {
        "times_s": None if times_s is None else (times_s - times_s[0]).round(4).tolist(),
        "positions": frame_positions(tracing).tolist(),
        "beats": [
            {"id": span.id, "ed_frame": span.ed_frame, "es_frame": span.es_frame}
            | {"counts": not span.excluded}
            for span in tracing.spans
        ],
        "typical": next(
            (at for at, s in enumerate(tracing.spans) if s.ed_frame == typical and not s.excluded),
            0,
        ),
        "outlines": {at: _flat(on_cine(stage, tracing.outlines[at])) for at in replaced},
        "redrawn": sorted(corrections.outlines) if used else [],
        "redrawn_atria": sorted(corrections.atria) if used else [],
        "overlays": corrected_layers(clip) if used else {},
        "unmeasured": now.unmeasured,
        "unmeasured_atria": unmeasured_atria(clip),
        "runs": runs,
        **_stills(stage, tracing, runs),
    }


def on_cine(stage: Stage, points: Array) -> Array:
    """(row, column) in the clip to (x, y) on the cine."""
    return stage.place(points)[..., ::-1]


def _runs(assessment: Assessment, points: int) -> dict[str, list[tuple[int, int]]]:
    """The slices of an outline's points that are drawn solid (`seen`) and dashed (`guessed`)."""
    guessed = np.array(assessment.guessed or (False,) * SEGMENTS)[segment_of_points(points)]
    runs: dict[str, list[tuple[int, int]]] = {"seen": [], "guessed": []}
    for dashed, members in groupby(range(points), guessed.__getitem__):
        indices = list(members)
        runs["guessed" if dashed else "seen"].append((indices[0], indices[-1] + 2))
    return runs


def _stills(
    stage: Stage, tracing: Tracing, runs: dict[str, list[tuple[int, int]]]
) -> dict[str, Any]:
    """The box round the ventricle, and for each ED and ES, the SVG paths that are drawn in it."""
    frames = sorted({frame for span in tracing.spans for frame in span.frames})
    frames = [frame for frame in frames if np.isfinite(tracing.outlines[frame]).all()]
    if not frames:
        return {"box": [0, 0, stage.cols, stage.rows], "stills": {}}
    outlines = on_cine(stage, tracing.outlines[frames])
    disks = fit_disks(tracing.outlines[frames], tracing.pixel)
    axes = on_cine(stage, np.stack([disks.base, disks.apex], 1) / tracing.pixel)
    chords = on_cine(stage, disks.chords / tracing.pixel)
    stills = {
        frame: {name: _path([outline[a:b] for a, b in each]) for name, each in runs.items()}
        | {
            "annulus": _path([outline[[0, -1]]]),
            "axis": _path([axis]),
            "disks": _path(across if tracing.has_walls and tracing.gives_ef else []),
        }
        for frame, outline, axis, across in zip(frames, outlines, axes, chords, strict=True)
    }
    low, high = outlines.min((0, 1)), outlines.max((0, 1))
    size = max(1.3 * (high - low) / (0.85, 1)) * np.array((0.85, 1)) + 8
    return {
        "box": np.rint([*(low + high - size) / 2, *size]).astype(int).tolist(),
        "stills": stills,
    }


def _path(lines: Any) -> str:
    return "".join(f"M{' '.join(map(str, flat))}" for flat in map(_flat, lines) if flat)


def _flat(points: Array) -> list[float] | None:
    rounded = points.astype(float).round(1)
    return rounded.ravel().tolist() if np.isfinite(points).all() else None
