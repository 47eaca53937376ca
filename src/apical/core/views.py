"""The apical views that are measured, and the kinds of picture that the view network knows."""

import re
from dataclasses import dataclass
from typing import Literal

from apical.core.errors import ApicalError

type View = Literal["A4C", "A2C", "A3C"]


@dataclass(frozen=True)
class ViewKind:
    """What is particular to one view."""

    title: str
    walls: tuple[str, str]
    """The walls, and the hinges at their bases, as they usually lie from left to right."""
    anterior_leaflet: str
    """The wall whose hinge carries the anterior leaflet."""
    gives_ef: bool
    """Whether it is one of the two planes of the method of disks, and so gives EF and volumes."""
    spellings: str


VIEWS: dict[View, ViewKind] = {
    "A4C": ViewKind("an apical four-chamber view", ("septal", "lateral"), "septal", True, "4|four"),
    "A2C": ViewKind(
        "an apical two-chamber view", ("inferior", "anterior"), "anterior", True, "2|two"
    ),
    "A3C": ViewKind(
        "an apical three-chamber view",
        ("inferolateral", "anteroseptal"),
        "anteroseptal",
        False,
        "3|three|(?<=a)p?lax|(?<=apical)(?:lax|longaxis)",
    ),
}
PLANES: tuple[View, ...] = tuple(view for view, kind in VIEWS.items() if kind.gives_ef)

VIEW_CLASSES = {
    "A4C": VIEWS["A4C"].title,
    "A2C": VIEWS["A2C"].title,
    "outflow": "an apical three- or five-chamber view",
    "heart": "another view of the heart",
    "other": "something other than a heart",
}
"""The view network's outputs, in order. It sees each clip turned to look like an A4C or an A2C."""
A4C, A2C, OUTFLOW, OTHER_HEART, NOT_A_HEART = range(len(VIEW_CLASSES))


def view_named(name: str) -> View:
    """A view from any usual spelling, such as `4ch` or `Apical two-chamber`."""
    spelled = re.sub(r"[\W_]", "", name.lower() if isinstance(name, str) else "")
    for view, kind in VIEWS.items():
        if re.fullmatch(rf"(?:a|ap|apical)?(?:{kind.spellings})(?:c|ch|chambers?)?", spelled):
            return view
    raise ApicalError(f"expected one of the views {', '.join(VIEWS)}, as text")
