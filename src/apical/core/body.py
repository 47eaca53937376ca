"""The patient's sex and size, by which volumes are indexed and judged."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from numbers import Real

from apical.core.errors import ApicalError

_HEIGHTS_CM, _WEIGHTS_KG, _MASS_INDEXES = (25, 250), (0.3, 400), (5, 120)


@dataclass(frozen=True)
class Body:
    """Each part is None where it is unknown."""

    sex: str | None = None
    """Either "F" or "M"."""
    height_cm: float | None = None
    weight_kg: float | None = None

    def __post_init__(self) -> None:
        if self.sex not in (None, "F", "M"):
            raise ApicalError('expected sex as "F" or "M"; leave it out where it is neither')
        for name, (low, high) in ("height_cm", _HEIGHTS_CM), ("weight_kg", _WEIGHTS_KG):
            if (value := getattr(self, name)) is not None and _within(value, low, high) is None:
                raise ApicalError(
                    f"expected {name} as a number from {low} to {high}; check its unit, or leave "
                    "it out where it is unknown"
                )

    @classmethod
    def plausible(cls, sex: str | None, height_cm: float | None, weight_kg: float | None) -> Body:
        """A body from a record's values, without those that no patient could have.

        A height and a weight that cannot go together are both dropped, since either may be wrong.
        """
        height, weight = _within(height_cm, *_HEIGHTS_CM), _within(weight_kg, *_WEIGHTS_KG)
        if height and weight and _within(weight / (height / 100) ** 2, *_MASS_INDEXES) is None:
            height = weight = None
        sex = (sex or "").strip().upper()
        return cls(sex[0] if sex in ("F", "M", "FEMALE", "MALE") else None, height, weight)

    @classmethod
    def agreed(cls, *witnesses: Iterable[object]) -> Body:
        """Each part from the first set of records that states it, provided that they agree."""
        sets, parts = [list(each) for each in witnesses], {}
        for name in (field.name for field in fields(cls)):
            stated = ({getattr(one, name) for one in each} - {None} for each in sets)
            values = next(filter(None, stated), set())
            parts[name] = values.pop() if len(values) == 1 else None
        return cls.plausible(**parts)


def _within(value: object, low: float, high: float) -> float | None:
    return float(value) if isinstance(value, Real) and low <= float(value) <= high else None
