"""Outline the left heart in every frame of a clip."""

from pathlib import Path

import numpy as np

from apical.core.arrays import Array
from apical.core.clip import Clip
from apical.core.errors import ApicalError
from apical.core.labels import CAVITY
from apical.core.segmentation import Evidence, Segmentation
from apical.metrics.overlap import dice
from apical.sector.crop import average_down
from apical.sector.fan import find_sector
from apical.sector.scores import paste_labels
from apical.ventricle.looks import Look, Survey, drop_islands, survey
from apical.ventricle.model import WARM_UP_FRAMES, load_model


def segment(
    clip: Clip, *, model: str | Path | None = None, device: str = "cpu", chunk_frames: int = 16
) -> Segmentation:
    """Label cavity, myocardium and atrium in any clip. Whether to trust them is `analyze`'s job.

    Frames go through the network `chunk_frames` at a time, with its state carried across, which
    bounds memory and does not change the result.
    """
    if not isinstance(clip, Clip):
        raise ApicalError(f"expected a Clip, found {type(clip).__name__}; use apical.read or Clip")
    if chunk_frames < WARM_UP_FRAMES:
        raise ApicalError(
            f"expected chunk_frames of {WARM_UP_FRAMES} or more, found {chunk_frames}"
        )
    network = load_model(model, device)
    sector = find_sector(clip.frames)
    wide = survey(clip, sector, network)
    look = Look(clip.frames, sector, wide.close, network.card.preprocessing)

    count = len(clip.frames)
    labels = np.zeros(clip.frames.shape, np.uint8)
    scores = np.empty((count, *wide.scores.shape[1:]), np.uint8)
    confidence, poses = np.empty(count), np.empty((count, 4))
    state, thumbnails = None, []
    for start in range(0, count, chunk_frames):
        chunk = slice(start, start + chunk_frames)
        images = look.images(clip.frames[chunk])
        thumbnails.append(_thumbnails(images))
        output = network.run(images, state)
        scores[chunk], confidence[chunk], poses[chunk], state = output
        drop_islands(scores[chunk])
        paste_labels(scores[chunk], look.crop, labels[chunk])

    views = np.exp((wide.pose[:3] + poses[:, :3].mean(0)) / 2)
    evidence = Evidence(
        scores,
        look.crop.box,
        confidence,
        np.concatenate(thumbnails),
        view="A4C" if views[0] >= views[1] else "A2C",
        apical_probability=float(views[:2].sum() / views.sum()),
        self_agreement=_agreement(wide, labels),
        model_sha256=network.card.sha256,
    )
    return Segmentation(labels, sector, look.crop.apex_down, look.crop.mirrored, evidence)


def _thumbnails(images: Array) -> Array:
    count, rows, cols = images.shape
    strip = average_down(average_down(images.reshape(-1, cols)))
    return strip.reshape(count, rows // 4, cols // 4)


def _agreement(wide: Survey, labels: Array) -> float:
    first = np.zeros((len(wide.frames), *labels.shape[1:]), np.uint8)
    paste_labels(wide.scores, wide.crop, first)
    pairs = zip(first, labels[wide.frames], strict=True)
    return float(np.median([dice(one == CAVITY, other == CAVITY) for one, other in pairs]))
