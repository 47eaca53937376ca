"""Decode a clip whose frames can be read one by one, in any order."""

from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import cv2
import numpy as np

from apical.cine.colour import COLOUR_SAMPLES
from apical.cine.grey import to_uint8
from apical.cine.request import GLANCE_FRAMES, Request
from apical.core.arrays import Array
from apical.core.clip import Clip
from apical.core.errors import ApicalError


class FrameSource(Protocol):
    """Frames by number. Several threads may ask at once."""

    @property
    def coloured(self) -> bool:
        """Whether the pixels can hold colour."""

    def grey(self, index: int) -> Array:
        """A frame's brightness, in the file's own bit depth."""

    def rgb(self, index: int) -> Array:
        """A coloured frame as 8-bit RGB."""


def read_frames(source: FrameSource, shape: tuple[int, int, int], request: Request) -> Clip:
    """All the frames as grey, once a few of them have passed the colour check and the glance."""
    count = shape[0]

    def grey(index: int) -> Array:
        frame = source.grey(index)
        if frame.shape != shape[1:]:
            raise ApicalError(f"frame {index} has another size; export one clip at one size")
        return frame

    sampled = request.spread(count, COLOUR_SAMPLES) if source.coloured else []
    refusal = request.doppler([source.rgb(index) for index in sampled])
    if request.wants_glance(count):
        few = np.stack([grey(index) for index in request.spread(count, GLANCE_FRAMES)])
        request.show(to_uint8(few), refusal=refusal)
    frames = request.empty(shape, grey(0).dtype)

    def decode(index: int) -> None:
        frames[index] = grey(index)

    with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
        list(pool.map(decode, range(count)))
    return Clip(to_uint8(frames), refusal=refusal)
