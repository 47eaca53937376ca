"""A measured clip's automatic result: `result.json`, and the outlines beside it."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from apical.core.errors import ApicalError
from apical.core.measurement import Chamber, Span, Tracing
from apical.core.settings import Status, View
from apical.draw.scene import Stage
from apical.io.atomic import write_json
from apical.measure.summary import measure
from apical.store.layout import OUTLINES, RESULT, read_versioned

FORMAT_VERSION = 1
_PLAIN = ("clip_id", "status", "reasons", "notes", "view", "confidence")
_PROVENANCE = ("apical_version", "model_sha256", "settings")


@dataclass(frozen=True, eq=False)
class Result:
    """All that reporting, reviewing and measuring again need, once the source is gone."""

    folder: Path
    clip_id: str
    status: Status
    reasons: tuple[str, ...]
    notes: tuple[str, ...]
    view: View | None
    confidence: float | None
    provenance: dict[str, Any]
    """Apical's version, the model's checksum and the settings."""
    stage: Stage
    ruler: list[list[float]] = field(repr=False)
    """The depth ruler's marks, as (row, column) in the clip."""
    atrium: Chamber | None = field(repr=False)
    tracing: Tracing = field(repr=False)


def write_result(result: Result) -> None:
    """Write a result, with its measurements for those who read the file."""
    tracing = result.tracing
    np.save(result.folder / OUTLINES, tracing.outlines, allow_pickle=False)
    stored = {
        "format_version": FORMAT_VERSION,
        **{name: getattr(result, name) for name in _PLAIN},
        **result.provenance,
        "measurement": asdict(measure(tracing)),
        "frames": len(tracing.outlines),
        "pixel": tracing.pixel,
        "calibrated": tracing.calibrated,
        "times_s": None if tracing.times_s is None else tracing.times_s.tolist(),
        "cine": asdict(result.stage),
        "ruler": result.ruler,
        "atrium": result.atrium and asdict(result.atrium),
    }
    write_json(result.folder / RESULT, stored)


def read_result(folder: Path) -> Result:
    """The result in a clip's folder."""
    stored = read_versioned(folder / RESULT, FORMAT_VERSION)
    try:
        beats, times_s = stored["measurement"]["beats"], stored["times_s"]
        tracing = Tracing(
            np.load(folder / OUTLINES, allow_pickle=False),
            tuple(Span(beat["ed_frame"], beat["es_frame"], beat["excluded"]) for beat in beats),
            None if times_s is None else np.array(times_s),
            tuple(stored["pixel"]),
            stored["calibrated"],
        )
        plain = {name: stored[name] for name in _PLAIN}
        plain.update(reasons=tuple(plain["reasons"]), notes=tuple(plain["notes"]))
        return Result(
            folder,
            **plain,
            provenance={name: stored[name] for name in _PROVENANCE},
            stage=Stage(**stored["cine"]),
            ruler=stored["ruler"],
            atrium=stored["atrium"] and Chamber(**stored["atrium"]),
            tracing=tracing,
        )
    except (OSError, EOFError, ValueError, KeyError, TypeError):
        raise ApicalError(f"the result in {folder.name} is damaged; analyse it again") from None
