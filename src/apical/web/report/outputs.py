"""Write a heart clip's folder. The old result stands until the new one is whole."""

import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from apical.assess.assessment import Assessment
from apical.cine.screen.ruler import find_ruler, long_marks
from apical.core.atomic import PARTIAL_PREFIX
from apical.observe.clip import Observed
from apical.results import layout
from apical.results.cine import CINE_FPS, write_mp4
from apical.results.clip import corrections_lock
from apical.results.draw.paint import overlay
from apical.results.draw.preview import preview_png
from apical.results.draw.scene import Scene, make_scene
from apical.results.masks import write_mask
from apical.results.result import Result, write_arrays, write_result

Writers = dict[str, Callable[[Path], object]]


def write_outputs(
    observed: Observed,
    automatic: Assessment,
    folder: Path,
    provenance: dict[str, Any],
    *,
    whole: bool,
) -> None:
    """Write a clip's result and pictures. Unless `whole`, write only what overruling it needs."""
    clip, outlined = observed.clip, observed.observation.outlines is not None
    scene = make_scene(clip, observed.sector, observed.anatomy, observed.valve)
    with TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=folder.parent) as staging:
        writers: Writers = {}
        if outlined:
            frames = range(len(clip.frames))
            writers[layout.CINE] = lambda path: write_mp4(path, map(scene.frame, frames))
        if outlined and whole:
            writers |= _overlays(observed, automatic, scene, provenance["settings"])
        writers[layout.PREVIEW] = lambda path: path.write_bytes(preview_png(scene, automatic))
        with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
            list(pool.map(lambda name: writers[name](Path(staging, name)), writers))
        marks = _ruler_marks(observed) if outlined else []
        clip_id = folder.name.removeprefix("clip-")
        result = Result(
            Path(staging), clip_id, provenance, scene.stage, marks, observed.observation
        )
        write_arrays(result)
        write_result(result, automatic)
        _move_into(result.folder, folder)


def remove_outputs(folder: Path) -> None:
    """Remove what an earlier analysis wrote, its result first, and nothing else."""
    for name in layout.AUTOMATIC:
        (folder / name).unlink(missing_ok=True)
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()


def _ruler_marks(observed: Observed) -> list[list[float]]:
    marks = find_ruler(observed.clip.frames, observed.sector)
    return list(np.c_[marks, long_marks(observed.clip.frames, marks)].round(2).tolist())


def _overlays(
    observed: Observed, automatic: Assessment, scene: Scene, settings: dict[str, Any]
) -> Writers:
    """The masks, their polygons for the player, and the videos that were asked for."""
    clip, valve, anatomy, tracing = (
        observed.clip,
        observed.valve,
        observed.anatomy,
        automatic.tracing,
    )
    assert tracing is not None
    frames = range(len(clip.frames))
    steps_s = [1 / CINE_FPS] if tracing.times_s is None else np.diff(tracing.times_s)
    fps = float(np.clip(1 / np.mean(steps_s), 1, 240))

    def polygons(path: Path) -> None:
        layers = {name: [layer(index) for index in frames] for name, layer in scene.layers.items()}
        path.write_text(json.dumps(layers, separators=(",", ":")))

    writers: Writers = {layout.OVERLAYS: polygons}
    if valve:
        writers[layout.VALVE] = lambda path: write_mask(path, valve.mask, clip)
    if anatomy:
        writers[layout.LABELS] = lambda path: write_mask(path, anatomy.labels, clip)
    if settings["video"]:
        painted = (overlay(scene, at, tracing.outlines[at], automatic.guessed) for at in frames)
        writers[layout.VIDEO] = lambda path: write_mp4(path, painted, fps)
    if settings["decomposition"] and valve:
        from apical.web.report.decomposition import decomposition_frames

        panels = decomposition_frames(clip, observed.sector, valve, anatomy)
        writers[layout.DECOMPOSITION] = lambda path: write_mp4(path, panels, fps)
    return writers


def _move_into(staging: Path, folder: Path) -> None:
    """Replace a folder's automatic files with the staged ones.

    `result.json` is removed first and put in last, so a folder that has one is whole.
    """
    written = [name for name in reversed(layout.AUTOMATIC) if (staging / name).exists()]
    for name in written:
        with (staging / name).open("r+b") as file:
            os.fsync(file.fileno())
    with corrections_lock(folder.parent):
        remove_outputs(folder)
        folder.mkdir(exist_ok=True)
        for name in written:
            (staging / name).replace(folder / name)
