"""Examples for the ink's network: a patch of real tissue over time, with things drawn on it."""

import cv2
import numpy as np
from numpy.random import Generator

from apical.cine.screen.inputs import ink_input, summary
from apical.core.arrays import Array
from apical.training.screen import drawing
from apical.training.screen.drawing import log_uniform, paint
from apical.training.screen.tissue import Tissue

SIDE = 96
_SHAPE = (SIDE, SIDE)
_FRAME_COUNTS = (1, 2, 2, 3, 4, 6, 8, 8, 12, 16)
_FAINTEST = 0.55
"""Ink with less detail than this, over that of the tissue, is taught as neither ink nor tissue."""


def ink_example(tissue: Tissue, lines: list[Array], rng: Generator) -> tuple[Array, Array, Array]:
    """An input; where lettering and other marks are in any of its frames; and where that counts."""
    frames = _patch(tissue, int(rng.choice(_FRAME_COUNTS)), rng)
    lettering, marks = np.zeros((2, *_SHAPE), np.uint8)
    if rng.random() < 0.1:
        # A fade to a plain grey, or a flash.
        plain = np.full(_SHAPE, 255, np.uint8)
        paint(
            frames, plain, 255 * rng.beta(0.5, 0.5), _when(len(frames), rng) * rng.uniform(0.2, 1)
        )
    clean = frames.copy()
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
        ink = drawing.mark(_SHAPE, rng)
        when = _when(len(frames), rng) if rng.random() < 0.2 else 1.0
        paint(frames, ink, rng.uniform(110, 255), when)
        marks = np.maximum(marks, cv2.dilate(ink, np.ones((3, 3), np.uint8)))
    for _ in range(rng.choice([0, 0, 0, 0, 1, 1, 1, 1, 2])):
        lettering |= _write(frames, lines, rng)
    filmed = rng.random() < 0.17
    blur = rng.triangular(0.4, 0.8, 2) if filmed else rng.uniform(0.4, 1.1) * (rng.random() < 0.35)
    drawn = lettering | marks
    faint = drawn & ~_visible(frames, clean, blur) if drawn.any() else drawn
    labels: Array = cv2.merge([lettering, marks & ~lettering, faint])
    if filmed:
        moves = drawing.shakes(len(frames), _SHAPE, log_uniform(rng, 0.5, 14), rng)
        frames = drawing.moved(frames, moves, cv2.BORDER_REFLECT)
        frames = drawing.graded(frames, rng.uniform(0.6, 1), 1, rng.uniform(0, 40))
        frames = drawing.noisy(drawing.blurred(frames, blur), 5 * rng.random(), rng)
        labels = np.max(
            [cv2.warpAffine(labels, m, _SHAPE, borderMode=cv2.BORDER_REFLECT) for m in moves], 0
        )
    elif blur:
        frames = drawing.blurred(frames, blur)
    if rng.random() < 0.12:
        frames = drawing.noisy(frames, log_uniform(rng, 1, 9), rng)
    if rng.random() < 0.35:
        frames = drawing.compressed(frames, int(rng.integers(20, 90)))
    cells = cv2.resize(labels, (SIDE // 4,) * 2, interpolation=cv2.INTER_AREA).transpose(2, 0, 1)
    return ink_input(summary(frames)), np.minimum(cells[:2] / np.float32(128), 1), cells[2:] < 64


def _visible(frames: Array, clean: Array, blur: float) -> Array:
    """255 near where ink stands out from the tissue in any part of the frames' summary."""
    inked, plain = (summary(each).astype(np.float32) for each in (frames, clean))
    if blur:
        inked, plain = (
            np.asarray(cv2.GaussianBlur(each, (0, 0), blur), np.float32) for each in (inked, plain)
        )
    ink, tissue = (
        cv2.resize(np.square(each - cv2.blur(each, (7, 7))), (8, 8), interpolation=cv2.INTER_AREA)
        for each in (inked - plain, plain)
    )
    plainly = (ink > _FAINTEST**2 * tissue + 3).any(-1) * np.uint8(255)
    widened = cv2.dilate(plainly, np.ones((3, 3), np.uint8))
    return cv2.resize(widened, _SHAPE, interpolation=cv2.INTER_NEAREST)


def _patch(tissue: Tissue, count: int, rng: Generator) -> Array:
    """A patch of the tissue as another scanner might show it, with the fan's edge if it is near."""
    rows, cols = tissue.inside.shape
    # The near field is as still and as sharp as ink, so it is shown more often.
    near = rng.random() < 0.2
    for _ in range(8):
        centre = rng.uniform((0.4, 0), (0.6, 0.2)) if near else rng.random(2)
        if tissue.inside[int(centre[1] * rows), int(centre[0] * cols)]:
            break
    zoom = rng.triangular(0.45, 1, 1.5) * (1 if rows > 260 else log_uniform(rng, 1, 1.5))
    turn = rng.choice([0, 0, 0, 0, 0, 0, 0, 90, 180, 270]) + rng.normal(0, 4)
    place = cv2.getRotationMatrix2D(tuple(centre * (cols, rows)), turn, zoom)
    place[:, 2] += SIDE / 2 - centre * (cols, rows)
    have = len(tissue.frames)
    chosen = (rng.integers(have) + rng.choice([1, 1, 2, 2, 3, 5]) * np.arange(count)) % have
    moves = [place] * count
    if have < 4:
        # Two stills are made into a clip by letting them drift.
        chosen = np.sort(chosen) if rng.random() < 0.6 else chosen[[0] * count]
        drift = np.linspace(0, 1, count)[:, None] * rng.normal(0, 1 + 6 * centre[1], 2)
        moves = [place + np.c_[np.zeros((2, 2)), each] for each in drift]
    way = cv2.INTER_NEAREST if rng.random() < 0.15 else cv2.INTER_LINEAR
    pairs = zip(chosen, moves, strict=True)
    frames = np.stack([cv2.warpAffine(tissue.frames[at], m, _SHAPE, flags=way) for at, m in pairs])
    if rng.random() < 0.3:
        sharper = rng.uniform(0.3, 2.5)
        soft = drawing.blurred(frames, rng.uniform(0.8, 2))
        frames = cv2.addWeighted(frames, 1 + sharper, soft, -sharper, 0)
    if rng.random() < 0.12:
        frames = drawing.noisy(frames, log_uniform(rng, 2, 14), rng)
    black = rng.choice([0, 0, -40, -90, 25]) * rng.random()
    frames = drawing.graded(frames, log_uniform(rng, 0.6, 2.2), log_uniform(rng, 0.6, 1.6), black)
    outside: Array = cv2.bitwise_not(cv2.warpAffine(tissue.inside, place, _SHAPE))
    outside = outside if rng.random() < 0.5 else (outside > 127) * np.uint8(255)
    paint(frames, outside, rng.choice([0, 0, 0, 20, 70]) * rng.random())
    return frames


def _write(frames: Array, lines: list[Array], rng: Generator) -> Array:
    """Write one to three lines of text on the frames, and return the boxes that they fill."""
    degrees = rng.choice([0, 0, 0, 0, 0, 90, 270, *rng.uniform(-60, 60, 2), rng.uniform(0, 360)])
    stretch = (1.0, 1.0) if rng.random() < 0.6 else tuple(rng.uniform(0.75, 1.25, 2))
    at, centre = int(rng.integers(len(lines))), rng.uniform(0.05, 0.95, 2) * SIDE
    down = np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    ink: Array
    ink, boxes = np.zeros((2, *_SHAPE), np.uint8)
    for line in lines[at : at + rng.choice([1, 1, 1, 2, 3])]:
        more, box = drawing.placed(line, _SHAPE, centre, degrees, stretch)
        ink, boxes = ink | more, boxes | box
        centre = centre + down * len(line) * rng.uniform(1.2, 2)
    grey = rng.choice([255, rng.uniform(170, 255), *rng.uniform(0, 255, 2), 0])
    opacity = 1.0 if rng.random() < 0.5 else log_uniform(rng, 0.08, 0.8)
    when = _when(len(frames), rng) if rng.random() < 0.25 else np.ones(len(frames))
    behind, style = (grey + rng.uniform(90, 166)) % 256, rng.random()
    if style < 0.08:
        banner = cv2.dilate(boxes, np.ones(rng.integers(2, (12, 30)), np.uint8))
        paint(frames, banner, behind, when * rng.choice([1, rng.uniform(0.3, 1)]))
    elif style < 0.13:
        paint(frames, cv2.dilate(ink, np.ones((3, 3), np.uint8)), behind, opacity * when)
    elif style < 0.16 and len(lines[at]) > 20:
        ink = cv2.morphologyEx(ink, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    elif style < 0.22:
        # A slide that the clip cuts or fades to.
        when = _when(len(frames), rng) * min(1, log_uniform(rng, 0.05, 2))
        under = frames.astype(np.float32)
        slide = behind + (grey - behind) / 255 * ink
        frames[:] = under + when[:, None, None] * (slide - under) + 0.5
        return boxes
    if rng.random() < 0.07:
        # Text that scrolls.
        step = rng.normal(0, 4, 2) * (1, rng.random() < 0.4)
        moves = [np.c_[np.eye(2), step * (at - len(frames) // 2)] for at in range(len(frames))]
        for frame, each in zip(frames, drawing.moved([ink] * len(moves), moves, 0), strict=True):
            paint(frame[None], each, grey, opacity)
        return drawing.moved([boxes] * len(moves), moves, 0).max(0)
    paint(frames, ink, grey, opacity * when)
    return boxes


def _when(count: int, rng: Generator) -> Array:
    """For each frame, how strongly something that comes and goes is shown."""
    start = rng.integers(count)
    if rng.random() < 0.3:
        return (1 - np.arange(count) / rng.uniform(1, 2 * count)).clip(0)[:: rng.choice([-1, 1])]
    return np.isin(np.arange(count), start + np.arange(rng.integers(1, count + 1))).astype(float)
