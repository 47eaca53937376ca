"""Pictures for teaching view recognition. Every class is framed and restyled by the same rules."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from apical.cine.crop import Crop, average_down
from apical.cine.read import read
from apical.core import views
from apical.core.arrays import Array, Box, bounding_box, spread_indices
from apical.core.clip import Clip
from apical.observe.ventricle.looks import survey
from apical.observe.ventricle.model import Model
from apical.training.appearance import open_valve, restyle
from apical.training.datasets.degrade import WALL_DEGRADATIONS, degrade
from apical.training.datasets.views import ViewClip
from apical.training.deformation import warp
from apical.training.examples import Example
from apical.training.framing import Framing
from apical.training.outflow import beyond_the_fan, redrawn

_FRAMES, _ROWS = 16, 320
_APEX_UP_DEGREES = -65


@dataclass(frozen=True, eq=False)
class ViewExample:
    """A clip's frames with its class."""

    example: Example
    view: int
    source: str
    long_axis: bool = False
    """It is a parasternal long axis, which cuts the heart in the three-chamber view's plane."""


def view_example(listed: ViewClip, model: Model) -> ViewExample:
    """A few upright frames of a clip, with the box in which the segmenter looks for a heart."""
    clip = read(listed.path)
    frames = clip.frames[spread_indices(len(clip.frames), _FRAMES)]
    clip = Clip(frames, None, clip.spacing_mm, clip.pixel_aspect)
    found = survey(clip, np.arange(len(clip.frames)), model)
    sector, close = found.sector, found.close(model.card.preprocessing)
    whole = Crop(
        (0, 0, sector.shape[0], sector.shape[1]),
        close.apex_down,
        close.mirrored and listed.view <= views.OUTFLOW,
    )
    height, width = np.multiply(sector.shape, clip.pixel_size)
    size = (_ROWS, round(_ROWS * width / height))
    inside = whole.sample(sector[None].view(np.uint8) * np.uint8(255), *size)[0]
    corners = np.sort(whole.to_grid(np.reshape(close.box, (2, 2)), *size), axis=0)
    corners = corners.mean(0) + (corners - corners.mean(0)) / model.card.preprocessing.heart_margin
    heart = _as_box(corners)
    frames = whole.sample(clip.frames, *size)
    fan = bounding_box(inside > 127) or (0, 0, *size)
    unlabelled: list[Array | None] = [None] * len(frames)
    example = Example(frames, inside, unlabelled, np.zeros(0), fan, heart, heart, None, True, None)
    return ViewExample(example, listed.view, listed.source, listed.long_axis)


def apex_up(source: ViewExample) -> ViewExample:
    """A parasternal long axis turned under its own fan, which makes a three-chamber view of it."""
    example, rng = source.example, np.random.default_rng(0)
    top, left, bottom, right = example.sector
    depth, middle = bottom - top, (left + right) / 2
    turn = cv2.getRotationMatrix2D((middle, top + 0.55 * depth), _APEX_UP_DEGREES, 0.8)
    turn[1, 2] += 0.08 * depth
    filled = (beyond_the_fan(f.astype(np.float32), example.inside, rng) for f in example.frames)
    size = example.inside.shape[::-1]
    frames = [cv2.warpAffine(f, turn, size, borderMode=cv2.BORDER_REFLECT) for f in filled]
    heart = _as_box(
        np.array([[top + 0.1 * depth, middle - 0.3 * depth], [bottom, middle + 0.25 * depth]])
    )
    turned = replace(example, frames=np.clip(frames, 0, 255).astype(np.uint8), heart=heart)
    return ViewExample(turned, views.OUTFLOW, source.source, True)


def draw_pictures(
    source: ViewExample, framing: Framing, rng: np.random.Generator
) -> Iterator[tuple[Array, int]]:
    """One random frame as the wide and then the close look sees it, each with its class.

    Real three-chamber views are scarce, and every labelled heart comes from one scanner. So some
    labelled hearts get an outflow tract drawn in, and some are laid on their side or replaced by
    bare tissue: the scanner then says nothing of the class.
    """
    example, view = source.example, source.view
    index = rng.integers(len(example.frames))
    frame, labels = example.frames[index].astype(np.float32), example.soft_labels[index]
    chance = rng.random() if labels is not None else 1.0
    if labels is not None and rng.random() < 0.3:
        open_valve(frame, labels, rng)
    if labels is not None and chance < 0.42:
        filled, outflow = beyond_the_fan(frame, example.inside, rng), chance < 0.27
        drawn = redrawn(filled, labels, int(view == views.A2C), outflow, rng)
        if drawn is not None:
            frame, view = drawn, views.OUTFLOW if outflow else view
    for wide in (True, False):
        yield _framed(source, frame, view, framing, wide, 0.42 <= chance < 0.56, rng)


def _framed(
    source: ViewExample,
    frame: Array,
    view: int,
    framing: Framing,
    wide: bool,
    displaced: bool,
    rng: np.random.Generator,
) -> tuple[Array, int]:
    example, labelled = source.example, source.example.soft_labels[0] is not None
    top, left, bottom, right = example.sector
    if wide and rng.random() < 0.25:
        # The sonographer has set the depth to show the ventricle alone.
        least = example.cavity[2] if labelled else top + 0.7 * (bottom - top)
        bottom = round(rng.uniform(min(least + 0.05 * (least - top), bottom), bottom))
    look = framing.preprocessing.wide_box if wide else framing.preprocessing.close_box
    box = look((top, left, bottom, right) if wide else example.heart, (1.0, 1.0))
    apical = view <= views.OUTFLOW
    # A clip is turned to look like an A4C or an A2C, which may leave any other either way round.
    either_way = source.view > views.A2C
    flips = (not apical and rng.random() < 0.15, rng.random() < (0.5 if either_way else 0.15))
    coordinates = content = framing.coordinates(Crop(box, *flips), rng.normal(0, 0.1), 0, rng)
    if displaced:
        content, is_heart = framing.other_view(example, rng)
        view = views.OTHER_HEART if is_heart else views.NOT_A_HEART
    elif either_way and rng.random() < 0.5:
        # Few real hearts show the other views, so each is also seen nearer, farther and tilted.
        zoom, turn = rng.normal((-0.15, 0), (0.2, 0.35)) * (0.4 if apical else 1)
        content = framing.coordinates(Crop(box, *flips), zoom, turn, rng)
    images = average_down(warp(frame, content)).clip(0, 255)[None]
    inside, angles, _ = framing.fan(example, framing.resized(coordinates, 2), rng)
    if rng.random() < 0.15:
        rows, cols = images.shape[1:]
        middle = np.zeros((rows, cols), bool)
        middle[rows // 8 : rows * 5 // 8, cols // 3 : cols * 2 // 3] = True
        degrade(images, middle, str(rng.choice(WALL_DEGRADATIONS)), rng)
    styled = restyle(images, angles, rng) if rng.random() < 0.8 else images.astype(np.uint8)
    return framing.graded(styled, inside, rng)[0], view


def _as_box(corners: Array) -> Box:
    top, left, bottom, right = np.rint(corners).astype(int).ravel().tolist()
    return top, left, max(bottom, top + 2), max(right, left + 2)
