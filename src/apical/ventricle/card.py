"""A model folder: the ONNX graph, its weights for fine-tuning, and the settings it needs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from apical.core.errors import ApicalError

if TYPE_CHECKING:
    from apical.sector.crop import Preprocessing

BUNDLED = Path(__file__).parent / "weights"
CARD, GRAPH, WEIGHTS = "model.json", "model.onnx", "model.safetensors"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Card:
    """The content of `model.json`."""

    folder: Path
    sha256: str
    """The checksum of the ONNX graph, which names the model in every result."""
    architecture: dict[str, Any]
    training: dict[str, Any]
    _preprocessing: dict[str, Any]

    @property
    def preprocessing(self) -> "Preprocessing":
        """How frames are prepared. Imported on use, since a run's main process needs no OpenCV."""
        from apical.sector.crop import Preprocessing

        return Preprocessing(**self._preprocessing)


def read_card(model: str | Path | None = None) -> Card:
    """Describe the model in a folder, or by default, or as `bundled`, the bundled one."""
    folder = BUNDLED if model in (None, "bundled") else Path(str(model))
    if folder.name in (CARD, GRAPH):
        folder = folder.parent
    try:
        stored = json.loads((folder / CARD).read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise ApicalError("the model was made by a later release of Apical; upgrade Apical")
        names = ("sha256", "architecture", "training", "preprocessing")
        return Card(folder, *(stored[name] for name in names))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ApicalError(
            f"found no readable {CARD} in {folder}; give a folder that `apical train` wrote"
        ) from error
