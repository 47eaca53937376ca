"""EchoNet-Dynamic's layout: videos, a list of files, and the cavity traced as chords."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from apical.cine.read import read
from apical.core.arrays import Array
from apical.core.table import Row, number, read_table
from apical.measure.outline import rasterise
from apical.training.datasets.cases import (
    Annotation,
    Case,
    LabelledClip,
    ends_by_size,
    frame_number,
    split_named,
)

_CHORD = ("Y1", "X1", "Y2", "X2")
_ROWS_A_TRACING = 21


def echonet_cases(root: Path) -> list[Case]:
    """Every video that has a tracing. Each is another patient."""
    if not (root / "FileList.csv").exists():
        return []
    chords: dict[str, dict[int, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for row in _rows(root / "VolumeTracings.csv", "FileName", "Frame", *_CHORD):
        chord = [row.value(column, number) for column in _CHORD]
        chords[row.value("FileName", _stem)][row.value("Frame", frame_number)].append(chord)
    splits = {
        (row.value("FileName", _stem), row.value("Split", split_named)): None
        for row in _rows(root / "FileList.csv", "FileName", "Split")
    }
    return [
        Case(
            name, name, split, partial(_load, root / "Videos" / f"{name}.avi", chords[name]), "A4C"
        )
        for name, split in splits
        if name in chords
    ]


def tracing_mask(rows: Array, shape: tuple[int, ...]) -> Array:
    """The cavity from one frame's rows; of several stacked tracings, what half or more include.

    A tracing is its long axis and then its chords, so a row that crosses the chords starts one.
    """
    along = rows[:, 1] - rows[:, 0]
    lengths = np.maximum(np.hypot(*along.T), 1e-9)
    parallel = np.abs(along @ along[0]) / (lengths * lengths[0]) > 0.8
    starts = np.flatnonzero(parallel & (lengths > lengths[0] / 2))
    if len(starts) > len(rows) / 4:
        starts = np.arange(0, len(rows), _ROWS_A_TRACING)
    tracings = [each[1:] for each in np.split(rows, starts[1:]) if len(each) > 2]
    masks = [rasterise(_outline(chords), shape) for chords in tracings]
    return np.asarray(2 * sum(masks, np.zeros(shape)) >= max(len(masks), 1))


def _outline(chords: Array) -> Array:
    """The polygon round some chords: down their first ends, and back up their second."""
    along = chords[:, 1] - chords[:, 0]
    reverse = along @ along[np.hypot(*along.T).argmax()] < 0
    ends = np.where(reverse[:, None, None], chords[:, ::-1], chords)
    return np.concatenate([ends[:, 0], ends[::-1, 1]])


def _load(video: Path, chords: Mapping[int, list[list[float]]]) -> LabelledClip:
    clip = read(video)
    shape = clip.frames.shape[1:]
    annotations = {
        frame: Annotation.of_cavity(tracing_mask(np.reshape(rows, (-1, 2, 2)), shape))
        for frame, rows in chords.items()
    }
    return LabelledClip(clip, annotations, ends_by_size(annotations))


def _rows(path: Path, *columns: str) -> Iterator[Row]:
    return read_table(path, path.name, dict.fromkeys(columns, ()), columns)


def _stem(name: str) -> str:
    return name[:-4] if name.lower().endswith(".avi") else name
