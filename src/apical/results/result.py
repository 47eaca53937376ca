"""A heart clip's automatic result: `result.json`, and the arrays of its observation beside it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from apical.assess.assessment import Assessment
from apical.core.atomic import write_json
from apical.core.errors import ApicalError
from apical.core.observation import Observation
from apical.core.settings import Settings
from apical.results import layout
from apical.results.draw.scene import Stage
from apical.results.stored import as_json, from_json, read_versioned

_OWN_FILES = {"outlines": layout.OUTLINES, "leaflets": layout.LEAFLETS}


@dataclass(frozen=True)
class Provenance:
    """How a result was made."""

    apical_version: str
    model_sha256: str | None
    settings: Settings
    made_from: str | None = None
    """A hash of all that decided the observation, apart from the file."""


@dataclass(frozen=True, eq=False)
class Result:
    """All that reporting, reviewing and assessing again need, once the source is gone."""

    folder: Path
    clip_id: str
    provenance: Provenance
    stage: Stage
    ruler_marks: list[list[float]] = field(repr=False)
    """The marks of the scanner's depth ruler: row, column, and 1 for a long mark."""
    observation: Observation = field(repr=False)
    assessment_version: int = layout.ASSESSMENT_VERSION


def write_arrays(result: Result) -> None:
    """Write the observation's arrays."""
    arrays = _arrays(result.observation)
    for name, file in _OWN_FILES.items():
        if name in arrays:
            np.save(result.folder / file, arrays.pop(name), allow_pickle=False)
    if "atria" in arrays:
        arrays["atria"] = arrays["atria"].astype(np.float32)
    np.savez(result.folder / layout.EVIDENCE, **arrays)


def write_result(result: Result, automatic: Assessment) -> None:
    """Write `result.json`, with the clip's own assessment for those who read the file."""
    seen, tracing, arrays = result.observation, automatic.tracing, _arrays(result.observation)
    stored = {
        "format_version": layout.FORMAT_VERSION,
        "assessment_version": layout.ASSESSMENT_VERSION,
        "clip_id": result.clip_id,
        "status": automatic.status,
        "reasons": automatic.reasons,
        "notes": automatic.notes,
        "findings": [finding.code for finding in automatic.findings],
        "view": automatic.view if automatic.reported else None,
        "confidence": automatic.confidence,
        **vars(result.provenance),
        "measurement": automatic.reported and automatic.reported.as_dict(),
        "frames": seen.frames or None,
        "pixel": seen.pixel,
        "calibrated": bool(tracing and tracing.calibrated),
        "times_s": tracing and tracing.times_s,
        "cine": result.stage,
        "ruler": result.ruler_marks,
        "observation": {k: v for k, v in vars(seen).items() if k not in arrays},
        "arrays": list(arrays),
    }
    write_json(result.folder / layout.RESULT, as_json(stored))


def read_result(folder: Path) -> Result:
    """The result in a clip's folder."""
    stored = read_versioned(folder / layout.RESULT, layout.FORMAT_VERSION)
    try:
        return result_of(stored, folder, read_arrays(folder, stored["arrays"]))
    except OSError, EOFError, ValueError, KeyError, TypeError, BadZipFile:
        raise ApicalError(f"the result in {folder.name} is damaged; analyse it again") from None


def result_of(stored: dict[str, Any], folder: Path, arrays: dict[str, Any]) -> Result:
    """The result that the values of a `result.json` and its arrays give."""
    return Result(
        folder,
        stored["clip_id"],
        from_json(stored, Provenance),
        from_json(stored["cine"], Stage),
        stored["ruler"],
        from_json(stored["observation"] | arrays, Observation),
        stored["assessment_version"],
    )


def read_arrays(folder: Path, names: list[str]) -> dict[str, Any]:
    """Those of an observation's arrays."""
    with np.load(folder / layout.EVIDENCE, allow_pickle=False) as others:
        return {
            name: np.load(folder / _OWN_FILES[name]) if name in _OWN_FILES else others[name]
            for name in names
        }


def _arrays(seen: Observation) -> dict[str, Any]:
    """The arrays that lie in files of their own. The frames' times are short, and stay in JSON."""
    return {k: v for k, v in vars(seen).items() if isinstance(v, np.ndarray) and k != "times_s"}
