"""Make the pictures that release 0.1.0 stored safe. They could show the whole screen."""

from pathlib import Path

import numpy as np

from apical.cine.read import read
from apical.cine.screen.safe import safe_frames
from apical.core.atomic import replacing, write_bytes
from apical.core.errors import ApicalError, LaterReleaseError
from apical.measure.outline import rasterise
from apical.results import layout
from apical.results.cine import write_mp4
from apical.results.clip import StoredClip, corrections_lock
from apical.results.corrections import Log
from apical.results.draw.preview import preview_png
from apical.results.draw.scene import Scene
from apical.results.result import read_result

_PICTURES = (layout.REPORT, layout.PREVIEW, layout.VIDEO, layout.DECOMPOSITION)


def remake_pictures(clip: StoredClip) -> None:
    """Remake a format-1 folder's cine and preview from the old cine, and remove its other pictures.

    The source is not needed. It is done once, and leaves other folders alone.
    """
    result, folder = clip.result, clip.result.folder
    if not result.observation.from_format_1 or (folder / layout.REMADE).exists():
        return
    with corrections_lock(folder.parent):
        if (folder / layout.REMADE).exists() or (folder / layout.EVIDENCE).exists():
            return
        _remove(folder, *_PICTURES)
        try:
            frames = read(folder / layout.CINE).frames
        except ApicalError:
            _remove(folder, layout.CINE)
            return
        assert result.observation.outlines is not None
        outlines = result.stage.place(result.observation.outlines)
        heart = np.zeros(frames.shape[1:], bool)
        for outline in outlines[np.isfinite(outlines).all((1, 2))][::4]:
            # The atrium lies about as far beyond the hinges as the apex lies before them.
            base = (outline[0] + outline[-1]) / 2
            heart |= rasterise(outline, heart.shape) | rasterise(
                base + 0.6 * (base - outline), heart.shape
            )
        safe = safe_frames(frames, heart, valve_only=outlines.shape[1] == 3)
        with replacing(folder / layout.CINE) as path:
            write_mp4(path, map(safe, range(len(frames))))
        write_bytes(
            folder / layout.PREVIEW, preview_png(Scene(result.stage, safe, {}), clip.automatic)
        )
        (folder / layout.REMADE).touch()


def secure_pictures(folder: Path) -> None:
    """Remake the pictures of a clip that cannot be opened whole, or failing that, remove them."""
    if not any((folder / name).exists() for name in (layout.EVIDENCE, layout.REMADE)):
        try:
            remake_pictures(StoredClip(read_result(folder), Log(), ""))
        except LaterReleaseError:
            return
        except ApicalError:
            _remove(folder, *_PICTURES, layout.CINE)


def _remove(folder: Path, *names: str) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
