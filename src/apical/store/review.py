"""A result with a person's corrections applied: what every table and page shows."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from apical.core.arrays import Array
from apical.core.errors import ApicalError
from apical.core.measurement import QUANTITIES, Chamber, Measurement, Tracing
from apical.core.settings import MEASURED, Status, View
from apical.measure.disks import fit_disks
from apical.measure.plausibility import with_plausible_scale
from apical.measure.summary import mean_chambers, measure
from apical.store.corrections import Corrections, read_corrections
from apical.store.ledger import Record
from apical.store.result import Result, read_result

_CLIP_VALUES = (*QUANTITIES, "ef_sd_percent", "ed_frame", "es_frame")


@dataclass(frozen=True, eq=False)
class Review:
    """One clip as it now stands."""

    result: Result
    corrections: Corrections

    @property
    def view(self) -> View | None:
        """The person's choice, or else the analysis's."""
        return self.corrections.view or self.result.view

    @property
    def redrawn(self) -> dict[int, Array]:
        """The person's outlines. Whole walls and bare landmarks cannot stand in for each other."""
        count, *shape = self.result.tracing.outlines.shape
        drawn = self.corrections.outlines.items()
        return {
            at: points for at, points in drawn if 0 <= at < count and list(points.shape) == shape
        }

    @property
    def tracing(self) -> Tracing:
        """The corrected outlines, beats and scale."""
        return self._corrected[0]

    @cached_property
    def measurement(self) -> Measurement:
        """The corrected values."""
        return measure(self.tracing)

    @property
    def verdict(self) -> tuple[Status, tuple[str, ...]]:
        """The status and its reasons. Accepting a clip settles the analysis's doubts."""
        kept = self.measurement.kept
        if self.corrections.decision == "rejected":
            return "refused", ("rejected in review",)
        if not kept:
            return "refused", ("every beat is left out",)
        if any(beat.ef_percent is not None and beat.ef_percent <= 0 for beat in kept):
            return "refused", ("in one beat the ventricle is no smaller at ES than at ED",)
        doubts = () if self.corrections.decision else self.result.reasons
        doubts += self._corrected[1]
        return "review" if doubts else "ok", doubts

    @property
    def notes(self) -> tuple[str, ...]:
        """Why values are missing."""
        return (() if self.corrections.ruler else self.result.notes) + self.measurement.notes

    def check(self) -> None:
        """Raise if the corrections cannot belong to this clip."""
        count, beats = len(self.result.tracing.outlines), self.corrections.beats or ()
        if any(frame >= count for span in beats for frame in span.frames):
            raise ApicalError(f"expected frames from 0 to {count - 1}")
        if any(span.ed_frame == span.es_frame for span in beats):
            raise ApicalError("ED and ES must be different frames")
        if any(not fit_disks(each, (1, 1)).area > 1 for each in self.redrawn.values()):
            raise ApicalError("an outline encloses nothing")

    def pinned(self) -> Corrections:
        """The corrections, with what they rest on, so that a new analysis cannot move it.

        An outline belongs with the beats. Accepting a clip vouches for each kept ED and ES.
        """
        corrections, tracing = self.corrections, self.tracing
        outlines = dict(corrections.outlines)
        if corrections.decision == "accepted":
            kept = [at for span in tracing.spans if not span.excluded for at in span.frames]
            outlines = {at: tracing.outlines[at] for at in kept} | outlines
        beats = corrections.beats or (tracing.spans if outlines else None)
        return replace(corrections, beats=beats, outlines=outlines)

    def record(self) -> Record:
        """The clip's rows in the tables, with the names of the values that a person changed."""
        status, reasons = self.verdict
        row: dict[str, Any] = {"frames": len(self.tracing.outlines)}
        row["decision"] = self.corrections.decision
        doubt = len(reasons) + 1 - (self.result.confidence or 0.5)
        doubt += min(self.measurement.ef_sd_percent or 0, 20) / 100
        doubt -= self.corrections.decision == "accepted" and not reasons
        if status not in MEASURED:
            return Record(status, "; ".join(reasons), row, doubt=doubt)
        automatic = Review(self.result, Corrections()) if self.corrections.revision else self
        row |= _marked(self._values(), automatic._values())
        row |= {"confidence": self.result.confidence, "notes": "; ".join(self.notes)}
        before = [asdict(beat) for beat in automatic.measurement.beats]
        beats = [
            _marked(asdict(beat), before[index] if index < len(before) else {})
            for index, beat in enumerate(self.measurement.beats)
        ]
        return Record(status, "; ".join(reasons), row, beats, self._plane(), doubt)

    def _values(self) -> dict[str, Any]:
        values = {name: getattr(self.measurement, name) for name in _CLIP_VALUES}
        return {"view": self.view, "beats": len(self.measurement.kept), **values}

    def _plane(self) -> dict[str, Any] | None:
        ventricle, atrium = mean_chambers(self.tracing), self.result.atrium
        if not ventricle or not self.view:
            return None
        zoom = self.tracing.pixel[0] / self.result.tracing.pixel[0]
        if atrium:
            atrium = Chamber(zoom * atrium.length, tuple(zoom * d for d in atrium.diameters))
        return {
            "view": self.view,
            "ventricle": [asdict(chamber) for chamber in ventricle],
            "atrium": atrium and asdict(atrium),
            "calibrated": self.tracing.calibrated,
        }

    @cached_property
    def _corrected(self) -> tuple[Tracing, tuple[str, ...]]:
        tracing, ruler = self.result.tracing, self.corrections.ruler
        outlines = tracing.outlines.copy()
        for frame, points in self.redrawn.items():
            outlines[frame] = points
        spans = tuple(
            span
            if span.excluded or np.isfinite(outlines[span.frames]).all()
            else replace(span, excluded="it has no outline")
            for span in self.corrections.beats or tracing.spans
        )
        tracing = replace(tracing, outlines=outlines, spans=spans)
        if ruler is None:
            return tracing, ()
        apart = np.hypot(*(ruler.points[1] - ruler.points[0]) * tracing.pixel)
        row, col = (np.multiply(tracing.pixel, ruler.distance_mm) / apart).tolist()
        tracing, doubts = with_plausible_scale(replace(tracing, pixel=(row, col), calibrated=True))
        return tracing, tuple(doubts)


def open_review(folder: Path) -> Review:
    """The clip in a folder."""
    review = Review(read_result(folder), read_corrections(folder))
    review.check()
    return review


def _marked(values: dict[str, Any], automatic: dict[str, Any]) -> dict[str, Any]:
    changed = [name for name, value in values.items() if not _same(value, automatic.get(name))]
    return values | {"corrected": " ".join(changed)}


def _same(one: object, other: object) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other) < 1e-6
    return one == other
