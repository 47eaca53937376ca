"""Everything that decides what a training run gives."""

from dataclasses import dataclass, field

from apical.sector.crop import Preprocessing
from apical.training.losses import LossWeights
from apical.training.network import Architecture


@dataclass(frozen=True)
class Recipe:
    """A run's settings. A checkpoint is only resumed under the recipe that made it."""

    architecture: Architecture = field(default_factory=Architecture)
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    loss: LossWeights = field(default_factory=LossWeights)
    steps: int = 48_000
    frames_per_batch: int = 24
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    averaging: float = 0.05
    """The share of the run that the running average of the weights spans; 0 turns it off."""
    seed: int = 0
    pretrained: bool = False
    """Download ImageNet weights for a ResNet encoder."""
    start_from: str | None = None
    """A model folder to fine-tune."""
    teacher: str | None = None
    """A model folder whose predictions are mixed, half and half, into the labels."""


PRESETS = {
    "default": Recipe(),
    "paper": Recipe(
        Architecture("resnet50", (128, 256, 512, 1024), key_channels=64, value_channels=256),
        Preprocessing(rows=256, cols=256),
        learning_rate=5e-4,
    ),
}
