"""The valve with no trained model: Apical's variant of the paper's Algorithms 2 and 3.

One factorisation of the sector's thin structures scores every window, where the paper makes one
for each. The window is found afresh in each stretch of a long clip, so that it follows a drifting
probe. `paper` has the algorithms as they were published.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from apical.cine.crop import Crop
from apical.core.arrays import Array, Box, bounding_box, box_slices, spread_indices
from apical.core.clip import Clip
from apical.core.valve import Valve, blank_mask
from apical.observe.valve.continuity import keep_continuous, stretches
from apical.observe.valve.decompose import decompose
from apical.observe.valve.rnmf import rnmf
from apical.observe.valve.window import as_matrix, fill_window, median_window, window_size

_SEARCH_ROWS, _STRETCH_FRAMES = 96, 50
_PATCH, _PATCH_MARGIN = (56, 66), 8
_PATCH_PERCENTS = (9.0, 8.0)


@dataclass(frozen=True, eq=False)
class SectorView:
    """A clip's sector on square pixels, from 0 to about 1, as the paper's algorithms take it."""

    clip: Clip
    sector: Array
    rows: int = _SEARCH_ROWS

    @property
    def box(self) -> Box:
        """The sector's place in the clip."""
        return bounding_box(self.sector) or (0, 0, self.sector.shape[0], self.sector.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        """The grid's size."""
        height, width = np.subtract(self.box[2:], self.box[:2]) * self.clip.pixel_size
        return self.rows, int(
            np.clip(round(self.rows * width / height), self.rows // 2, 3 * self.rows)
        )

    @property
    def step(self) -> Array:
        """Clip pixels for each of the grid's, as (row, column)."""
        return np.asarray(np.subtract(self.box[2:], self.box[:2]) / self.shape)

    def in_clip(self, window: Box) -> Box:
        """A box on the grid, as one of a pixel or more in the clip."""
        first, last = np.rint(np.reshape(window, (2, 2)) * self.step + self.box[:2]).astype(int)
        first = np.minimum(first, np.subtract(self.sector.shape, 1))
        row0, col0, row1, col1 = np.r_[first, np.maximum(last, first + 1)].tolist()
        return row0, col0, row1, col1

    def inside(self) -> Array:
        """The sector on the grid."""
        return Crop(self.box).sample(self.sector[None].view(np.uint8), *self.shape)[0] > 0

    def frames(self, part: slice = slice(None)) -> Array:
        """Some or all of the frames."""
        return unit_scaled(
            Crop(self.box).sample(self.clip.frames[part], *self.shape) * self.inside()
        )


def unit_scaled(frames: Array) -> Array:
    """Frames as float32 with their bright tissue near 1, whatever the gain."""
    white = np.percentile(frames[spread_indices(len(frames), 4)], 99.5)
    return np.asarray(frames / np.float32(max(white, 8)))


def unsupervised_valve(clip: Clip, sector: Array) -> Valve:
    """The valve's window and mask. With no hinges to start from, it gives no leaflet curves."""
    view = SectorView(clip, sector)
    parts = stretches(len(clip.frames), _STRETCH_FRAMES)
    size = np.array(window_size(view.rows))
    scores = np.stack([_window_scores(view.frames(part), view.inside(), size) for part in parts])
    windows = np.empty((len(clip.frames), 4), int)
    mask = blank_mask(clip.frames.shape)
    for part, corner in zip(parts, _steady_corners(scores), strict=True):
        windows[part] = window = view.in_clip(tuple(np.r_[corner, corner + size]))
        _segment_window(clip.frames[part], window, mask[part])
    return Valve(mask, median_window(windows), windows)


def _quick_ridges(frames: Array) -> Array:
    """What is thin, sparse under RNMF and quick, and has dark blood both above and below it.

    Walls are also in the plain sparse term, and when bright they outweigh the valve. The atrium's
    roof is thin and quick too, but has blood on one side only.
    """
    thick = _opened(frames, (5, 5))
    rank = min(2, max(1, len(frames) - 1))
    sparse = rnmf(as_matrix(frames - thick), rank, 0.1, tolerance=1e-2).S.T.reshape(frames.shape)
    if len(frames) > 2:
        sparse[1:-1] = np.maximum(sparse[1:-1] - np.minimum(sparse[2:], sparse[:-2]), 0)
    column = np.ones((_SEARCH_ROWS // 9 * 2 + 1, 1), np.uint8)
    tissue = np.stack([cv2.dilate(cv2.blur(each, (5, 5)), column) for each in thick])
    return np.asarray(sparse / (tissue + 0.15))


def _opened(frames: Array, size: tuple[int, int]) -> Array:
    """The frames without whatever is too thin to hold a box of this (row, column) size."""
    box = np.ones(size, np.uint8)
    return np.stack([cv2.morphologyEx(each, cv2.MORPH_OPEN, box) for each in frames])


def _window_scores(frames: Array, inside: Array, size: Array) -> Array:
    """How well the window with each top left corner is centred on the leaflets, from 0 to 1.

    Algorithm 2 sums over the window evenly, so its best window has the valve at one edge and the
    septum at the other. Here the middle counts most. The score also asks for ridges that lie across
    the beam, as a shut valve does and a wall does not. The mitral valve is under the probe and the
    tricuspid to one side, so the sector's middle is mildly preferred.
    """
    rows, cols = size.tolist()
    core = cv2.erode(inside.view(np.uint8), np.ones((7, 7), np.uint8))

    def energy(ridges: Array) -> Array:
        squares = np.square(ridges).mean(0) * core
        return cv2.GaussianBlur(
            squares, (0, 0), 0.3 * cols, sigmaY=0.3 * rows, borderType=cv2.BORDER_CONSTANT
        )

    ridges = _quick_ridges(frames)
    crosswise = _opened(ridges - _opened(ridges, (5, 1)), (1, 3))
    centred = np.sqrt(energy(ridges) * energy(crosswise))[rows // 2 :, cols // 2 :]
    scores = centred[: len(core) - rows + 1, : core.shape[1] - cols + 1]
    down, across = (np.arange(n) - (n - 1) / 2 for n in scores.shape)
    prior = np.exp(-(down[:, None] ** 2 / 0.4**2 + across**2 / 0.25**2) / (2 * len(inside) ** 2))
    return np.asarray(scores * prior / (scores.max() + 1e-12))


def _steady_corners(scores: Array) -> list[Array]:
    """Each stretch's best corner, given that a probe drifts slowly and does not jump."""
    reach = _SEARCH_ROWS // 16
    totals = scores.astype(np.float32)
    for index in range(1, len(totals)):
        totals[index] += cv2.dilate(totals[index - 1], np.ones((2 * reach + 1,) * 2, np.uint8))
    path: list[Array] = []
    grid = np.indices(scores.shape[1:])
    for total in totals[::-1]:
        near = (reach >= np.abs(grid.T - path[-1]).max(-1).T) if path else True
        path.append(np.array(np.unravel_index(np.where(near, total, -1).argmax(), total.shape)))
    return path[::-1]


def _segment_window(frames: Array, window: Box, mask: Array) -> None:
    """Algorithm 3 on the window and a margin round it, at a finer scale than the search."""
    inner = np.subtract(_PATCH, 2 * _PATCH_MARGIN)
    size = np.subtract(window[2:], window[:2])
    row, col = np.rint(_PATCH_MARGIN * size / inner).astype(int).tolist()
    crop = Crop((window[0] - row, window[1] - col, window[2] + row, window[3] + col))
    middle = (_PATCH_MARGIN, _PATCH_MARGIN, _PATCH[0] - _PATCH_MARGIN, _PATCH[1] - _PATCH_MARGIN)
    patches = unit_scaled(crop.sample(frames, *_PATCH))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13))
    thin = np.stack(
        [cv2.morphologyEx(cv2.blur(each, (3, 3)), cv2.MORPH_TOPHAT, disc) for each in patches]
    )
    found = decompose(thin, middle, _PATCH_PERCENTS).mask[:, *box_slices(middle)]
    fill_window(mask, window, keep_continuous(found, inner[1] // 5))
