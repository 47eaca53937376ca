"""What the ablation needs beyond accuracy: the state's health, and the outline's steadiness."""

from collections.abc import Iterator

import numpy as np

import apical
from apical.measure.disks import fit_disks
from apical.measure.outline import trace_clip
from apical.sector.crop import Crop
from apical.ventricle.looks import Look
from apical.ventricle.model import load_model
from benchmarks.bench import GOOD_CLIPS, Bench

_LONG_CLIP = 2000


def state(bench: Bench) -> Iterator[str]:
    """Jitter is how far a frame's volume lies from its neighbours' mean, over the median volume."""
    jitters = []
    for name in GOOD_CLIPS:
        clip = apical.read(bench.clip(name))
        anatomy = apical.segment(clip, model=bench.model)
        volume = fit_disks(trace_clip(anatomy, clip.pixel_size), clip.pixel_size).volume
        jitters.append(50 * np.nanmean(np.abs(np.diff(volume, 2))) / np.nanmedian(volume))
    yield f"jitter on the three real clips: {np.mean(jitters):.2f} % of the volume"

    assert anatomy.evidence is not None and anatomy.sector is not None
    model, matrix, worst = load_model(bench.model), None, 0.0
    look = Look(clip.frames, anatomy.sector, Crop(anatomy.evidence.box), model.card.preprocessing)
    images = look.images(clip.frames)
    for chunk in np.array_split(np.arange(_LONG_CLIP) % len(images), _LONG_CLIP // 16):
        matrix = model.run(images[chunk], matrix).state
        worst = max(worst, float(np.linalg.norm(matrix.T @ matrix - np.eye(matrix.shape[1]))))
    yield f"greatest |S'S - I| over {_LONG_CLIP:,} frames: {worst:.1e}"
