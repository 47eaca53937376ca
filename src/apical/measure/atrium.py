"""The left atrium at its fullest, which is at the ventricle's end-systole."""

from dataclasses import replace

import numpy as np

from apical.core.arrays import Array
from apical.core.labels import ATRIUM, CAVITY
from apical.core.measurement import Chamber, Tracing
from apical.core.segmentation import Segmentation
from apical.measure.outline import trace_clip
from apical.measure.quality import share_outside
from apical.measure.summary import mean_chamber

_SWAPPED = np.array([0, ATRIUM, 0, CAVITY], np.uint8)


def atrial_chamber(anatomy: Segmentation, tracing: Tracing, sector: Array) -> Chamber | None:
    """The atrium's mean disks over the kept beats; None unless it is wholly in view."""
    frames = [span.es_frame for span in tracing.spans if not span.excluded]
    # Upside down and with the labels swapped, an atrium is traced as a ventricle is.
    swapped = _SWAPPED[anatomy.labels[frames]]
    turned = replace(anatomy, labels=swapped, apex_down=not anatomy.apex_down, evidence=None)
    outlines = trace_clip(turned, tracing.pixel)
    if np.isnan(outlines).any() or share_outside(outlines.reshape(-1, 2), sector) > 0.02:
        return None
    return mean_chamber(outlines, tracing)
