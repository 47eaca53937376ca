"""A run's choices, and those that an output folder remembers from earlier runs."""

from dataclasses import dataclass, field
from pathlib import Path

from apical.core.settings import Settings


@dataclass(frozen=True)
class Options:
    """A run's choices beyond each clip's settings. None keeps what the output folder remembers."""

    settings: Settings = field(default_factory=Settings)
    model: Path | None = None
    device: str = "cpu"
    manifest: Path | None = None
    forget_manifest: bool = False
    study_by_folder: bool | None = None
    numbered_frames: bool = False
    dicom_sr: bool | None = None
    identify: bool = False
    workers: int | None = None
    scheduler: str | None = None
    timeout_s: float = 900.0
