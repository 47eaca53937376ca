"""A manifest: what the user knows of each file."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from apical.batch.walk import absolute
from apical.core.errors import ApicalError
from apical.core.settings import View, view_named
from apical.io.table import Row, folded, number, read_table

_COLUMNS = {
    "file": ("filename", "filepath", "path", "source", "clip"),
    "study": ("study_id", "study_name", "exam"),
    "view": (),
    "spacing": ("spacing_mm", "pixel_spacing", "pixel_spacing_mm"),
    "fps": ("frame_rate",),
    "reference_ef": ("reference_ef_percent", "ref_ef", "ef_reference", "ef", "lvef", "reference"),
}


@dataclass(frozen=True)
class Facts:
    """One file's row."""

    study: str | None = None
    view: View | None = None
    spacing_mm: tuple[float, float] | None = None
    fps: float | None = None
    reference_ef: float | None = None


class Manifest:
    """A row names a file by its full path, from the manifest's folder, or by its path's end."""

    def __init__(self, path: Path) -> None:
        self._rows: dict[tuple[str, ...], tuple[Row, Facts, Path]] = {}
        self._found: dict[tuple[str, ...], Path] = {}
        for row in read_table(path, "the manifest", _COLUMNS, ["file"]):
            name = row.value("file", _file_name)
            beside = absolute(path.parent / name)
            key, facts = _key(beside if os.path.lexists(beside) else name), _facts(row)
            earlier, other, _ = self._rows.setdefault(key, (row, facts, beside))
            if other != facts:
                raise ApicalError(f"{row.place} differs from {earlier.place} on one file; keep one")
        if not self._rows:
            raise ApicalError("the manifest lists no file")

    def paths(self) -> list[Path]:
        """Every listed file, for a run that is given no other input."""
        return [path for _, _, path in self._rows.values()]

    def matched(self, paths: Iterable[Path]) -> Iterator[Path]:
        """The paths, checked against the rows, and then the listed files that are nowhere."""
        for path in paths:
            key = self._match(path)
            if key and self._found.setdefault(key, path) != path:
                raise ApicalError(f"{self._rows[key][0].place} fits several files; add its folder")
            yield path
        for key, (_, _, path) in self._rows.items():
            if key not in self._found and not os.path.lexists(path):
                yield path

    def facts(self, path: Path) -> Facts:
        """What is said of a file."""
        key = self._match(path)
        return self._rows[key][1] if key else Facts()

    def _match(self, path: Path) -> tuple[str, ...] | None:
        parts = _key(path)
        return next((parts[n:] for n in range(len(parts)) if parts[n:] in self._rows), None)


def parse_spacing(text: str) -> tuple[float, float]:
    """Millimetres a pixel: one number, or row and column as in `0.3x0.25`."""
    parts = re.split(r"\s*[x\u00d7;\\]\s*|,?\s+|,(?=\d*\.)", text.lower().replace("mm", "").strip())
    values = [number(part) for part in parts]
    if len(values) > 2 or min(values) <= 0:
        raise ApicalError("expected millimetres a pixel, as in 0.3, or 0.3x0.25 for row and column")
    return values[0], values[-1]


def _facts(row: Row) -> Facts:
    return Facts(
        row.optional("study", folded),
        row.optional("view", view_named),
        row.optional("spacing", parse_spacing),
        row.optional("fps", _within(0, 10_000, "frames a second")),
        row.optional("reference_ef", _within(1, 100, "an EF in percent")),
    )


def _within(low: float, high: float, meaning: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        value = number(text.removesuffix("%"))
        if not low < value < high:
            raise ApicalError(f"expected {meaning}, between {low} and {high}")
        return value

    return parse


def _file_name(text: str) -> Path:
    if not text or "\0" in text:
        raise ApicalError("expected a file's name")
    return Path(text.replace("\\", "/"))


def _key(path: Path) -> tuple[str, ...]:
    return tuple(map(folded, path.parts))
