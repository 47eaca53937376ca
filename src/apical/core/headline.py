"""A clip's or a study's main values on one line."""

from collections.abc import Mapping
from typing import Any

_FORMS = {
    "ef_percent": "EF {ef_percent:.0f} %",
    "ef_low_percent": "90 % interval {ef_low_percent:.0f} to {ef_high_percent:.0f}",
    "edv_ml": "EDV {edv_ml:.0f} mL",
    "esv_ml": "ESV {esv_ml:.0f} mL",
    "strain_percent": "strain {strain_percent:.1f} %",
    "heart_rate_bpm": "{heart_rate_bpm:.0f} bpm",
    "ef_annulus_percent": "EF from the annulus {ef_annulus_percent:.0f} %",
}


def headline(values: Mapping[str, Any]) -> str:
    """Those of the main values that are known."""
    known = (form for name, form in _FORMS.items() if values.get(name) is not None)
    return ", ".join(form.format(**values) for form in known)
