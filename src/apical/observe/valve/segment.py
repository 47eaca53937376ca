"""Segment the mitral leaflets, with or without the ventricle's outline."""

from apical.cine.screen.fan import find_sector
from apical.core.clip import Clip
from apical.core.errors import ApicalError
from apical.core.segmentation import Segmentation
from apical.core.settings import Settings
from apical.core.valve import Valve
from apical.measure.outline import trace_clip
from apical.observe.valve.guided import anterior_leaflet_first, guided_valve
from apical.observe.valve.paper import PaperResult, run_algorithms
from apical.observe.valve.unsupervised import unsupervised_valve
from apical.observe.valve.window import WindowScore


def segment_valve(clip: Clip, anatomy: Segmentation | None = None) -> Valve:
    """The leaflets in every frame: as curves and a mask given `anatomy`, or else as a mask only."""
    _check_clip(clip)
    if anatomy is None:
        return unsupervised_valve(clip, find_sector(clip.frames))
    if anatomy.labels.shape != clip.frames.shape:
        raise ApicalError(
            f"expected anatomy of shape {clip.frames.shape}, found {anatomy.labels.shape}; "
            "pass this clip's own segmentation"
        )
    first = anterior_leaflet_first(anatomy.evidence, Settings())
    return guided_valve(clip, anatomy, trace_clip(anatomy, clip.pixel_size), anterior_first=first)


def paper_method(clip: Clip, *, window_score: WindowScore = "rnmf") -> PaperResult:
    """The valve, the landmarks and the annular EF by the RNMF paper's Algorithms 1 to 4.

    It is there to compare with: the apex must be up, and nothing checks the view or the result.
    `window_score="svd"` gives Algorithm 2 the earlier score that the paper sets beside its own.
    """
    _check_clip(clip)
    return run_algorithms(clip, window_score)


def _check_clip(clip: object) -> None:
    if not isinstance(clip, Clip):
        raise ApicalError(f"expected a Clip, found {type(clip).__name__}; use apical.read or Clip")
