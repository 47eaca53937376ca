"""A manifest: what the user knows of each file, or of each folder's files."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from apical.assess.dates import DATE_COLUMNS
from apical.assess.grouping import Identity, is_stage
from apical.cine.sources import source_exists
from apical.core.body import Body
from apical.core.errors import ApicalError
from apical.core.table import NoHeaderError, Row, folded, number, plain_name, read_table
from apical.core.views import view_named
from apical.results.files import Given, Reference, Said, merged
from apical.results.layout import opaque_id
from apical.run.walk import absolute, source_text

_COLUMNS = {
    "file": ("filename", "filepath", "path", "source", "clip"),
    "study": ("study_id", "study_name", "exam"),
    "view": (),
    "mirrored": (),
    "spacing": ("spacing_mm", "pixel_spacing", "pixel_spacing_mm"),
    "fps": ("frame_rate",),
}
_BARE_REFERENCES = {
    "ef_percent": ("ef", "lvef", "reference"),
    "edv_ml": ("edv", "edv_ml", "lvedv"),
    "esv_ml": ("esv", "esv_ml", "lvesv"),
}
_ALSO_READ = {
    "sex": ("sex", "gender", "patientsex"),
    "height_cm": ("height", "heightcm", "heightm"),
    "weight_kg": ("weight", "weightkg"),
    "stage": ("stressstage", "stage"),
    "patient": ("patient", "patientid", "subject", "subjectid", "participant", "participantid"),
    "visit": ("visit", "visitname", "visitnumber", "timepoint", *DATE_COLUMNS),
}
"""Columns that come back as they were written, and are used where they can be understood."""
_YES, _NO = ("yes", "y", "true", "1", "x", "mirrored"), ("no", "n", "false", "0")
type Key = tuple[str, ...]


class Line(Struct, frozen=True):
    """One row of a manifest."""

    place: str
    key: Key
    """The parts of the path that it names, or of that path's end."""
    path: str
    said: Said


class Manifest:
    """A row names a file or a folder: in full, from the manifest's folder, or by its path's end."""

    def __init__(self, lines: Iterable[Line], remarks: Iterable[str] = ()) -> None:
        self.remarks = list(remarks)
        """What the user should know of the manifest. Each names a row, and never its text."""
        self._stages: dict[Key, dict[str, Line]] = defaultdict(dict)
        for line in lines:
            first = self._stages[line.key].setdefault(folded(line.said.stage or ""), line)
            if _understood(first.said) != _understood(line.said):
                raise ApicalError(f"{line.place} differs from {first.place} on one file; keep one")
            if first.said.columns != line.said.columns:
                self.remarks.append(
                    f"{line.place} repeats the file of {first.place}, whose cells stand"
                )
        self.lines = [line for each in self._stages.values() for line in each.values()]
        if not self.lines:
            raise ApicalError("the manifest lists no file")
        self._ends = {key[-1] for key in self._stages if key}
        self._matched: set[Key] = set()
        self._used: set[str] = set()

    @classmethod
    def read(cls, path: Path) -> Manifest:
        """The manifest in a table."""
        references = _reference_columns()
        columns = _COLUMNS | dict(references.values())
        try:
            table = list(read_table(path, "the manifest", columns, ["file"]))
        except NoHeaderError as error:
            try:
                columns["file"] = ("folder", "directory")
                table = list(read_table(path, "the manifest", columns, ["file"]))
            except NoHeaderError:
                raise error from None
        lines, remarks = [], list[str]()
        for row in table:
            name = row.value("file", _file_name)
            beside = absolute(path.parent / name)
            key = _key(beside if os.path.lexists(beside) or source_exists(beside) else name)
            said = _said(row, remarks)
            given = {
                quantity: Reference(value, opaque_id(key, said.stage))
                for quantity, (column, _) in references.items()
                if row.text(column) and (value := row.optional(column, _reference(quantity)))
            }
            said = structs.replace(said, references=given)
            lines.append(Line(row.place, key, source_text(beside), said))
        return cls(lines, remarks)

    def paths(self) -> list[Path]:
        """Every listed file and folder, for a run that is given no other input."""
        return [Path(line.path) for line in self.lines]

    def check(self, paths: Iterable[Path]) -> None:
        """Raise `ApicalError` if a row fits several of the paths, or of their folders."""
        found: dict[Key, Key] = {}
        for path in paths:
            for key, matched in self._matches(path):
                if found.setdefault(key, matched) != matched:
                    place = next(iter(self._stages[key].values())).place
                    raise ApicalError(f"{place} fits several files or folders; add its folder")

    def said_of(self, path: str, who: Identity) -> Said | None:
        """What is said of a file: by its folders' rows, outermost first, and then by its own.

        A row with a stage speaks of that stage. The exam's other stages take only its name, its
        patient and its settings from it.
        """
        said, parts = [], _key(Path(path))
        for key, matched in self._matches(Path(path)):
            self._matched.add(key)
            staged = [line for stage, line in self._stages[key].items() if stage]
            meant = [line for line in staged if who.stage and is_stage(line.said.stage or "", who)]
            if len(staged) == 1 and (not who.stage or matched == parts):
                meant = staged
            others = [_of_the_exam(line.said) for line in staged]
            said += others[:1] if all(each == others[0] for each in others) else []
            for line in filter(None, (self._stages[key].get(""), *meant)):
                self._used.add(line.place)
                said.append(line.said)
        if not said:
            return None
        whole = merged(Said(path), *said)
        # The header's own spelling stands, so that all of a stage's files have the same one.
        same = who.stage and whole.stage and is_stage(whole.stage, who)
        return structs.replace(whole, stage=None) if same else whole

    def unused(self) -> list[str]:
        """The paths that exist nowhere. Each row that spoke of no file so far gets a remark."""
        for line in self.lines:
            if line.key not in self._matched:
                self.remarks.append(f"{line.place} matches no input")
            elif line.place not in self._used:
                self.remarks.append(f"{line.place} names a stage that none of its files has")
        unmatched = (line.path for line in self.lines if line.key not in self._matched)
        return sorted({path for path in unmatched if not source_exists(Path(path))})

    def _matches(self, path: Path) -> list[tuple[Key, Key]]:
        """The key of each row that names the file or one of its folders, with what it names."""
        parts, matches = _key(path), []
        for end in (n for n, part in enumerate(parts, 1) if part in self._ends):
            key = next((parts[n:end] for n in range(end) if parts[n:end] in self._stages), None)
            matches += [(key, parts[:end])] if key else []
        return matches


def parse_spacing(text: str) -> tuple[float, float]:
    """Millimetres a pixel: one number, or row and column as in `0.3x0.25`."""
    parts = re.split(r"\s*[x\u00d7;\\]\s*|,?\s+|,(?=\d*\.)", text.lower().replace("mm", "").strip())
    values = [number(part) for part in parts]
    if len(values) > 2 or min(values) <= 0:
        raise ApicalError("expected millimetres a pixel, as in 0.3, or 0.3x0.25 for row and column")
    return values[0], values[-1]


def also_read(place: str, columns: Mapping[str, str]) -> Row:
    """Those of a row's own columns that Apical understands too, by its names for them."""
    plain = {plain_name(heading): text for heading, text in columns.items()}
    found = {k: (plain[n] for n in names if n in plain) for k, names in _ALSO_READ.items()}
    return Row(place, {name: next(filter(None, texts), "") for name, texts in found.items()})


def _said(row: Row, remarks: list[str]) -> Said:
    also = also_read(row.place, row.others)
    body: dict[str, Any] = {}
    for name, parse in (("sex", _sex), ("height_cm", _height_cm), ("weight_kg", _weight_kg)):
        try:
            body[name] = also.optional(name, parse)
        except ApicalError as error:
            remarks.append(f"{error}; it is left unknown")
    study = row.optional("study", str)
    return Said(
        study=study,
        group=study and opaque_id(("manifest", folded(study))),
        patient=also.optional("patient", str),
        visit=also.optional("visit", str),
        stage=also.optional("stage", str),
        **body,
        given=Given(
            row.optional("view", view_named),
            row.optional("spacing", parse_spacing),
            row.optional("fps", _within(0, 10_000, "frames a second")),
            row.optional("mirrored", _yes_or_no),
        ),
        columns={name: text.replace("\0", "") for name, text in row.others.items()},
    )


def _understood(said: Said) -> Said:
    """What two rows on one file must agree on."""
    return structs.replace(said, study=None, stage=None, columns={})


def _of_the_exam(said: Said) -> Said:
    given = structs.replace(said.given, view=None)
    return structs.replace(said, stage=None, given=given, references={}, columns={})


def _reference_columns() -> dict[str, tuple[str, tuple[str, ...]]]:
    """For each quantity, the column of its references and that column's other spellings."""
    from apical.results.columns import QUANTITIES  # It imports NumPy.

    bare = {name: re.sub(r"_(percent|ml|mm|bpm)$", "", name) for name in QUANTITIES}
    columns = {}
    for name, short in bare.items():
        # A unit may be left out where only one quantity is meant.
        short = short if list(bare.values()).count(short) == 1 else name
        forms = ("reference_{}", "ref_{}", "{}_reference")
        spellings = (form.format(each) for each in (name, short) for form in forms)
        columns[name] = f"reference_{short}", (*spellings, *_BARE_REFERENCES.get(name, ()))
    return columns


def _reference(quantity: str) -> Callable[[str], float]:
    if "strain" in quantity and not quantity.startswith("la_"):
        # The wall shortens, and laboratories give that with its minus sign or without.
        size = _within(1, 60, "a strain in percent", "%")
        return lambda text: -size(text.lstrip("-\u2212"))
    if re.search(r"(^|c_)ef_", quantity):
        return _within(1, 100, "an EF in percent", "%")
    unit = quantity.rpartition("_")[2].replace("percent", "%").replace("m2", "ml/m2")
    return _within(0, 2000, f"a value in {unit}", unit)


def _yes_or_no(text: str) -> bool:
    if text.lower() not in (*_YES, *_NO):
        raise ApicalError("expected yes or no")
    return text.lower() in _YES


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
