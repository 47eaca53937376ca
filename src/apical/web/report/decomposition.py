"""The RNMF paper's Figures 2, 3 and 5, as the frames of one video."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from apical.core.arrays import Array
from apical.core.clip import Clip
from apical.core.segmentation import Segmentation
from apical.core.valve import Valve
from apical.observe.valve.continuity import stretches
from apical.observe.valve.decompose import decompose
from apical.observe.valve.rnmf import rnmf
from apical.observe.valve.unsupervised import SectorView
from apical.observe.valve.window import as_matrix
from apical.results.draw.paint import COLOURS, WHITE, plot, write
from apical.results.draw.scene import shown_frames

_ROWS, _STRETCH_FRAMES = 224, 200


def decomposition_frames(
    clip: Clip, sector: Array, valve: Valve, anatomy: Segmentation | None = None
) -> Iterator[Array]:
    """The clip beside the sparse term and plain NMF's residual; its three parts; and H.

    Only what may be shown is decomposed, so no panel can hold more than the stored cine does.
    """
    safe = shown_frames(clip, sector, anatomy, valve)
    view = SectorView(clip, sector, _ROWS)
    corners = (np.reshape(valve.window, (2, 2)) - view.box[:2]) / view.step
    row0, col0 = corners[0].clip(0, np.subtract(view.shape, 2)).astype(int).tolist()
    row1, col1 = np.ceil(corners[1]).clip((row0 + 2, col0 + 2), view.shape).astype(int).tolist()
    for part in stretches(len(clip.frames), _STRETCH_FRAMES):
        shown = np.stack([safe(index) for index in range(len(clip.frames))[part]])
        frames = replace(view, clip=replace(clip, frames=shown, times_s=None)).frames()
        parts = decompose(frames, (row0, col0, row1, col1))
        plain = rnmf(as_matrix(frames), len(parts.first.H), sparsity=np.inf)
        panels = {
            "Clip": frames,
            "RNMF's sparse term, x3": 3 * parts.first.S.T.reshape(frames.shape),
            "NMF's residual, x3": 3 * np.abs(frames - (plain.W @ plain.H).T.reshape(frames.shape)),
            "Myocardium": parts.myocardium,
            "Valve, x2": 2 * parts.valve,
            "Noise, x2": 2 * np.abs(parts.noise),
        }
        curves = list(zip(parts.first.H, (COLOURS["cavity"], COLOURS["myocardium"]), strict=False))
        for index in range(len(frames)):
            tiles = [_tile(title, values[index]) for title, values in panels.items()]
            grid = np.vstack([np.hstack(tiles[:3]), np.hstack(tiles[3:])])
            chart = plot((160, grid.shape[1]), "The rows of H", curves, [(index, "", WHITE)])
            yield np.vstack([grid, chart])


def _tile(title: str, values: Array) -> Array:
    grey = np.pad(cv2.convertScaleAbs(values, alpha=255), ((24, 0), (0, values.shape[1] % 2)))
    image = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    write(image, title, 17, 6)
    return image
