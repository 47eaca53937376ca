"""The two looks at a clip: a wide one that finds the heart, and a close one that outlines it."""

from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np

from apical.cine.crop import Crop, Preprocessing
from apical.cine.screen.fan import find_sector
from apical.core.arrays import Array, Box, Spacing, bounding_box, spread_indices
from apical.core.clip import Clip
from apical.core.labels import ATRIUM, CAVITY, MYOCARDIUM
from apical.observe.ventricle.model import Model

_GREY_SAMPLES, _SURVEY_FRAMES, _FLIPPED_FRAMES = 6, 8, 3
_SECTOR_FRAMES, _LONGEST_LOOP = 24, 64


class Look:
    """Turns a clip's frames into the network's input for one crop."""

    def __init__(
        self, frames: Array | list[Array], sector: Array, crop: Crop, settings: Preprocessing
    ) -> None:
        self.crop, self._size = crop, (settings.rows, settings.cols)
        inside = crop.sample(sector[None].view(np.uint8) * np.uint8(255), *self._size)[0]
        self._inside = (inside > 127).view(np.uint8) * np.uint8(255)
        samples = [frames[index] for index in spread_indices(len(frames), _GREY_SAMPLES)]
        self._table = settings.grey_table(crop.sample(samples, *self._size), self._inside)

    def images(self, frames: Array | list[Array]) -> Array:
        """Frames cropped, resampled, on the standard grey scale, and black outside the sector."""
        images = self.crop.sample(frames, *self._size)
        graded = cv2.LUT(images.reshape(-1, self._size[1]), self._table).reshape(images.shape)
        return np.asarray(graded & self._inside)


@dataclass(frozen=True, eq=False)
class Survey:
    """What the wide look found in a few frames."""

    frames: Array
    """Their indices."""
    sector: Array
    crop: Crop
    scores: Array
    four_chamber_odds: float
    """The segmenter's own log-odds for a four- over a two-chamber view."""
    mirrored_odds: float
    """The log-odds that the picture is the mirror image of such a view."""
    heart: Box | None
    pixel: Spacing

    def wide(self, settings: Preprocessing) -> Crop:
        """The upright crop of the whole fan, for a network with these settings."""
        return replace(self.crop, box=_wide_box(self.sector, self.pixel, settings))

    def close(self, settings: Preprocessing) -> Crop:
        """The upright crop round the heart; the wide one where no heart was found."""
        if self.heart is None:
            return self.wide(settings)
        return replace(self.crop, box=settings.close_box(self.heart, self.pixel))


def survey(clip: Clip, among: Array, model: Model) -> Survey:
    """Find the fan, the heart, and which way round the clip is, from the frames `among`.

    The network sees all four flips and the most upright one wins, so a flipped clip comes out as
    the same images.
    """
    settings = model.card.preprocessing
    if _SURVEY_FRAMES < len(among) <= _LONGEST_LOOP:
        # Counting from the darkest frame picks the same frames of a loop wherever it starts.
        among = np.roll(among, -np.argmin([clip.frames[at, ::4, ::4].sum() for at in among]))
    long_and_whole = len(among) == len(clip.frames) > _LONGEST_LOOP
    some = slice(None) if long_and_whole else among[spread_indices(len(among), _SECTOR_FRAMES)]
    sector = find_sector(clip.frames[some])
    chosen = among[spread_indices(len(among), _SURVEY_FRAMES)]
    box, frames = _wide_box(sector, clip.pixel_size, settings), clip.frames[chosen]
    images = Look(frames, sector, Crop(box), settings).images(frames)
    few = images[spread_indices(len(images), _FLIPPED_FRAMES)]
    crops = [Crop(box, *flips) for flips in product((False, True), repeat=2)]
    flipped = np.concatenate([crop.upright(few) for crop in crops])
    poses = model.run(flipped).pose.reshape(2, 2, len(few), -1).mean(2)
    apex_down = poses[..., 2].sum(1).argmin()
    crop = crops[2 * apex_down + poses[apex_down, :, 3].argmin()]
    scores, _, pose, *_ = model.run(np.ascontiguousarray(crop.upright(images)))
    drop_islands(scores)
    heart = _heart_box(crop.upright(scores), box)
    odds = float(np.mean(pose[:, 0] - pose[:, 1]))
    mirrored = float(poses[apex_down, 0, 3] - poses[apex_down, 1, 3]) / 2
    return Survey(chosen, sector, crop, scores, odds, mirrored, heart, clip.pixel_size)


def _wide_box(sector: Array, pixel: Spacing, settings: Preprocessing) -> Box:
    whole = (0, 0, sector.shape[0], sector.shape[1])
    return settings.wide_box(bounding_box(sector) or whole, pixel)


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
