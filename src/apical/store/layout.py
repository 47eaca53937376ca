"""The names in an output folder."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from apical.core.errors import ApicalError, LaterReleaseError

CLIPS, BEATS, STUDIES, AGREEMENT = "clips.csv", "beats.csv", "studies.csv", "agreement.csv"
INDEX, LEDGER, STRUCTURED_REPORTS = "index.html", "ledger.sqlite", "dicom-sr"

RESULT, CORRECTIONS = "result.json", "corrections.json"
LABELS, VALVE, OUTLINES = "labels.nii.gz", "valve.nii.gz", "outlines.npy"
CINE, OVERLAYS, PREVIEW, REPORT = "cine.mp4", "overlays.json", "preview.png", "report.html"
VIDEO, DECOMPOSITION = "overlay.mp4", "decomposition.mp4"
AUTOMATIC = (RESULT, LABELS, VALVE, OUTLINES, CINE, OVERLAYS, PREVIEW, REPORT, VIDEO, DECOMPOSITION)
"""All that an analysis may replace."""

ID_LENGTH = 16


def clip_folder(out: Path, clip_id: str) -> Path:
    """Where a measured clip's files lie."""
    if not re.fullmatch(f"[0-9a-f]{{{ID_LENGTH}}}", clip_id):
        raise ApicalError("there is no such clip")
    return out / f"clip-{clip_id}"


def opaque_id(*parts: object) -> str:
    """A stable id that shows nothing of what it was made from."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:ID_LENGTH]


def read_versioned(path: Path, version: int) -> dict[str, Any]:
    """A JSON file of ours, if this release knows its format."""
    name = f"{path.parent.name}/{path.name}"
    try:
        stored: dict[str, Any] = json.loads(path.read_bytes())
        if stored.pop("format_version") > version:
            raise LaterReleaseError(f"{name} is from a later release; upgrade Apical")
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise ApicalError(f"{name} is missing or damaged; restore it, or move it away") from None
    return stored
