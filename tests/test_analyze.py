"""When to answer, and that the answer does not depend on how the clip was shown."""

from dataclasses import replace

import numpy as np
import pytest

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
