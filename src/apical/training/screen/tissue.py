"""Real ultrasound, cut out of its screen, from which new screens are made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from apical.cine.read import read
from apical.cine.screen.fan import find_sector
from apical.cine.screen.geometry import fit_fan
from apical.cine.screen.hull import disc, filled_hull
from apical.cine.screen.inputs import INK_ROWS
from apical.core.arrays import Array, bounding_box, box_slices, spread_indices
from apical.core.views import NOT_A_HEART
from apical.training.datasets.check import checked_map
from apical.training.datasets.layouts import open_dataset
from apical.training.datasets.views import view_clips
from apical.training.screen.drawing import graded, noisy

_MOST_CASES, _FEW_CLIPS = 320, 30
_MOST_FRAMES, _BEAM_FRAMES, _BEAM_SHAPE = 48, 6, (192, 128)


@dataclass(frozen=True, eq=False)
class Tissue:
    """A clip's fan, at the size at which ink is looked for."""

    frames: Array
    inside: Array
    """255 in the fan, less a rim in which the scanner's own ruler may lie."""
    beams: Array
    """(time, depth, angle): a few frames as they were before they were spread into a fan."""


def tissue_groups(dataset: Path, table: Path | None, clips: Sequence[Path]) -> list[list[Tissue]]:
    """The tissue of the data set, of `clips`, of each source's hearts, and of what is no heart."""
    cases = open_dataset(dataset, "training")[1][:_MOST_CASES]
    groups = {
        "data set": list(checked_map(lambda case: tissue_of(case.load().clip.frames), cases)),
        "clips": [tissue_of(read(path).frames) for path in clips],
    }
    for clip in view_clips(table) if table else []:
        if clip.trainable:
            group = "no heart" if clip.view == NOT_A_HEART else f"from {clip.source}"
            groups.setdefault(group, []).append(tissue_of(read(clip.path).frames))
    return with_copies([group for group in groups.values() if group])


def with_copies(groups: list[list[Tissue]]) -> list[list[Tissue]]:
    """The groups with worse copies of each clip added, and their stills apart from their cines."""
    rng = np.random.default_rng(0)
    parted = (
        [each for each in group if (len(each.frames) < 4) == still]
        for group in groups
        for still in (False, True)
    )
    return [
        [*group, *(_processed(each, rng) for each in group * (1 + (len(group) < _FEW_CLIPS)))]
        for group in parted
        if group
    ]


def _processed(tissue: Tissue, rng: np.random.Generator) -> Tissue:
    """The tissue after smoothing, noise and a video codec, whose blocks look like letters."""
    rows, cols = tissue.inside.shape
    zoom, smooth, sharper = rng.uniform(0.6, 1.3), rng.uniform(8, 50), rng.uniform(0, 1.5)
    size = (2 * round(zoom * cols / 2), 2 * round(zoom * rows / 2))
    gain = rng.uniform(0.5, 1)
    codec = str(rng.choice(["mpeg4", "libx264"]))
    encoder = av.CodecContext.create(codec, "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt, encoder.thread_count = *size, "yuv420p", 1
    encoder.time_base = Fraction(1, 30)
    quantiser = str(rng.integers(3, 12) if codec == "mpeg4" else rng.integers(22, 36))
    encoder.options = {"qmin": quantiser, "qmax": quantiser}
    if codec == "libx264":
        encoder.options |= {"preset": str(rng.choice(["ultrafast", "ultrafast", "veryfast"]))}
    packets, noise = [], rng.uniform(1, 8) * (rng.random() < 0.6)
    for frame in tissue.frames:
        image = cv2.bilateralFilter(cv2.resize(frame, size), 5, smooth, 3)
        image = cv2.addWeighted(image, 1 + sharper, cv2.blur(image, (7, 7)), -sharper, 0)
        image = noisy(graded(image[None], gain), noise, rng)[0]
        packets += encoder.encode(av.VideoFrame.from_ndarray(image, "gray"))
    decoder = av.CodecContext.create(codec.replace("libx264", "h264"), "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoded = (
        each for packet in (*packets, *encoder.encode(), None) for each in decoder.decode(packet)
    )
    frames = [cv2.resize(each.to_ndarray(format="gray"), (cols, rows)) for each in decoded]
    return replace(tissue, frames=np.stack(frames))


def tissue_of(frames: Array) -> Tissue:
    """The tissue in a clip that has no lettering inside its fan."""
    frames = frames[:: 1 + len(frames) // (2 * _MOST_FRAMES)][:_MOST_FRAMES]
    sector = filled_hull(find_sector(frames))
    box = box_slices(bounding_box(sector) or (0, 0, len(sector), sector.shape[1]))
    zoom = min(1, INK_ROWS / len(sector[box]))
    *shrunk, inside = (
        cv2.resize(each[box], None, None, zoom, zoom, cv2.INTER_AREA)
        for each in (*frames, sector.view(np.uint8))
    )
    inside = cv2.erode(inside, disc(1 + len(inside) // 60))
    fan, overlap = fit_fan(inside > 0, inside.shape)
    depths, sweeps = np.meshgrid(*(np.linspace(0, 1, side) for side in _BEAM_SHAPE), indexing="ij")
    if fan and overlap > 0.9 and fan.apex[0] > -0.1 * fan.radius:
        rows, cols = fan.points(depths, sweeps)
    else:
        # Each row is stretched to the whole width.
        lit = np.flatnonzero(inside.any(1))
        rows = lit[0] + depths * np.ptp(lit)
        cuts = inside[np.rint(rows[:, 0]).astype(int)]
        cols = cuts.argmax(1)[:, None] + sweeps * cuts.sum(1)[:, None]
    places = np.dstack([cols, rows]).astype(np.float32)
    beams = [
        cv2.remap(shrunk[index], places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        for index in spread_indices(len(shrunk), _BEAM_FRAMES)
    ]
    return Tissue(np.stack(shrunk), inside * np.uint8(255), np.stack(beams))
