"""Outline the left heart in every frame of a clip."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from apical.cine.crop import average_down
from apical.cine.scores import paste_labels
from apical.core.arrays import Array, spread_indices
from apical.core.clip import Clip
from apical.core.errors import ApicalError
from apical.core.labels import CAVITY
from apical.core.paged import empty_frames
from apical.core.segmentation import Evidence, Segmentation
from apical.core.turning import turned_anatomy
from apical.measure.metrics.overlap import dice
from apical.observe.ventricle.looks import Look, Survey, drop_islands
from apical.observe.ventricle.model import WARM_UP_FRAMES, Model, load_model
from apical.observe.ventricle.sighting import Sighting, sight
from apical.observe.ventricle.steadying import steadied_scores

CHUNK_FRAMES = 16


def segment(
    clip: Clip,
    *,
    model: str | Path | None = None,
    device: str = "cpu",
    chunk_frames: int = CHUNK_FRAMES,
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
    return segment_sighted(sight(clip, network), network, chunk_frames)


def segment_sighted(
    sighting: Sighting,
    network: Model,
    chunk_frames: int = CHUNK_FRAMES,
    scratch: Path | None = None,
) -> Segmentation:
    """Label every frame in a close crop round the heart that was sighted.

    Given a `scratch` folder, a long clip's labels lie in a temporary file there.
    """
    frames, wide, settings = sighting.clip.frames, sighting.survey, network.card.preprocessing
    crop = wide.close(settings)
    look = Look([frames[index] for index in wide.frames], wide.sector, crop, settings)
    chunks = [slice(start, start + chunk_frames) for start in range(0, len(frames), chunk_frames)]
    state, outputs, thumbnails = None, [], []
    labels = empty_frames(frames.shape, frames.dtype, scratch)
    with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
        # Each chunk is prepared while the network works on the one before.
        for images in pool.map(lambda chunk: look.images(frames[chunk]), chunks, buffersize=2):
            thumbnails.append(_thumbnails(images))
            outputs.append(network.run(images, state))
            state = outputs[-1].state
        confidence = np.concatenate([each.confidence for each in outputs]).astype(float)
        scores = np.concatenate([each.scores for each in outputs])
        # Frames beyond the trim, or of another view, must not be mixed into those that count.
        shown = slice(*(np.flatnonzero(sighting.in_view)[[0, -1]] + (0, 1)))
        scores[shown] = steadied_scores(scores[shown], confidence[shown])

        def finish(chunk: slice) -> None:
            drop_islands(scores[chunk])
            paste_labels(scores[chunk], crop, labels[chunk])

        list(pool.map(finish, chunks))

    maps = [each.hidden for each in outputs if each.hidden is not None]
    evidence = Evidence(
        scores,
        crop.box,
        confidence,
        np.concatenate(maps) if maps else None,
        np.concatenate(thumbnails),
        sighting.view_odds,
        sighting.in_view,
        _agreement(wide, labels),
        network.card.sha256,
        sighting.mirrored_odds,
    )
    anatomy = Segmentation(labels, wide.sector, crop.apex_down, crop.mirrored, evidence)
    return turned_anatomy(anatomy) if sighting.on_its_side else anatomy


def _thumbnails(images: Array) -> Array:
    count, rows, cols = images.shape
    strip = average_down(average_down(images.reshape(-1, cols)))
    return strip.reshape(count, rows // 4, cols // 4)


def _agreement(wide: Survey, labels: Array) -> float:
    chosen = spread_indices(len(wide.frames), 4)
    first = np.zeros((len(chosen), *labels.shape[1:]), np.uint8)
    paste_labels(wide.scores[chosen], wide.crop, first)
    pairs = zip(first, labels[wide.frames[chosen]], strict=True)
    return float(np.median([dice(one == CAVITY, other == CAVITY) for one, other in pairs]))
