"""Decode a clip whose frames can be read one by one, in any order."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

from apical.cine.grey import to_uint8
from apical.cine.reader import Header, Pixels
from apical.core.arrays import Array
from apical.core.errors import ApicalError
from apical.core.paged import empty_frames


class FrameReader(ABC):
    """The decoding half of a `Reader`, given frames by number. Several threads may ask at once."""

    @property
    @abstractmethod
    def header(self) -> Header:
        """What the file says."""

    @abstractmethod
    def grey(self, index: int) -> Array:
        """A frame's brightness, in the file's own bit depth."""

    @abstractmethod
    def rgb(self, index: int) -> Array | None:
        """A frame as 8-bit RGB; None where the pixels cannot hold colour."""

    def few(self, numbers: list[int], coloured: list[int]) -> Pixels:
        """Just those frames."""
        return self._decode(numbers, coloured, None)

    def all(self, coloured: list[int], scratch: Path | None) -> Pixels:
        """Every frame."""
        return self._decode(range(self.header.shape[0]), coloured, scratch)

    def _decode(self, numbers: Sequence[int], coloured: list[int], scratch: Path | None) -> Pixels:
        size, first = self.header.shape[1:], self.grey(numbers[0])
        frames = empty_frames((len(numbers), *size), first.dtype, scratch)

        def decode(place: int) -> None:
            frame = self.grey(numbers[place]) if place else first
            if (frame.shape, frame.dtype) != (size, first.dtype):
                raise ApicalError(
                    f"frame {numbers[place]} has another size or depth; export one clip at one size"
                )
            frames[place] = frame

        with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
            list(pool.map(decode, range(len(numbers))))
            colours = [each for each in pool.map(self.rgb, coloured) if each is not None]
        return Pixels(to_uint8(frames), colours, self.header)
