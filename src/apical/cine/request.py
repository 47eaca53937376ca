"""What the caller of `read` asked for, as the reader of each format sees it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from apical.cine.colour import shows_colour_flow
from apical.core.arrays import Array, spread_indices
from apical.core.clip import Clip
from apical.core.errors import DOPPLER, RefusedError
from apical.core.paged import empty_frames

GLANCE_FRAMES = 6
_TOO_SHORT_FOR_A_GLANCE = 12


@dataclass
class Request:
    """One reading of one file."""

    only_measurable: bool = False
    glance: Callable[[Clip], None] | None = None
    """None once it has been called."""
    scratch: Path | None = None
    stated: dict[str, Any] = field(default_factory=dict)
    """Fields of the `Clip` that a DICOM header gave, which outrank those of the video in it."""
    trim: tuple[int, int] | None = None

    def kept(self, count: int) -> range:
        """The frames within the trim, of a clip that has `count`."""
        return range(count)[slice(*self.trim or (None,))]

    def spread(self, count: int, wanted: int) -> list[int]:
        """Up to `wanted` of those frames, evenly spread."""
        kept = self.kept(count)
        return [kept[index] for index in spread_indices(len(kept), wanted)]

    def wants_glance(self, count: int) -> bool:
        """Whether a glance is still due, and the clip long enough for it to save any work."""
        return self.glance is not None and len(self.kept(count)) > _TOO_SHORT_FOR_A_GLANCE

    def show(self, frames: Array, **fields: Any) -> None:
        """Give the caller its glance at a few frames. It raises to stop the reading."""
        glance, self.glance = self.glance, None
        if glance:
            glance(Clip(frames, **fields | self.stated))

    def doppler(self, rgb_frames: list[Array]) -> str | None:
        """The refusal for frames that show colour flow. It is raised where the caller asked."""
        if not shows_colour_flow(rgb_frames):
            return None
        if self.only_measurable:
            raise RefusedError(DOPPLER)
        return DOPPLER

    def empty(self, shape: tuple[int, ...], dtype: Any = np.uint8) -> Array:
        """An array to decode the frames into."""
        return empty_frames(shape, np.dtype(dtype), self.scratch)
