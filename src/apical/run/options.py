"""What a run is told."""

from dataclasses import dataclass, field
from pathlib import Path

from apical.results.files import Given
from apical.results.ledger import Choices


@dataclass(frozen=True)
class Options:
    """What `given` and `choices` leave open stays as the output folder remembers it."""

    given: Given = field(default_factory=Given)
    choices: Choices = field(default_factory=Choices)
    forget_settings: bool = False
    """Start from no `given` and the bundled model, and not from an earlier run's."""
    manifest: Path | None = None
    forget_manifest: bool = False
    device: str = "cpu"
    workers: int | None = None
    scheduler: str | None = None
    timeout_s: float = 900.0
