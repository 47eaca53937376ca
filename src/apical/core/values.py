"""Measured values as attributes that `dir` and a type checker can see.

`measure.quantities` says how each is worked out, and a test keeps the two lists in step.
"""

from collections.abc import Mapping
from typing import Self, overload


class _Value:
    """An attribute that reads its own name from the owner's `values`."""

    def __set_name__(self, _owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, holder: None, _owner: type) -> Self: ...
    @overload
    def __get__(self, holder: Values, _owner: type) -> float | None: ...
    def __get__(self, holder: Values | None, _owner: type) -> Self | float | None:
        return self if holder is None else holder.values.get(self._name)


class Values:
    """What a beat, a clip and a study all have. A value that is unknown is None."""

    values: Mapping[str, float | None]
    """The same, by name."""

    heart_rate_bpm = _Value()
    ef_percent = _Value()
    edv_ml = _Value()
    esv_ml = _Value()
    stroke_volume_ml = _Value()
    strain_percent = _Value()
    la_volume_ml = _Value()
    la_emptying_percent = _Value()
    la_strain_percent = _Value()


class ClipValues(Values):
    """What only a beat or a clip has."""

    ef_area_percent = _Value()
    ef_annulus_percent = _Value()
    mapse_mm = _Value()
    mapse_septal_mm = _Value()
    mapse_lateral_mm = _Value()
    mapse_percent = _Value()
    mapse_septal_percent = _Value()
    mapse_lateral_percent = _Value()
    length_mm = _Value()
    annulus_ed_mm = _Value()
    annulus_es_mm = _Value()


class StudyValues(Values):
    """What only a study has."""

    edv_ml_m2 = _Value()
    esv_ml_m2 = _Value()
    la_volume_ml_m2 = _Value()
