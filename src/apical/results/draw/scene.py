"""The heart and its overlays, on square pixels of a modest size. Every picture starts here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from apical.cine.crop import Crop
from apical.cine.screen.ink import ink_of
from apical.cine.screen.safe import safe_frames
from apical.core.arrays import Array, Box, bounding_box, box_slices
from apical.core.clip import Clip
from apical.core.labels import ATRIUM, MYOCARDIUM
from apical.core.segmentation import Segmentation
from apical.core.valve import Valve

_MOST_ROWS, _MOST_COLS, _FEWEST_ROWS = 384, 560, 256


@dataclass(frozen=True)
class Stage:
    """Where the scene's grid lies in the clip."""

    box: Box
    rows: int
    cols: int

    def place(self, points: Array) -> Array:
        """(row, column) in the clip to (row, column) on this grid."""
        return Crop(self.box).to_grid(points, self.rows, self.cols)

    def unplace(self, points: Array) -> Array:
        """(row, column) on this grid to (row, column) in the clip."""
        return Crop(self.box).to_clip(points, self.rows, self.cols)


@dataclass(frozen=True, eq=False)
class Scene:
    """Frames and overlays, each made when it is asked for."""

    stage: Stage
    frame: Callable[[int], Array]
    layers: dict[str, Callable[[int], Sequence[Sequence[int]]]]
    """For each structure but the cavity, a frame's polygons, each as x, y, x, y...

    Those of "leaflets" are open lines, from hinge to tip.
    """


def make_scene(
    clip: Clip, sector: Array, anatomy: Segmentation | None, valve: Valve | None
) -> Scene:
    """The sector's box, black but for the fan's tissue, with what was outlined in it."""
    whole = (0, 0, sector.shape[0], sector.shape[1])
    box = bounding_box(sector) or whole
    height, width = np.subtract(box[2:], box[:2]) * clip.pixel_size
    rows = np.clip(height / min(clip.pixel_size), _FEWEST_ROWS, _MOST_ROWS)
    zoom = min(rows / height, _MOST_COLS / width)
    # Video codecs need even sides.
    stage = Stage(box, max(2, round(height * zoom / 2) * 2), max(2, round(width * zoom / 2) * 2))
    ink = ink_of(clip, sector)
    safe = safe_frames(clip.frames, sector, ink)

    def frame(index: int) -> Array:
        image = safe(index)[box_slices(box)]
        while len(image) > 2 * stage.rows:
            image = cv2.resize(image, (-(-image.shape[1] // 2), -(-len(image) // 2)))
        return cv2.resize(image, (stage.cols, stage.rows))

    layers: dict[str, Callable[[int], Sequence[Sequence[int]]]] = {}
    if anatomy:
        labels, near = anatomy.labels, anatomy.evidence.box if anatomy.evidence else whole
        near = tuple(np.clip(near, 0, whole[2:] * 2).tolist())
        layers["myocardium"] = lambda i: _polygons(labels[i], MYOCARDIUM, near, stage)
        layers["atrium"] = lambda i: _polygons(labels[i], ATRIUM, near, stage)
    if valve:
        # A caption that moves is taken for the valve, whose outline would then spell it.
        layers["valve"] = lambda i: _polygons(
            safe.clear_of_ink(valve.mask[i], i), True, tuple(valve.windows[i]), stage
        )
        if valve.leaflets is not None:
            leaflets = ink.without_margin().unlettered(valve.leaflets)
            layers["leaflets"] = lambda i: [
                _flattened(points, stage) for points in leaflets[i] if np.isfinite(points).all()
            ]
    return Scene(stage, frame, layers)


def _polygons(image: Array, value: int, near: Box, stage: Stage) -> list[list[int]]:
    mask = (image[box_slices(near)] == value).view(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    tolerance = 0.8 * max(1, (stage.box[2] - stage.box[0]) / stage.rows)
    corners = (cv2.approxPolyDP(contour, tolerance, True)[:, 0, ::-1] for contour in contours)
    return [_flattened(each + near[:2], stage) for each in corners if len(each) > 2]


def _flattened(points: Array, stage: Stage) -> list[int]:
    """(row, column) points in the clip as x, y, x, y... on the stage."""
    return np.rint(stage.place(points)[:, ::-1]).astype(int).ravel().tolist()
