"""A model folder: the ONNX graphs, the weights for fine-tuning, and the settings they need."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from apical.core.errors import ApicalError
from apical.core.levels import Levels

if TYPE_CHECKING:
    from apical.cine.crop import Preprocessing

BUNDLED = Path(__file__).parent / "weights"
CARD, GRAPH, WEIGHTS, VIEW_GRAPH = "model.json", "model.onnx", "model.safetensors", "views.onnx"
FORMAT_VERSION = 2


@dataclass(frozen=True)
class Graph:
    """One network of a model."""

    path: Path
    sha256: str
    stored: dict[str, Any]
    """Its part of `model.json`."""

    @property
    def preprocessing(self) -> Preprocessing:
        """How frames are prepared. Imported on use, since a run's main process needs no OpenCV."""
        from apical.cine.crop import Preprocessing

        return Preprocessing(**self.stored["preprocessing"])


@dataclass(frozen=True)
class Card:
    """The content of `model.json`."""

    folder: Path
    segmenter: Graph
    views: Graph
    """The view network: the bundled one, for a model that has none of its own."""
    architecture: dict[str, Any]
    levels: Levels

    @property
    def sha256(self) -> str:
        """The checksum of the segmenter's graph, which names the model in every result."""
        return self.segmenter.sha256

    @property
    def preprocessing(self) -> Preprocessing:
        """How frames are prepared for the segmenter."""
        return self.segmenter.preprocessing

    @property
    def identity(self) -> str:
        """All of the model that decides an observation, as text."""
        settings = [graph.stored["preprocessing"] for graph in (self.segmenter, self.views)]
        return f"{self.sha256} {self.views.sha256} {self.levels} {settings}"


def read_card(model: str | Path | None = None) -> Card:
    """Describe the model in a folder, or by default, or as `bundled`, the bundled one."""
    folder = BUNDLED if model in (None, "bundled") else Path(str(model))
    if folder.name in (CARD, GRAPH):
        folder = folder.parent
    try:
        stored = json.loads((folder / CARD).read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise ApicalError("the model was made by a later release of Apical; upgrade Apical")
        own = stored["views"] if folder == BUNDLED else stored.get("views")
        return Card(
            folder,
            Graph(folder / GRAPH, stored["sha256"], stored),
            Graph(folder / VIEW_GRAPH, own["sha256"], own) if own else read_card().views,
            stored["architecture"],
            Levels.from_stored(stored.get("levels", {})),
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ApicalError(
            f"found no readable {CARD} in {folder}; give a folder that `apical train` wrote"
        ) from error
