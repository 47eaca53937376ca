"""A clip's cine and corrected labels as NIfTI, from its folder alone."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from apical.cine.read import read
from apical.core.atomic import replacing
from apical.core.clip import Clip
from apical.core.errors import ApicalError
from apical.core.labels import ATRIUM, CAVITY, MYOCARDIUM
from apical.measure.outline import rasterise
from apical.results import layout
from apical.results.clip import StoredClip
from apical.results.draw.corrected import Layers, corrected_layers
from apical.results.draw.scene import Scene
from apical.results.masks import write_mask
from apical.results.result import Result


def stored_scene(result: Result) -> Scene:
    """The cine and the overlays in a clip's folder."""
    frames, layers = read(result.folder / layout.CINE).frames, stored_overlays(result)
    return Scene(result.stage, frames.__getitem__, {k: v.__getitem__ for k, v in layers.items()})


def corrected_scene(clip: StoredClip, changed: Layers) -> Scene:
    """The same with some frames' overlays replaced."""
    scene = stored_scene(clip.result)

    def polygons(name: str, frame: int) -> Sequence[Sequence[int]]:
        if frame not in changed.get(name, ()):
            return scene.layers[name](frame)
        return [[round(each) for each in polygon] for polygon in changed[name][frame]]

    return replace(scene, layers={name: partial(polygons, name) for name in scene.layers})


def stored_overlays(result: Result) -> dict[str, list[list[list[int]]]]:
    """For each structure, each frame's polygons. A clip that was refused has none."""
    try:
        return dict(json.loads((result.folder / layout.OVERLAYS).read_bytes()))
    except OSError, ValueError:
        return {}


def export_clip(clip: StoredClip, into: Path) -> tuple[Path, Path]:
    """The paths of the cine and of its labels, which are written on one grid with the true scale.

    The cavity is the corrected outline. It takes precedence over the atrium and the automatic wall.
    """
    now, stage = clip.assessment, clip.result.stage
    if not (now.reported and now.tracing and now.tracing.has_walls):
        raise ApicalError(f"the clip has no outlines to export: {now.reason}")
    scene = corrected_scene(clip, {"atrium": corrected_layers(clip)["atrium"]})
    outlines = stage.place(now.tracing.outlines)
    frames = np.stack([scene.frame(index) for index in range(len(outlines))])
    labels = np.zeros_like(frames)
    for index, (image, outline) in enumerate(zip(labels, outlines, strict=True)):
        for name, label in (("myocardium", MYOCARDIUM), ("atrium", ATRIUM)):
            polygons = scene.layers[name](index) if name in scene.layers else []
            cv2.fillPoly(image, [np.reshape(p, (-1, 2)).astype(np.int32) for p in polygons], label)
        if np.isfinite(outline).all():
            image[rasterise(outline, image.shape)] = CAVITY
    step = np.subtract(stage.box[2:], stage.box[:2]) / (stage.rows, stage.cols) * now.tracing.pixel
    grid = Clip(frames, spacing_mm=(step[0], step[1]) if now.tracing.calibrated else None)
    into.mkdir(parents=True, exist_ok=True)
    cine, mask = (into / f"{clip.result.clip_id}-{name}.nii.gz" for name in ("cine", "labels"))
    for path, volume in ((cine, frames), (mask, labels)):
        with replacing(path) as temporary:
            write_mask(temporary, volume, grid, labels=volume is labels)
    return cine, mask
