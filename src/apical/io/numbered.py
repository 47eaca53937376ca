"""A folder of numbered pictures as one clip."""

import re
from pathlib import Path

import cv2
import numpy as np

from apical.core.arrays import Array, spread_indices
from apical.core.clip import Clip
from apical.core.errors import DOPPLER, ApicalError, frames_missing
from apical.io.colour import COLOUR_SAMPLES, shows_colour_flow
from apical.io.grey import to_uint8
from apical.io.limits import check_size
from apical.io.sources import open_source


def read_pictures(paths: list[Path]) -> Clip:
    """Pictures as frames, ordered by the last number in their names."""
    numbers = {path: re.findall(r"\d+", path.stem) for path in paths}
    ordered = {int(found[-1]) if found else -1: path for path, found in numbers.items()}
    if len(paths) > 1 and (len(ordered) < len(paths) or -1 in ordered):
        raise ApicalError(
            "the pictures' names do not end in distinct numbers; keep one clip a folder"
        )
    steps = np.diff(sorted(ordered))
    if steps.size and steps.max() > steps.min():
        raise frames_missing(len(paths), int(steps.sum() // steps.min()) + 1)
    paths = [ordered[number] for number in sorted(ordered)]
    first = _decoded(paths[0])
    check_size(len(paths), *first.shape[:2])
    frames = np.empty((len(paths), *first.shape[:2]), first.dtype)
    sampled, samples = spread_indices(len(paths), COLOUR_SAMPLES), []
    for index, path in enumerate(paths):
        picture = _decoded(path)
        if picture.shape != first.shape:
            raise ApicalError(f"picture {index + 1} has another size; keep one clip a folder")
        frames[index] = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        if index in sampled and picture.dtype == np.uint8:
            samples.append(picture)
    return Clip(to_uint8(frames), refusal=DOPPLER if shows_colour_flow(samples) else None)


def _decoded(path: Path) -> Array:
    with open_source(path) as file:
        encoded = np.frombuffer(file.read(), np.uint8)
    picture = cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if picture is None:
        raise ApicalError("a picture is cut short or damaged; export it again")
    return picture
