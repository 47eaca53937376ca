"""Segment the mitral leaflets, with or without the ventricle's outline."""

from apical.core.clip import Clip
from apical.core.errors import ApicalError
from apical.core.segmentation import Segmentation
from apical.core.valve import Valve
from apical.measure.outline import trace_clip
from apical.sector.fan import find_sector
from apical.valve.guided import guided_valve
from apical.valve.unsupervised import unsupervised_valve


def segment_valve(clip: Clip, anatomy: Segmentation | None = None) -> Valve:
    """The leaflets in every frame: guided by `anatomy`, or else by the paper's method alone."""
    if not isinstance(clip, Clip):
        raise ApicalError(f"expected a Clip, found {type(clip).__name__}; use apical.read or Clip")
    if anatomy is None:
        return unsupervised_valve(clip, find_sector(clip.frames))
    if anatomy.labels.shape != clip.frames.shape:
        raise ApicalError(
            f"expected anatomy of shape {clip.frames.shape}, found {anatomy.labels.shape}; "
            "pass this clip's own segmentation"
        )
    return guided_valve(clip, anatomy, trace_clip(anatomy, clip.pixel_size))
