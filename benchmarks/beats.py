"""Sweeps of windows, loops and frame rates: each must give its beats' EF, or be doubted.

The network that finds the beats is fitted to generated curves alone, and to no real clip.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np

import apical
from apical.assess.beat_checks import check_frames, check_rhythm
from apical.assess.tracing import automatic_beats, corrected_tracing
from apical.core.arrays import Array
from apical.core.corrections import Corrections
from apical.core.measurement import Span
from apical.core.observation import Observation
from apical.measure.appearance import appearance_of
from apical.measure.disks import fit_disks
from apical.training.beats.cases import cases
from apical.training.beats.scoring import WRONG_POINTS, outcomes, summary
from benchmarks.bench import Bench

BEATING = (
    "clips/a4c_sonosite.mp4",
    "clips/a4c_handheld.mp4",
    "clips/a4c_acuson.dcm",
    "views/normal_a4c.mp4",
    "views/rv-dilation_a4c-mcconnell.mp4",
    "views/cardiac-tamponade_a4c.mp4",
    "rest_exam/a4c.mp4",
    "rest_exam/a2c.mp4",
    "rest_exam/a3c.mp4",
)
_BEAT_DOUBTS = {"cut_short", "few_frames"}
_ANALYSED_CUTS = 12


@dataclass(frozen=True, eq=False)
class Whole:
    """A real clip and its beats."""

    clip: apical.Clip
    seen: Observation
    thumbnails: Array
    spans: tuple[Span, ...]
    lost: Array
    volumes: Array

    @classmethod
    def of(cls, found: apical.Analysis) -> Whole:
        """From the analysis of the whole clip."""
        assert found.clip and found.observation and found.anatomy and found.anatomy.evidence
        seen, automatic = found.observation, automatic_beats(found.observation)
        thumbnails, spans = found.anatomy.evidence.thumbnails, automatic.rhythm.spans
        return cls(found.clip, seen, thumbnails, spans, automatic.lost, _volumes(seen))

    def loops(self) -> Iterator[Array]:
        """The frames of each beat, from its ED until a little before the next."""
        for one, other in pairwise(self.spans):
            length = other.ed_frame - one.ed_frame
            if not (one.excluded or other.excluded):
                yield one.ed_frame + np.arange(length - length // 14)

    def cuts(self) -> Iterator[tuple[str, Array]]:
        """Each kind of cut, and its frames."""
        count, first = self.seen.frames, self.spans[0].ed_frame
        beat = max(map(len, self.loops()), default=count)
        stride = 1 + beat // 25
        for start in range(first, count, stride):
            for stop in range(start + beat // 4, min(count, start + 3 * beat // 2) + 1, stride):
                if not self.lost[start:stop].any() and start <= self.spans[-1].es_frame:
                    kind = "part of a beat" if stop - start < beat else "longer window"
                    yield kind, np.arange(start, stop)
        for loop in self.loops():
            yield "loop from ED", loop
            yield from (("rotated loop", np.roll(loop, -start)) for start in range(1, len(loop)))
        for step in range(2, beat // 3 + 1):
            for start in range(step):
                yield "lower frame rate", np.arange(start, count, step)
                yield "repeated frames", np.arange(start, count, step).repeat(step)

    def error(self, frames: Array, seen: Observation) -> float | None:
        """How many points a cut's EF lies from that of its beats here; None if it is doubted.

        An ES and the next ED belong to two beats, and an EF between those two is right.
        """
        if seen.outlines is None:
            return None
        automatic = automatic_beats(seen)
        tracing = corrected_tracing(seen, automatic, Corrections())
        doubts = [*check_frames(seen, automatic, tracing), *check_rhythm(seen, automatic, tracing)]
        if not tracing.kept or any(doubt.code in _BEAT_DOUBTS for doubt in doubts):
            return None
        kept, beats = (np.array([s.frames for s in each]) for each in (tracing.kept, self.spans))
        nearest = np.abs(frames[kept][:, None] - beats).argmin(1)
        right = [_ef(self.volumes, beats[each]) for each in nearest.T]
        ef = _ef(_volumes(seen), kept)
        return max(0, min(right) - ef, ef - max(right))

    def sliced(self, frames: Array) -> Observation:
        """The whole clip's observation of some frames, which takes no network."""
        by_frame = ("outlines", "atria", "leaflets", "in_view", "confidence", "hidden", "faded")
        names = (*by_frame, "atrial_confidence", "atrial_contrast", "lettered")
        parts = {name: getattr(self.seen, name)[frames] for name in names}
        parts["appearance"] = appearance_of(self.thumbnails[frames])
        return replace(self.seen, frames=len(frames), times_s=None, r_wave_frames=(), **parts)

    def analysed(self, frames: Array) -> Observation:
        """The observation of some frames as a clip of their own."""
        found = apical.analyze(apical.Clip(self.clip.frames[frames]))
        assert found.observation is not None
        return found.observation


def sweeps(bench: Bench) -> Iterator[str]:
    """Generated clips; every cut of the real clips' outlines; and some cuts analysed afresh."""
    for line in summary(outcomes(islice(cases(1), 8_000))):
        yield f"generated, {line}"
    wholes = [Whole.of(apical.analyze(bench.data / name)) for name in BEATING]
    yield from (f"real outlines, {line}" for line in swept(wholes, Whole.sliced))
    yield from (f"real frames, {line}" for line in swept(wholes, Whole.analysed, _ANALYSED_CUTS))


def swept(
    wholes: list[Whole], observe: Callable[[Whole, Array], Observation], most: int | None = None
) -> Iterator[str]:
    """A line for each kind of cut, of which each clip gives at `most` so many."""
    errors: dict[str, list[float | None]] = defaultdict(list)
    rng = np.random.default_rng(0)
    for whole in wholes:
        cuts = defaultdict(list)
        for kind, frames in whole.cuts():
            cuts[kind].append(frames)
        for kind, each in cuts.items():
            chosen = (each[at] for at in rng.permutation(len(each))[:most])
            errors[kind] += [whole.error(frames, observe(whole, frames)) for frames in chosen]
    for kind, found in errors.items():
        passed = np.array([error for error in found if error is not None])
        yield (
            f"{kind}: of {len(found)}, {len(found) - len(passed)} are doubted, and "
            f"{(passed > WRONG_POINTS).sum()} pass though over {WRONG_POINTS} points off "
            f"({passed.max(initial=0):.0f} at most)"
        )


def _volumes(seen: Observation) -> Array:
    assert seen.outlines is not None
    return fit_disks(seen.outlines, seen.pixel).volume


def _ef(volumes: Array, beats: Array) -> float:
    full, empty = volumes[beats].mean(0)
    return float(100 * (1 - empty / full))
