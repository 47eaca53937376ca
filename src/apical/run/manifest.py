"""A manifest: what the user knows of each file, or of each folder's files."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from apical.cine.sources import source_exists
from apical.core.body import Body
from apical.core.errors import ApicalError
from apical.core.settings import view_named
from apical.core.table import NoHeaderError, Row, folded, number, plain_name, read_table
from apical.results.entries import Said
from apical.results.layout import opaque_id
from apical.results.private import patient_tag
from apical.run.walk import absolute

_COLUMNS = {
    "file": ("filename", "filepath", "path", "source", "clip"),
    "study": ("study_id", "study_name", "exam"),
    "view": (),
    "spacing": ("spacing_mm", "pixel_spacing", "pixel_spacing_mm"),
    "fps": ("frame_rate",),
    "reference_ef": ("reference_ef_percent", "ref_ef", "ef_reference", "ef", "lvef", "reference"),
    "reference_edv": ("reference_edv_ml", "ref_edv", "edv_reference", "edv", "edv_ml", "lvedv"),
    "reference_esv": ("reference_esv_ml", "ref_esv", "esv_reference", "esv", "esv_ml", "lvesv"),
}
_BY_FOLDER = _COLUMNS | {"file": ("folder", "directory")}
_ALSO_READ = {
    "sex": ("sex", "gender", "patientsex"),
    "height_cm": ("height", "heightcm", "heightm"),
    "weight_kg": ("weight", "weightkg"),
    "stage": ("stressstage", "stage"),
    "patient": ("patient", "patientid", "subject", "subjectid"),
}
"""Columns that come back as they were written, and are used where they can be understood."""
Key = tuple[str, ...]


@dataclass(frozen=True)
class Line:
    """What one row says, or several rows together."""

    said: Said = field(default_factory=Said)
    study: str | None = None
    """The study's name as it was written."""
    columns: dict[str, str] = field(default_factory=dict)

    def under(self, other: Line) -> Line:
        """This line, with all that a more particular one says in place of its own."""
        filled = {k: v for k, v in other.columns.items() if v or k not in self.columns}
        said = Said(**self.said.known() | other.said.known())
        return Line(said, other.study or self.study, self.columns | filled)


class Manifest:
    """A row names a file or a folder: in full, from the manifest's folder, or by its path's end."""

    def __init__(
        self, rows: Iterable[tuple[str, Key, Path, Line]], remarks: Iterable[str] = ()
    ) -> None:
        self._rows: dict[Key, tuple[str, Path, Line]] = {}
        self.remarks = list(remarks)
        """What the user should know of the manifest. Each names a row, and never its text."""
        for place, key, path, line in rows:
            earlier, _, other = self._rows.setdefault(key, (place, path, line))
            if other.said != line.said:
                raise ApicalError(f"{place} differs from {earlier} on one file; keep one")
            if other.columns != line.columns:
                self.remarks.append(f"{place} repeats the file of {earlier}, whose cells stand")
        if not self._rows:
            raise ApicalError("the manifest lists no file")
        self._ends = {key[-1] for key in self._rows if key}

    @classmethod
    def read(cls, path: Path) -> Manifest:
        """The manifest in a table."""
        try:
            table = list(read_table(path, "the manifest", _COLUMNS, ["file"]))
        except NoHeaderError as error:
            try:
                table = list(read_table(path, "the manifest", _BY_FOLDER, ["file"]))
            except NoHeaderError:
                raise error from None
        rows, remarks = [], list[str]()
        for row in table:
            name = row.value("file", _file_name)
            beside = absolute(path.parent / name)
            key = _key(beside if os.path.lexists(beside) or source_exists(beside) else name)
            rows.append((row.place, key, beside, _line(row, remarks)))
        return cls(rows, remarks)

    def as_json(self) -> dict[str, Any]:
        """What `from_json` reads."""
        return {
            "rows": [
                (place, key, str(path), line.said.as_text(), line.study, line.columns)
                for key, (place, path, line) in self._rows.items()
            ]
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Manifest:
        """A manifest that an earlier run was given."""
        return cls(
            (place, tuple(key), Path(path), Line(Said.from_text(said), study, columns))
            for place, key, path, said, study, columns in stored["rows"]
        )

    def paths(self) -> list[Path]:
        """Every listed file and folder, for a run that is given no other input."""
        return [path for _, path, _ in self._rows.values()]

    def check(self, paths: Iterable[Path]) -> list[Path]:
        """Remark on each row that matches none of the paths; return those that exist nowhere."""
        found: dict[Key, Key] = {}
        for path in paths:
            for key, matched in self._matches(path):
                if found.setdefault(key, matched) != matched:
                    raise ApicalError(
                        f"{self._rows[key][0]} fits several files or folders; add its folder"
                    )
        unmatched = [row for key, row in self._rows.items() if key not in found]
        self.remarks += [f"{place} matches no input" for place, _, _ in unmatched]
        return [path for _, path, _ in unmatched if not source_exists(path)]

    def line(self, path: Path) -> Line | None:
        """What is said of a file: by its folders' rows, outermost first, and then by its own."""
        line = None
        for key, _ in self._matches(path):
            line = (line or Line()).under(self._rows[key][2])
        return line

    def _matches(self, path: Path) -> list[tuple[Key, Key]]:
        """The key of each row that names the file or one of its folders, with what it names."""
        parts, matches = _key(path), []
        for end in (n for n, part in enumerate(parts, 1) if part in self._ends):
            key = next((parts[n:end] for n in range(end) if parts[n:end] in self._rows), None)
            matches += [(key, parts[:end])] if key else []
        return matches


def parse_spacing(text: str) -> tuple[float, float]:
    """Millimetres a pixel: one number, or row and column as in `0.3x0.25`."""
    parts = re.split(r"\s*[x\u00d7;\\]\s*|,?\s+|,(?=\d*\.)", text.lower().replace("mm", "").strip())
    values = [number(part) for part in parts]
    if len(values) > 2 or min(values) <= 0:
        raise ApicalError("expected millimetres a pixel, as in 0.3, or 0.3x0.25 for row and column")
    return values[0], values[-1]


def _line(row: Row, remarks: list[str]) -> Line:
    others = {plain_name(heading): text for heading, text in row.others.items()}
    also = Row(
        row.place,
        {k: next((others[n] for n in names if n in others), "") for k, names in _ALSO_READ.items()},
    )
    body: dict[str, Any] = {}
    for name, parse in (("sex", _sex), ("height_cm", _height_cm), ("weight_kg", _weight_kg)):
        try:
            body[name] = also.optional(name, parse)
        except ApicalError as error:
            remarks.append(f"{error}; it is left unknown")
    study = row.optional("study", str)
    said = Said(
        row.optional("view", view_named),
        row.optional("spacing", parse_spacing),
        row.optional("fps", _within(0, 10_000, "frames a second")),
        row.optional("reference_ef", _within(1, 100, "an EF in percent", "%")),
        row.optional("reference_edv", _within(0, 2000, "millilitres", "ml")),
        row.optional("reference_esv", _within(0, 2000, "millilitres", "ml")),
        **body,
        stage=also.optional("stage", str),
        study=study and opaque_id(("manifest", folded(study))),
        patient=also.optional("patient", patient_tag),
    )
    return Line(said, study, {name: text.replace("\0", "") for name, text in row.others.items()})


def _within(low: float, high: float, meaning: str, unit: str = "") -> Callable[[str], float]:
    def parse(text: str) -> float:
        value = number(text.lower().removesuffix(unit))
        if not low < value < high:
            raise ApicalError(f"expected {meaning}, between {low} and {high}")
        return value

    return parse


def _sex(text: str) -> str:
    if sex := Body.plausible({"woman": "F", "man": "M"}.get(text.lower(), text), None, None).sex:
        return sex
    raise ApicalError("expected F or M")


def _height_cm(text: str) -> float:
    value = number(re.sub(r"c?m$", "", text.lower()))
    return _within(25, 250, "centimetres")(str(100 * value if value < 2.5 else value))


def _weight_kg(text: str) -> float:
    return _within(0.3, 400, "kilograms", "kg")(text)


def _file_name(text: str) -> Path:
    if not text or "\0" in text:
        raise ApicalError("expected a file's name")
    return Path(text.replace("\\", "/"))


def _key(path: Path) -> Key:
    return tuple(map(folded, path.parts))
