"""The RNMF paper's Algorithms 1 to 4 from end to end, with none of Apical's additions."""

from dataclasses import dataclass, field

import numpy as np

from apical.cine.crop import Crop
from apical.cine.screen.fan import find_sector
from apical.core.arrays import Array, box_slices
from apical.core.clip import Clip
from apical.core.errors import ApicalError
from apical.core.valve import Valve, blank_mask
from apical.measure.annulus import ef_from_displacement
from apical.observe.valve.decompose import Decomposition, decompose
from apical.observe.valve.landmarks import apical_point, hinge_points, track_points
from apical.observe.valve.unsupervised import SectorView
from apical.observe.valve.window import WindowScore, detect_window, fill_window, valve_sized_windows

_ROWS = 160
_FEWEST_FRAMES, _MOST_FRAMES = 3, 500
"""The method holds about ten floating-point copies of all its frames at once."""


@dataclass(frozen=True, eq=False)
class PaperResult:
    """What each of the paper's steps gives. The last four are None where no points were found."""

    parts: Decomposition = field(repr=False)
    """Algorithm 3's myocardium, valve and noise, on the sector resampled to 160 rows."""
    valve: Valve
    """Algorithm 2's window and Algorithm 3's mask, on the clip's own grid."""
    landmarks: Array = field(repr=False)
    """(time, 3, 2): Algorithm 4's left hinge, apex and right hinge in the clip; NaN if unfound."""
    ed_frame: int | None = None
    es_frame: int | None = None
    displacement_percent: float | None = None
    """How far the annulus moves towards the apex, in percent of the end-diastolic length."""
    ef_percent: float | None = None
    """Equation 3; also None where the displacement is outside its range."""


def run_algorithms(clip: Clip, window_score: WindowScore) -> PaperResult:
    """Algorithms 2 and 3 on the clip's sector, then Algorithm 4 and equation 3."""
    count = len(clip.frames)
    if not _FEWEST_FRAMES <= count <= _MOST_FRAMES:
        raise ApicalError(
            f"expected {_FEWEST_FRAMES} to {_MOST_FRAMES} frames for the paper's method, found "
            f"{count}; pass a few beats"
        )
    view = SectorView(clip, find_sector(clip.frames), _ROWS)
    frames, inside = view.frames(), view.inside()
    parts = decompose(frames, detect_window(frames, valve_sized_windows(view.shape), window_score))
    apexes = np.stack([apical_point(frame, inside) for frame in frames])
    hinges = np.stack([hinge_points(mask) for mask in parts.mask])
    points = np.stack([hinges[:, 0], apexes, hinges[:, 1]], 1)
    found = parts, _in_clip(parts, view), Crop(view.box).to_clip(points, *view.shape)
    contraction = _contraction(frames, parts.first.H, points)
    if contraction is None:
        return PaperResult(*found)
    return PaperResult(*found, *contraction, ef_from_displacement(contraction[2]))


def _contraction(frames: Array, H: Array, points: Array) -> tuple[int, int, float] | None:
    """ED, ES and the displacement in percent: the paper's sections 3.1 and 2.5.

    The two frames are those most like each end-member. The paper does not say which is which, so
    ED is the one in which the ventricle is longer.
    """
    share = H[0] / (H.sum(0) + 1e-12)
    ends = int(share.argmax()), int(share.argmin())
    known = [frame for frame in ends if np.isfinite(points[frame]).all()]
    if ends[0] == ends[1] or not known:
        return None
    start, end = known[0], sum(ends) - known[0]
    order = np.linspace(start, end, abs(end - start) + 1).round().astype(int)
    track = track_points((frames[order].clip(0, 1) * 255).astype(np.uint8), points[start, ::2])
    first, last = np.hypot(*(track[[0, -1]].mean(1) - points[start, 1]).T).tolist()
    if first == last:
        return None
    ed_frame, es_frame = (start, end) if first > last else (end, start)
    return ed_frame, es_frame, 100 * abs(first - last) / max(first, last)


def _in_clip(parts: Decomposition, view: SectorView) -> Valve:
    window = view.in_clip(parts.window)
    mask = blank_mask(view.clip.frames.shape)
    fill_window(mask, window, parts.mask[:, *box_slices(parts.window)])
    return Valve(mask, window, np.tile(window, (len(mask), 1)))
