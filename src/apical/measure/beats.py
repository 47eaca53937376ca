"""Find the beats of a volume curve, and say whether their ED and ES were seen.

`phases` splits the curve into the fuller and the emptier halves of its cycles. Each fuller half has
an ED and each emptier one an ES, and a beat is one of each.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from apical.core.arrays import Array
from apical.core.measurement import Span
from apical.measure.appearance import new_pictures, picture_steps
from apical.measure.phases import Cues, Reading, Weights, bundled_weights, read_phases

LOST = "the outline was lost"
_LOST_MARGIN = 0.4
"""A beat is left out if the outline is lost within this share of its contraction from it."""
_NEARLY_AS_SURE = 0.9
"""A beat at the clip's edge gives way to a surer one, unless it has this share of its sureness."""
_SEAM = 1.15
"""A step between pictures that is this many times any other is a loop's seam."""
_FULLER = 0.05
"""In choosing ED, to be fuller by this share of the swing is worth being e times as likely."""


@dataclass(frozen=True)
class Rhythm:
    """The beats of a curve."""

    spans: tuple[Span, ...]
    sureness: float = 1.0
    """The probability that the surest beat's ED and ES were both seen."""
    cut_short: bool = False
    """That is too low, so the clip's edges may stand in for ED or ES."""
    loop: bool = False
    """The clip is one whole beat, whose end joins its start."""
    cycle_frames: int | None = None
    """The length of a loop, or else the frames from the first ED that was seen to the next."""
    pictures_a_beat: float | None = None
    """Repeats do not count. None where less than a beat was seen."""


class _Pair(NamedTuple):
    ed: int
    es: int
    sureness: float
    inner: bool = False
    """The clip goes on to both sides, so neither extreme can lie beyond its edge."""


def find_beats(
    curve: Array,
    lost: Array | None = None,
    cues: Cues | None = None,
    weights: Weights | None = None,
) -> Rhythm:
    """Pair each ED with the next ES; a lone pair may come in either order.

    `curve` is the ventricle's volume in any unit. Beats near a frame that is `lost`, or NaN, are
    marked as excluded.
    """
    lost = ~np.isfinite(curve) if lost is None else lost | ~np.isfinite(curve)
    if (~lost).sum() < 2 or not np.ptp(curve[~lost]):
        return Rhythm(())
    cues, weights = cues or Cues(), weights or bundled_weights()
    curve = np.interp(np.arange(len(curve)), np.flatnonzero(~lost), curve[~lost])
    reading, level = read_phases(curve, lost, cues, weights), float(weights["level"])
    halves = np.split(np.arange(len(curve)), np.flatnonzero(np.diff(reading.halves)) + 1)
    turns = [_extreme(half, curve, reading) for half in halves]
    loop = reading.loop and 2 <= len(turns) <= 3
    if loop:
        pairs = [_pair(*_loop_extremes(curve, lost, cues, weights), reading)]
    else:
        pairs = _beats(turns, curve, reading, level)
    sureness = max(pair.sureness for pair in pairs)
    rhythm = Rhythm(tuple(_span(pair, lost) for pair in pairs), sureness, sureness < level)
    if rhythm.cut_short:
        return rhythm
    eds = [turn for turn in turns if reading.ed_seen[turn] >= level]
    cycle = len(curve) if loop else eds[1] - eds[0] if len(eds) > 1 else None
    pictures = _pictures_a_beat(halves, cues)
    return replace(rhythm, loop=loop, cycle_frames=cycle, pictures_a_beat=pictures)


def _pictures_a_beat(halves: list[Array], cues: Cues) -> float:
    """From the halves that the clip's edges do not cut, if there are two; else from all."""
    fresh = None if cues.appearance is None else new_pictures(cues.appearance)
    counts = np.array([len(half) if fresh is None else fresh[half].sum() for half in halves])
    return float(np.mean(counts[1:-2] + counts[2:-1]) if len(counts) > 3 else counts.sum())


def _extreme(half: Array, curve: Array, reading: Reading) -> int:
    """The ED of a fuller half, or the ES of an emptier one."""
    if reading.halves[half[0]] % 2:
        return int(half[curve[half].argmin()])
    return _end_of_diastole(half, curve, reading.at_ed)


def _end_of_diastole(among: Array, curve: Array, at_ed: Array) -> int:
    merits = np.log(at_ed[among]) + curve[among] / (_FULLER * np.ptp(curve))
    return int(among[merits.argmax()])


def _loop_extremes(curve: Array, lost: Array, cues: Cues, weights: Weights) -> tuple[int, int]:
    """ED and ES of a loop, whichever frame it starts with.

    It is read from where it jumps, since its recording began there, or else from its trough.
    """
    jumps = picture_steps(curve[:, None] if cues.appearance is None else cues.appearance)
    start = jumps.argmax() if jumps.max() > _SEAM * np.sort(jumps)[-2] else curve.argmin()
    played = np.roll(np.arange(len(curve)), -start)
    reading = read_phases(curve[played], lost[played], cues.of_frames(played), weights)
    es = curve[played].argmin()
    among = np.delete(np.arange(len(curve)), es)
    if start == jumps.argmax() and es:
        # The last frames lead to the next beat's ED, which serves only if this beat's is less sure.
        own = reading.ed_seen[_end_of_diastole(among[:es], curve[played], reading.at_ed)]
        if own >= weights["level"] and own > reading.ed_seen[-1]:
            among = among[:es]
    return int(played[_end_of_diastole(among, curve[played], reading.at_ed)]), int(played[es])


def _pair(ed: int, es: int, reading: Reading) -> _Pair:
    inner = not {*reading.halves[[ed, es]]} & {*reading.halves[[0, -1]]}
    return _Pair(ed, es, float(reading.ed_seen[ed] * reading.es_seen[es]), inner)


def _beats(turns: list[int], curve: Array, reading: Reading, level: float) -> list[_Pair]:
    """The contractions that were seen; failing those a filling, or else the widest swing."""
    pairs = [
        _pair(other, one, reading) if reading.halves[one] % 2 else _pair(one, other, reading)
        for one, other in pairwise(turns)
    ]
    pairs = [pair for pair in pairs if curve[pair.ed] > curve[pair.es]]
    level = max([level, *(_NEARLY_AS_SURE * pair.sureness for pair in pairs)])
    if falls := [p for p in pairs if p.ed < p.es and (p.inner or p.sureness >= level)]:
        return falls
    if sure := [pair for pair in pairs if pair.sureness >= level]:
        return [max(sure, key=lambda pair: pair.sureness)]
    extremes = _Pair(int(curve.argmax()), int(curve.argmin()), 0.0)
    return [max(pairs, key=lambda pair: curve[pair.ed] - curve[pair.es], default=extremes)]


def _span(pair: _Pair, lost: Array) -> Span:
    first, last = sorted(pair[:2])
    margin = round(_LOST_MARGIN * min(last - first, len(lost) - last + first))
    near = lost[max(0, int(first) - margin) : int(last) + margin + 1]
    return Span(pair.ed, pair.es, LOST if near.any() else None)
