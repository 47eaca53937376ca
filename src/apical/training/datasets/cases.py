"""What every data set layout is read into."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from apical.core.arrays import Array
from apical.core.clip import Clip
from apical.core.errors import ApicalError
from apical.core.labels import CAVITY, STRUCTURES
from apical.core.table import number
from apical.core.views import View

SPLITS = ("training", "validation", "testing")
_SPLIT_NAMES = {"train": "training", "val": "validation", "valid": "validation", "test": "testing"}


@dataclass(frozen=True, eq=False)
class Annotation:
    """One frame's labels."""

    labels: Array
    structures: frozenset[int] = frozenset(STRUCTURES.values())
    """The structures that were drawn. Any other may lie anywhere in the background."""

    @classmethod
    def of_cavity(cls, mask: Array) -> Annotation:
        """Labels in which only the cavity was drawn."""
        return cls(mask.astype(np.uint8) * np.uint8(CAVITY), frozenset({CAVITY}))


@dataclass(frozen=True, eq=False)
class LabelledClip:
    """A clip with labels on some of its frames."""

    clip: Clip
    annotations: Mapping[int, Annotation]
    ed_es: tuple[int, int] | None = None
    """The end-diastolic and end-systolic frames, where both are known and labelled."""


@dataclass(frozen=True)
class Case:
    """One clip of a data set, not yet loaded."""

    name: str
    patient: str
    split: str
    load: Callable[[], LabelledClip]
    view: View | None = None
    quality: str | None = None
    upright: bool = True
    """Whether the layout promises the apex at the top and the usual left and right."""


def split_named(name: str) -> str:
    """A split's full name, from any usual spelling."""
    lowered = name.strip().lower()
    split = _SPLIT_NAMES.get(lowered, lowered)
    if split not in SPLITS:
        raise ApicalError(f"expected a split of {', '.join(SPLITS)}")
    return split


def frame_number(text: str) -> int:
    """A table's cell as a frame, counted from zero."""
    value = number(text)
    if value < 0 or not value.is_integer():
        raise ApicalError("expected a frame's number")
    return int(value)


def label_values(values: Array) -> Array:
    """A label image of any type as uint8."""
    labels = np.nan_to_num(values).clip(0, 255).astype(np.uint8)
    if (labels != values).any():
        raise ApicalError("its labels are not small whole numbers; save them without smoothing")
    return labels


def ends_by_size(annotations: Mapping[int, Annotation]) -> tuple[int, int] | None:
    """ED and ES as the labelled frames with the largest and the smallest cavity."""
    areas = {frame: int((each.labels == CAVITY).sum()) for frame, each in annotations.items()}
    frames = sorted((frame for frame in areas if areas[frame]), key=areas.__getitem__)
    return (frames[-1], frames[0]) if len(frames) > 1 else None


def hashed_split(patient: str) -> str:
    """One patient in five goes to validation, and stays there as the data set grows."""
    return (
        "validation"
        if hashlib.sha256(patient.encode(errors="surrogateescape")).digest()[0] % 5 == 0
        else "training"
    )
