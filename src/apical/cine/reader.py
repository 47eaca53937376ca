"""The one shape that the reader of each format has."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from apical.cine.length import Length
from apical.core.arrays import Array, Box, Spacing
from apical.core.body import Body
from apical.core.clip import Clip, Grid


@dataclass(frozen=True, eq=False)
class Header:
    """What a file says of its frames. Apart from `shape`, the fields are those of `Clip`."""

    shape: tuple[int, int, int]
    """(time, row, column). A video's exact length, turn and times show only as it is decoded."""
    times_s: Array | None = field(default=None, repr=False)
    spacing_mm: Spacing | None = None
    pixel_aspect: float = 1.0
    recorded_heart_rate_bpm: float | None = None
    refusal: str | None = None
    notes: tuple[str, ...] = ()
    affine: Array | None = field(default=None, repr=False)
    grid: Grid | None = field(default=None, repr=False)
    r_wave_frames: tuple[int, ...] = ()
    trim: tuple[int, int] | None = None
    region: Box | None = None
    body: Body = field(default=Body(), repr=False)

    def clip(self, frames: Array) -> Clip:
        """The clip of these frames."""
        return Clip(frames, **{name: each for name, each in vars(self).items() if name != "shape"})


class Pixels(NamedTuple):
    """What one decoding gave."""

    frames: Array
    """8-bit grey."""
    colours: list[Array]
    """The frames that were asked for in RGB; none where the file is grey."""
    header: Header
    """The file's header, with anything that decoding added."""


class Reader(Protocol):
    """An open file of one format. It measures and decodes, and `Cine` judges."""

    @property
    def length(self) -> Length:
        """The frames that the header counts, and those that the pixel data holds."""

    @property
    def header(self) -> Header:
        """What the file says. It is asked for only once the length has passed its check."""

    def few(self, numbers: list[int], coloured: list[int]) -> Pixels | None:
        """Frames at or near `numbers`; None where they cannot be had without decoding the rest."""

    def all(self, coloured: list[int], scratch: Path | None) -> Pixels:
        """Every frame. Those of a long clip may lie in a file in `scratch`."""

    def stored(self) -> Iterator[bytes]:
        """The pixel data as it is stored, without its wrapping."""
