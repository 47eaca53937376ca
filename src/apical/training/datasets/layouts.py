"""Tell a data set's layout from its files, and choose a split."""

from collections.abc import Callable
from pathlib import Path

from apical.core.errors import ApicalError
from apical.training.datasets.camus import camus_cases
from apical.training.datasets.cases import Case, split_named
from apical.training.datasets.echonet import echonet_cases
from apical.training.datasets.plain import plain_cases
from apical.training.datasets.reviewed import reviewed_cases

REVIEWED = "reviewed results"
_LAYOUTS: dict[str, Callable[[Path], list[Case]]] = {
    REVIEWED: reviewed_cases,
    "EchoNet-Dynamic": echonet_cases,
    "CAMUS": camus_cases,
    "plain folder": plain_cases,
}


def open_dataset(root: Path, split: str) -> tuple[str, list[Case]]:
    """The layout's name and one split's cases, or with `all`, every case."""
    if not root.is_dir():
        raise ApicalError("the data set is not a folder; check the path")
    layout, cases = _recognised(root)
    splits: dict[str, str] = {}
    for case in cases:
        if splits.setdefault(case.patient, case.split) != case.split:
            raise ApicalError(
                f"the patient of {case.name} is in both {splits[case.patient]} and {case.split}; "
                "keep each patient in one split"
            )
    chosen = cases if split == "all" else [c for c in cases if c.split == split_named(split)]
    if not chosen:
        held = ", ".join(sorted(set(splits.values())))
        raise ApicalError(f"the data set has no {split} patients, only {held}")
    return layout, chosen


def _recognised(root: Path) -> tuple[str, list[Case]]:
    for layout, find in _LAYOUTS.items():
        if cases := find(root):
            return layout, cases
    raise ApicalError(
        "found no labelled clips: expected CAMUS, EchoNet-Dynamic, clips with NAME_gt labels "
        "beside them, or results that were reviewed in `apical view`"
    )
