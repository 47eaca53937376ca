"""The tables' columns."""

from collections.abc import Iterable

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


def _with_the_rest(columns: str, quantities: Iterable[Quantity]) -> tuple[str, ...]:
    """These columns, and then each quantity that they lack. Columns keep their places for good."""
    return tuple(dict.fromkeys([*columns.split(), *(each.name for each in quantities)]))


_EXCURSIONS = """mapse_septal_mm mapse_lateral_mm mapse_percent mapse_septal_percent
    mapse_lateral_percent"""
_LATER = "strain_percent length_mm annulus_ed_mm annulus_es_mm la_volume_ml la_emptying_percent"
CLIP_COLUMNS = _with_the_rest(
    f"""source status reason view frames beats heart_rate_bpm ef_percent ef_area_percent
    ef_annulus_percent edv_ml esv_ml mapse_mm stroke_volume_ml {_EXCURSIONS} ef_sd_percent ed_frame
    es_frame confidence reference_ef_percent notes clip_id study_id duplicate decision corrected
    file findings guessed_segments reader ef_low_percent ef_high_percent
    {_LATER} hinges""",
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
    bsa_m2 ef_low_percent ef_high_percent a4c_ef_percent a2c_ef_percent heart_rate_bpm
    strain_percent la_emptying_percent edv_ml_m2 esv_ml_m2 la_volume_ml_m2 a3c_clip_id
    a3c_clips_used""",
    STUDY_VALUES,
)
IDENTITY_COLUMNS = ("patient_id", "study_date", "accession")
