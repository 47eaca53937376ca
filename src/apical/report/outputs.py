"""Write a measured clip's folder. The old result stands until the new one is whole."""

import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from apical.draw.paint import overlay
from apical.draw.preview import preview_png
from apical.draw.scene import Scene
from apical.io.atomic import PARTIAL_PREFIX
from apical.pipeline.analysis import Analysis
from apical.report.pages import write_report
from apical.sector.ruler import find_ruler
from apical.store import layout
from apical.store.cine import CINE_FPS, write_mp4
from apical.store.corrections import Corrections
from apical.store.ledger import Record
from apical.store.masks import write_mask
from apical.store.result import Result, write_result
from apical.store.review import Review


def write_outputs(
    analysis: Analysis, out: Path, clip_id: str, provenance: dict[str, Any]
) -> Record:
    """Write every file of a measured clip, and return its automatic rows."""
    clip, tracing, scene = analysis.clip, analysis.tracing, analysis.scene()
    assert clip and tracing and scene and analysis.sector is not None
    with TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=out) as staging:
        result = Result(
            Path(staging),
            clip_id,
            analysis.status,
            analysis.reasons,
            clip.notes,
            analysis.view,
            analysis.confidence,
            provenance,
            scene.stage,
            find_ruler(clip.frames, analysis.sector).round(2).tolist(),
            analysis.atrium,
            tracing,
        )
        writers = _writers(analysis, scene, provenance["settings"])
        with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
            list(pool.map(lambda name: writers[name](result.folder / name), writers))
        write_result(result)
        review = Review(result, Corrections())
        write_report(review)
        _move_into(result.folder, layout.clip_folder(out, clip_id))
    return review.record()


def remove_outputs(folder: Path) -> None:
    """Remove what an earlier analysis wrote, its result first, and nothing else."""
    for name in layout.AUTOMATIC:
        (folder / name).unlink(missing_ok=True)
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()


def _writers(
    analysis: Analysis, scene: Scene, settings: dict[str, Any]
) -> dict[str, Callable[[Path], object]]:
    clip, tracing, valve, anatomy = (
        analysis.clip,
        analysis.tracing,
        analysis.valve,
        analysis.anatomy,
    )
    measurement, sector = analysis.measurement, analysis.sector
    assert clip and tracing and valve and measurement and sector is not None
    frames = range(len(clip.frames))
    steps_s = [1 / CINE_FPS] if tracing.times_s is None else np.diff(tracing.times_s)
    fps = float(np.clip(1 / np.mean(steps_s), 1, 240))

    def overlays(path: Path) -> None:
        layers = {name: [layer(index) for index in frames] for name, layer in scene.layers.items()}
        path.write_text(json.dumps(layers, separators=(",", ":")))

    writers: dict[str, Callable[[Path], object]] = {
        layout.CINE: lambda path: write_mp4(path, map(scene.frame, frames)),
        layout.OVERLAYS: overlays,
        layout.VALVE: lambda path: write_mask(path, valve.mask, clip),
        layout.PREVIEW: lambda path: path.write_bytes(preview_png(scene, tracing, measurement)),
    }
    if anatomy:
        writers[layout.LABELS] = lambda path: write_mask(path, anatomy.labels, clip)
    if settings["video"]:
        painted = (overlay(scene, index, tracing.outlines[index]) for index in frames)
        writers[layout.VIDEO] = lambda path: write_mp4(path, painted, fps)
    if settings["decomposition"]:
        from apical.report.decomposition import decomposition_frames

        panels = decomposition_frames(clip, sector, valve)
        writers[layout.DECOMPOSITION] = lambda path: write_mp4(path, panels, fps)
    return writers


def _move_into(staging: Path, folder: Path) -> None:
    """`result.json` goes first and comes last, so a folder that has one is whole."""
    written = [name for name in reversed(layout.AUTOMATIC) if (staging / name).exists()]
    for name in written:
        with (staging / name).open("r+b") as file:
            os.fsync(file.fileno())
    remove_outputs(folder)
    folder.mkdir(exist_ok=True)
    for name in written:
        (staging / name).replace(folder / name)
