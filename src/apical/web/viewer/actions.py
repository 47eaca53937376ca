"""Turn a request from the page into one step in a clip's history, and say what it did."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from apical.assess.edits import Editor
from apical.core.arrays import Array
from apical.core.corrections import Corrections, KnownDistance
from apical.core.errors import ApicalError
from apical.results.clip import StoredClip
from apical.results.corrections import REDO, UNDO, Log, one_of, points_from, whole_number

Request = Mapping[str, Any]
_PHASES = {"ed_frame": "ED", "es_frame": "ES"}


def next_log(clip: StoredClip, request: Request, reader: str | None) -> Log:
    """The clip's log after the request's `action`; the same log if that changes nothing."""
    if request.get("action") == UNDO:
        return clip.log.undone(reader)
    if request.get("action") == REDO:
        return clip.log.redone(reader)
    log = clip.log.after(*corrected(clip, request), reader)
    return log if log.steps[-1].before else clip.log


def corrected(clip: StoredClip, request: Request) -> tuple[str, Corrections]:
    """The action in words, and the corrections that it leads to."""
    try:
        return _corrected(clip, request)
    except ValueError, KeyError, TypeError, OverflowError:
        raise ApicalError("the request is not in the expected form; reload the page") from None


def remarks(before: StoredClip, after: StoredClip) -> Iterator[str]:
    """A sentence for each redrawn frame that this step leaves with no effect on the numbers."""
    old, new = before.log.corrections.outlines, after.log.corrections.outlines
    counted, counts = _measured_frames(before), _measured_frames(after)
    for frame, points in new.items():
        if frame in counts:
            continue
        if frame in counted:
            yield f"Frame {frame} was redrawn, and is now no ED or ES, so its outline is not used."
        elif frame not in old or (old[frame] != points).any():
            yield f"Frame {frame} is no ED or ES, so its outline changes only the curves."


def _measured_frames(clip: StoredClip) -> set[int]:
    tracing = clip.assessment.tracing
    return {frame for span in (tracing.kept if tracing else ()) for frame in span.frames}


def _corrected(clip: StoredClip, request: Request) -> tuple[str, Corrections]:
    editor, stage = Editor(clip.result.observation, clip.log.corrections), clip.result.stage

    def points() -> Array:
        """The request's (x, y) on the cine, as (row, column) in the clip."""
        return stage.unplace(points_from(request["points"])[:, ::-1])

    def whole(name: str) -> int:
        return whole_number(request[name])

    plain: dict[str, Callable[[], Corrections]] = {
        "accept": editor.accept,
        "reject": editor.reject,
        "overrule": editor.overrule,
        "reset": editor.reset,
        "reset_scale": editor.reset_scale,
    }
    match request["action"]:
        case "count":
            counts = one_of(request["counts"], True, False, None)
            words = {True: "count it", False: "leave it out", None: "count it by the usual rule"}
            return words[counts], editor.count(counts)
        case "set_view":
            view = one_of(request["view"], "A4C", "A2C")
            return f"name the view {view}", editor.set_view(view)
        case "set_scale":
            scale = KnownDistance(points(), 10 * float(request["distance_cm"]))
            return "set the scale", editor.set_scale(scale)
        case "redraw":
            bounds = stage.unplace(points_from([[0, 0], [stage.rows - 1, stage.cols - 1]]))
            return f"redraw frame {whole('frame')}", editor.redraw(whole("frame"), points(), bounds)
        case "reset_outline":
            return f"reset frame {whole('frame')}", editor.reset_outline(whole("frame"))
        case "move_beat":
            phase, frame = one_of(request["phase"], *_PHASES), whole("frame")
            moved = editor.move_beat(whole("beat"), phase, frame)
            return f"move {_PHASES[phase]} to frame {frame}", moved
        case "count_beat":
            counts = one_of(request["counts"], True, False)
            name = "count a beat" if counts else "leave a beat out"
            return name, editor.count_beat(whole("beat"), counts)
        case "add_beat":
            return "add a beat", editor.add_beat(whole("ed_frame"), whole("es_frame"))
        case action:
            corrections = plain[action]()
            return action.replace("_", " the "), corrections
