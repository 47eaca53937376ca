"""The RNMF paper's Figures 2, 3 and 5, as the frames of one video."""

from collections.abc import Iterator

import cv2
import numpy as np

from apical.core.arrays import Array
from apical.core.clip import Clip
from apical.observe.valve.continuity import stretches
from apical.observe.valve.decompose import decompose
from apical.observe.valve.rnmf import rnmf
from apical.observe.valve.unsupervised import SectorView
from apical.observe.valve.window import as_matrix
from apical.results.draw.paint import COLOURS, WHITE, plot, write
from apical.results.draw.scene import Scene

_ROWS, _STRETCH_FRAMES = 224, 200


def decomposition_frames(scene: Scene, count: int) -> Iterator[Array]:
    """The clip beside the sparse term and plain NMF's residual; its three parts; and H.

    The stored cine is what is decomposed, so no panel can hold more than it does.
    """
    shown = np.stack([scene.frame(index) for index in range(count)])
    sector = np.ones(shown.shape[1:], bool)
    view = SectorView(Clip(shown), sector, _ROWS)
    corners = (_valve_window(scene, count) - view.box[:2]) / view.step
    row0, col0 = corners[0].clip(0, np.subtract(view.shape, 2)).astype(int).tolist()
    row1, col1 = np.ceil(corners[1]).clip((row0 + 2, col0 + 2), view.shape).astype(int).tolist()
    for part in stretches(count, _STRETCH_FRAMES):
        frames = SectorView(Clip(shown[part]), sector, _ROWS).frames()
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


def _valve_window(scene: Scene, count: int) -> Array:
    """The first and last (row, column) of where the valve was found; the whole scene if nowhere."""
    frames = range(count if "valve" in scene.layers else 0)
    points = [value for at in frames for each in scene.layers["valve"](at) for value in each]
    corners = np.reshape(points or (0, 0, scene.stage.cols, scene.stage.rows), (-1, 2))
    return np.percentile(corners[:, ::-1], (1, 99), axis=0)


def _tile(title: str, values: Array) -> Array:
    grey = np.pad(cv2.convertScaleAbs(values, alpha=255), ((24, 0), (0, values.shape[1] % 2)))
    image = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    write(image, title, 17, 6)
    return image
