"""Write a heart clip's folder from what was observed."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from apical.assess.assessment import Assessment
from apical.assess.views import NAMING_CODES
from apical.cine.screen.ruler import find_ruler, long_marks
from apical.core.atomic import PARTIAL_PREFIX
from apical.observe.clip import Observed
from apical.results import layout
from apical.results.cine import write_mp4
from apical.results.draw.preview import preview_png
from apical.results.draw.scene import Scene, make_scene
from apical.results.masks import write_mask
from apical.results.replacing import replace_outputs
from apical.results.result import Provenance, Result, write_arrays, write_result

type _Writers = dict[str, Callable[[Path], object]]


def write_outputs(
    observed: Observed,
    automatic: Assessment,
    folder: Path,
    provenance: Provenance,
    *,
    in_full: bool,
) -> None:
    """Write a clip's result and pictures. A refused one gets only what overruling it needs."""
    clip, outlined = observed.clip, observed.observation.outlines is not None
    scene = make_scene(clip, observed.sector, observed.anatomy, observed.valve)
    # Its exam may yet name a view that the clip alone is refused for.
    refused = any(f.severity == "refuse" and f.code not in NAMING_CODES for f in automatic.findings)
    with TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=folder.parent) as temporary:
        (staging := Path(temporary, "clip")).mkdir()
        writers: _Writers = {}
        if outlined:
            frames = range(len(clip.frames))
            writers[layout.CINE] = lambda path: write_mp4(path, map(scene.frame, frames))
        if outlined and (in_full or not refused):
            writers |= _overlays(observed, scene)
        writers[layout.PREVIEW] = lambda path: path.write_bytes(preview_png(scene, automatic))
        with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
            list(pool.map(lambda name: writers[name](staging / name), writers))
        marks = _ruler_marks(observed) if outlined else []
        clip_id = folder.name.removeprefix("clip-")
        result = Result(staging, clip_id, provenance, scene.stage, marks, observed.observation)
        write_arrays(result)
        write_result(result, automatic)
        replace_outputs(staging, folder)


def _ruler_marks(observed: Observed) -> list[list[float]]:
    marks = find_ruler(observed.clip.frames, observed.sector)
    return list(np.c_[marks, long_marks(observed.clip.frames, marks)].round(2).tolist())


def _overlays(observed: Observed, scene: Scene) -> _Writers:
    """The masks, and their polygons for the player."""
    clip, valve, anatomy = observed.clip, observed.valve, observed.anatomy

    def polygons(path: Path) -> None:
        frames = range(len(clip.frames))
        layers = {name: [layer(index) for index in frames] for name, layer in scene.layers.items()}
        path.write_text(json.dumps(layers, separators=(",", ":")))

    writers: _Writers = {layout.OVERLAYS: polygons}
    if valve:
        writers[layout.VALVE] = lambda path: write_mask(path, valve.mask, clip)
    if anatomy:
        writers[layout.LABELS] = lambda path: write_mask(path, anatomy.labels, clip)
    return writers
