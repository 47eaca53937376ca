"""The actions that a person can take on a clip. Points are (row, column) in the source's pixels."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, Union

import numpy as np
from msgspec import Struct

from apical.assess.atrium import corrected_atria
from apical.assess.edits import Editor
from apical.core.arrays import Array
from apical.core.corrections import REJECTIONS, Chamber, Corrections, check_points
from apical.core.errors import ApicalError
from apical.core.measurement import Span
from apical.core.views import View
from apical.measure.disks import fit_disks
from apical.results.clip import StoredClip
from apical.results.corrections import Log
from apical.results.stored import from_json


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class Action(Struct, tag_field="action", tag=_snake_case, frozen=True):
    """One step. A request names it in snake case, as its `action`, beside its fields."""

    def __post_init__(self) -> None:
        if (points := getattr(self, "points", None)) is not None:
            check_points(points)


# fmt: off
class Accept(Action, frozen=True): ...
class Overrule(Action, frozen=True): ...
class Reset(Action, frozen=True): ...
class ResetScale(Action, frozen=True): ...
class Undo(Action, frozen=True): ...
class Redo(Action, frozen=True): ...
# fmt: on


class Reject(Action, frozen=True):
    reason: str | None = None
    words: str | None = None


class CountAtrium(Action, frozen=True):
    counts: bool


class Count(Action, frozen=True):
    counts: bool | None
    files: tuple[int, ...] = ()


class SetView(Action, frozen=True):
    view: View


class SetScale(Action, frozen=True):
    points: Array
    distance_mm: float


class Redraw(Action, frozen=True):
    frame: int
    points: Array
    chamber: Chamber = "ventricle"


class ResetOutline(Action, frozen=True):
    frame: int
    chamber: Chamber = "ventricle"


class MoveBeat(Action, frozen=True):
    beat: int
    phase: Literal["ed_frame", "es_frame"]
    frame: int


class CountBeat(Action, frozen=True):
    beat: int
    counts: bool


class RemoveBeat(Action, frozen=True):
    beat: int


class AddBeat(Action, frozen=True):
    ed_frame: int
    es_frame: int


_ANY_ACTION: Any = Union[*Action.__subclasses__()]
_FOLLOWED = (
    ("ef_percent", "EF", ".1f", "%"),
    ("edv_ml", "EDV", ".0f", "mL"),
    ("la_volume_ml", "LA volume", ".0f", "mL"),
    ("heart_rate_bpm", "rate", ".0f", "bpm"),
)
"""The values that a step's entry in the history gives, where it changes them."""


def action_of(request: Mapping[str, Any]) -> Action:
    """The action that a request names, with its fields checked."""
    plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in request.items()}
    try:
        return from_json(plain, _ANY_ACTION)
    except (ValueError, OverflowError) as error:
        raise ApicalError(f"the correction is not in the expected form: {error}") from None


def next_log(clip: StoredClip, action: Action, reader: str | None, last_file: int) -> Log:
    """The clip's log after an action; the same log if that changes nothing.

    `last_file` is the highest number of a file in the folder.
    """
    if isinstance(action, Undo):
        return clip.log.undone(reader)
    if isinstance(action, Redo):
        return clip.log.redone(reader)
    name, corrections = corrected(clip, action)
    if corrections.ruled_out and not clip.log.corrections.ruled_out:
        corrections = replace(corrections, last_file=last_file)
    naming = clip.naming if corrections.view == clip.log.corrections.view else None
    after = replace(clip, log=Log(corrections, revision=1), naming=naming)
    followed = (
        _FOLLOWED if clip.assessment.reported and after.assessment.reported else _FOLLOWED[:1]
    )
    pairs = zip(_shown(clip, action, followed), _shown(after, action, followed), strict=True)
    changed = [(old, new) for old, new in pairs if old != new]
    old, new = (", ".join(pair[side] for pair in changed) for side in (0, 1))
    log = clip.log.after(name, corrections, reader, old, new)
    return log if log.steps[-1].before else clip.log


def corrected(clip: StoredClip, action: Action) -> tuple[str, Corrections]:
    """An action in words, and the corrections that it leads to."""
    editor = Editor(clip.result.observation, clip.log.corrections, clip.assessment)
    match action:
        case Accept():
            return "accept", editor.accept()
        case Reject(reason, words):
            return "reject", editor.reject(reason, words)
        case CountAtrium(counts):
            name = "count the atrium" if counts else "leave the atrium out"
            return name, editor.count_atrium(counts)
        case Overrule():
            return "overrule", editor.overrule()
        case Reset():
            return "reset", editor.reset()
        case ResetScale():
            return "reset the scale", editor.reset_scale()
        case Count(counts, files):
            names = {True: "count it", False: "leave it out", None: "count it by the usual rule"}
            return names[counts], editor.count(counts, files)
        case SetView(view):
            return f"name the view {view}", editor.set_view(view)
        case SetScale(points, distance_mm):
            return "set the scale", editor.set_scale(points, distance_mm)
        case Redraw(frame, points, chamber):
            stage = clip.result.stage
            bounds = stage.unplace(np.array([[0, 0], [stage.rows - 1, stage.cols - 1]], float))
            return f"redraw {_part(chamber, frame)}", editor.redraw(frame, points, bounds, chamber)
        case ResetOutline(frame, chamber):
            return f"reset {_part(chamber, frame)}", editor.reset_outline(frame, chamber)
        case MoveBeat(beat, phase, frame):
            name = f"move {phase[:2].upper()} of {_beat_name(clip, beat)}"
            return name, editor.move_beat(beat, phase, frame)
        case CountBeat(beat, counts):
            name = f"{'count' if counts else 'leave out'} {_beat_name(clip, beat)}"
            return name, editor.count_beat(beat, counts)
        case RemoveBeat(beat):
            return f"remove {_beat_name(clip, beat)}", editor.remove_beat(beat)
        case AddBeat(ed_frame, es_frame):
            name = f"add a beat at frames {ed_frame} and {es_frame}"
            return name, editor.add_beat(ed_frame, es_frame)
    raise ApicalError("that action gives no corrections of its own")


def _shown(
    clip: StoredClip, action: Action, followed: Iterable[tuple[str, ...]]
) -> tuple[str, ...]:
    """What an action names, and then the clip's result, each in a few words."""
    now = clip.assessment
    values = now.reported.values if now.reported else {}
    numbers = (
        f"no {label}" if (value := values.get(name)) is None else f"{label} {value:{form}} {unit}"
        for name, label, form, unit in followed
    )
    return _named_value(clip, action), *numbers, now.status


def _named_value(clip: StoredClip, action: Action) -> str:
    now, corrections, tracing = clip.assessment, clip.log.corrections, clip.assessment.tracing
    match action:
        case Count(_, files):
            counts = corrections.counts_by_file.get(files[0] if files else -1, corrections.counts)
            return {True: "counted", False: "left out", None: "the usual rule"}[counts]
        case SetView():
            return corrections.view or f"{now.view or 'no view'} (automatic)"
        case CountAtrium():
            return "left out" if corrections.atrium_left_out else "counted"
        case SetScale() | ResetScale():
            return (
                f"{tracing.pixel[0]:.3f} mm a pixel"
                if tracing and tracing.calibrated
                else "no scale"
            )
        case Redraw(frame=frame, chamber=chamber) | ResetOutline(frame, chamber) if tracing:
            atria = corrected_atria(clip.result.observation, corrections)
            outlines = tracing.outlines if chamber == "ventricle" or atria is None else atria
            area = float(np.nan_to_num(fit_disks(outlines[frame], tracing.pixel).area))
            return f"area {area / 100:.1f} cm²" if tracing.calibrated else f"area {area:.0f} pixels"
        case MoveBeat(beat, phase):
            return next(f"frame {getattr(s, phase)}" for s in _spans(clip) if s.id == beat)
        case CountBeat() | AddBeat() | RemoveBeat() if tracing:
            return f"{len(tracing.kept)} of {len(tracing.spans)} beats"
    why = f" ({REJECTIONS[corrections.rejection]})" if corrections.rejection else ""
    return (corrections.decision or "undecided") + why


def _part(chamber: Chamber, frame: int) -> str:
    return f"frame {frame}" if chamber == "ventricle" else f"the atrium in frame {frame}"


def _spans(clip: StoredClip) -> tuple[Span, ...]:
    return clip.assessment.tracing.spans if clip.assessment.tracing else ()


def _beat_name(clip: StoredClip, beat: int) -> str:
    return next((f"beat {at}" for at, s in enumerate(_spans(clip), 1) if s.id == beat), "a beat")
