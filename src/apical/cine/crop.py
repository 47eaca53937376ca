"""The crop, resampling and grey scale that training and inference share."""

from dataclasses import dataclass

import cv2
import numpy as np

from apical.core.arrays import Array, Box, Spacing, box_slices

OVERSAMPLING = 2
"""Frames are sampled this much finer than the network's grid and averaged, against aliasing."""


@dataclass(frozen=True)
class Preprocessing:
    """How frames become a network's input. These settings are stored with its weights."""

    rows: int = 192
    cols: int = 128
    heart_margin: float = 1.2
    """The close look's size over that of the heart."""
    sector_width: float = 1.0
    """The wide look's greatest width, as a share of the sector's depth."""
    black_percentile: float = 1.0
    white_percentile: float = 99.5
    median_grey: float = 0.35

    def wide_box(self, sector: Box, pixel: Spacing) -> Box:
        """The first look: the sector's full depth, without its far corners."""
        height, width = sector[2] - sector[0], sector[3] - sector[1]
        width_kept = min(width, self.sector_width * height * pixel[0] / pixel[1])
        return _centred(sector, height, width_kept)

    def close_box(self, heart: Box, pixel: Spacing) -> Box:
        """The second look: ventricle and atrium with a margin, in the network's proportions."""
        height, width = (heart[2] - heart[0]) * pixel[0], (heart[3] - heart[1]) * pixel[1]
        step = self.heart_margin * max(height / self.rows, width / self.cols)
        return _centred(heart, step * self.rows / pixel[0], step * self.cols / pixel[1])

    def grey_table(self, images: Array, inside: Array) -> Array:
        """A look-up table that takes out a scanner's gain, black level and gamma.

        `inside` marks the pixels of each image that lie in the sector.
        """
        counts = sum(cv2.calcHist([image], [0], inside, [256], [0, 256]) for image in images)
        cumulative = np.cumsum(counts)
        shares = np.array([self.black_percentile, 50.0, self.white_percentile]) / 100
        black, median, white = np.searchsorted(cumulative, shares * cumulative[-1])
        span = max(white - black, 8)
        middle = np.clip((median - black) / span, 0.01, 0.99)
        gamma = np.clip(np.log(self.median_grey) / np.log(middle), 0.6, 1.6)
        grey = np.clip((np.arange(256) - black) / span, 0, 1) ** gamma
        return np.rint(255 * grey).astype(np.uint8)


@dataclass(frozen=True)
class Crop:
    """A box of a clip, which may pass its edges, and the flips that turn it upright."""

    box: Box
    apex_down: bool = False
    mirrored: bool = False

    def to_source(self, rows: int, cols: int) -> Array:
        """The 2x3 map from (x, y) on a grid of this size to (x, y) in the clip."""
        row0, col0, row1, col1 = self.box
        step_x = (col1 - col0) / cols * (-1 if self.mirrored else 1)
        step_y = (row1 - row0) / rows * (-1 if self.apex_down else 1)
        x = (col1 if self.mirrored else col0) + step_x / 2 - 0.5
        y = (row1 if self.apex_down else row0) + step_y / 2 - 0.5
        return np.array([[step_x, 0, x], [0, step_y, y]])

    def to_clip(self, points: Array, rows: int, cols: int) -> Array:
        """(row, column) points on a grid of this size, as (row, column) in the clip."""
        to_source = self.to_source(rows, cols)
        return np.asarray(points * to_source.diagonal()[::-1] + to_source[::-1, 2])

    def to_grid(self, points: Array, rows: int, cols: int) -> Array:
        """(row, column) points in the clip, as (row, column) on a grid of this size."""
        to_source = self.to_source(rows, cols)
        return np.asarray((points - to_source[::-1, 2]) / to_source.diagonal()[::-1])

    def upright(self, images: Array) -> Array:
        """A view of images with this crop's flips applied; applying them twice undoes them."""
        return images[..., :: -1 if self.apex_down else 1, :: -1 if self.mirrored else 1]

    def sample(self, frames: Array | list[Array], rows: int, cols: int) -> Array:
        """The box of each frame, upright, on a grid of this size; black beyond the edges."""
        row0, col0, row1, col1 = self.box
        in_clip, in_box = self.overlap(frames[0].shape)
        canvas = np.zeros((row1 - row0, col1 - col0), np.uint8)
        fine = (cols * OVERSAMPLING, rows * OVERSAMPLING)
        images = np.empty((len(frames), rows, cols), np.uint8)
        for frame, image in zip(frames, images, strict=True):
            canvas[in_box] = frame[in_clip]
            image[:] = average_down(cv2.resize(canvas, fine, interpolation=cv2.INTER_LINEAR))
        return np.ascontiguousarray(self.upright(images))

    def overlap(self, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
        """The part of the box that is inside a frame: as slices of the frame, and of the box."""
        origin = np.tile(self.box[:2], 2)
        shared = np.clip(self.box, 0, np.tile(shape, 2))
        return box_slices(tuple(shared)), box_slices(tuple(np.maximum(shared - origin, 0)))


def average_down(fine: Array) -> Array:
    """An oversampled image on the network's grid."""
    size = (fine.shape[1] // OVERSAMPLING, fine.shape[0] // OVERSAMPLING)
    return cv2.resize(fine, size, interpolation=cv2.INTER_AREA)


def _centred(box: Box, height: float, width: float) -> Box:
    """A box with exactly the same centre, so that a flipped clip gets the flipped box."""
    grow_rows = round((height - (box[2] - box[0])) / 2)
    grow_cols = round((width - (box[3] - box[1])) / 2)
    grow_rows = max(grow_rows, -((box[2] - box[0] - 1) // 2))
    grow_cols = max(grow_cols, -((box[3] - box[1] - 1) // 2))
    return box[0] - grow_rows, box[1] - grow_cols, box[2] + grow_rows, box[3] + grow_cols
