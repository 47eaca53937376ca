"""The two looks at a clip: a wide one that finds the heart, and a close one that outlines it."""

from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np

from apical.core.arrays import Array, Box, bounding_box, spread_indices
from apical.core.clip import Clip
from apical.core.labels import ATRIUM, CAVITY, MYOCARDIUM
from apical.sector.crop import Crop, Preprocessing
from apical.ventricle.model import Model

_GREY_SAMPLES = 6


class Look:
    """Turns a clip's frames into the network's input for one crop."""

    def __init__(self, frames: Array, sector: Array, crop: Crop, settings: Preprocessing) -> None:
        self.crop, self._size = crop, (settings.rows, settings.cols)
        inside = crop.sample(sector[None].view(np.uint8) * np.uint8(255), *self._size)[0]
        self._inside = (inside > 127).view(np.uint8) * np.uint8(255)
        samples = [frames[index] for index in spread_indices(len(frames), _GREY_SAMPLES)]
        self._table = settings.grey_table(crop.sample(samples, *self._size), self._inside)

    def images(self, frames: Array) -> Array:
        """Frames cropped, resampled, on the standard grey scale, and black outside the sector."""
        images = self.crop.sample(frames, *self._size)
        graded = cv2.LUT(images.reshape(-1, self._size[1]), self._table).reshape(images.shape)
        return np.asarray(graded & self._inside)


@dataclass(frozen=True, eq=False)
class Survey:
    """What the wide look found in a few frames."""

    frames: Array
    """Their indices."""
    crop: Crop
    scores: Array
    pose: Array
    close: Crop
    """The crop for the close look."""


def survey(clip: Clip, sector: Array, model: Model) -> Survey:
    """Find the heart, and which way round the clip is.

    The network sees all four flips and the most upright one wins, so a flipped clip comes out as
    the same images.
    """
    settings = model.card.preprocessing
    chosen = spread_indices(len(clip.frames), int(np.clip(len(clip.frames) // 50, 4, 12)))
    whole = (0, 0, sector.shape[0], sector.shape[1])
    box = settings.wide_box(bounding_box(sector) or whole, clip.pixel_size)
    frames = clip.frames[chosen]
    images = Look(frames, sector, Crop(box), settings).images(frames)
    crops = [Crop(box, *flips) for flips in product((False, True), repeat=2)]
    outputs = [model.run(np.ascontiguousarray(crop.upright(images))) for crop in crops]
    poses = np.array([output.pose.mean(0) for output in outputs]).reshape(2, 2, -1)
    apex_down = poses[..., 2].sum(1).argmin()
    best = 2 * apex_down + poses[apex_down, :, 3].argmin()
    crop, output = crops[best], outputs[best]
    drop_islands(output.scores)
    heart = _heart_box(crop.upright(output.scores), box)
    close = replace(crop, box=settings.close_box(heart, clip.pixel_size)) if heart else crop
    return Survey(chosen, crop, output.scores, output.pose.mean(0), close)


def drop_islands(scores: Array) -> None:
    """Keep one cavity, one atrium and one heart in each frame's scores, in place."""
    for frame in scores:
        for classes in ((CAVITY,), (ATRIUM,), (CAVITY, MYOCARDIUM, ATRIUM)):
            mask = frame[classes[0]] == 255 if len(classes) == 1 else frame[0] < 255
            count, parts = cv2.connectedComponents(mask.view(np.uint8))
            if count > 2:
                islands = mask & (parts != 1 + np.bincount(parts.ravel())[1:].argmax())
                for label in classes:
                    frame[label][islands] = 0
                rest = frame[:, islands]
                rest[0] = np.maximum(rest[0], 1)
                frame[:, islands] = np.where(rest > 0, rest + (255 - rest.max(0)), 0)


def _heart_box(scores: Array, box: Box) -> Box | None:
    """The box, in the clip, round all that is labelled in more than the odd frame."""
    votes = (scores[:, 0] < 255).sum(0)
    found = bounding_box(votes >= (2 if len(scores) > 3 else 1))
    if found is None:
        return None
    size = np.subtract(box[2:], box[:2])
    corners = np.reshape(found, (2, 2)) * size / votes.shape
    if (corners[1] - corners[0] < 0.12 * size).any():
        return None
    row0, col0, row1, col1 = (int(each) for each in (np.rint(corners) + box[:2]).ravel())
    return (row0, col0, row1, col1) if row1 > row0 and col1 > col0 else None
