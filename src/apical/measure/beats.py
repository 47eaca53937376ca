"""Find the beats in a curve that rises in diastole and falls in systole.

Levels are shares of the curve's own swing, and lengths are shares of its own contractions. So the
frame rate does not matter, nor do missing or wrong units, and beats need not come regularly.
"""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from apical.core.arrays import Array
from apical.core.measurement import Span
from apical.measure.appearance import gap_between_ends, loop_seam
from apical.measure.turns import blurred, dominant_period, turning_points, without_drift

LOST = "the outline was lost"
_TURN = 0.3
"""How far the curve must come back for a turn to count as a peak or a trough."""
_COMEBACK = 0.06
"""How far it must come back to show that a turn is not just where the recording stopped."""
_NEARLY_FULL, _FULL_ENOUGH = 0.05, 0.2
"""How far below its peak ED may lie: on the curve's own evidence, and where an R wave marks it."""
_LOST_MARGIN = 0.4


@dataclass(frozen=True, eq=False)
class Cues:
    """What else is known of the beats, apart from the curve."""

    r_waves: tuple[int, ...] = ()
    closures: tuple[int, ...] = ()
    """The frames at which the mitral valve shuts."""
    appearance: Array | None = field(default=None, repr=False)
    """As in `Observation`."""


@dataclass(frozen=True)
class Rhythm:
    """The beats of a curve."""

    spans: tuple[Span, ...]
    cut_short: bool = False
    """No whole contraction was seen, so the clip's edge stands in for ED or ES."""
    loop: bool = False
    """The clip is one whole beat, whose end joins its start."""


def find_beats(
    curve: Array, times_s: Array | None, lost: Array | None = None, cues: Cues | None = None
) -> Rhythm:
    """Pair each peak (ED) with the next trough (ES); a lone pair may come in either order.

    Beats near a frame that is `lost`, or NaN, are marked as excluded.
    """
    lost = ~np.isfinite(curve) if lost is None else lost | ~np.isfinite(curve)
    if (~lost).sum() < 2:
        return Rhythm(())
    cues = cues or Cues()
    values = _levelled(curve, times_s, lost)
    turns = _without_ripples(turning_points(values, _TURN), values)
    if len(turns) < 2:
        return Rhythm(())
    if loop := _is_loop(values, cues):
        pairs, cut_short = [_loop_beat(values, cues)], False
    else:
        pairs, cut_short = _whole_beats(turns, values, cues)
    spans = []
    for ed, es in pairs:
        margin = round(_LOST_MARGIN * min(abs(es - ed), len(values) - abs(es - ed)))
        near = lost[max(0, min(ed, es) - margin) : max(ed, es) + margin + 1]
        spans.append(Span(ed, es, LOST if near.any() else None))
    return Rhythm(tuple(spans), cut_short, loop)


def _levelled(curve: Array, times_s: Array | None, lost: Array) -> Array:
    """The curve with its gaps filled and its drift taken out, scaled to a swing of one."""
    clock = np.arange(len(curve), dtype=float) if times_s is None else times_s
    even = np.linspace(clock[0], clock[-1], len(clock))
    values = np.interp(even, clock[~lost], curve[~lost])
    if period := dominant_period(values):
        values = without_drift(values, period) if len(values) > 3 * period else values
    values = np.interp(clock, even, values)
    turns = turning_points(values, _TURN * np.ptp(values))
    if len(turns) > 3:
        values = blurred(values, 0.06 * float(np.percentile(np.diff(turns), 25)))
    low, high = np.percentile(values[~lost], (3, 97) if len(turns) > 3 else (0, 100))
    return np.asarray((values - low) / (high - low or 1))


def _without_ripples(turns: list[int], values: Array) -> list[int]:
    """Drop inner swings that are both much smaller and much briefer than the usual ones.

    A premature beat is small but takes nearly its usual time, so it stays.
    """
    while len(turns) > 3:
        swings, lengths = np.abs(np.diff(values[turns])), np.diff(turns)
        usual = np.median(lengths[swings > 0.6 * np.percentile(swings, 90)])
        ripples = (swings < 0.55) & (lengths < 0.35 * usual)
        ripples[[0, -1]] = False
        if not ripples.any():
            break
        weakest = int(np.where(ripples, swings, np.inf).argmin())
        turns = turns[:weakest] + turns[weakest + 2 :]
    return turns


def _is_loop(values: Array, cues: Cues) -> bool:
    """Whether the clip is one beat that ends about where it began."""
    from_peak = np.roll(values, -values.argmax())
    if len(values) < 6 or len(turning_points(np.r_[from_peak, from_peak[0]], 0.45)) != 3:
        return False
    in_steps, in_all = (np.inf, 0) if cues.appearance is None else gap_between_ends(cues.appearance)
    if abs(values[0] - values[-1]) > max(0.45, 1.2 * np.abs(np.diff(values)).max()):
        return False
    if in_steps <= 1 or in_all > 0.85:
        return in_steps <= 1
    # A clip from mid-systole to mid-filling has ends that meet too, but its peak is missing.
    peak_at_the_join = values.argmax() in (0, len(values) - 1)
    return not (peak_at_the_join and _starts_falling(values, cues))


def _loop_beat(values: Array, cues: Cues) -> tuple[int, int]:
    """ED and ES of a loop, read round from its trough so that its starting frame plays no part."""
    es, count = int(values.argmin()), len(values)
    order = (es + 1 + np.arange(count)) % count
    marks = [tuple((at - es - 1) % count for at in each) for each in (cues.r_waves, cues.closures)]
    seam = None if cues.appearance is None else loop_seam(cues.appearance)
    # Where the pictures jump, the recording began. What comes before that is the next beat's ED.
    start = 0 if seam is None else (seam - es - 1) % count
    if count - start < count / 4 or values[order[start:]].max() < 1 - _TURN - _NEARLY_FULL:
        start = 0
    return int(order[_end_of_diastole(values[order], start, count - 1, marks)]), es


def _whole_beats(turns: list[int], values: Array, cues: Cues) -> tuple[list[tuple[int, int]], bool]:
    """Each contraction as (ED, ES), and whether a part of one had to stand in for a whole."""
    whole = [turn for place, turn in enumerate(turns) if _is_whole(place, turns, values, cues)]
    falls = [(one, other) for one, other in pairwise(whole) if values[one] > values[other]]
    if not falls:
        first, second = max(pairwise(turns), key=lambda pair: np.ptp(values[list(pair)]))
        first, second = whole if len(whole) == 2 else (first, second)
        if values[first] < values[second]:
            return [(second, first)], len(whole) < 2
        falls = [(first, second)]
    starts = dict(zip(turns, [0, *turns], strict=False))
    marks = [cues.r_waves, cues.closures]
    return [(_end_of_diastole(values, starts[p], es, marks), es) for p, es in falls], len(whole) < 2


def _is_whole(place: int, turns: list[int], values: Array, cues: Cues) -> bool:
    """Whether a turn is a true ED or ES. The first and last may be where the recording stopped."""
    turn = turns[place]
    if 0 < place < len(turns) - 1:
        return True
    peak = values[turn] > values[turns[place - 1 if place else 1]]
    beyond = values[turn + 1 :] if place else values[:turn]
    comeback = np.abs(beyond - values[turn]).max(initial=0)
    if (
        peak
        and not place
        and any(values[r] > values[turn] - _FULL_ENOUGH for r in cues.r_waves[:1])
    ):
        return cues.r_waves[0] < turns[1]
    inner = [each for each in turns[place % 2 :: 2] if each not in (turns[0], turns[-1])]
    if inner:
        short = (np.median(values[inner]) - values[turn]) * (1 if peak else -1)
        return bool(short < 0.12 or (comeback > _COMEBACK and short < 0.35) or comeback > _TURN)
    if peak and not place and len(values) > 2:
        # Most clips start at the R wave, so the first frame is ED unless the curve says otherwise.
        fullest = values[turn] > 1 - _FULL_ENOUGH
        return bool(comeback > _COMEBACK or (fullest and not _starts_falling(values, cues)))
    return bool(comeback > _COMEBACK)


def _starts_falling(values: Array, cues: Cues) -> bool:
    """Whether the clip opens well into a contraction, which from ED would begin gently."""
    trough = int(values.argmin())
    if 0 in cues.r_waves or not trough:
        return 0 not in cues.r_waves
    early = values[0] - np.interp(0.2 * trough, np.arange(len(values)), values)
    # A whole beat spends longer filling than emptying, so less is asked of a clip that does not.
    steep = 0.4 if trough < len(values) / 2 else 0.3
    return bool(early > steep * (values[0] - values[trough]))


def _end_of_diastole(values: Array, start: int, es: int, marks: list[tuple[int, ...]]) -> int:
    """ED among the frames from `start` to `es`: where the contraction sets out from.

    That is the last peak that is nearly the highest, or a marked frame that is about as full.
    With no mark, where a slow heart rests full for a while, it is the end of that rest.
    """
    swing = values[start:es].max() - values[es]
    turns = start + np.array(turning_points(values[start : es + 1], 2 * _NEARLY_FULL * swing), int)
    crests = [one for one, other in pairwise(turns) if values[one] > values[other]]
    high = [crest for crest in crests if values[crest] - values[es] > (1 - _TURN) * swing]
    peak = int(high[-1]) if high else start + int(values[start:es].argmax())
    dip = turns[turns < peak].max(initial=start)

    def fits(frame: int, allowed: float) -> bool:
        return dip <= frame < es and bool(values[frame] > values[peak] - allowed * swing)

    def flat_after(frame: int) -> bool:
        return bool(values[frame + max(1, (es - frame) // 4)] >= values[frame] - 0.02 * swing)

    r_waves, others = marks
    fitting = [frame for frame in r_waves if fits(frame, _FULL_ENOUGH)] or [
        frame
        for frame in others
        if fits(frame, _NEARLY_FULL) or (fits(frame, 3 * _NEARLY_FULL) and flat_after(frame))
    ]
    if fitting:
        mark = max(fitting)
        # The ventricle is often fullest just after the mark, before the aortic valve opens.
        return mark + int(values[mark : mark + 1 + (es - mark) // 8].argmax())
    inner = np.arange(peak + 1, es)
    falls = values[inner - 1] - values[inner]
    full = values[inner] > values[peak] - _NEARLY_FULL * swing
    resting = inner[full & (falls < 0.15 * falls.max(initial=0))]
    return int(resting[-1]) if len(resting) > max(2, len(inner) / 6) else peak
