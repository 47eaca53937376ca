"""What a user can say about how one clip is analysed."""

from dataclasses import dataclass
from typing import Literal

from apical.core.views import View as View

type Status = Literal["ok", "review", "refused", "failed"]
MEASURED = ("ok", "review")


@dataclass(frozen=True)
class Settings:
    """Everything but the file and the model that decides a clip's outputs."""

    view: View | None = None
    spacing_mm: tuple[float, float] | None = None
    fps: float | None = None
    unsupervised: bool = False
    mirrored: bool | None = None
    """Whether the laboratory shows the left ventricle on the left; None where nobody has said."""
