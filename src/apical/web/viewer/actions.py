"""Turn a request from the page into an action, and say what a step did."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from apical.core.corrections import check_points
from apical.core.errors import ApicalError
from apical.results.actions import Action, action_of
from apical.results.clip import StoredClip
from apical.results.draw.scene import Stage


def asked_action(request: Mapping[str, Any], stage: Stage) -> Action:
    """The page gives points as (x, y) on the cine, and a distance in centimetres."""
    fields = dict(request)
    try:
        if "points" in fields:
            check_points(points := np.array(fields["points"], float))
            fields["points"] = stage.unplace(points[:, ::-1])
        if "distance_cm" in fields:
            fields["distance_mm"] = 10 * float(fields["distance_cm"])
    except ValueError, TypeError, OverflowError:
        raise ApicalError("the request is not in the expected form; reload the page") from None
    return action_of(fields)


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
