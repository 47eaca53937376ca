"""Everything that decides what a training run gives."""

import json
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

from apical.cine.crop import Preprocessing
from apical.core.errors import ApicalError
from apical.observe.ventricle.card import read_card
from apical.training.losses import LossWeights
from apical.training.network import Architecture


@dataclass(frozen=True)
class Recipe:
    """A run's settings. A checkpoint is only resumed under the recipe that made it."""

    architecture: Architecture = field(default_factory=Architecture)
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    loss: LossWeights = field(default_factory=LossWeights)
    steps: int = 32_000
    frames_per_batch: int = 24
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    averaging: float = 0.05
    """The share of the run that the running average of the weights spans; 0 turns it off."""
    degraded_share: float = 0.3
    """The share of clips that get simulated clutter, shadow or haze."""
    degraded_extent: float = 1.0
    """How many times their usual size the patches of clutter and shadow may be."""
    seed: int = 0
    pretrained: bool = False
    """Download ImageNet weights for a ResNet encoder."""
    start_from: str | None = None
    """A model folder to fine-tune."""
    teacher: str | None = None
    """A model folder whose predictions are mixed, half and half, into the labels."""
    blend_with: str | None = None
    """An ancestor's folder, whose weights are mixed into the finished ones. The mixture keeps more
    of the ancestor's accuracy on what it already knew (Wortsman et al., 2022)."""
    blend: float = 0.3
    """The ancestor's share."""
    left_out: str | None = None
    """Training patients to leave out, with commas between, so that they can be scored."""

    def __post_init__(self) -> None:
        rows, cols = self.preprocessing.rows, self.preprocessing.cols
        if rows % 32 or cols % 32 or min(rows, cols) < 32:
            raise ApicalError(f"expected rows and cols in multiples of 32, found {rows}x{cols}")
        if self.steps < 1 or self.frames_per_batch < 8 or not self.learning_rate > 0:
            raise ApicalError("expected positive steps and learning rate, and 8 or more frames")


PRESETS = {
    "default": Recipe(),
    "paper": Recipe(
        Architecture("resnet50", (128, 256, 512, 1024), key_channels=64, value_channels=256),
        Preprocessing(rows=256, cols=256),
        learning_rate=5e-4,
    ),
}


def fine_tuning(model: str) -> Recipe:
    """A short, gentle run from a trained model, in its own shape."""
    card = read_card(model)
    return Recipe(
        Architecture.from_stored(card.architecture),
        card.preprocessing,
        steps=300,
        learning_rate=2e-4,
        start_from=model,
    )


def changed(settings: Any, change: str) -> Any:
    """A recipe, or a part of one, with a change such as `architecture.osu=false`."""
    path, _, text = change.partition("=")
    name, _, rest = path.strip().partition(".")
    names = [each.name for each in fields(settings)]
    if name not in names or is_dataclass(old := getattr(settings, name)) != bool(rest):
        raise ApicalError(f"cannot set {path!r}; expected a value in one of {', '.join(names)}")
    if rest:
        return replace(settings, **{name: changed(old, f"{rest}={text}")})
    try:
        new = text if old is None or isinstance(old, str) else type(old)(json.loads(text.lower()))
    except ValueError, TypeError:
        raise ApicalError(
            f"expected {name} in the form of {json.dumps(old)}, found {text!r}"
        ) from None
    return replace(settings, **{name: new})
