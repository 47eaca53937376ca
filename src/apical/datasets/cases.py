"""What every data set layout is read into."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from apical.core.arrays import Array
from apical.core.clip import Clip
from apical.core.settings import View
from apical.core.errors import ApicalError
from apical.core.labels import STRUCTURES

SPLITS = ("training", "validation", "testing")
_SPLIT_NAMES = {"train": "training", "val": "validation", "valid": "validation", "test": "testing"}


@dataclass(frozen=True, eq=False)
class Annotation:
    """One frame's labels."""

    labels: Array
    structures: frozenset[int] = frozenset(STRUCTURES.values())
    """The structures that were drawn. Any other may lie anywhere in the background."""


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
        raise ApicalError(f"expected a split of {', '.join(SPLITS)}, found {name!r}")
    return split


def hashed_split(patient: str) -> str:
    """One patient in five goes to validation, and stays there as the data set grows."""
    return "validation" if hashlib.sha256(patient.encode()).digest()[0] % 5 == 0 else "training"
