"""The files in a clip's folder that follow its corrections, or are made on request."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from apical.core.arrays import Array
from apical.core.atomic import replacing
from apical.measure.curves import frame_table
from apical.results import layout
from apical.results.cine import CINE_FPS, write_mp4
from apical.results.clip import StoredClip, folder_stamp
from apical.results.draw.corrected import corrected_layers, unmeasured_atria
from apical.results.draw.paint import overlay, write
from apical.results.export import corrected_scene, stored_scene
from apical.results.ledger import Choices
from apical.results.replacing import corrections_lock
from apical.results.result import write_result
from apical.web.report.pages import write_report
from apical.web.report.tables import write_table

VIDEOS = (layout.VIDEO, layout.DECOMPOSITION)


def wanted_videos(choices: Choices, present: Collection[str]) -> set[str]:
    """The videos that a folder with these files should have. They need no source and no model."""
    asked = zip(VIDEOS, (choices.video, choices.decomposition), strict=True)
    possible = layout.CINE in present and layout.OVERLAYS in present
    return {name for name, on in asked if possible and (name in present if on is None else on)}


def write_clip_files(clip: StoredClip, choices: Choices) -> None:
    """Write `frames.csv`, the report and the videos. A clip that was always refused has none."""
    result, now, folder = clip.result, clip.assessment, clip.result.folder
    if result.assessment_version != layout.ASSESSMENT_VERSION:
        with corrections_lock(folder.parent):
            if folder_stamp(folder) == clip.stamp:
                write_result(result, clip.automatic)
    if now.tracing and now.reported:
        table = frame_table(now.tracing)
        rows = zip(*(column.tolist() for column in table.values()), strict=True)
        cells = (dict(zip(table, row, strict=True)) for row in rows)
        write_table(folder / layout.FRAMES, list(table), cells)
    else:
        (folder / layout.FRAMES).unlink(missing_ok=True)
    if now.tracing and (now.reported or clip.automatic.reported):
        write_report(clip)
    else:
        (folder / layout.REPORT).unlink(missing_ok=True)
    present = {path.name for path in folder.iterdir()}
    wanted = wanted_videos(choices, present)
    for name in VIDEOS:
        if name not in wanted:
            (folder / name).unlink(missing_ok=True)
        elif now.tracing and (name == layout.VIDEO or name not in present):
            times_s = now.tracing.times_s
            fps = CINE_FPS if times_s is None else np.clip(1 / np.diff(times_s).mean(), 1, 240)
            with replacing(folder / name) as path:
                write_mp4(path, _video_frames(clip, name), float(fps))


def _video_frames(clip: StoredClip, name: str) -> Iterable[Array]:
    if name == layout.VIDEO:
        return _overlaid_frames(clip)
    from apical.web.report.decomposition import decomposition_frames

    return decomposition_frames(stored_scene(clip.result), clip.result.observation.frames)


def _overlaid_frames(clip: StoredClip) -> Iterator[Array]:
    """The cine with what was measured, as it was corrected."""
    now, layers = clip.assessment, corrected_layers(clip)
    assert now.tracing
    layers["atrium"] |= {frame: [] for frame in unmeasured_atria(clip)}
    scene, unmeasured = corrected_scene(clip, layers), set(now.unmeasured)
    bare = replace(scene, layers={})
    for at, outline in enumerate(now.tracing.outlines):
        if now.reported and at not in unmeasured:
            yield overlay(scene, at, outline, now.guessed)
        else:
            write(image := overlay(bare, at, outline * np.nan), "not measured", 20, 8)
            yield image
