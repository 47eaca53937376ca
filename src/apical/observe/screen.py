"""What the screen round the heart says of a clip: its fan, its scale and its layout."""

from dataclasses import replace

import cv2
import numpy as np

from apical.cine.screen.hull import hull_corners
from apical.cine.screen.ink import ink_of
from apical.cine.screen.layout import fits_region, has_two_pictures
from apical.core.arrays import Array
from apical.core.clip import Clip
from apical.core.findings import Finding, found
from apical.core.observation import Observation


def with_file_facts(seen: Observation, clip: Clip, sector: Array) -> Observation:
    """Add what the file says, less a scale that no longer fits the picture."""
    start, stop = clip.trim or (0, len(clip.frames))
    frames = clip.frames[start:stop]
    findings: list[Finding] = [found("file_note", text=note) for note in clip.notes]
    calibrated = clip.spacing_mm is not None
    if calibrated and clip.region and not fits_region(frames, sector, clip.region, clip.pixel_size):
        findings, calibrated = [*findings, found("stale_scale")], False
    return replace(
        _under_lettering(seen, clip, sector),
        shape=(sector.shape[0], sector.shape[1]),
        times_s=clip.times_s,
        pixel=clip.pixel_size,
        calibrated=calibrated,
        recorded_heart_rate_bpm=clip.recorded_heart_rate_bpm,
        r_wave_frames=clip.r_wave_frames,
        trim=clip.trim,
        findings=(*seen.findings, *findings),
        two_pictures=has_two_pictures(sector),
    )


def _under_lettering(seen: Observation, clip: Clip, sector: Array) -> Observation:
    """The observation with the wall hidden, and the leaflets unseen, under lettering."""
    ink = ink_of(clip, sector).without_margin()
    if seen.hidden is not None and seen.outlines is not None:
        seen = replace(seen, hidden=np.maximum(seen.hidden, ink.covers(seen.outlines)))
    if seen.outlines is not None:
        shares = ink.covers(_round_the_hinges(seen.outlines)).reshape(seen.frames, 2, -1).mean(2)
        seen = replace(seen, lettered=shares.max(1))
    if seen.leaflets is not None:
        seen = replace(seen, leaflets=ink.unlettered(seen.leaflets))
    return seen


def _round_the_hinges(outlines: Array) -> Array:
    """(time, point, 2): a grid round each hinge in turn, half as wide as the annulus."""
    hinges = outlines[:, [0, -1]]
    widths = np.hypot(*(hinges[:, 0] - hinges[:, 1]).T)
    grid = np.stack(np.meshgrid(*[np.linspace(-0.25, 0.25, 5)] * 2), -1).reshape(-1, 2)
    return (hinges[:, :, None] + widths[:, None, None, None] * grid).reshape(len(outlines), -1, 2)


def fan_corners(sector: Array) -> Array:
    """The fan's convex outline, as (row, column)."""
    if not sector.any():
        return np.zeros((1, 2))
    hull = cv2.approxPolyDP(hull_corners(sector), 1.0, True)
    return np.asarray(hull[:, 0, ::-1], float)
