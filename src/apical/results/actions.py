"""The actions that a person can take on a clip. Points are (row, column) in the source's pixels."""

import re
from collections.abc import Mapping
from typing import Any, Literal, Union

import numpy as np
from msgspec import Struct

from apical.assess.edits import Editor
from apical.core.arrays import Array
from apical.core.corrections import Corrections, check_points
from apical.core.errors import ApicalError
from apical.core.views import View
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
class Reject(Action, frozen=True): ...
class Overrule(Action, frozen=True): ...
class Reset(Action, frozen=True): ...
class ResetScale(Action, frozen=True): ...
class Undo(Action, frozen=True): ...
class Redo(Action, frozen=True): ...
# fmt: on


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


class ResetOutline(Action, frozen=True):
    frame: int


class MoveBeat(Action, frozen=True):
    beat: int
    phase: Literal["ed_frame", "es_frame"]
    frame: int


class CountBeat(Action, frozen=True):
    beat: int
    counts: bool


class AddBeat(Action, frozen=True):
    ed_frame: int
    es_frame: int


_ANY_ACTION: Any = Union[*Action.__subclasses__()]


def action_of(request: Mapping[str, Any]) -> Action:
    """The action that a request names, with its fields checked."""
    plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in request.items()}
    try:
        return from_json(plain, _ANY_ACTION)
    except (ValueError, OverflowError) as error:
        raise ApicalError(f"the correction is not in the expected form: {error}") from None


def next_log(clip: StoredClip, action: Action, reader: str | None) -> Log:
    """The clip's log after an action; the same log if that changes nothing."""
    if isinstance(action, Undo):
        return clip.log.undone(reader)
    if isinstance(action, Redo):
        return clip.log.redone(reader)
    log = clip.log.after(*corrected(clip, action), reader)
    return log if log.steps[-1].before else clip.log


def corrected(clip: StoredClip, action: Action) -> tuple[str, Corrections]:
    """An action in words, and the corrections that it leads to."""
    editor = Editor(clip.result.observation, clip.log.corrections, clip.assessment)
    match action:
        case Accept():
            return "accept", editor.accept()
        case Reject():
            return "reject", editor.reject()
        case Overrule():
            return "overrule", editor.overrule()
        case Reset():
            return "reset", editor.reset()
        case ResetScale():
            return "reset the scale", editor.reset_scale()
        case Count(counts, files):
            words = {True: "count it", False: "leave it out", None: "count it by the usual rule"}
            return words[counts], editor.count(counts, files)
        case SetView(view):
            return f"name the view {view}", editor.set_view(view)
        case SetScale(points, distance_mm):
            return "set the scale", editor.set_scale(points, distance_mm)
        case Redraw(frame, points):
            stage = clip.result.stage
            bounds = stage.unplace(np.array([[0, 0], [stage.rows - 1, stage.cols - 1]], float))
            return f"redraw frame {frame}", editor.redraw(frame, points, bounds)
        case ResetOutline(frame):
            return f"reset frame {frame}", editor.reset_outline(frame)
        case MoveBeat(beat, phase, frame):
            return f"move {phase[:2].upper()} to frame {frame}", editor.move_beat(
                beat, phase, frame
            )
        case CountBeat(beat, counts):
            return "count a beat" if counts else "leave a beat out", editor.count_beat(beat, counts)
        case AddBeat(ed_frame, es_frame):
            return "add a beat", editor.add_beat(ed_frame, es_frame)
    raise ApicalError("that action gives no corrections of its own")
