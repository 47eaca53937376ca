"""Random variation in how a picture is framed: zoom, turn, shift, bend and the fan's extent."""

from dataclasses import dataclass

import cv2
import numpy as np

from apical.cine.crop import OVERSAMPLING, Crop, Preprocessing
from apical.core.arrays import Array
from apical.training.deformation import identity_map, warp
from apical.training.examples import Example

COARSE_STRIDE = 16


@dataclass
class Framing:
    """Makes coordinate maps, which say where each of the network's pixels lies in an example."""

    preprocessing: Preprocessing

    def __post_init__(self) -> None:
        self._size = np.array([self.preprocessing.cols, self.preprocessing.rows])
        self.coarse = identity_map(*(self._size[::-1] // COARSE_STRIDE))
        self.fine = identity_map(*(self._size[::-1] * OVERSAMPLING))

    def graded(self, images: Array, inside: Array, rng: np.random.Generator) -> Array:
        """uint8 images on about the standard grey scale, and black outside the fan."""
        table = self.preprocessing.grey_table(images, inside)
        table = (255 * (table / 255) ** np.exp(rng.normal(0, 0.12))).round().astype(np.uint8)
        return np.stack([cv2.LUT(image, table) & inside for image in images])

    def other_view(self, example: Example, rng: np.random.Generator) -> tuple[Array, bool]:
        """The map of a heart on its side or of bare tissue, and whether it is the heart."""
        if rng.random() < 0.6:
            box = self.preprocessing.close_box(example.heart, (1.0, 1.0))
            turn = rng.choice([-1, 1]) * rng.uniform(1.0, 2.3)
            return self.coordinates(Crop(box), rng.uniform(-0.4, 0.2), turn, rng), True
        depth, width = example.inside.shape
        row, col = int(depth * rng.uniform(0.2, 0.7)), int(width * rng.uniform(0.25, 0.55))
        patch = Crop((row, col, row + depth // 4, col + depth // 5))
        return self.coordinates(patch, 0, rng.normal(0, 0.6), rng), False

    def coordinates(self, crop: Crop, zoom: float, turn: float, rng: np.random.Generator) -> Array:
        """Where each oversampled pixel lies in the example, once a crop is jittered and bent."""
        cols, rows = self._size * OVERSAMPLING
        to_source = crop.to_source(rows, cols)
        centre = to_source @ ((cols - 1) / 2, (rows - 1) / 2, 1)
        turn += rng.normal(0, 0.11)
        rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        linear = rotation * np.exp(zoom + rng.normal(0, 0.05, 2))
        size = np.array([crop.box[3] - crop.box[1], crop.box[2] - crop.box[0]])
        moved = linear @ to_source
        moved[:, 2] += centre + rng.normal(0, (0.055, 0.03)) * size - linear @ centre
        knots = rng.standard_normal((5, 4, 2), np.float32)
        knots *= size[1] * rng.uniform(0, 0.014)
        bend = cv2.resize(knots, self.coarse.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        return np.asarray(cv2.transform(self.fine, moved) + cv2.resize(bend, (cols, rows)))

    def fan(
        self, example: Example, coordinates: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """The sector, at times narrowed or cut short; beam angles; and what is within depth."""
        top, left, bottom, right = example.sector
        x, y = coordinates[..., 0] - (left + right) / 2, coordinates[..., 1] - top
        angles = np.arctan2(x, y + 1)
        inside = warp(example.inside, coordinates)
        in_depth = np.ones(inside.shape, bool)
        if example.upright and rng.random() < 0.12:
            inside *= np.abs(angles) < rng.uniform(0.45, 0.7)
        if example.upright and rng.random() < 0.12:
            base = example.cavity[2] + 0.1 * (example.cavity[2] - example.cavity[0])
            in_depth = np.hypot(x, y) < rng.uniform(min(base, bottom), bottom) - top
        size = tuple(self._size)
        inside = cv2.compare(cv2.resize(inside * in_depth, size), np.array(127.0), cv2.CMP_GT)
        return inside, cv2.resize(angles, size), in_depth

    def resized(self, coordinates: Array, stride: int) -> Array:
        """A coordinate map on a grid that is `stride` times coarser than the network's."""
        return cv2.resize(coordinates, tuple(self._size // stride))
