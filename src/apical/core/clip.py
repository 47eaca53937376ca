"""The cine that everything else starts from."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from apical.core.arrays import Array, Spacing
from apical.core.errors import ApicalError


@dataclass(frozen=True, eq=False)
class Clip:
    """Grey frames with their true timing and scale, each None where unknown."""

    frames: Array = field(repr=False)
    """uint8, (time, row, column)."""
    times_s: Array | None = field(default=None, repr=False)
    """When each frame was taken."""
    spacing_mm: Spacing | None = None
    """The size of a pixel as (row, column)."""
    pixel_aspect: float = 1.0
    """Pixel height over width, for a file that gives its pixels' shape but not their size."""
    recorded_heart_rate_bpm: float | None = None
    """The scanner's own heart rate. It only serves to check the timing."""
    refusal: str | None = None
    """Why the file is not a plain 2-D cine (Doppler, M-mode), where reading it showed that."""
    notes: tuple[str, ...] = ()
    """What the file claimed and reading set aside, such as a stale scale."""
    affine: Array | None = field(default=None, repr=False)
    """A NIfTI or MetaImage file's own voxel-to-world matrix, so that labels overlay it."""

    def __post_init__(self) -> None:
        frames = np.asarray(self.frames)
        if frames.ndim != 3 or frames.dtype != np.uint8 or not frames.size:
            raise ApicalError(
                f"expected grey uint8 frames of shape (time, row, column), found {frames.dtype} of "
                f"shape {frames.shape}; scale them to 0-255, and pass one frame as frame[None]"
            )
        object.__setattr__(self, "frames", np.ascontiguousarray(frames))
        if self.times_s is not None:
            object.__setattr__(self, "times_s", _checked_times(self.times_s, len(frames)))
        if self.spacing_mm is not None:
            object.__setattr__(self, "spacing_mm", checked_spacing(self.spacing_mm))
        if not 0 < self.pixel_aspect < np.inf:
            raise ApicalError(f"expected a positive pixel_aspect, found {self.pixel_aspect}")

    @property
    def pixel_size(self) -> Spacing:
        """A pixel's (row, column) size: in mm where the scale is known, else in pixel widths."""
        return self.spacing_mm or (self.pixel_aspect, 1.0)

    def supplied(self, *, spacing_mm: Spacing | None = None, fps: float | None = None) -> Clip:
        """This clip with the scale and the frame rate that it lacks. Its own always stand."""
        if fps is not None and not 0 < fps < np.inf:
            raise ApicalError(f"expected a positive frame rate, found {fps}")
        times_s = self.times_s
        if times_s is None and fps is not None:
            times_s = np.arange(len(self.frames)) / fps
        return replace(self, times_s=times_s, spacing_mm=self.spacing_mm or spacing_mm)


def checked_spacing(spacing_mm: object) -> Spacing:
    """Two positive, finite numbers as a spacing."""
    values = np.asarray(spacing_mm, dtype=float)
    if values.shape != (2,) or not np.isfinite(values).all() or (values <= 0).any():
        raise ApicalError(
            f"expected spacing_mm as two positive numbers (row, column), found {spacing_mm}; "
            "leave it out where the scale is unknown"
        )
    return float(values[0]), float(values[1])


def _checked_times(times_s: object, frames: int) -> Array:
    values = np.asarray(times_s, dtype=float)
    if values.shape != (frames,) or not np.isfinite(values).all() or (np.diff(values) <= 0).any():
        raise ApicalError(
            f"expected times_s as {frames} increasing times, one for each frame, found "
            f"{values.size} values that are not; leave it out where the timing is unknown"
        )
    return values
