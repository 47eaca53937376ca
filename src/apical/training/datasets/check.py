"""Check a data set's cases as they are loaded, and report every fault at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from apical.core.errors import ApicalError
from apical.core.labels import ATRIUM, CAVITY
from apical.training.datasets.cases import Case, LabelledClip

_FAULTS_SHOWN = 10


def checked_map[T](work: Callable[[Case], T], cases: Sequence[Case]) -> Iterator[T]:
    """`work` on each sound case. If any is not, raises at the end with what is wrong."""
    faults = []
    for case in cases:
        try:
            yield work(replace(case, load=partial(_checked, case)))
        except ApicalError as error:
            faults.append(f"{case.name}: {error}")
    if faults:
        count = f"{len(faults)} of {len(cases)} clips cannot be used"
        raise ApicalError("\n  ".join([f"{count}; mend or remove them:", *faults[:_FAULTS_SHOWN]]))


def _checked(case: Case) -> LabelledClip:
    loaded = case.load()
    count, *shape = loaded.clip.frames.shape
    for frame, annotation in loaded.annotations.items():
        labels = annotation.labels
        if not 0 <= frame < count:
            raise ApicalError(f"frame {frame} is labelled, but its frames are 0 to {count - 1}")
        if list(labels.shape) != shape:
            raise ApicalError(f"expected labels of shape {tuple(shape)}, found {labels.shape}")
        if labels.max() > ATRIUM:
            raise ApicalError(
                f"found the label {labels.max()}; expected 1 cavity, 2 myocardium or 3 atrium"
            )
        if CAVITY in annotation.structures and not (labels == CAVITY).any():
            raise ApicalError(f"frame {frame} has no cavity in its labels")
    if not loaded.annotations:
        raise ApicalError("no frame is labelled")
    return loaded
