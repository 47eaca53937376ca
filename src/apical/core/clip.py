"""The cine that everything else starts from."""

import reprlib
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from apical.core.arrays import Array, Box, Spacing
from apical.core.body import Body
from apical.core.errors import ApicalError

type Grid = dict[str, Any]
"""The fields of a NIfTI header that place an image in space and time, by their names there."""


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
    """A NIfTI or MetaImage file's own voxel-to-world matrix, in millimetres."""
    r_wave_frames: tuple[int, ...] = ()
    """The frames nearest the R waves of the ECG, which mark end-diastole, in rising order."""
    trim: tuple[int, int] | None = None
    """The frames that the sonographer kept, as (start, stop) for a slice. `frames` has them all."""
    region: Box | None = None
    """The part of the picture for which the scanner stated `spacing_mm`."""
    body: Body = field(default=Body(), repr=False)
    """The patient's sex, height and weight."""
    _: KW_ONLY
    fps: float | None = None
    """Frames a second, on average. Pass it in place of `times_s` for a steady rate."""
    grid: Grid | None = field(default=None, repr=False)
    """A NIfTI or MetaImage file's own axes and units, so that labels overlay it."""
    _derived_fps: float | None = field(default=None, repr=False)
    """The `fps` that the times gave, which `dataclasses.replace` passes on though nobody asked."""
    _described: tuple[int, ...] | None = field(default=None, repr=False)
    """The shape of the frames that the R waves, the trim and the region were given for."""

    def __post_init__(self) -> None:
        frames = _checked_frames(self.frames)
        # `dataclasses.replace` may have brought other frames, to which those no longer apply.
        if self._described and self._described[0] != len(frames):
            vars(self).update(r_wave_frames=(), trim=None)
        if self._described and self._described[1:] != frames.shape[1:]:
            vars(self).update(region=None)
        stated = np.size(self.r_wave_frames) or self.trim is not None or self.region is not None
        checked: dict[str, Any] = {
            "_described": frames.shape if stated else None,
            "frames": frames,
            "pixel_aspect": checked_positive(self.pixel_aspect, "pixel_aspect"),
            "r_wave_frames": _checked_r_waves(self.r_wave_frames, len(frames)),
        }
        times_s = checked["times_s"] = self._times(len(frames))
        fps = None
        if times_s is not None and len(times_s) > 1:
            fps = round(float((len(times_s) - 1) / (times_s[-1] - times_s[0])), 9)
        checked |= {"fps": fps, "_derived_fps": fps}
        if self.spacing_mm is not None:
            checked["spacing_mm"] = checked_spacing(self.spacing_mm)
        if (rate_bpm := self.recorded_heart_rate_bpm) is not None:
            checked["recorded_heart_rate_bpm"] = checked_positive(rate_bpm, "heart rate")
        if self.trim is not None:
            checked["trim"] = _checked_span(self.trim, frames.shape[:1], "trim as (start, stop)")
        if self.region is not None:
            name = "region as (row0, col0, row1, col1)"
            checked["region"] = _checked_span(self.region, frames.shape[1:], name)
        if not isinstance(self.body, Body):
            raise ApicalError(
                f"expected body as a Body, found {type(self.body).__name__}; "
                "pass Body(sex, height_cm, weight_kg)"
            )
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def pixel_size(self) -> Spacing:
        """A pixel's (row, column) size: in mm where the scale is known, else in pixel widths."""
        return self.spacing_mm or (self.pixel_aspect, 1.0)

    def supplied(
        self, *, spacing_mm: Spacing | float | None = None, fps: float | None = None
    ) -> Clip:
        """This clip with the scale and the frame rate that it lacks. Its own always stand.

        So does its pixels' shape: one number, or the same one twice, is a pixel's height.
        """
        clip = self
        if spacing_mm is not None:
            row, col = given_spacing(spacing_mm)
            col = row / self.pixel_aspect if row == col else col
            clip = replace(clip, spacing_mm=self.spacing_mm or (row, col))
        if fps is not None:
            fps = checked_positive(fps, "frame rate")
            clip = replace(clip, fps=fps) if self.times_s is None else clip
        return clip

    def _times(self, count: int) -> Array | None:
        fps = None if self.fps is None else checked_positive(self.fps, "frame rate")
        if fps is None or fps == self._derived_fps:
            return None if self.times_s is None else _checked_times(self.times_s, count)
        if self.times_s is not None and self._derived_fps is None:
            raise ApicalError("expected times_s or fps, found both; leave one out")
        return np.arange(count) / fps


def given_spacing(spacing_mm: object) -> Spacing:
    """A spacing from one positive number or two."""
    return checked_spacing((spacing_mm,) * 2 if _finite(spacing_mm, ()) else spacing_mm)


def checked_spacing(spacing_mm: object) -> Spacing:
    """Two positive, finite numbers as a spacing."""
    values = _finite(spacing_mm, (2,))
    if values is None or (values <= 0).any():
        raise ApicalError(
            "expected spacing_mm as two positive numbers (row, column), found "
            f"{_shown(spacing_mm)}; leave it out where the scale is unknown"
        )
    return float(values[0]), float(values[1])


def checked_positive(value: object, name: str) -> float:
    """One positive, finite number as a float. The error calls it by `name`."""
    number = _finite(value, ())
    if number is None or number <= 0:
        raise ApicalError(
            f"expected a positive {name}, found {_shown(value)}; pass a number, or leave it out"
        )
    return float(number)


def _checked_frames(frames: object) -> Array:
    expected = "expected grey uint8 frames of shape (time, row, column), found"
    try:
        values = np.asarray(frames)
    except TypeError, ValueError:
        raise ApicalError(f"{expected} frames of different sizes; give them one size") from None
    if values.ndim != 3 or values.dtype != np.uint8 or not values.size:
        raise ApicalError(
            f"{expected} {values.dtype} of shape {values.shape}; scale them to 0-255, and pass "
            "one frame as frame[None]"
        )
    return np.ascontiguousarray(values)


def _checked_times(times_s: object, frames: int) -> Array:
    values = _finite(times_s, (frames,))
    if values is None or (np.diff(values) <= 0).any():
        raise ApicalError(
            f"expected times_s as {frames} increasing times, one for each frame, found "
            f"{_shown(times_s)}; leave it out where the timing is unknown"
        )
    return values


def _checked_r_waves(r_wave_frames: object, frames: int) -> tuple[int, ...]:
    values = _finite(r_wave_frames, None)
    if values is None or (values % 1).any() or (np.diff([-1, *values, frames]) <= 0).any():
        raise ApicalError(
            f"expected r_wave_frames as increasing frame numbers from 0 to {frames - 1}, found "
            f"{_shown(r_wave_frames)}; leave it out where there is no ECG"
        )
    return tuple(map(int, values))


def _checked_span(span: object, sizes: tuple[int, ...], name: str) -> tuple[int, ...]:
    """Starts and then stops, one of each for an axis, that take something from within `sizes`."""
    values = _finite(span, (2 * len(sizes),))
    if values is not None and not (values % 1).any():
        starts, stops = values.reshape(2, -1)
        if ((starts >= 0) & (starts < stops) & (stops <= sizes)).all():
            return tuple(map(int, values))
    raise ApicalError(
        f"expected {name} in whole numbers within {' by '.join(map(str, sizes))}, found "
        f"{_shown(span)}; leave it out to use the whole clip"
    )


def _finite(value: object, shape: tuple[int, ...] | None) -> Array | None:
    """Finite numbers of that shape (None for any length) as floats; None for anything else."""
    try:
        values = np.asarray(value)
        expected = (values.size,) if shape is None else shape
        if values.dtype.kind not in "iufO" or values.shape != expected:
            return None
        values = values.astype(float)
    except TypeError, ValueError:
        return None
    return values if np.isfinite(values).all() else None


def _shown(value: object) -> str:
    """A value as an error shows it: short, and on one line."""
    return reprlib.repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
