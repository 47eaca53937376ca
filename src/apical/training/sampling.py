"""Draw training batches: short clips, seen as the two looks of inference see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from apical.cine.crop import Crop, Preprocessing, average_down
from apical.core.arrays import Array
from apical.core.labels import ATRIUM, CAVITY
from apical.training.appearance import open_valve, restyle
from apical.training.datasets.degrade import WALL_DEGRADATIONS, degrade, fade, speckle
from apical.training.deformation import draw_phases, warp
from apical.training.examples import LABEL_STEP, Example
from apical.training.framing import COARSE_STRIDE, Framing
from apical.training.network import OUTPUT_STRIDE
from apical.training.visibility import visibility_target

_CLIP_LENGTHS = {1: 0.03, 2: 0.45, 8: 0.34, 10: 0.1, 16: 0.08}
"""The share of batches of each length. Pairs show many hearts, and long clips train the state."""
_REAL_SEQUENCE_SHARE = 0.15
"""Of long clips, at the least, where the data set has any real sequence."""
_DROPOUT_SHARE, _LONGEST_DROPOUT = 0.3, 4
_WIDE_SHARE = 0.15
_NOT_APICAL_SHARE = 0.05
_VIEWS = {"A4C": (1, 0, 0), "A2C": (0, 1, 0), "A3C": (1, 1, 0), None: (1, 1, 0)}


class Batch[T](NamedTuple):
    """Clips of one length. The first axis is the clip, and the second the frame."""

    images: T
    targets: T
    """Each class's share of each output pixel."""
    known: T
    """Whether each class was drawn in each frame; all false in an unlabelled frame."""
    distances: T
    """Signed distance from the cavity's outline, negative inside, in output pixels."""
    hidden: T
    """On a coarse grid: how far the wall is hidden, and how much wall there is."""
    views: T
    """Which of four-chamber, two-chamber and neither a clip may be."""
    mirrored: T
    """1 for a mirrored clip, -1 for a plain one, 0 where that is unknown."""


@dataclass
class Sampler:
    """The batch for each step. It depends on the seed and the step alone, so resuming is exact."""

    examples: Sequence[Example]
    preprocessing: Preprocessing
    frames_per_batch: int
    seed: tuple[int, ...]
    degraded_share: float = 0.3
    degraded_extent: float = 1.0

    def __post_init__(self) -> None:
        self._framing = Framing(self.preprocessing)
        self._sequences = [n for n, each in enumerate(self.examples) if len(each.frames) > 2]

    def __getitem__(self, step: int) -> tuple[Batch[Array], Array]:
        """A batch, and the frames that warm the state up."""
        rng = np.random.default_rng([*self.seed, step])
        length = int(rng.choice(list(_CLIP_LENGTHS), p=list(_CLIP_LENGTHS.values())))
        chosen = rng.integers(len(self.examples), size=max(1, self.frames_per_batch // length))
        if length > 2 and self._sequences:
            real = rng.random(len(chosen)) < _REAL_SEQUENCE_SHARE
            chosen[real] = rng.choice(self._sequences, real.sum())
        clips = [self._clip(self.examples[index], length, rng) for index in chosen]
        there_and_back = np.r_[np.arange(length), np.arange(length)[::-1]]
        past = int(rng.choice([0, min(length, 8), 6], p=[0.1, 0.6, 0.3]))
        warm_up = np.resize(there_and_back, past)[::-1].copy()
        return Batch(*(np.stack(parts) for parts in zip(*clips, strict=True))), warm_up

    def _clip(self, example: Example, length: int, rng: np.random.Generator) -> Batch[Array]:
        apical = not example.upright or rng.random() > _NOT_APICAL_SHARE
        wide = rng.random() < (_WIDE_SHARE if apical else 0.7)
        mirrored = rng.random() < (0.45 if wide else 0.08)
        look = self.preprocessing.wide_box if wide else self.preprocessing.close_box
        box = look(example.sector if wide else example.heart, (1.0, 1.0))
        apex_down = not apical and rng.random() < 0.35
        zoom = rng.uniform(-0.22, 0.28) if wide else rng.normal(0.01, 0.07)
        coordinates = self._framing.coordinates(Crop(box, apex_down, mirrored), zoom, 0, rng)
        content = coordinates if apical or apex_down else self._framing.other_view(example, rng)[0]
        images, labels, known = self._frames(example, content, length, rng)
        coordinates = self._framing.resized(coordinates, OUTPUT_STRIDE)
        inside, angles, in_depth = self._framing.fan(example, coordinates, rng)
        labels[..., ATRIUM - 1] *= in_depth

        covered = self._spoil(images, labels, rng)
        styled = restyle(images, angles, rng) if rng.random() < 0.8 else images.astype(np.uint8)
        styled = self._framing.graded(styled, inside, rng)

        targets = np.empty((length, 4, *labels.shape[1:3]), np.float32)
        np.multiply(labels.transpose(0, 3, 1, 2), np.float32(1 / 255), out=targets[:, 1:])
        targets[:, 0] = np.maximum(1 - targets[:, 1:].sum(1), 0)
        distances = np.stack([_signed_distance(each[..., CAVITY - 1] > 127) for each in labels])
        views = np.array(_VIEWS[example.view] if apical else (0, 0, 1), np.float32)
        side = np.array((1 if mirrored else -1) * (apical and example.upright), np.float32)
        hidden = visibility_target(styled, labels, covered)
        return Batch(styled, targets, known & apical, distances, hidden, views, side)

    def _spoil(self, images: Array, labels: Array, rng: np.random.Generator) -> Array:
        """Add fresh speckle, at times hide a wall or drop frames; return what is covered."""
        length, shape = len(images), images.shape[1:]
        if length > 2:
            grain = rng.uniform(0.02, 0.15)
            for image in images:
                image *= 1 + grain * speckle(shape, rng)
        covered: Array = np.zeros(shape, np.float32)
        if rng.random() < self.degraded_share:
            cavity = cv2.resize(labels[rng.integers(length), ..., CAVITY - 1], shape[::-1]) > 127
            kind = str(rng.choice(WALL_DEGRADATIONS, p=(0.4, 0.4, 0.2)))
            covered = degrade(images, cavity, kind, rng, self.degraded_extent)
        if length > 2 and rng.random() < _DROPOUT_SHARE:
            first = rng.integers(2, length)
            for image in images[first : first + rng.integers(1, _LONGEST_DROPOUT + 1)]:
                fade(image, rng)
        np.clip(images, 0, 255, out=images)
        return covered

    def _frames(
        self, example: Example, coordinates: Array, length: int, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Float images, soft labels and known classes: real frames, or a pair deformed."""
        if example.motion is None:
            indices, reaches = _real_frames(example, length, rng), np.zeros(length)
        else:
            phases = draw_phases(length, rng)
            indices = (phases + rng.uniform(-0.15, 0.15, length) > 0.5).astype(int)
            reaches = np.abs(phases - indices)
        drift = rng.normal(0, len(example.inside) * 0.0015, (length, 2)).cumsum(0) * (length > 2)
        images, labels = [], []
        for index, reach, shift in zip(indices, reaches, drift, strict=True):
            where = coordinates
            if length > 2 or reach:
                offsets = np.zeros_like(self._framing.coarse) + shift.astype(np.float32)
                if example.motion is not None and reach:
                    offsets += reach * self._motion(example, example.motion[index], coordinates)
                where = coordinates + cv2.resize(offsets, self._framing.fine.shape[1::-1])
            image = average_down(warp(example.frames[index], where)).astype(np.float32)
            soft = example.soft_labels[index]
            label_at = (self._framing.resized(where, OUTPUT_STRIDE) + 0.5) / LABEL_STEP - 0.5
            label = warp(np.zeros((1, 1, 3), np.uint8) if soft is None else soft, label_at)
            if example.motion is not None and example.upright and reach and rng.random() < 0.5:
                open_valve(image, label, rng)
            images.append(image)
            labels.append(label)
        return np.clip(images, 0, 255), np.stack(labels), example.known[indices]

    def _motion(self, example: Example, field: Array, coordinates: Array) -> Array:
        size = np.array(example.inside.shape[::-1], np.float32)
        on_field = self._framing.resized(coordinates, COARSE_STRIDE) * (len(field) / size) - 0.5
        return np.asarray(warp(field, on_field) * size)


def _real_frames(example: Example, length: int, rng: np.random.Generator) -> Array:
    """A run of real frames, played to and fro at any speed, that holds a labelled one."""
    count = len(example.frames)
    anchor = rng.choice(np.flatnonzero(example.known[:, CAVITY]))
    stride = rng.integers(count) if length <= 2 else rng.choice([1, 2, 3], p=(0.55, 0.3, 0.15))
    stride *= rng.choice([-1, 1])
    period = max(1, 2 * count - 2)
    places = (anchor + stride * (np.arange(length) - rng.integers(length))) % period
    return np.asarray(np.minimum(places, period - places))


def _signed_distance(mask: Array) -> Array:
    inside, outside = (
        cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 3) for part in (mask, ~mask)
    )
    return np.asarray(np.clip(outside - inside, -10, 10))
