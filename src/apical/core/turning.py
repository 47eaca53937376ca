"""Swap rows and columns, which stands a clip that lies on its side upright, and lays it back."""

from dataclasses import replace

from apical.core.arrays import Box
from apical.core.clip import Clip
from apical.core.segmentation import Segmentation


def turned_clip(clip: Clip) -> Clip:
    """The clip with its rows and columns swapped."""
    return replace(
        clip,
        frames=clip.frames.swapaxes(1, 2),
        spacing_mm=clip.spacing_mm and clip.spacing_mm[::-1],
        pixel_aspect=1 / clip.pixel_aspect,
    )


def turned_anatomy(anatomy: Segmentation) -> Segmentation:
    """The labels of the turned clip."""
    evidence, sector = anatomy.evidence, anatomy.sector
    return replace(
        anatomy,
        labels=anatomy.labels.swapaxes(1, 2).copy(),
        sector=None if sector is None else sector.T.copy(),
        evidence=evidence and replace(evidence, box=_turned_box(evidence.box)),
        on_its_side=not anatomy.on_its_side,
    )


def _turned_box(box: Box) -> Box:
    return box[1], box[0], box[3], box[2]
