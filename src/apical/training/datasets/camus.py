"""CAMUS, in its NIfTI release and in the older MetaImage one."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from apical.cine.kinds import plain_errors
from apical.cine.volume import Volume, read_metaimage, read_nifti
from apical.core.errors import ApicalError
from apical.core.table import Row, number
from apical.core.views import View
from apical.training.datasets.cases import (
    SPLITS,
    Annotation,
    Case,
    LabelledClip,
    frame_number,
    hashed_split,
    label_values,
)

_VIEWS: dict[str, View] = {"4CH": "A4C", "2CH": "A2C"}
_PLACES = (".", "database_nifti", "training", "testing")


def camus_cases(root: Path) -> list[Case]:
    """Every patient's two views. Without the official lists, patients are split by hash."""
    official = _official_splits(root)
    cases = []
    for place in _PLACES:
        for folder in sorted((root / place).glob("patient*/")):
            # The older release numbers its training and its testing patients from one.
            patient = f"testing-{folder.name}" if place == "testing" else folder.name
            fallback = "testing" if place == "testing" else hashed_split(patient)
            split = official.get(patient) if official else fallback
            for code, view in _VIEWS.items():
                if split and (folder / f"Info_{code}.cfg").exists():
                    info = _read_info(folder / f"Info_{code}.cfg")
                    load = partial(_load, folder / f"{folder.name}_{code}", info)
                    name = f"{patient}_{code}"
                    cases.append(Case(name, patient, split, load, view, info.get("ImageQuality")))
    return cases


def _official_splits(root: Path) -> dict[str, str]:
    splits: dict[str, str] = {}
    lists = (root.parent if root.name == "database_nifti" else root) / "database_split"
    for split in SPLITS:
        listing = lists / f"subgroup_{split}.txt"
        for patient in listing.read_text("utf-8-sig").split() if listing.exists() else []:
            if splits.setdefault(patient, split) != split:
                raise ApicalError(
                    f"{patient} is listed for both {splits[patient]} and {split}; keep one"
                )
    return splits


def _read_info(path: Path) -> dict[str, str]:
    pairs = (line.partition(":") for line in path.read_text("utf-8-sig").splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def _load(stem: Path, info: dict[str, str]) -> LabelledClip:
    """The real sequence where there is one, and otherwise ED and ES as a clip of two frames."""
    sequence = _read(stem, "half_sequence") or _read(stem, "sequence")
    every_frame = _read(stem, "half_sequence_gt")
    ends = {part: _read(stem, part) for part in ("ED", "ES", "ED_gt", "ES_gt")}
    missing = [part for part, volume in ends.items() if volume is None]
    if missing:
        raise ApicalError(f"its {', '.join(missing)} file is missing")
    ed, es, ed_labels, es_labels = (volume for volume in ends.values() if volume)
    if ed.values.shape != es.values.shape:
        raise ApicalError("its ED and ES images differ in size")
    if sequence is None:
        clip = ed._replace(values=np.concatenate([ed.values, es.values])).as_clip()
        ed_es = (0, 1)
    else:
        clip = replace(sequence.as_clip(), spacing_mm=ed.spacing_mm)
        row = Row("its Info file", info)
        clip = clip.supplied(fps=row.optional("FrameRate", number))
        ed_es = (row.value("ED", frame_number) - 1, row.value("ES", frame_number) - 1)
    labels = dict(enumerate(every_frame.values)) if sequence and every_frame else {}
    labels.update(zip(ed_es, (ed_labels.values[0], es_labels.values[0]), strict=True))
    annotations = {frame: Annotation(label_values(each)) for frame, each in labels.items()}
    return LabelledClip(clip, annotations, ed_es)


def _read(stem: Path, part: str) -> Volume | None:
    for suffix, reader in ((".nii.gz", read_nifti), (".nii", read_nifti), (".mhd", read_metaimage)):
        path = stem.with_name(f"{stem.name}_{part}{suffix}")
        if path.exists():
            with plain_errors("metaimage" if suffix == ".mhd" else "nifti"):
                return reader(path)
    return None
