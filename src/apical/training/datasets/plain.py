"""A plain folder: each clip with `NAME_gt.nii.gz`, or a folder `NAME_gt` of pictures, beside it."""

import re
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from apical.cine.kinds import plain_errors
from apical.cine.read import read
from apical.cine.sources import pictures_in
from apical.cine.volume import read_nifti
from apical.core.arrays import Array
from apical.core.errors import ApicalError
from apical.core.labels import STRUCTURES
from apical.core.table import Row, folded, read_table
from apical.core.views import view_named
from apical.training.datasets.cases import (
    Annotation,
    Case,
    LabelledClip,
    ends_by_size,
    frame_number,
    hashed_split,
    label_values,
    split_named,
)

TABLE = "dataset.csv"
_COLUMNS = {
    "file": ("filename", "clip", "path"),
    "patient": ("patientid", "subject"),
    "split": (),
    "view": (),
    "quality": ("imagequality",),
    "ed_frame": ("ed",),
    "es_frame": ("es",),
}
_LABELS = re.compile(r"(.+)_gt(\.nii(\.gz)?)?")


def plain_cases(root: Path) -> list[Case]:
    """Every labelled clip. Its patient is the table's, or else its top folder or its name."""
    rows = _table(root / TABLE)
    cases = []
    for labels in sorted(root.rglob("*_gt*")):
        found = _LABELS.fullmatch(labels.name)
        if not found or labels.name.startswith("._") or not (found[2] or labels.is_dir()):
            continue
        place = labels.with_name(found[1]).relative_to(root)
        name = place.as_posix()
        row = rows.pop(folded(name), Row(TABLE, {}))
        patient = folded(row.text("patient")) or place.parts[0]
        split = row.optional("split", split_named) or hashed_split(patient)
        load = partial(_load, root / place, labels, row)
        view, quality = row.optional("view", view_named), row.optional("quality", str.capitalize)
        cases.append(Case(name, patient, split, load, view, quality, upright=False))
    for row in rows.values():
        raise ApicalError(f"{row.place}: found no labelled clip of that name")
    return cases


def _table(path: Path) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for row in read_table(path, TABLE, _COLUMNS, ["file"]) if path.exists() else []:
        name = folded(_without_suffix(Path(row.text("file").replace("\\", "/")).as_posix()))
        if rows.setdefault(name, row).cells != row.cells:
            raise ApicalError(f"{row.place}: an earlier row says otherwise of this clip; keep one")
    return rows


def _without_suffix(name: str) -> str:
    return re.sub(r"\.(nii\.gz|[a-z][a-z0-9]{2,4})$", "", name, flags=re.IGNORECASE)


def _load(stem: Path, labels: Path, row: Row) -> LabelledClip:
    sources = [
        path
        for path in stem.parent.iterdir()
        if _without_suffix(path.name) == stem.name and path.suffix not in (".raw", ".zraw", ".json")
    ]
    if len(sources) != 1:
        raise ApicalError(f"expected one clip of this name beside the labels, found {len(sources)}")
    clip = read(sources[0])
    if labels.is_dir():
        images = {_frame_of(path): _picture(path) for path in pictures_in(labels)}
    else:
        with plain_errors("nifti"):
            images = dict(enumerate(label_values(read_nifti(labels).values)))
        if len(images) != len(clip.frames):
            raise ApicalError(f"it has {len(clip.frames)} frames, and its labels {len(images)}")
    annotations = {
        frame: Annotation(image, frozenset(k for k in STRUCTURES.values() if (image == k).any()))
        for frame, image in images.items()
        if image.any()
    }
    ed, es = (row.optional(column, frame_number) for column in ("ed_frame", "es_frame"))
    if ed is None or es is None:
        return LabelledClip(clip, annotations, ends_by_size(annotations))
    if not {ed, es} <= annotations.keys():
        raise ApicalError(f"its ED and ES, frames {ed} and {es} counted from 0, are not labelled")
    return LabelledClip(clip, annotations, (ed, es))


def _frame_of(picture: Path) -> int:
    numbers = re.findall(r"\d+", picture.stem)
    if not numbers:
        raise ApicalError("a label picture's name has no frame number")
    return int(numbers[-1])


def _picture(path: Path) -> Array:
    """A picture's label values. A black and white mask is the cavity."""
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH)
    if image is None:
        raise ApicalError("a label picture is damaged")
    return label_values(image // 255 if np.isin(image, (0, 255)).all() else image)
