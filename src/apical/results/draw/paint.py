"""Outlines, text and curves on RGB images. A plotting library would be slow to load."""

from collections.abc import Sequence

import cv2
import numpy as np

from apical.core.arrays import Array
from apical.measure.walls import SEGMENTS, segment_of_points
from apical.results.draw.scene import Scene

Colour = tuple[int, int, int]
COLOURS: dict[str, Colour] = {
    "cavity": (230, 159, 0),
    "myocardium": (86, 180, 233),
    "atrium": (204, 121, 167),
    "valve": (240, 228, 66),
    "leaflets": (0, 200, 145),
}
"""From Okabe and Ito's palette, which colour-blind readers can tell apart."""
WHITE, GREY = (235, 235, 235), (120, 120, 120)
_SHIFT = 4


def overlay(
    scene: Scene, index: int, outline: Array, guessed: tuple[bool, ...] | None = None
) -> Array:
    """One frame with every structure. The outline is dashed in the segments that were guessed."""
    image = cv2.cvtColor(scene.frame(index), cv2.COLOR_GRAY2RGB)
    for name, polygons in scene.layers.items():
        shapes = [np.reshape(each, (-1, 2)).astype(np.int32) for each in polygons(index)]
        if name == "valve":
            filled = cv2.fillPoly(image.copy(), shapes, COLOURS[name], cv2.LINE_AA)
            image = cv2.addWeighted(image, 0.6, filled, 0.4, 0)
        else:
            cv2.polylines(image, shapes, name != "leaflets", COLOURS[name], 1, cv2.LINE_AA)
    if np.isfinite(outline).all():
        points = scene.stage.place(outline)
        dashed = np.array(guessed or (False,) * SEGMENTS)[segment_of_points(len(points))]
        for at, (start, end) in enumerate(zip(points, np.roll(points, -1, axis=0), strict=True)):
            if not (dashed[at] and at % 2):
                line(image, np.stack([start, end]), COLOURS["cavity"], width=2)
    return image


def line(
    image: Array, points: Array, colour: Colour, *, closed: bool = False, width: int = 1
) -> None:
    """A smooth line through (row, column) points."""
    fixed = np.rint(points[:, ::-1] * 2**_SHIFT).astype(np.int32)
    cv2.polylines(image, [fixed], closed, colour, width, cv2.LINE_AA, _SHIFT)


def write(image: Array, text: str, row: float, col: float, colour: Colour = WHITE) -> None:
    """A line of text, with its baseline at `row`."""
    place = (round(col), round(row))
    cv2.putText(image, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)


def plot(
    size: tuple[int, int],
    title: str,
    curves: Sequence[tuple[Array, Colour]],
    marks: Sequence[tuple[int, str, Colour]] = (),
) -> Array:
    """Curves over the frames, with labelled marks on the first one. NaN leaves a gap."""
    image = np.zeros((*size, 3), np.uint8)
    values = np.stack([curve for curve, _ in curves])
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    top, bottom, left, right = 46, size[0] - 26, 52, size[1] - 20
    rows = bottom - (values - low) / (high - low or 1) * (bottom - top)
    cols = np.linspace(left, right, values.shape[1])
    write(image, title, 20, 8)
    for value, row in ((low, bottom), (high, top)):
        line(image, np.array([(row, left), (row, right)]), (50, 50, 50))
        write(image, f"{value:.{0 if high - low > 5 else 2}f}", row + 5, 8, GREY)
    for heights, (_, colour) in zip(rows, curves, strict=True):
        for run in np.ma.clump_unmasked(np.ma.masked_invalid(heights)):
            line(image, np.stack([heights[run], cols[run]], 1), colour, width=2)
    for frame, label, colour in marks:
        if np.isfinite(rows[0, frame]):
            row, col = round(rows[0, frame]), round(cols[frame])
            cv2.circle(image, (col, row), 4, colour, -1, cv2.LINE_AA)
            write(image, label, row + (-8 if row < (top + bottom) / 2 else 20), col - 10, colour)
    return image


def png(image: Array) -> bytes:
    """An RGB image as a PNG file's bytes."""
    return cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes()
