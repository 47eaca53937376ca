"""A heart clip's automatic result: `result.json`, and the arrays of its observation beside it."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from apical.assess.assessment import Assessment
from apical.core.atomic import write_json
from apical.core.errors import ApicalError
from apical.core.findings import Finding, found
from apical.core.levels import Levels
from apical.core.measurement import Span
from apical.core.observation import Observation
from apical.results import layout
from apical.results.draw.scene import Stage

FORMAT_VERSION = 2
_OWN_FILES = {"outlines": layout.OUTLINES, "leaflets": layout.LEAFLETS}
_PROVENANCE = ("apical_version", "model_sha256", "settings", "made_from")


@dataclass(frozen=True, eq=False)
class Result:
    """All that reporting, reviewing and assessing again need, once the source is gone."""

    folder: Path
    clip_id: str
    provenance: dict[str, Any]
    """Apical's version, the model's checksum, the settings, and a hash of all that mattered."""
    stage: Stage
    ruler_marks: list[list[float]] = field(repr=False)
    """The marks of the scanner's depth ruler: row, column, and 1 for a long mark."""
    observation: Observation = field(repr=False)
    assessment_version: int = layout.ASSESSMENT_VERSION


def write_arrays(result: Result) -> None:
    """Write the observation's arrays."""
    arrays = {k: v for k, v in vars(result.observation).items() if isinstance(v, np.ndarray)}
    arrays.pop("times_s", None)
    for name, file in _OWN_FILES.items():
        if name in arrays:
            np.save(result.folder / file, arrays.pop(name), allow_pickle=False)
    small: dict[str, Any] = {
        name: each.astype(np.float32) if name == "atria" else each for name, each in arrays.items()
    }
    np.savez(result.folder / layout.EVIDENCE, **small)


def write_result(result: Result, automatic: Assessment) -> None:
    """Write `result.json`, with the automatic assessment for those who read the file."""
    seen, tracing = result.observation, automatic.tracing
    plain = {k: v for k, v in vars(seen).items() if v is not None and not isinstance(v, np.ndarray)}
    plain |= {
        "times_s": None if seen.times_s is None else seen.times_s.tolist(),
        "levels": asdict(seen.levels),
        "findings": [asdict(finding) for finding in seen.findings],
        "spans": seen.spans and [asdict(span) for span in seen.spans],
    }
    stored = {
        "format_version": FORMAT_VERSION,
        "assessment_version": layout.ASSESSMENT_VERSION,
        "clip_id": result.clip_id,
        "status": automatic.status,
        "reasons": automatic.reasons,
        "notes": automatic.notes,
        "findings": [finding.code for finding in automatic.findings],
        "view": automatic.view if automatic.reported else None,
        "confidence": automatic.confidence,
        **result.provenance,
        "measurement": automatic.reported and automatic.reported.as_dict(),
        "frames": seen.frames or None,
        "pixel": seen.pixel,
        "calibrated": bool(tracing and tracing.calibrated),
        "times_s": None if not tracing or tracing.times_s is None else plain["times_s"],
        "cine": asdict(result.stage),
        "ruler": result.ruler_marks,
        "observation": plain,
    }
    write_json(result.folder / layout.RESULT, stored)


def read_result(folder: Path) -> Result:
    """The result in a clip's folder, of any format."""
    stored = layout.read_versioned(folder / layout.RESULT, FORMAT_VERSION)
    try:
        read = _observation_of_format_1 if stored["format_version"] == 1 else _observation
        return Result(
            folder,
            stored["clip_id"],
            {name: stored.get(name) for name in _PROVENANCE},
            Stage(**stored["cine"]),
            stored["ruler"],
            read(stored, folder),
            stored.get("assessment_version", layout.ASSESSMENT_VERSION),
        )
    except OSError, EOFError, ValueError, KeyError, TypeError, BadZipFile:
        raise ApicalError(f"the result in {folder.name} is damaged; analyse it again") from None


def _observation(stored: dict[str, Any], folder: Path) -> Observation:
    plain = stored["observation"]
    parts: dict[str, Any] = {k: tuple(v) if type(v) is list else v for k, v in plain.items()}
    with np.load(folder / layout.EVIDENCE, allow_pickle=False) as arrays:
        parts |= arrays
    for name, file in _OWN_FILES.items():
        if (folder / file).exists() or (name == "outlines" and "fan" in parts):
            parts[name] = np.load(folder / file, allow_pickle=False)
    parts["times_s"] = None if plain["times_s"] is None else np.array(plain["times_s"])
    parts["levels"] = Levels.from_stored(plain["levels"])
    parts["findings"] = tuple(Finding(**each) for each in plain["findings"])
    parts["spans"] = None if plain["spans"] is None else tuple(Span(**s) for s in plain["spans"])
    return Observation(**parts)


def _observation_of_format_1(stored: dict[str, Any], folder: Path) -> Observation:
    """Format 1 kept conclusions and not evidence, so its beats and its doubts stand as they are."""
    outlines, atrium = np.load(folder / layout.OUTLINES, allow_pickle=False), stored["atrium"]
    beats, confidence = stored["measurement"]["beats"], stored["confidence"]
    return Observation(
        frames=len(outlines),
        times_s=None if stored["times_s"] is None else np.array(stored["times_s"]),
        pixel=tuple(stored["pixel"]),
        calibrated=stored["calibrated"],
        given_view=stored["view"],
        findings=(
            *(found("earlier_doubt", text=text) for text in stored["reasons"]),
            *(found("file_note", text=text) for text in stored["notes"]),
        ),
        outlines=outlines,
        spans=tuple(Span(b["ed_frame"], b["es_frame"], b["excluded"]) for b in beats),
        confidence=None if confidence is None else np.full(len(outlines), confidence),
        earlier_atrium=atrium and np.r_[atrium["length"], atrium["diameters"]],
    )
