"""Beats and rhythm against planted curves."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apical.core.measurement import Span
from apical.measure.beats import Cues, find_beats
from apical.measure.motion import picture_period
from apical.measure.rhythm import beat_rates, irregularity


def one_beat(phase):
    """The volume through a beat from its R wave: contraction, filling, rest and atrial kick."""
    return np.interp(
        phase, [0, 0.06, 0.25, 0.38, 0.45, 0.65, 0.85, 1], [100, 98, 55, 40, 42, 84, 87, 100]
    )


def beats_of(lengths, systole=11):
    """Beats whose diastole takes up the difference in length, and fills less when it is short."""
    parts, full = [], 100
    for length in lengths:
        refilled = min(100, 60 + 6 * (length - systole))
        parts.append(
            np.interp(
                np.arange(length),
                [0, 1, systole, min(systole + 8, length)],
                [full, full - 2, 40, refilled],
            )
        )
        full = refilled
    return np.concatenate(parts)


@given(
    bpm=st.floats(45, 180), fps=st.floats(12, 90), start=st.floats(0, 1), seed=st.integers(0, 99)
)
def test_beats_are_found_at_any_rate(bpm, fps, start, seed):
    times_s = np.arange(round(6 * 60 / bpm * fps)) / fps
    curve = 100 + 30 * np.cos(2 * np.pi * (times_s * bpm / 60 + start))
    curve += np.random.default_rng(seed).normal(0, 1, len(curve))
    spans = find_beats(curve, times_s).spans
    assert len(spans) in (5, 6)
    assert beat_rates(spans, times_s)[1] == pytest.approx(bpm, rel=0.06)
    assert all(curve[span.ed_frame] > 117 and curve[span.es_frame] < 83 for span in spans)
    assert irregularity(spans, times_s) is None


@given(frames=st.integers(8, 60), end=st.floats(0.85, 1), start=st.integers(0, 59))
def test_a_one_beat_loop_is_whole_wherever_it_starts(frames, end, start):
    curve = one_beat(np.arange(frames) / frames * end)
    rolled = np.roll(curve, -start)
    rhythm = find_beats(rolled, None)
    assert not rhythm.cut_short
    assert rolled[rhythm.spans[0].frames] == pytest.approx([100, curve.min()], abs=3)


@pytest.mark.parametrize(("first", "last"), [(0.18, 0.58), (0, 0.3), (0.2, 0.45)])
def test_a_part_of_a_contraction_is_cut_short(first, last):
    assert find_beats(one_beat(np.linspace(first, last, 20)), None).cut_short


def test_a_clip_that_stops_while_filling_keeps_its_contraction():
    rhythm = find_beats(one_beat(np.linspace(0, 0.55, 17)), None, cues=Cues(r_waves=(0,)))
    assert (rhythm.spans[0].frames, rhythm.cut_short) == (pytest.approx([0, 12], abs=1), False)


@given(lengths=st.lists(st.integers(14, 50), min_size=4, max_size=9))
def test_an_irregular_rhythm_keeps_all_its_beats(lengths):
    spans = find_beats(beats_of(lengths), None, cues=Cues(r_waves=(0,))).spans
    assert [span.es_frame for span in spans] == pytest.approx(np.cumsum([11, *lengths[:-1]]), abs=1)


@pytest.mark.parametrize("lengths", [(15, 15, 45) * 2, (14, 36) * 3, (25, 25, 16, 34, 25)])
def test_pauses_bigeminy_and_a_premature_beat_are_irregular(lengths):
    curve = beats_of(lengths)
    assert irregularity(find_beats(curve, None).spans, np.arange(len(curve))) > 1.5


@pytest.mark.parametrize(("curve", "span"), [([100, 50], (0, 1)), ([50, 100], (1, 0))])
def test_one_ed_and_one_es_in_either_order_make_a_beat(curve, span):
    rhythm = find_beats(np.array(curve, float), None)
    assert (rhythm.spans, rhythm.cut_short) == ((Span(*span),), True)


@pytest.mark.parametrize("later", [90, 110])
def test_the_ed_before_the_contraction_counts_whether_or_not_it_is_the_smaller(later):
    curve = np.interp(np.arange(65), [0, 6, 28, 55, 64], [85, 100, 40, later, later - 20])
    assert find_beats(curve, None).spans[0].frames == [6, 28]


def test_where_the_curve_is_flat_the_valves_closure_marks_ed():
    curve = np.interp(np.arange(60), [0, 4, 14, 30, 50, 59], [90, 101, 99, 45, 88, 89])
    assert find_beats(curve, None, cues=Cues(closures=(9,))).spans[0].frames == [9, 30]
    assert find_beats(curve, None, cues=Cues(closures=(24,))).spans[0].ed_frame <= 14


def test_a_beat_with_a_lost_outline_is_left_out():
    curve = 100 + 30 * np.cos(2 * np.pi * (np.arange(100) - 5) / 20)
    spans = find_beats(curve, None, np.isin(np.arange(100), [54, 55, 56])).spans
    assert [span.ed_frame for span in spans if span.excluded] == [45]


def test_the_pictures_own_period_is_found():
    pictures = np.tile(np.random.default_rng(0).integers(0, 255, (14, 8, 8), np.uint8), (10, 1, 1))
    assert picture_period(pictures) == 14
