"""The names in an output folder."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from apical.core.errors import ApicalError, LaterReleaseError

CLIPS, BEATS, STUDIES, AGREEMENT = "clips.csv", "beats.csv", "studies.csv", "agreement.csv"
INDEX, LEDGER, LEDGER_COPY = "index.html", "ledger.sqlite", ".ledger-copy.sqlite"
STRUCTURED_REPORTS, STUDY_REPORTS, AGREEMENT_PLOTS = "dicom-sr", "studies", "agreement"

RESULT, CORRECTIONS = "result.json", "corrections.json"
LABELS, VALVE = "labels.nii.gz", "valve.nii.gz"
OUTLINES, LEAFLETS, EVIDENCE = "outlines.npy", "leaflets.npy", "evidence.npz"
CINE, OVERLAYS, PREVIEW = "cine.mp4", "overlays.json", "preview.png"
REPORT, FRAMES = "report.html", "frames.csv"
VIDEO, DECOMPOSITION = "overlay.mp4", "decomposition.mp4"
REMADE = ".pictures-remade"
"""Marks a folder of format 1 whose pictures have been made safe."""
AUTOMATIC = (
    *(RESULT, LABELS, VALVE, OUTLINES, LEAFLETS, EVIDENCE, CINE, OVERLAYS, PREVIEW, REPORT),
    *(FRAMES, VIDEO, DECOMPOSITION, REMADE),
)
"""All that an analysis may replace."""

ID_LENGTH = 16
OBSERVATION_VERSION = 2
"""Raise it when `observe` changes, and every clip is analysed again."""
ASSESSMENT_VERSION = 2
"""Raise it when `assess` or a page changes, and every stored clip is assessed again."""


def clip_folder(out: Path, clip_id: str) -> Path:
    """Where a heart clip's files lie."""
    if not re.fullmatch(f"[0-9a-f]{{{ID_LENGTH}}}", clip_id):
        raise ApicalError("there is no such clip")
    return out / f"clip-{clip_id}"


def study_report(out: Path, study_id: str) -> Path:
    """Where a study's report lies."""
    return out / STUDY_REPORTS / f"study-{study_id}.html"


def opaque_id(*parts: object) -> str:
    """A stable id that shows nothing of what it was made from."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:ID_LENGTH]


def folder_stamp(folder: Path) -> str:
    """A hash that changes when a clip's result or corrections do, or the rules that assess them."""
    parts: list[object] = [ASSESSMENT_VERSION]
    for name in (RESULT, CORRECTIONS):
        try:
            found = (folder / name).stat()
            parts += [found.st_mtime_ns, found.st_size, found.st_ino]
        except FileNotFoundError:
            parts.append(None)
    return opaque_id(*parts)


def read_versioned(path: Path, version: int) -> dict[str, Any]:
    """A JSON file of ours, if this release knows its format."""
    name = f"{path.parent.name}/{path.name}"
    try:
        stored: dict[str, Any] = json.loads(path.read_bytes())
        if stored["format_version"] > version:
            raise LaterReleaseError(f"{name} is from a later release; upgrade Apical")
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        raise ApicalError(f"{name} is missing or damaged; restore it, or move it away") from None
    return stored
