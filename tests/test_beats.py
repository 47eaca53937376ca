"""Beats and rhythm against planted curves, generated clips and cuts of real ones."""

from dataclasses import replace
from itertools import chain, islice, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import apical
from apical.assess.clip import assess
from apical.assess.edits import Editor
from apical.cli.train_beats import train_beats
from apical.core.corrections import Corrections
from apical.core.measurement import Span
from apical.measure.appearance import new_pictures
from apical.measure.beats import find_beats
from apical.measure.motion import picture_period
from apical.measure.paths import best_path
from apical.measure.phases import Cues, bundled_weights, network_inputs, run_network
from apical.measure.rhythm import beat_rates, irregularity
from apical.observe.ventricle.steadying import smoothing
from apical.training.beats.cases import cases
from apical.training.beats.scoring import WRONG_POINTS, outcomes
from benchmarks.beats import Whole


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
    spans = find_beats(curve).spans
    assert len(spans) in (5, 6)
    assert beat_rates(spans, times_s)[1] == pytest.approx(bpm, rel=0.06)
    assert all(curve[span.ed_frame] > 117 and curve[span.es_frame] < 83 for span in spans)
    assert irregularity(spans, times_s) is None


@given(frames=st.integers(8, 60), end=st.floats(0.85, 1), start=st.integers(0, 59))
def test_a_one_beat_loop_is_whole_wherever_it_starts(frames, end, start):
    curve = one_beat(np.arange(frames) / frames * end)
    rolled = np.roll(curve, -start)
    rhythm = find_beats(rolled)
    assert not rhythm.cut_short
    assert rolled[rhythm.spans[0].frames] == pytest.approx([100, curve.min()], abs=3)


@pytest.mark.parametrize(("first", "last"), [(0.18, 0.58), (0, 0.3), (0.2, 0.45)])
def test_a_part_of_a_contraction_is_cut_short(first, last):
    assert find_beats(one_beat(np.linspace(first, last, 20))).cut_short


def test_a_clip_that_stops_while_filling_keeps_its_contraction():
    rhythm = find_beats(one_beat(np.linspace(0, 0.55, 17)), cues=Cues(r_waves=(0,)))
    assert (rhythm.spans[0].frames, rhythm.cut_short) == (pytest.approx([0, 12], abs=1), False)


@given(lengths=st.lists(st.integers(14, 50), min_size=4, max_size=9))
def test_an_irregular_rhythm_keeps_all_its_beats(lengths):
    spans = find_beats(beats_of(lengths), cues=Cues(r_waves=(0,))).spans
    assert [span.es_frame for span in spans] == pytest.approx(np.cumsum([11, *lengths[:-1]]), abs=1)


@pytest.mark.parametrize("lengths", [(15, 15, 45) * 2, (14, 36) * 3, (25, 25, 16, 34, 25)])
def test_pauses_bigeminy_and_a_premature_beat_are_irregular(lengths):
    curve = beats_of(lengths)
    assert irregularity(find_beats(curve).spans, np.arange(len(curve))) > 1.5


@pytest.mark.parametrize(("curve", "span"), [([100, 50], (0, 1)), ([50, 100], (1, 0))])
def test_one_ed_and_one_es_in_either_order_make_a_beat(curve, span):
    rhythm = find_beats(np.array(curve, float))
    assert (rhythm.spans, rhythm.cut_short) == ((Span(*span),), True)


@pytest.mark.parametrize("later", [90, 110])
def test_the_ed_before_the_contraction_counts_whether_or_not_it_is_the_smaller(later):
    curve = np.interp(np.arange(65), [0, 6, 28, 55, 64], [85, 100, 40, later, later - 20])
    assert find_beats(curve).spans[0].frames == [6, 28]


def test_where_the_curve_is_flat_the_valves_closure_marks_ed():
    curve = np.interp(np.arange(60), [0, 4, 14, 30, 50, 59], [90, 101, 99, 45, 88, 89])
    assert find_beats(curve, cues=Cues(closures=(9,))).spans[0].frames == pytest.approx(
        [9, 30], abs=1
    )
    assert find_beats(curve, cues=Cues(closures=(24,))).spans[0].ed_frame <= 14


def test_a_beat_with_a_lost_outline_is_left_out():
    curve = 100 + 30 * np.cos(2 * np.pi * (np.arange(100) - 5) / 20)
    spans = find_beats(curve, np.isin(np.arange(100), [54, 55, 56])).spans
    assert [span.ed_frame for span in spans if span.excluded] == [45]


def test_the_pictures_own_period_is_found():
    pictures = np.tile(np.random.default_rng(0).integers(0, 255, (14, 8, 8), np.uint8), (10, 1, 1))
    assert picture_period(pictures) == 14


def test_no_interval_is_timed_across_a_break():
    spans, times_s = [Span(at, at + 8) for at in (0, 20, 80, 100)], np.arange(120) / 30
    assert beat_rates(spans, times_s, breaks=(55,))[1] == pytest.approx(90)
    assert irregularity(spans, times_s, breaks=(55,)) is None


@given(seed=st.integers(0, 999))
def test_the_best_path_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    scores, costs = rng.normal(size=(4, 3)), rng.random((3, 3))
    paths = np.array(list(product(range(3), repeat=4)))
    totals = scores[range(4), paths].sum(1) - costs[paths[:, :-1], paths[:, 1:]].sum(1)
    assert best_path(scores, costs).tolist() == paths[totals.argmax()].tolist()


@given(frames=st.integers(14, 70), drift=st.floats(0, 40), start=st.integers(1, 69))
def test_a_loop_is_smoothed_alike_wherever_it_starts(frames, drift, start):
    def smoothed(curve):
        steps = np.abs(curve - np.roll(curve, 1))
        members, kernels = smoothing(curve, steps, np.full(frames, 0.9))
        return (curve[members] * kernels).sum(1)

    phase = np.arange(frames) / frames
    curve = one_beat(phase) + drift * phase + np.random.default_rng(start).normal(0, 1, frames)
    assert smoothed(np.roll(curve, start)) == pytest.approx(np.roll(smoothed(curve), start))


@given(repeats=st.lists(st.integers(1, 12), min_size=8, max_size=30))
def test_repeats_are_no_new_pictures(repeats):
    rng = np.random.default_rng(len(repeats))
    shown = np.arange(len(repeats)).repeat(repeats)
    pictures = rng.normal(size=(len(repeats), 16)).cumsum(0)[shown]
    fresh = new_pictures(pictures + rng.normal(0, 0.03, pictures.shape))
    assert shown[fresh].tolist() == list(range(len(repeats)))


def test_generated_loops_pass_and_parts_are_right_or_doubted():
    found = outcomes(islice(cases(7), 900))
    loops = [each.cut_short for each in found if each.kind in ("loop", "rotated")]
    assert np.mean(loops) < 0.04
    for kind in ("loop", "rotated", "repeated", "part", "long"):
        of_kind = [each for each in found if each.kind == kind]
        wrong = [each.error_points > WRONG_POINTS and not each.cut_short for each in of_kind]
        assert np.mean(wrong) < 3 / 80, kind


def test_the_network_that_is_fitted_is_the_one_that_is_run():
    import torch

    from apical.training.beats.fitting import logits

    case, weights = next(cases(3)), bundled_weights()
    inputs, _ = network_inputs(case.curve, case.lost, case.cues)
    padded = torch.from_numpy(np.pad(inputs, ((0, 9), (0, 0))))[None]
    present = (torch.arange(padded.shape[1]) < len(inputs))[None, :, None]
    fitted = logits(padded, present, {name: torch.tensor(each) for name, each in weights.items()})
    assert fitted[0, : len(inputs)].numpy() == pytest.approx(run_network(inputs, weights), abs=1e-3)


def test_the_command_fits_weights_that_find_beats(tmp_path):
    train_beats(tmp_path / "phases.npz", curves=400, passes=8)
    curve = np.tile(one_beat(np.arange(24) / 24), 4)
    spans = find_beats(curve, weights=dict(np.load(tmp_path / "phases.npz"))).spans
    assert [span.es_frame for span in spans[-2:]] == pytest.approx([57, 81], abs=1)


@pytest.fixture(scope="module")
def strong(data):
    """A real beat of 50 frames from its R wave, played thrice."""
    return Whole.of(apical.analyze(data / "views" / "normal_a4c.mp4"))


@pytest.fixture(scope="module")
def weak(data):
    """Eight real beats of about 20 frames."""
    return Whole.of(apical.analyze(data / "clips" / "a4c_sonosite.mp4"))


def codes(found):
    return {finding.code for finding in found.findings}


def test_real_loops_pass_and_real_cuts_are_right_or_doubted(strong, weak):
    rng, errors = np.random.default_rng(0), {}
    for whole in (strong, weak):
        cuts = list(whole.cuts())
        for kind, frames in (cuts[at] for at in rng.permutation(len(cuts))[:250]):
            errors.setdefault(kind, []).append(whole.error(frames, whole.sliced(frames)))
    assert np.mean([error is None for error in errors["rotated loop"]]) < 0.04
    wrong = {kind: [(e or 0) > WRONG_POINTS for e in found] for kind, found in errors.items()}
    assert np.mean(wrong["part of a beat"]) < 3 / 80
    assert np.mean(list(chain(*wrong.values()))) < 0.05


@pytest.mark.parametrize(("first", "last"), [(30, 61), (32, 62), (26, 62), (10, 46), (12, 40)])
def test_less_than_a_real_beat_is_right_or_not_ok(first, last, strong):
    found = apical.analyze(apical.Clip(strong.clip.frames[first:last]))
    assert found.status != "ok" or found.ef_percent == pytest.approx(64, abs=WRONG_POINTS)


def test_repeated_frames_count_as_the_pictures_that_they_show(weak):
    found = apical.analyze(apical.Clip(weak.clip.frames[:60:5].repeat(5, 0)), fps=30)
    assert (found.status, "few_frames" in codes(found)) == ("review", True)


def test_a_rate_from_two_beats_has_a_note(weak):
    two = assess(replace(weak.sliced(np.arange(52, 96)), times_s=np.arange(44) / 30))
    assert two.measurement.heart_rate_bpm == pytest.approx(90, abs=6)
    assert "one_interval" in codes(two) and "one_interval" not in codes(assess(weak.seen))


@pytest.mark.parametrize(
    ("name", "bpm"), [("IM02", 40), ("IM08", 73), ("IM14", 103), ("IM20", 135)]
)
def test_a_clip_of_systole_has_the_scanners_rate_and_stays_in_doubt(name, bpm, data):
    found = apical.analyze(data / "stress_exam" / name)
    assert found.heart_rate_bpm == bpm and "cut_short" in codes(found)
    (beat,) = found.measurement.beats
    editor = Editor(found.observation, Corrections(), found.assessment)
    moved = editor.move_beat(beat.id, "es_frame", beat.es_frame - 1)
    assert "cut_short" in codes(assess(found.observation, moved))


def test_a_beat_added_beside_an_unmeasured_stretch_keeps_the_rate(data):
    seen = apical.analyze(data / "clips" / "a4c_handheld.mp4").observation
    beats = [span for span in assess(seen).tracing.kept if not 30 < span.ed_frame < 85]
    fewer = Corrections(beats=tuple(beats))
    found = assess(seen, Editor(seen, fewer, assess(seen, fewer)).add_beat(38, 45))
    assert found.measurement.heart_rate_bpm == pytest.approx(89, abs=2)
    assert "irregular" not in codes(found)
