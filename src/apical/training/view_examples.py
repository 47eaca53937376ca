"""Pictures for teaching view recognition. Every class is framed and restyled by the same rules."""

from dataclasses import dataclass

import cv2
import numpy as np

from apical.cine.crop import Crop, average_down
from apical.cine.read import read
from apical.core import views
from apical.core.arrays import Array, Box, bounding_box, spread_indices
from apical.core.clip import Clip
from apical.core.labels import CAVITY
from apical.observe.ventricle.looks import survey
from apical.observe.ventricle.model import Model
from apical.training.appearance import hinges_of, open_valve, restyle
from apical.training.datasets.degrade import WALL_DEGRADATIONS, degrade, speckle
from apical.training.datasets.views import ViewClip
from apical.training.deformation import warp
from apical.training.examples import Example
from apical.training.framing import Framing

_FRAMES, _ROWS = 16, 320


@dataclass(frozen=True, eq=False)
class ViewExample:
    """A clip's frames with its class."""

    example: Example
    view: int
    source: str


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
        close.mirrored and listed.view <= views.A2C,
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
    return ViewExample(example, listed.view, listed.source)


def draw_picture(
    source: ViewExample, framing: Framing, wide: bool, rng: np.random.Generator
) -> tuple[Array, int]:
    """One random picture as the wide or the close look sees it, and its class.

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
    if labels is not None and chance < 0.2 and _draw_outflow(frame, labels, view, rng):
        view = views.OUTFLOW
    top, left, bottom, right = example.sector
    if wide and rng.random() < 0.25:
        # The sonographer has set the depth to show the ventricle alone.
        least = example.cavity[2] if labels is not None else top + 0.7 * (bottom - top)
        bottom = round(rng.uniform(min(least + 0.05 * (least - top), bottom), bottom))
    look = framing.preprocessing.wide_box if wide else framing.preprocessing.close_box
    box = look((top, left, bottom, right) if wide else example.heart, (1.0, 1.0))
    apical = view <= views.OUTFLOW
    flips = (not apical and rng.random() < 0.15, rng.random() < (0.15 if apical else 0.5))
    coordinates = content = framing.coordinates(Crop(box, *flips), rng.normal(0, 0.1), 0, rng)
    if 0.2 <= chance < 0.36:
        content, is_heart = framing.other_view(example, rng)
        view = views.OTHER_HEART if is_heart else views.NOT_A_HEART
    elif view > views.OUTFLOW and rng.random() < 0.5:
        # Few real hearts show the other views, so each is also seen nearer, farther and tilted.
        content = framing.coordinates(
            Crop(box, *flips), rng.normal(-0.15, 0.2), rng.normal(0, 0.35), rng
        )
    images = average_down(warp(frame, content)).clip(0, 255)[None]
    inside, angles, _ = framing.fan(example, framing.resized(coordinates, 2), rng)
    if rng.random() < 0.15:
        rows, cols = images.shape[1:]
        middle = np.zeros((rows, cols), bool)
        middle[rows // 8 : rows * 5 // 8, cols // 3 : cols * 2 // 3] = True
        degrade(images, middle, str(rng.choice(WALL_DEGRADATIONS)), rng)
    styled = restyle(images, angles, rng) if rng.random() < 0.8 else images.astype(np.uint8)
    return framing.graded(styled, inside, rng)[0], view


def _draw_outflow(frame: Array, labels: Array, view: int, rng: np.random.Generator) -> bool:
    """Draw an outflow tract and an aortic root into a frame; return whether there was room.

    They leave the right of a two-chamber view, which makes a three-chamber one, and the left of a
    four-chamber view, which makes a five-chamber one.
    """
    hinges = hinges_of(labels, len(frame) / len(labels))
    if hinges is None:
        return False
    far, near = hinges if view == views.A2C else hinges[::-1]
    outwards = near - far
    width = float(np.hypot(*outwards))
    down = np.array([-outwards[1], outwards[0]]) * np.sign(outwards[0])
    path = np.array([(-0.3, -0.8), (0.05, -0.3), (0.3, 0.1), (0.55, rng.uniform(0.5, 1.3))])
    path = near + (path + rng.normal(0, 0.06, path.shape)) @ np.stack([outwards, down])
    bore = width * rng.uniform(0.45, 0.7)

    def stroke(points: Array, thickness: float) -> Array:
        mask: Array = np.zeros(frame.shape, np.float32)
        cv2.polylines(mask, [points.astype(np.int32)], False, 1.0, max(1, round(thickness)))
        return cv2.GaussianBlur(mask, (0, 0), 0.04 * width + 0.5)

    cavity = cv2.resize(labels[..., CAVITY - 1], frame.shape[::-1]) / np.float32(255)
    blood = np.percentile(frame[cavity > 0.5], rng.uniform(15, 50))
    tissue = np.percentile(frame[stroke(path, 2 * bore) > 0.1], rng.uniform(70, 97))
    walls = stroke(path[1:], bore * rng.uniform(1.3, 1.6)) * (1 - cavity)
    across = (path[3] - path[1])[::-1] * (1, -1)
    across *= bore / 2 / np.hypot(*across)
    valve = stroke(np.stack([path[2] - across, path[2] + across]), 0.06 * width)
    for mask, grey in (
        (0.7 * walls, tissue),
        (stroke(path, bore), blood),
        (rng.random() * valve, tissue),
    ):
        frame += mask * (grey * (1 + 0.2 * speckle(frame.shape, rng)) - frame)
    return True


def _as_box(corners: Array) -> Box:
    top, left, bottom, right = np.rint(corners).astype(int).ravel().tolist()
    return top, left, max(bottom, top + 2), max(right, left + 2)
