"""What a user can say about how one clip is analysed."""

import re
from dataclasses import dataclass
from typing import Literal

from apical.core.errors import ApicalError

type View = Literal["A4C", "A2C"]
type Status = Literal["ok", "review", "refused", "failed"]
MEASURED = ("ok", "review")


@dataclass(frozen=True)
class Settings:
    """Everything but the file and the model that decides a clip's outputs."""

    view: View | None = None
    spacing_mm: tuple[float, float] | None = None
    fps: float | None = None
    unsupervised: bool = False
    video: bool = False
    decomposition: bool = False


def view_named(name: str) -> View:
    """A view from any usual spelling, such as `4ch` or `Apical two-chamber`."""
    spelled = (
        re.sub(r"[\W_]", "", name.lower() if isinstance(name, str) else "")
        .replace("four", "4")
        .replace("two", "2")
    )
    match = re.fullmatch(r"(?:a|ap|apical)?([24])(?:c|ch|chambers?)?", spelled)
    if not match:
        raise ApicalError("expected the view A4C or A2C, as text")
    return "A4C" if match[1] == "4" else "A2C"
