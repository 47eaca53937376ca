"""The levels of doubt that depend on a model. They are stored with it, and with each result."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Levels:
    """Training sets these from validation patients. The defaults serve a model of format 1."""

    patients: int = 0
    """How many validation patients set the levels; 0 where they were taken from another model."""
    confidence: tuple[float, float] = (0.9, 0.93)
    """Below the first the network's confidence refuses a clip; below the second it is a doubt."""
    agreement: tuple[float, float] = (0.6, 0.85)
    """The same for the cavity's Dice between the wide and the close look."""
    guessed: float = 0.6
    """A clip is doubted where two neighbouring wall segments are both more hidden than this."""
    dim: float = 1.0
    """It is doubted too where the whole wall is, on average, more hidden than this."""
    unseen: float = 0.55
    """A clip is refused where the whole wall is, on average, more hidden than this."""
    atrium: float = 0.9
    """Below this confidence in the atrium's outline, no value is taken from it."""
    interval_weights: tuple[float, ...] = (6.9, 1.3, 0.6)
    """The log of the EF interval's half-width is their product with `interval_features`."""
    biplane_share: float = 0.8
    """A biplane interval's width, over that of its two views."""
    wide_interval: float = 30.0
    """The width, in points of EF, above which an interval marks a clip for review."""
    apical: tuple[float, float, float] = (0.25, 0.8, 0.93)
    """For the probability of an apical view: below the first in every sampled frame, a clip is
    refused without being outlined; below the second it is refused; below the third, doubted."""
    outflow_weight: float = 20.0
    """Turns the view network's odds for an aortic outflow into a likelihood ratio."""
    outflow_floor: float = 1.0
    """That ratio's least value for an A4C. At 1, no picture plainly shows four chambers."""

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Levels:
        """Levels from JSON values."""
        known = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
        values: dict[str, Any] = {k: tuple(v) if type(v) is list else v for k, v in known.items()}
        return cls(**values)
