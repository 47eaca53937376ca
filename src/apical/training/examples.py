"""Labelled clips, made small and ready to be sampled from."""

from dataclasses import dataclass

import cv2
import numpy as np

from apical.cine.screen.fan import find_sector
from apical.core.arrays import Array, Box, bounding_box, box_slices, spread_indices
from apical.core.labels import ATRIUM, CAVITY, STRUCTURES
from apical.core.views import View
from apical.training.datasets.cases import Annotation, Case
from apical.training.deformation import register_labels

_MOST_ROWS = 384
_MOST_LABELLED = 24
_MOST_UNLABELLED = 4
LABEL_STEP = 2
"""Soft labels are kept this much coarser than the frames."""


@dataclass(frozen=True, eq=False)
class Example:
    """A clip on square pixels, with only the frames that training can use."""

    frames: Array
    inside: Array
    """The sector, as 0 or 255."""
    soft_labels: list[Array | None]
    """For each frame, every structure's share of each coarse pixel, as uint8 channels."""
    known: Array
    """(frame, class): whether the class was drawn there."""
    sector: Box
    heart: Box
    cavity: Box
    view: View | None
    upright: bool
    motion: tuple[Array, Array] | None
    """For a lone ED and ES pair: the field that deforms each one into the other."""


def prepare_example(case: Case) -> Example:
    """Load a case and keep its labelled frames, with a few between them as context."""
    loaded = case.load()
    clip, annotations = loaded.clip, loaded.annotations
    labelled = np.array(sorted(annotations))
    first, last = (labelled[0], labelled[-1]) if len(labelled) > 1 else (0, len(clip.frames) - 1)
    context = first + spread_indices(last - first + 1, _MOST_UNLABELLED)
    kept = np.union1d(labelled[spread_indices(len(labelled), _MOST_LABELLED)], context)

    rows, cols = np.multiply(clip.frames.shape[1:], clip.pixel_size) / min(clip.pixel_size)
    shrink = min(1.0, _MOST_ROWS / rows)
    coarse = (round(cols * shrink / LABEL_STEP), round(rows * shrink / LABEL_STEP))
    size = (coarse[0] * LABEL_STEP, coarse[1] * LABEL_STEP)
    inside = _resized(find_sector(clip.frames).astype(np.uint8) * 255, size)
    frames = np.stack([_resized(clip.frames[index], size) for index in kept])

    drawn = [annotations.get(index) for index in kept]
    soft = [None if each is None else _soft_labels(each, coarse) for each in drawn]
    known = np.array(
        [[each is not None and k in {0, *each.structures} for k in range(4)] for each in drawn]
    )
    union = _resized(np.max([labels for labels in soft if labels is not None], axis=0), size) > 64
    whole = (0, 0, size[1], size[0])
    cavity = bounding_box(union[..., CAVITY - 1]) or whole
    if not known[:, ATRIUM].any():
        union[box_slices(_likely_heart(cavity))] = True
    motion = None
    if len(clip.frames) == 2 and soft[0] is not None and soft[1] is not None:
        motion = register_labels(soft[0], soft[1]), register_labels(soft[1], soft[0])
    sector, heart = bounding_box(inside > 127) or whole, bounding_box(union.max(-1)) or whole
    return Example(
        frames, inside, soft, known, sector, heart, cavity, case.view, case.upright, motion
    )


def _likely_heart(cavity: Box) -> Box:
    """Where wall and atrium must be when only the cavity is drawn."""
    height, width = cavity[2] - cavity[0], cavity[3] - cavity[1]
    top, left = max(0, cavity[0] - height // 10), max(0, cavity[1] - width // 5)
    return top, left, cavity[2] + height // 2, cavity[3] + width // 5


def _soft_labels(annotation: Annotation, size: tuple[int, int]) -> Array:
    masks = np.stack([annotation.labels == k for k in STRUCTURES.values()], axis=-1)
    return _resized(masks.astype(np.uint8) * 255, size)


def _resized(image: Array, size: tuple[int, int]) -> Array:
    shrinking = size[0] <= image.shape[1] and size[1] <= image.shape[0]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
