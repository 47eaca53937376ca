"""A table of clips whose view is known, for teaching and scoring view recognition."""

import re
from dataclasses import dataclass
from pathlib import Path

from apical.core import views
from apical.core.errors import ApicalError
from apical.core.table import folded, read_table
from apical.core.views import View, view_named

_COLUMNS = {
    "file": ("filename", "path"),
    "view": (),
    "licence": ("license",),
    "origin": ("source",),
    "patient": (),
}
_CLASSES = {
    views.OUTFLOW: ("a5c", "5ch"),
    views.OTHER_HEART: ("plax", "psax", "subcostal", "suprasternal", "heart"),
    views.NOT_A_HEART: ("lung", "ivc", "abdomen", "other"),
}


@dataclass(frozen=True)
class ViewClip:
    """One row of the table."""

    path: Path
    view: int
    """An index into `VIEW_CLASSES`."""
    source: str
    """Its patient, or else the web site or the person that it came from. Validation leaves out
    whole sources."""
    licence: str
    long_axis: bool = False
    """It is a parasternal long axis."""

    @property
    def trainable(self) -> bool:
        """Whether its licence can be mixed with CAMUS's, which CC BY-SA cannot."""
        return not re.search(r"\bBY[- ]SA\b", self.licence, re.IGNORECASE)


def view_clips(table: Path) -> list[ViewClip]:
    """The table's clips. Files are named from the table's folder."""
    clips = []
    for row in read_table(table, "the table of views", _COLUMNS, ["file", "view"]):
        path = table.parent / row.text("file").replace("\\", "/")
        if not path.is_file():
            raise ApicalError(f"{row.place}: found no such file")
        site = re.search(r"([a-z0-9-]+\.(?:com|org|net|edu))\b", folded(row.text("origin")))
        source = folded(row.text("patient")) or (site[1] if site else folded(row.text("origin")))
        view, long_axis = row.value("view", _view_class), folded(row.text("view")) == "plax"
        clips.append(ViewClip(path, view, source, row.text("licence"), long_axis))
    if not clips:
        raise ApicalError("the table of views lists no clip")
    return clips


def view_class(view: View) -> int:
    """The index in `VIEW_CLASSES` of a view that is measured."""
    return list(views.VIEW_CLASSES).index(view) if view in views.PLANES else views.OUTFLOW


def _view_class(text: str) -> int:
    for index, names in _CLASSES.items():
        if folded(text) in names:
            return index
    try:
        return view_class(view_named(text))
    except ApicalError:
        names = tuple(name for each in _CLASSES.values() for name in each)
        raise ApicalError(f"expected a4c, a2c, a3c, {', '.join(names)}") from None
