"""One view of a study, from those of its clips that can be trusted."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from statistics import fmean

import numpy as np

from apical.assess.contribution import Contribution
from apical.core.findings import Finding, found
from apical.core.views import VIEWS, View
from apical.measure.quantities import STUDY_QUANTITIES, Heart, values_of
from apical.measure.sizes import Sizes, mean_sizes

HALF_WIDTH_UNKNOWN = 10.0
_FORESHORTENED = 0.1
"""How much shorter a ventricle may be than in another clip of its view."""


@dataclass(frozen=True, eq=False)
class Plane:
    """The clips that count for one view, the least doubtful first, and what choosing them found."""

    view: View
    clips: tuple[Contribution, ...]
    findings: tuple[Finding, ...] = ()

    @cached_property
    def calibrated(self) -> bool:
        """Whether any of the clips has a scale."""
        return any(clip.calibrated for clip in self.clips)

    @cached_property
    def sizes(self) -> Sizes:
        """The mean shape, at the mean size of the clips that have a scale, or else of length 1."""
        each = [clip.sizes for clip in self.clips if clip.sizes]
        lengths = [_length(clip) for clip in self.clips if clip.calibrated]
        shape = mean_sizes([sizes.scaled(1 / sizes.length) for sizes in each])
        return shape.scaled(fmean(lengths) if lengths else 1)

    @cached_property
    def values(self) -> dict[str, float | None]:
        """The study's quantities from this view alone."""
        return values_of(Heart((self.sizes,), self.calibrated), STUDY_QUANTITIES)

    @property
    def half_width(self) -> float | None:
        """Half of the view's interval: its clips' mean, widened by their spread.

        Clips of one heart err alike, so more of them do not narrow the interval.
        """
        halves = [clip.half_width for clip in self.clips if clip.half_width]
        if len(halves) < len(self.clips):
            return None
        return float(np.hypot(fmean(halves), np.std([clip.ef_percent for clip in self.clips])))

    @property
    def doubted(self) -> bool:
        """Whether the view would mark its study for review."""
        return any(finding.severity == "review" for finding in self.findings)


def choose_clips(
    view: View, offered: Sequence[Contribution], automatic: Mapping[str, Contribution]
) -> Plane:
    """The clips of one view that count: the sound ones if there are any, less the foreshortened.

    `automatic` holds, by id, those that were of this view before any correction. Each clip is held
    against the others as they were then, so that ticking, accepting or redrawing one moves no
    other. Only when a clip loses its numbers or its view may a spare one take its place.
    """
    offered = sorted(offered, key=lambda clip: clip.rank)
    known = [(clip, automatic[clip.clip_id]) for clip in offered if clip.clip_id in automatic]
    sound = [(clip, before) for clip, before in known if not before.doubted]
    usual = {
        clip.clip_id: _length(before) * clip.scale / before.scale if clip.calibrated else 0
        for clip, before in sound or known
    }
    clips = [clip for clip in offered if clip.counts is not False]
    chosen = [c for c in clips if c.counts or c.clip_id in usual or not (c.doubted and sound)]
    least = (1 - _FORESHORTENED) * max(usual.values(), default=0)
    short = [
        clip
        for clip in chosen
        if clip.calibrated
        and not clip.counts
        and max(_length(clip), usual.get(clip.clip_id, 0)) < least
    ]
    findings = [found("foreshortened", file=clip.file or clip.clip_id) for clip in short]
    chosen = [clip for clip in chosen if clip not in short]
    if any(clip.doubted for clip in chosen):
        findings.append(found("clip_doubt", view=view))
    # A clip that is left out still shows that the answer depends on the choice.
    apart = [
        sorted((one.ef_percent, other.ef_percent))
        for one, other in combinations(clips, 2)
        if (one in chosen or other in chosen)
        and abs(one.ef_percent - other.ef_percent)
        > math.hypot(*(clip.half_width or HALF_WIDTH_UNKNOWN for clip in (one, other)))
    ]
    if apart and VIEWS[view].gives_ef:
        low, high = max(apart, key=np.ptp)
        findings.append(found("clips_disagree", view=view, low=low, high=high))
    elif apart:
        findings.append(found("strains_disagree"))
    return Plane(view, tuple(chosen), tuple(findings))


def _length(clip: Contribution) -> float:
    return clip.sizes.length if clip.sizes else math.nan
