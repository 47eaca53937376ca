"""The tables' columns."""

from collections.abc import Iterable, Mapping
from typing import Any

from apical.core.views import PLANES, VIEWS
from apical.measure.quantities import CLIP_QUANTITIES, STUDY_QUANTITIES, Quantity


def _of_views(name: str, label: str) -> Quantity:
    """A percentage that a study works out from its views, and not from one heart's sizes."""
    return Quantity(name, label, "%", lambda _: None, ("study",), 1)


STUDY_VALUES = (
    *STUDY_QUANTITIES,
    *(_of_views(f"{view.lower()}_ef_percent", f"{view} ejection fraction") for view in PLANES),
    *(_of_views(f"{view.lower()}_strain_percent", f"{view} outline strain") for view in VIEWS),
    _of_views("strain_three_view_percent", "Three-view outline strain"),
)
QUANTITIES = {each.name: each for each in (*CLIP_QUANTITIES, *STUDY_VALUES)}
"""Every measured column of any table, by its name."""


IDENTITY_COLUMNS = ("patient_id", "study_date", "accession")
"""Those of a study's columns that only `--identify` adds."""
_WITH_AUTOMATIC = (
    *("status", "method", "view", "heart_rate_bpm", "ef_percent", "edv_ml", "esv_ml"),
    *("stroke_volume_ml", "strain_percent", "la_volume_ml", "la_emptying_percent"),
    "la_strain_percent",
)


def automatic_cells(values: Mapping[str, Any]) -> dict[str, Any]:
    """The cells that keep the main values as they were before any correction."""
    return {f"automatic_{name}": values[name] for name in _WITH_AUTOMATIC if name in values}


def _in_order(first: str, quantities: Iterable[Quantity], last: str) -> tuple[str, ...]:
    """The first columns, each quantity that they lack, and the last ones."""
    return tuple(dict.fromkeys([*first.split(), *(q.name for q in quantities), *last.split()]))


def _beside_automatic(columns: Iterable[str]) -> tuple[str, ...]:
    """Each main value followed by its interval, if it has one, and then by its automatic value."""
    order = list(columns)
    for name in (each for each in _WITH_AUTOMATIC if each in order):
        after = "ef_high_percent" if name == "ef_percent" else name
        order.insert(order.index(after) + 1, f"automatic_{name}")
    return tuple(order)


# A reader's order: who and when, the status and who decided it, the values, and then their sources.
_EF = "ef_percent ef_low_percent ef_high_percent reference_ef_percent"
_DECIDED = "decision reader rejection rejection_words corrected"
CLIP_COLUMNS = _beside_automatic(
    _in_order(
        f"""source file clip_id study_id status reason {_DECIDED} view beats heart_rate_bpm {_EF}
        ef_sd_percent edv_ml esv_ml stroke_volume_ml strain_percent la_volume_ml
        la_emptying_percent la_strain_percent""",
        CLIP_QUANTITIES,
        "hinges guessed_segments confidence frames ed_frame es_frame duplicate notes findings",
    )
)
BEAT_COLUMNS = _in_order(
    """clip_id beat beat_id ed_frame es_frame excluded corrected heart_rate_bpm ef_percent edv_ml
    esv_ml stroke_volume_ml strain_percent""",
    CLIP_QUANTITIES,
    "",
)
STUDY_COLUMNS = _beside_automatic(
    _in_order(
        f"""study_id study stage sex bsa_m2 status reason {_DECIDED} loops_chosen method
        heart_rate_bpm {_EF} ase_band a4c_ef_percent a2c_ef_percent edv_ml reference_edv_ml
        edv_ml_m2 esv_ml reference_esv_ml esv_ml_m2 stroke_volume_ml strain_percent
        strain_three_view_percent a4c_strain_percent a2c_strain_percent a3c_strain_percent
        la_method la_volume_ml la_volume_ml_m2""",
        STUDY_VALUES,
        """files measured_clips files_used clips_used a3c_clips_used a4c_clip_id a2c_clip_id
        a3c_clip_id notes findings""",
    )
)
