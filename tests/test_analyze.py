"""When to answer, and that the answer does not depend on how the clip was shown."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import apical
from benchmarks.phantom import make_phantom
from tests.changes import CHANGES
from tests.files import write_video


def test_the_demo_clip_gets_an_ef_and_no_millilitres(demo_analysis):
    found = demo_analysis.measurement
    assert (demo_analysis.status, demo_analysis.view) == ("ok", "A4C")
    assert 50 < found.ef_percent < 75
    assert (found.ed_frame, found.es_frame) == pytest.approx((19, 4), abs=3)
    assert found.edv_ml is None and found.mapse_mm is None
    assert demo_analysis._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("change", CHANGES)
def test_ef_does_not_depend_on_the_presentation(change, demo, demo_analysis):
    found = apical.analyze(CHANGES[change](demo))
    assert found.ef_percent == pytest.approx(demo_analysis.ef_percent, abs=3)


@pytest.mark.parametrize("axes", [(1,), (2,), (1, 2)])
def test_labels_come_back_on_the_grid_as_given(axes, demo, demo_analysis):
    flipped = apical.segment(apical.Clip(np.flip(demo.frames, axes)))
    assert (flipped.apex_down, flipped.mirrored) == (1 in axes, 2 in axes)
    assert (np.flip(flipped.labels, axes) == demo_analysis.anatomy.labels).mean() > 0.995


@pytest.mark.parametrize("unsupervised", [False, True])
@pytest.mark.parametrize("noise", [0, 3, 20])
def test_one_frame_repeated_with_fresh_noise_gets_no_ef(noise, unsupervised, demo):
    frames = demo.frames[10] + np.random.default_rng(0).normal(
        0, noise, (60, *demo.frames.shape[1:])
    )
    found = apical.analyze(
        apical.Clip(frames.clip(0, 255).astype(np.uint8)), unsupervised=unsupervised
    )
    assert (found.status, found.ef_percent, found.ef_annulus_percent) == ("refused", None, None)
    assert "no heartbeat" in found.reason


@pytest.mark.parametrize("noise", [1, 2, 6])
def test_a_compressed_still_gets_no_ef(noise, demo, tmp_path):
    frames = demo.frames[10] + np.random.default_rng(0).normal(
        0, noise, (60, *demo.frames.shape[1:])
    )
    found = apical.analyze(write_video(tmp_path / "a.mp4", frames.clip(0, 255).astype(np.uint8)))
    assert "no heartbeat" in found.reason


@pytest.mark.parametrize("times_s", [None, np.arange(30) * 1.0, np.arange(30) / 5000])
def test_missing_or_implausible_timing_keeps_the_ef(times_s, demo, demo_analysis):
    found = apical.analyze(replace(demo, times_s=times_s))
    assert found.ef_percent == pytest.approx(demo_analysis.ef_percent, abs=1)
    assert found.heart_rate_bpm is None


def test_an_impossible_scale_gives_no_volumes(demo):
    found = apical.analyze(demo, spacing_mm=(5, 5))
    assert (found.status, found.edv_ml) == ("review", None)
    assert "scale is implausible" in found.reason


def test_a_weak_simulated_heart_is_measured():
    found = apical.analyze(make_phantom(24, "low", frames=96, squeeze=0.3).clip)
    assert 8 < found.ef_percent < 35


def test_a_cut_off_ventricle_is_never_ok(demo):
    assert apical.analyze(apical.Clip(demo.frames[:, 68:])).status in ("review", "refused")


def test_the_view_can_be_given(demo):
    assert apical.analyze(demo, view="2ch").view == "A2C"


def codes(analysis):
    return {finding.code for finding in analysis.findings}


@pytest.mark.parametrize("step", [1, 2, 3])
def test_a_one_beat_loop_is_ok_wherever_it_starts(step, beating):
    loop = beating[:24:step]
    found = [apical.analyze(apical.Clip(np.roll(loop, -start, 0))) for start in (0, 2, 5, 7)]
    assert [each.status for each in found] == ["ok"] * 4
    assert np.ptp([each.ef_percent for each in found]) <= 2


def test_a_bare_pair_is_measured_for_review_with_its_interval_and_strain(demo):
    found = apical.analyze(apical.Clip(demo.frames[[19, 4]]))
    assert (found.status, "cut_short" in codes(found)) == ("review", True)
    assert found.ef_interval_percent[0] < found.ef_percent < found.ef_interval_percent[1]
    assert -35 < found.strain_percent < -12


@given(seed=st.integers(0, 99))
@settings(max_examples=5)
def test_a_still_that_is_filmed_by_hand_has_no_heartbeat(seed, demo):
    rng, frames = np.random.default_rng(seed), []
    pace, frame = rng.uniform(2.5, 5), demo.frames[rng.integers(30)]
    for index in range(50):
        sway = np.sin(index / pace + np.arange(3))
        move = cv2.getRotationMatrix2D((160 + 9 * sway[0], 120), 2 * sway[1], 1 + 0.03 * sway[2])
        frames.append(cv2.warpAffine(frame, move, (320, 240)) + rng.normal(0, 1.5, frame.shape))
    found = apical.analyze(apical.Clip(np.clip(frames, 0, 255).astype(np.uint8)))
    assert found.status == "refused" and "no heartbeat" in found.reason


def test_frames_outside_the_trim_are_not_measured(beating, demo):
    alone = apical.analyze(apical.Clip(beating))
    other = np.roll(demo.frames[:, :, ::-1], 30, 2)
    found = apical.analyze(apical.Clip(np.concatenate([other, beating]), trim=(30, 102)))
    assert found.ef_percent == pytest.approx(alone.ef_percent, abs=1.5)
    assert (found.status, min(beat.ed_frame for beat in found.measurement.kept) >= 30) == (
        "ok",
        True,
    )


def test_a_hidden_wall_is_called_guessed_and_widens_the_interval(demo, demo_analysis):
    cols = np.flatnonzero((demo_analysis.anatomy.labels == 1).any((0, 1)))
    shade = np.interp(np.arange(320), [cols[-1] - 32, cols[-1] - 20], [1, 0.03])
    noise = np.random.default_rng(0).uniform(0, 6, demo.frames.shape) * demo_analysis.sector
    found = apical.analyze(apical.Clip((demo.frames * shade + noise).astype(np.uint8))).assessment
    assert all(demo_analysis.wall_seen.values())
    assert found.guessed[4] and not found.guessed[1]
    assert found.status != "ok" and "walls_guessed" in codes(found)
    assert found.measurement.ef_high_percent - found.measurement.ef_low_percent > np.ptp(
        demo_analysis.ef_interval_percent
    )


def test_a_view_that_is_focused_on_the_ventricle_is_not_cut_off(demo, demo_analysis):
    base = np.flatnonzero((demo_analysis.anatomy.labels == 1).any((0, 2)))[-1]
    found = apical.analyze(apical.Clip(demo.frames[:, : base + 12]))
    assert found.status == "ok" and found.la_emptying_percent is None


def test_the_frame_table_holds_the_curves(demo):
    found = apical.analyze(demo, spacing_mm=(0.9, 0.9))
    table, ed, es = found.frame_table(), found.measurement.ed_frame, found.measurement.es_frame
    assert {len(column) for column in table.values()} == {30}
    assert table["volume_ml"][[ed, es]] == pytest.approx([found.edv_ml, found.esv_ml])
    assert table["strain_percent"][[ed, es]] == pytest.approx([0, found.strain_percent])
    assert table["atrial_area_cm2"][es] > table["atrial_area_cm2"][ed]
    with pytest.raises(apical.ApicalError, match="refused"):
        apical.analyze(apical.Clip(demo.frames[:1])).frame_table()


@pytest.mark.parametrize("wrong", [{"fps": "30"}, {"view": 4.5}, {"view": 4}, {"spacing_mm": "x"}])
def test_a_wrong_argument_is_named(wrong, demo):
    with pytest.raises(apical.ApicalError, match="expected"):
        apical.analyze(demo, **wrong)
