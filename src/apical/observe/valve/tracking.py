"""Annular displacement with no trained model: H gives the beats, and Algorithm 4 the points."""

from dataclasses import replace

import numpy as np

from apical.cine.crop import Crop
from apical.core.arrays import Array
from apical.core.clip import Clip
from apical.core.measurement import Span
from apical.core.valve import Valve
from apical.measure.beats import find_beats
from apical.measure.motion import faded, picture_period
from apical.observe.valve.landmarks import apical_point, hinge_points, track_points
from apical.observe.valve.phases import drifting_filling_curve
from apical.observe.valve.unsupervised import SectorView

_ROWS = 128
_VOLUME_SD = 0.25
"""The SD of a usual ventricle's volume over its mean, which makes H's curve like a volume."""
_NO_HINGES = "the hinge points were not found"


def landmark_tracing(clip: Clip, sector: Array, valve: Valve) -> tuple[Array, tuple[Span, ...]]:
    """(time, 3, 2): the left hinge, the apex and the right hinge through each contraction."""
    view = SectorView(clip, sector, _ROWS)
    inside = view.inside()
    crop = Crop(view.box, apex_down=_opens_upwards(inside))
    frames, inside = np.ascontiguousarray(crop.upright(view.frames())), crop.upright(inside)
    masks = crop.sample(valve.mask.view(np.uint8), *view.shape) > 0
    images = (frames.clip(0, 1) * 255).astype(np.uint8)
    small = images[:, ::2, ::2]
    # RNMF would spend its two components on a fade and not on the beat, so those are left out.
    lost, curve = faded(small), np.full(len(small), np.nan)
    ventricle = _ventricle(masks.max(0))[::2, ::2]
    curve[~lost] = drifting_filling_curve(frames[~lost, ::2, ::2], ventricle, picture_period(small))
    # The curve may be upside down. The right way up is the one in which the annulus moves towards
    # the apex from ED to ES.
    for sign in (1, -1):
        rhythm = find_beats(1 + _VOLUME_SD * sign * curve)
        points, spans = _tracked(images, masks, inside, rhythm.spans)
        rises = [-np.diff(points[s.frames, ::2, 0], axis=0).sum() for s in spans if not s.excluded]
        if not rises or np.median(rises) > 0:
            break
    return crop.to_clip(points, *view.shape), spans


def _tracked(
    images: Array, masks: Array, inside: Array, beats: tuple[Span, ...]
) -> tuple[Array, tuple[Span, ...]]:
    """Algorithm 4 on each beat."""
    points, spans = np.full((len(images), 3, 2), np.nan), []
    for span in beats:
        step = 1 if span.es_frame > span.ed_frame else -1
        order = np.arange(span.ed_frame, span.es_frame + step, step)
        # The valve shuts just after ED, and only then do its ends lie on the hinges.
        shut = order[len(order) // 4 : len(order) // 4 + max(1, len(order) // 2)]
        found = np.stack([hinge_points(mask) for mask in masks[shut]])
        widths = np.nan_to_num(found[:, 1, 1] - found[:, 0, 1])
        apex = apical_point(images[span.ed_frame] / np.float32(255), inside)
        start = int(np.flatnonzero(order == shut[widths.argmax()])[0])
        if not widths.any() or not apex[0] < found[widths.argmax(), :, 0].min():
            spans.append(replace(span, excluded=span.excluded or _NO_HINGES))
            continue
        for part in (order[start:], order[start::-1]):
            points[part, ::2] = track_points(images[part], found[widths.argmax()])
        points[order, 1] = apex
        spans.append(span)
    return points, tuple(spans)


def _opens_upwards(inside: Array) -> bool:
    """Whether the probe is at the bottom of the picture, where the fan is then narrow."""
    third = len(inside) // 3
    return bool(inside[:third].sum() > 1.3 * inside[-third:].sum())


def _ventricle(valve: Array) -> Array:
    """The region between the valve and the probe."""
    region = np.zeros(valve.shape, bool)
    rows, cols = np.nonzero(valve) if valve.any() else np.divide(valve.shape, 2)[:, None]
    bottom, middle = int(np.median(rows)), int(np.median(cols))
    region[bottom // 3 : bottom, max(0, middle - bottom // 4) : middle + bottom // 4 + 1] = True
    return region
