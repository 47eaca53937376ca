"""What the ablation needs beyond `apical evaluate`: whether the state stays orthonormal."""

from collections.abc import Iterator

import numpy as np

import apical
from apical.cine.crop import Crop
from apical.observe.ventricle.looks import Look
from apical.observe.ventricle.model import load_model
from benchmarks.bench import Bench

_LONG_CLIP = 2000


def state(bench: Bench) -> Iterator[str]:
    """The state's greatest error while one real clip is played over and over."""
    clip = apical.read(bench.clip("a4c_handheld.mp4"))
    anatomy = apical.segment(clip, model=bench.model)
    assert anatomy.evidence is not None and anatomy.sector is not None
    model, matrix, worst = load_model(bench.model), None, 0.0
    look = Look(clip.frames, anatomy.sector, Crop(anatomy.evidence.box), model.card.preprocessing)
    images = look.images(clip.frames)
    for chunk in np.array_split(np.arange(_LONG_CLIP) % len(images), _LONG_CLIP // 16):
        matrix = model.run(images[chunk], matrix).state
        worst = max(worst, float(np.linalg.norm(matrix.T @ matrix - np.eye(matrix.shape[1]))))
    yield f"greatest |S'S - I| over {_LONG_CLIP:,} frames: {worst:.1e}"
