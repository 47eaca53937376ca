"""The names in an output folder."""

import hashlib
import json
import re
from pathlib import Path

from apical.core.errors import ApicalError

CLIPS, BEATS, STUDIES, AGREEMENT = "clips.csv", "beats.csv", "studies.csv", "agreement.csv"
INDEX = "index.html"
CHANGES, PATIENTS, PATIENTS_INDEX = "changes.csv", "patients", "patients.html"
FLOW, FLOW_CHART, METHODS = "flow.csv", "flow.svg", "methods.md"
READS, READ_VALUES, REPRODUCIBILITY = "reads", "reads.csv", "reproducibility.csv"
DETECTABLE = "detectable.json"
BLINDED = ".blinded"
"""Marks the folder of a second read."""
STRUCTURED_REPORTS, STUDY_REPORTS, AGREEMENT_PLOTS = "dicom-sr", "studies", "agreement"
PRIVATE, CACHE = "private", ".cache"
LEDGER = "ledger.jsonl"
"""In `PRIVATE`, the list of input files. The one beside the tables is the same without names."""
CHOICES, MANIFEST = f"{PRIVATE}/choices.json", f"{PRIVATE}/manifest.json"
RUN_LOCK, TABLES_LOCK, CORRECTIONS_LOCK = ".run.lock", ".tables.lock", ".corrections.lock"
WHOLE_PREFIX = ".whole-"
"""Before a clip's id, names a new result that is whole and has yet to replace the old one."""

RESULT, CORRECTIONS = "result.json", "corrections.json"
LABELS, VALVE = "labels.nii.gz", "valve.nii.gz"
OUTLINES, LEAFLETS, EVIDENCE = "outlines.npy", "leaflets.npy", "evidence.npz"
CINE, OVERLAYS, PREVIEW = "cine.mp4", "overlays.json", "preview.png"
REPORT, FRAMES = "report.html", "frames.csv"
VIDEO, DECOMPOSITION = "overlay.mp4", "decomposition.mp4"
AUTOMATIC = (
    *(RESULT, LABELS, VALVE, OUTLINES, LEAFLETS, EVIDENCE, CINE, OVERLAYS, PREVIEW, REPORT),
    *(FRAMES, VIDEO, DECOMPOSITION),
)
"""All that an analysis may replace."""

ID_LENGTH = 16
FORMAT_VERSION = 3
OBSERVATION_VERSION = 3
"""Raise it when `observe` changes, and every clip is analysed again."""
ASSESSMENT_VERSION = 3
"""Raise it when `assess` or a page changes, and every stored clip is assessed again."""


def clip_folder(out: Path, clip_id: str) -> Path:
    """Where a heart clip's files lie."""
    if not (isinstance(clip_id, str) and re.fullmatch(f"[0-9a-f]{{{ID_LENGTH}}}", clip_id)):
        raise ApicalError("there is no such clip")
    return out / f"clip-{clip_id}"


def stored_clips(out: Path) -> list[str]:
    """The ids of the clips that have a result."""
    results = out.glob(f"clip-{'[0-9a-f]' * ID_LENGTH}/{RESULT}")
    return sorted(path.parent.name.removeprefix("clip-") for path in results)


def holds_results(out: Path) -> bool:
    """Whether Apical has written results to a folder, in any format."""
    marks = (f"{PRIVATE}/{LEDGER}", LEDGER, "ledger.sqlite", f"clip-*/{RESULT}")
    return any(any(out.glob(mark)) for mark in marks)


def study_report(out: Path, study_id: str) -> Path:
    """Where a study's report lies."""
    return out / STUDY_REPORTS / f"study-{study_id}.html"


def patient_page(out: Path, patient: str) -> Path:
    """Where a patient's page lies."""
    return out / PATIENTS / f"patient-{patient}.html"


def opaque_id(*parts: object) -> str:
    """A stable id. It hides what it was made from only if that cannot be guessed."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:ID_LENGTH]
