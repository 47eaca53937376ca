"""The two leaflets, followed in a window that rides on the annulus of the ventricle's outline."""

import numpy as np

from apical.assess.views import ViewEvidence, name_views
from apical.core.arrays import Array
from apical.core.clip import Clip
from apical.core.corrections import Corrections
from apical.core.errors import ApicalError
from apical.core.observation import Observation
from apical.core.segmentation import Evidence, Segmentation
from apical.core.settings import Settings
from apical.core.valve import Valve, blank_mask
from apical.core.views import VIEWS
from apical.observe.valve import patches
from apical.observe.valve.continuity import stretches
from apical.observe.valve.evidence import leaflet_evidence
from apical.observe.valve.leaflets import follow_leaflets, leaflet_masks
from apical.observe.valve.poses import POINTS
from apical.observe.valve.window import median_window

_STRETCH_FRAMES = 100


def anterior_leaflet_first(evidence: Evidence | None, settings: Settings) -> bool:
    """Whether the anterior leaflet hangs from the outline's first hinge, going by the clip alone.

    Where its exam names it otherwise, that is between an A4C and an A3C that has been turned to
    look like one, and both have that leaflet on the same side.
    """
    if evidence is None:
        return True
    seen = Observation(
        frames=0,
        view_odds=evidence.view_odds,
        mirrored=evidence.mirrored_odds,
        given_view=settings.view,
        given_mirrored=settings.mirrored,
    )
    (naming,) = name_views([*filter(None, [ViewEvidence.of(seen, Corrections())])])
    kind = VIEWS[naming.view or "A4C"]
    return (kind.anterior_leaflet == kind.walls[0]) != naming.reversed


def guided_valve(
    clip: Clip, anatomy: Segmentation, outlines: Array, *, anterior_first: bool = True
) -> Valve:
    """The leaflets' curves and their mask, given the ventricle's labels and its outlines.

    `anterior_first` says from which of the outline's hinges the anterior leaflet hangs. A frame
    with no outline gets no leaflets.
    """
    traced = np.flatnonzero(np.isfinite(outlines).all((1, 2)))
    if not traced.size:
        raise ApicalError("the anatomy has no ventricle to guide by; call segment_valve(clip)")
    from_anterior = outlines if anterior_first else outlines[:, ::-1]
    maps = patches.patch_maps(from_anterior, clip.pixel_size)
    mask = blank_mask(clip.frames.shape)
    leaflets = np.full((len(maps), 2, POINTS, 2), np.nan)
    for part in stretches(len(traced), _STRETCH_FRAMES):
        frames = traced[part]
        evidence = leaflet_evidence(
            np.stack([patches.grey_patch(clip.frames[i], maps[i]) for i in frames]),
            np.stack([patches.label_patch(anatomy.labels[i], maps[i]) for i in frames]),
        )
        curves = follow_leaflets(evidence)
        leaflets[frames] = patches.points_in_clip(curves, maps[frames])
        patches.paste(leaflet_masks(curves, evidence), maps[frames], frames, mask)
    windows = patches.valve_windows(maps, clip.frames.shape[1:])
    return Valve(mask, median_window(windows), windows, leaflets)
