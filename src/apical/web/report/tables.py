"""The CSV tables: their columns, and how a cell is written."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from apical.core.atomic import replacing
from apical.measure.quantities import CLIP_QUANTITIES, STUDY_QUANTITIES


def _with_the_rest(columns: str, quantities: Iterable[Any]) -> tuple[str, ...]:
    """These columns, and then each quantity that they lack. Columns keep their places for good."""
    return tuple(dict.fromkeys([*columns.split(), *(each.name for each in quantities)]))


_EXCURSIONS = """mapse_septal_mm mapse_lateral_mm mapse_percent mapse_septal_percent
    mapse_lateral_percent"""
CLIP_COLUMNS = _with_the_rest(
    f"""source status reason view frames beats heart_rate_bpm ef_percent ef_area_percent
    ef_annulus_percent edv_ml esv_ml mapse_mm stroke_volume_ml {_EXCURSIONS} ef_sd_percent ed_frame
    es_frame confidence reference_ef_percent notes clip_id study_id duplicate decision corrected
    file findings guessed_segments reader ef_low_percent ef_high_percent""",
    CLIP_QUANTITIES,
)
BEAT_COLUMNS = _with_the_rest(
    f"""clip_id beat ed_frame es_frame excluded heart_rate_bpm ef_percent ef_area_percent
    ef_annulus_percent edv_ml esv_ml stroke_volume_ml mapse_mm {_EXCURSIONS} corrected beat_id""",
    CLIP_QUANTITIES,
)
STUDY_COLUMNS = _with_the_rest(
    """study_id status reason method ef_percent edv_ml esv_ml stroke_volume_ml la_volume_ml
    la_method ase_band a4c_clip_id a2c_clip_id notes files measured_clips reference_ef_percent
    corrected study stage findings clips_used files_used reference_edv_ml reference_esv_ml sex
    bsa_m2 ef_low_percent ef_high_percent a4c_ef_percent a2c_ef_percent""",
    STUDY_QUANTITIES,
)
IDENTITY_COLUMNS = ("patient_id", "study_date", "accession")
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
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, float):
        decimals = 2 if column.endswith(_COARSE_UNITS) else 4
        return round(value, decimals) + 0.0 if math.isfinite(value) else None
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value
