"""Corrections as the page holds them: with points as (x, y) on the cine."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from apical.core.arrays import Array
from apical.core.errors import ApicalError
from apical.report.payload import live_part
from apical.store.corrections import Corrections, as_json, parse_corrections, save_corrections
from apical.store.review import Review


def page_edits(review: Review) -> dict[str, Any]:
    """The stored corrections, for the page."""
    stage = review.result.stage
    return as_json(_moved(review.corrections, lambda points: stage.place(points)[:, ::-1]))


def save_edits(review: Review, edits: Any) -> dict[str, Any]:
    """Check and save the page's edits, and return what it should now show."""
    stage = review.result.stage
    corrections = _moved(parse_corrections(edits), lambda points: stage.unplace(points[:, ::-1]))
    # What is stored must pass the checks in the source's pixels too.
    edited = Review(review.result, parse_corrections(as_json(corrections)))
    edited.check()
    if corrections.outlines.keys() - edited.redrawn.keys() - review.corrections.outlines.keys():
        raise ApicalError("an outline does not fit this clip")
    saved = save_corrections(review.result.folder, edited.pinned())
    return {"revision": saved.revision, "live": live_part(Review(review.result, saved))}


def _moved(corrections: Corrections, move: Callable[[Array], Array]) -> Corrections:
    ruler = corrections.ruler
    return replace(
        corrections,
        ruler=ruler and replace(ruler, points=move(ruler.points)),
        outlines={frame: move(points) for frame, points in corrections.outlines.items()},
    )
