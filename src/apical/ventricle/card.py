"""A model folder: the ONNX graph, its weights for fine-tuning, and the settings it needs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apical.core.errors import ApicalError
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
    preprocessing: Preprocessing
    architecture: dict[str, Any]
    training: dict[str, Any]


def read_card(model: str | Path | None = None) -> Card:
    """Describe the model in a folder, or by default, or as `bundled`, the bundled one."""
    folder = BUNDLED if model in (None, "bundled") else Path(str(model))
    if folder.name in (CARD, GRAPH):
        folder = folder.parent
    try:
        stored = json.loads((folder / CARD).read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise ApicalError("the model was made by a later release of Apical; upgrade Apical")
        preprocessing = Preprocessing(**stored["preprocessing"])
        return Card(
            folder, stored["sha256"], preprocessing, stored["architecture"], stored["training"]
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ApicalError(
            f"found no readable {CARD} in {folder}; give a folder that `apical train` wrote"
        ) from error
