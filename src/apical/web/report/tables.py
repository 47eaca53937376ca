"""Write a table as CSV."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from apical.core.atomic import replacing

_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_COARSE_UNITS = ("percent", "ml", "mm", "bpm", "m2", "row", "col")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Replace a table in one step. An unknown value is an empty cell."""
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_cell(name, "") for name in columns)
        writer.writerows([_cell(row.get(name), name) for name in columns] for row in rows)


def _cell(value: object, column: str) -> object:
    if value is None:
        return None
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, float):
        decimals = 2 if column.endswith(_COARSE_UNITS) else 4
        return round(value, decimals) + 0.0 if math.isfinite(value) else None
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value
