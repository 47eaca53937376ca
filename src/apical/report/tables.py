"""The CSV tables."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from apical.core.measurement import QUANTITIES
from apical.io.atomic import replacing

_FIRST = (
    *("source", "status", "reason", "view", "frames", "beats", "heart_rate_bpm", "ef_percent"),
    *("ef_area_percent", "ef_annulus_percent", "edv_ml", "esv_ml", "mapse_mm"),
)
CLIP_COLUMNS = (
    *_FIRST,
    *(name for name in QUANTITIES if name not in _FIRST),
    *("ef_sd_percent", "ed_frame", "es_frame", "confidence", "reference_ef_percent", "notes"),
    *("clip_id", "study_id", "duplicate", "decision", "corrected"),
)
BEAT_COLUMNS = ("clip_id", "beat", "ed_frame", "es_frame", "excluded", *QUANTITIES, "corrected")
_FORMULA_STARTS = ("=", "+", "-", "@")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Replace a table in one step. An unknown value is an empty cell."""
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_cell(row.get(name), name) for name in columns] for row in rows)


def _cell(value: object, column: str) -> object:
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, float):
        return round(value, 2 if column.endswith(("percent", "ml", "mm", "bpm")) else 4) + 0.0
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
