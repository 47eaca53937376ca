"""A table of clips whose view is known, for teaching and scoring view recognition."""

import re
from dataclasses import dataclass
from pathlib import Path

from apical.core import views
from apical.core.errors import ApicalError
from apical.core.settings import view_named
from apical.core.table import folded, read_table

_COLUMNS = {
    "file": ("filename", "path"),
    "view": (),
    "licence": ("license",),
    "origin": ("source",),
}
_CLASSES = {
    views.OUTFLOW: ("a3c", "a5c", "3ch", "5ch", "aplax"),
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
    """The web site or the person that it came from. Validation leaves out whole sources."""
    licence: str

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
        source = site[1] if site else folded(row.text("origin"))
        clips.append(ViewClip(path, row.value("view", _view_class), source, row.text("licence")))
    if not clips:
        raise ApicalError("the table of views lists no clip")
    return clips


def _view_class(text: str) -> int:
    for index, names in _CLASSES.items():
        if folded(text) in names:
            return index
    try:
        return list(views.VIEW_CLASSES).index(view_named(text))
    except ApicalError:
        names = tuple(name for each in _CLASSES.values() for name in each)
        raise ApicalError(f"expected a4c, a2c, {', '.join(names)}") from None
