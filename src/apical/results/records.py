"""A stored clip's rows in the tables."""

from typing import Any

from apical.assess.assessment import Accepted, Assessment
from apical.assess.contribution import contribution, uncertainty
from apical.core.corrections import Corrections
from apical.core.measurement import Span
from apical.results.clip import StoredClip
from apical.results.columns import automatic_cells
from apical.results.ledger import Record
from apical.results.stored import as_json, as_raw


def record_of(clip: StoredClip) -> Record:
    """The clip's rows, with the names of the values that a person changed."""
    seen, corrections, now = clip.result.observation, clip.log.corrections, clip.assessment
    row: dict[str, Any] = {
        **now.cells(),
        **({} if now.reported else {"notes": ""}),
        "frames": seen.frames or None,
        "decision": corrections.decision,
        "counts": corrections.counts,
        "last_file": corrections.last_file,
        "rejection": corrections.rejection,
        "rejection_words": corrections.rejection_words,
        "reader": "; ".join(clip.log.readers) or None,
        "readers": clip.log.readers,
        "accepted": [each for each in now.findings if isinstance(each, Accepted)],
    }
    beats = []
    if now.reported:
        row |= _marked(_values(now), _values(clip.automatic)) | {"confidence": now.confidence}
        row |= automatic_cells(_values(clip.automatic) | {"status": clip.automatic.status})
        row["hinges"] = ", ".join(hinge_names(now))
        if walls := now.wall_seen:
            row["guessed_segments"] = ", ".join(name for name in walls if not walls[name])
        beats = [
            _marked(beat.as_dict(), _automatic_beat(clip, span))
            for beat, span in zip(
                now.reported.beats, now.tracing.spans if now.tracing else (), strict=True
            )
        ]
    # What it gives its study now, and if it has corrections, what it gave without them.
    states = [(corrections, now), *([(Corrections(), clip.automatic)] if clip.log.revision else [])]
    gives = [] if clip.naming else [contribution(clip.result.clip_id, seen, *s) for s in states]
    last = clip.log.undoable
    return Record(
        now.status,
        now.reason,
        clip.stamp,
        as_json(row),
        as_raw(beats),
        as_raw(gives),
        as_json(now.naming),
        dict(corrections.counts_by_file),
        float(uncertainty(now, corrections)),
        last.at if last else None,
        last.reader if last else None,
    )


def hinge_names(assessment: Assessment) -> list[str]:
    """The true names of the hinges that the tables' columns call septal and lateral."""
    tracing = assessment.tracing
    return [tracing.walls[end] for end in tracing.hinges] if tracing else []


def _values(assessment: Assessment) -> dict[str, Any]:
    if not (measurement := assessment.reported):
        return {}
    values = measurement.as_dict() | {"view": assessment.view, "beats": len(measurement.kept)}
    del values["notes"]
    return values


def _automatic_beat(clip: StoredClip, span: Span) -> dict[str, Any]:
    """The automatic values of the same beat: by its id, or after a new analysis, by its frames."""
    automatic = clip.automatic
    if not (automatic.tracing and automatic.reported):
        return {}
    pairs = list(zip(automatic.tracing.spans, automatic.reported.beats, strict=True))
    same = [beat for other, beat in pairs if other.id == span.id]
    same += [beat for other, beat in pairs if other.overlaps(span)]
    return same[0].as_dict() | {"id": span.id} if same else {"id": span.id}


def _marked(values: dict[str, Any], automatic: dict[str, Any]) -> dict[str, Any]:
    changed = [name for name, value in values.items() if not _same(value, automatic.get(name))]
    return values | {"corrected": " ".join(changed)}


def _same(one: object, other: object) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other) < 1e-6
    return one == other
