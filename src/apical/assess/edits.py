"""A person's actions on a clip, each checked and turned into new corrections."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from apical.assess.assessment import Assessment
from apical.assess.atrium import corrected_atria
from apical.assess.clip import NO_SMALLER, assess
from apical.assess.hinges import ENDS, carried, lie_apart
from apical.assess.tracing import NO_OUTLINE, fits
from apical.core.arrays import Array
from apical.core.corrections import REJECTIONS, Chamber, Corrections, KnownDistance
from apical.core.errors import ApicalError
from apical.core.measurement import Span, Tracing
from apical.core.observation import Observation
from apical.core.views import View
from apical.measure.curves import size_curve
from apical.measure.disks import fit_disks
from apical.measure.outline import crosses_itself
from apical.measure.turns import turning_points

LEFT_OUT = "left out in review"
_MOST_LETTERS = 500


class Editor:
    """Each method returns the corrections after one action, or raises why that is impossible."""

    def __init__(self, seen: Observation, corrections: Corrections, shown: Assessment) -> None:
        self._seen, self._now, self._shown = seen, corrections, shown

    def accept(self) -> Corrections:
        """Vouch for the clip as it is shown, with each kept beat's ED and ES outlines."""
        tracing, shown = self._tracing(), self._shown
        if self._now.decision:
            shown = assess(self._seen, replace(self._now, decision=None), shown.naming)
        if shown.status == "refused":
            remedy = "overrule that first" if shown.can_overrule else "put that right first"
            raise ApicalError(f"the clip has no numbers to accept ({shown.reason}); {remedy}")
        frames = {frame for span in tracing.kept for frame in span.frames}
        atria = {
            frame: tracing.atria[frame]
            for frame in frames - {*self._now.atria}
            if tracing.atria is not None and np.isfinite(tracing.atria[frame]).all()
        }
        return replace(
            self._now,
            decision="accepted",
            rejection=None,
            rejection_words=None,
            seen=tuple(finding.code for finding in shown.findings),
            beats=self._spans(),
            vouched={frame: tracing.outlines[frame] for frame in frames - {*self._now.outlines}},
            held_atria={**self._now.held_atria, **atria},
        )

    def reject(self, reason: str | None = None, words: str | None = None) -> Corrections:
        """Take the clip's numbers out of every table. `reason` is a code of `REJECTIONS`."""
        words = " ".join((words or "").split()) or None
        if reason not in (None, *REJECTIONS):
            raise ApicalError(f"expected one of the reasons {', '.join(REJECTIONS)}")
        if words and len(words) > _MOST_LETTERS:
            raise ApicalError(f"expected a reason of at most {_MOST_LETTERS} letters")
        reason = reason or ("other" if words else None)
        return replace(self._now, decision="rejected", rejection=reason, rejection_words=words)

    def overrule(self) -> Corrections:
        """Ask for the numbers of a clip that was refused."""
        shown = self._shown
        if not shown.can_overrule:
            cause = shown.reason if shown.status == "refused" else "the clip is not refused"
            raise ApicalError(f"that cannot be overruled: {cause}")
        return replace(self._now, overruled=True)

    def count(self, counts: bool | None, files: Sequence[int] = ()) -> Corrections:
        """Say whether the clip counts towards its study; None leaves that to the usual rule.

        Where copies of it lie in several studies, `files` are its numbers in the one that is meant.
        """
        if not files:
            return replace(self._now, counts=counts, counts_by_file={})
        by_file = {**self._now.counts_by_file, **dict.fromkeys(files, counts)}
        return replace(self._now, counts_by_file=by_file)

    def set_view(self, view: View) -> Corrections:
        """Name the view."""
        return replace(self._now, view=view)

    def set_scale(self, points: Array, distance_mm: float) -> Corrections:
        """Set the scale from two points and their true distance."""
        if len(points) != 2 or np.ptp(points, axis=0).max() < 2:
            raise ApicalError("the scale needs two points that lie apart")
        try:
            return replace(self._now, scale=KnownDistance(points, distance_mm))
        except ValueError as error:
            raise ApicalError(str(error)) from None

    def redraw(
        self, frame: int, points: Array, bounds: Array, chamber: Chamber = "ventricle"
    ) -> Corrections:
        """Replace a chamber's outline in one frame. The other chamber follows its hinges.

        `bounds` is the picture's first and last (row, column).
        """
        self._check_frames(frame)
        ventricle, atrium = self._tracing().outlines[frame], self._atrium(frame)
        before = ventricle if chamber == "ventricle" else atrium
        if before is None:
            raise ApicalError("there is no outline of the whole atrium in that frame")
        _check_outline(points, before, bounds)
        # An outline belongs with the beats, so a new analysis must not move them from under it.
        now = replace(self._now, beats=self._spans() or self._now.beats)
        moves = np.nan_to_num(points[ENDS] - before[ENDS])
        if chamber == "ventricle":
            now = replace(now, outlines={**now.outlines, frame: points})
            return self._atrium_carried(now, frame, moves)
        if not np.isfinite(ventricle).all():
            raise ApicalError("the ventricle has no outline in that frame")
        if _moved(moves):
            ventricle, before = carried(ventricle, moves), ventricle
            _check_outline(ventricle, before, bounds)
            now = replace(now, outlines={**now.outlines, frame: ventricle})
        if not lie_apart(ventricle, points):
            raise ApicalError("the atrium would overlap the ventricle")
        return replace(now, atria={**now.atria, frame: points})

    def count_atrium(self, counts: bool) -> Corrections:
        """Leave the atrium's values out, or count them again. The ventricle's stand."""
        self._tracing()
        return replace(self._now, atrium_left_out=not counts)

    def move_beat(
        self, beat: int, phase: Literal["ed_frame", "es_frame"], frame: int
    ) -> Corrections:
        """Move a beat's ED or ES."""
        span = self._beat(beat)
        frames = {"ed_frame": span.ed_frame, "es_frame": span.es_frame} | {phase: frame}
        return self._with_beat(Span(frames["ed_frame"], frames["es_frame"], span.excluded, span.id))

    def count_beat(self, beat: int, counts: bool) -> Corrections:
        """Leave a beat out, or count it again."""
        span = self._beat(beat)
        if counts and (shown := self._tracing().spans[self._spans().index(span)]) != span:
            raise ApicalError(f"that beat cannot count: {shown.excluded}; move or remove it")
        return self._with_beat(replace(span, excluded=None if counts else LEFT_OUT))

    def add_beat(self, ed_frame: int, es_frame: int) -> Corrections:
        """Add a beat that was missed."""
        unused = max([self._seen.frames, *(span.id + 1 for span in self._tracing().spans)])
        return self._with_beat(Span(ed_frame, es_frame, None, unused))

    def remove_beat(self, beat: int) -> Corrections:
        """Remove what is no beat."""
        gone = self._beat(beat)
        return replace(self._now, beats=tuple(span for span in self._spans() if span != gone))

    def reset(self) -> Corrections:
        """Go back to the automatic result."""
        return Corrections()

    def reset_scale(self) -> Corrections:
        """Go back to the file's own scale."""
        return replace(self._now, scale=None)

    def reset_outline(self, frame: int, chamber: Chamber = "ventricle") -> Corrections:
        """Go back to a chamber's automatic outline in one frame. The ventricle has the hinges."""
        self._check_frames(frame)
        hinges, now = self._tracing().outlines[frame, ENDS], self._now
        assert self._seen.outlines is not None
        moves = np.nan_to_num(hinges - self._seen.outlines[frame, ENDS])
        if chamber == "atrium":
            atria, held = _without(now.atria, frame), _without(now.held_atria, frame)
            return self._atrium_carried(replace(now, atria=atria, held_atria=held), frame, moves)
        drawn, vouched = _without(now.outlines, frame), _without(now.vouched, frame)
        now = replace(now, outlines=drawn, vouched=vouched)
        if _moved(moves):
            now = replace(now, held_atria=_without(now.held_atria, frame))
        return self._atrium_carried(now, frame, -moves) if frame in now.atria else now

    def _atrium(self, frame: int, corrections: Corrections | None = None) -> Array | None:
        atria = corrected_atria(self._seen, corrections or self._now)
        return atria[frame] if atria is not None and np.isfinite(atria[frame]).all() else None

    def _atrium_carried(self, now: Corrections, frame: int, moves: Array) -> Corrections:
        """The corrections with one frame's atrium moved along with its hinges."""
        if not _moved(moves) or (atrium := self._atrium(frame, now)) is None:
            return now
        moved = {frame: carried(atrium, moves)}
        if frame in now.atria:
            return replace(now, atria={**now.atria, **moved})
        return replace(now, held_atria={**now.held_atria, **moved})

    def _spans(self) -> tuple[Span, ...]:
        """The beats to store. One that only its outlines rule out counts again if they change."""
        return tuple(
            replace(span, excluded=None) if span.excluded in (NO_SMALLER, NO_OUTLINE) else span
            for span in self._tracing().spans
        )

    def _tracing(self) -> Tracing:
        if not fits(self._now, self._seen):
            raise ApicalError(
                "this analysis cannot use the clip's corrected outlines, and would overwrite them; "
                "analyse it again as before, or reset the clip"
            )
        tracing = self._shown.tracing
        if tracing is None:
            raise ApicalError("the clip has not been outlined")
        return tracing

    def _beat(self, beat: int) -> Span:
        for span in self._spans():
            if span.id == beat:
                return span
        raise ApicalError("there is no such beat")

    def _check_frames(self, *frames: int) -> None:
        if not all(0 <= frame < self._seen.frames for frame in frames):
            raise ApicalError(f"expected frames from 0 to {self._seen.frames - 1}")

    def _with_beat(self, span: Span) -> Corrections:
        tracing = self._tracing()
        others = [other for other in self._spans() if other.id != span.id]
        self._check_frames(*span.frames)
        if span.ed_frame == span.es_frame:
            raise ApicalError("ED and ES must be different frames")
        if not span.excluded:
            if any(span.overlaps(other) for other in others if not other.excluded):
                raise ApicalError(
                    "the beat would overlap another; move or leave out that one first"
                )
            if not np.isfinite(tracing.outlines[span.frames]).all():
                raise ApicalError("there is no outline in that frame")
            if _spans_cycles(span, size_curve(tracing)):
                raise ApicalError("the beat would span several cycles; keep ED and ES in one")
        return replace(self._now, beats=tuple(sorted([*others, span], key=lambda s: min(s.frames))))


def _check_outline(points: Array, before: Array, bounds: Array) -> None:
    if points.shape != before.shape:
        raise ApicalError(f"expected an outline of {len(before)} points")
    # The automatic outline may itself stray a little, and must remain editable.
    low, high = np.fmin(bounds[0], before) - 1, np.fmax(bounds[1], before) + 1
    if (points < low).any() or (points > high).any():
        raise ApicalError("the outline leaves the picture")
    if crosses_itself(points):
        raise ApicalError("the outline crosses itself")
    if not fit_disks(points, (1, 1)).area > 1:
        raise ApicalError("the outline encloses nothing")


def _moved(moves: Array) -> bool:
    """Whether a hinge has moved by more than the rounding of a page's points."""
    return bool(np.abs(moves).max() > 0.4)


def _without(outlines: Mapping[int, Array], frame: int) -> dict[int, Array]:
    return {at: points for at, points in outlines.items() if at != frame}


def _spans_cycles(span: Span, curve: Array) -> bool:
    """Whether the ventricle both fills and empties again, beyond the beat's own contraction."""
    known = curve[np.isfinite(curve)]
    between = curve[min(span.frames) : max(span.frames) + 1]
    swing = np.ptp(np.percentile(known, (3, 97)))
    return len(turning_points(between[np.isfinite(between)], 0.55 * swing)) > 3
