"""The valve paper's algorithms, on planted motion and on the simulated heart."""

import cv2
import numpy as np
import pytest

import apical
from apical.metrics.overlap import precision, recall, share_inside, window_succeeds
from apical.valve.decompose import decompose, perona_malik
from apical.valve.landmarks import track_points
from apical.valve.phases import filling_curve
from apical.valve.window import all_windows, detect_window
from benchmarks.phantom import make_phantom

DEMO_BOX = (105, 153, 148, 205)


@pytest.fixture(scope="module")
def swinging():
    """A line that swings before a background which slowly changes."""
    rng = np.random.default_rng(0)
    one, other = (cv2.GaussianBlur(rng.random((48, 48)), (0, 0), 3) * 0.5 for _ in range(2))
    frames = np.stack([w * one + (1 - w) * other for w in np.linspace(0, 1, 30)]).astype(np.float32)
    lines = np.zeros(frames.shape, np.uint8)
    for index, image in enumerate(lines):
        tip = np.rint((34 + 9 * np.sin(1.3 * index), 26 - 9 * abs(np.cos(1.3 * index)))).astype(int)
        cv2.line(image, (34, 27), tip.tolist(), 1)
    return np.maximum(frames, lines), lines > 0


@pytest.mark.parametrize("method", ["rnmf", "svd"])
def test_algorithm_2_finds_the_motion(method, swinging):
    window = detect_window(swinging[0], all_windows((48, 48), (12, 16), 4), method)
    assert share_inside(window, (14, 23, 31, 46)) > 0.65


def test_algorithm_3s_parts_add_up_to_the_clip(swinging):
    frames, lines = swinging
    parts = decompose(frames, (14, 22, 32, 46))
    np.testing.assert_allclose(parts.myocardium + parts.valve + parts.noise, frames, atol=1e-5)
    assert parts.valve[lines].sum() > 0.8 * parts.valve.sum() > 0


def test_diffusion_keeps_the_total_and_spares_edges():
    rng = np.random.default_rng(0)
    image = np.repeat([[0.0, 10.0]], 20, 0).repeat(10, 1) + rng.normal(0, 0.1, (20, 20))
    smooth = perona_malik(image, steps=10, kappa=0.5)
    assert smooth.sum() == pytest.approx(image.sum(), rel=1e-4)
    assert smooth[:, :8].std() < 0.04
    assert (smooth[:, 10] - smooth[:, 9]).mean() > 9.5


def test_tracking_follows_a_planted_shift():
    texture = cv2.GaussianBlur(np.random.default_rng(0).random((120, 120)), (0, 0), 2)
    texture = cv2.normalize(texture, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
    frames = np.stack([np.roll(texture, -step, 0) for step in range(8)])
    track = track_points(frames, np.array([(60.0, 50.0), (60.0, 70.0)]))
    np.testing.assert_allclose(track[-1], [(53, 50), (53, 70)], atol=0.5)


def test_h_follows_the_ventricles_size():
    phantom = make_phantom(20)
    sizes = (phantom.labels == 1).sum((1, 2))
    frames = phantom.clip.frames[:, ::4, ::4] / np.float32(255)
    curve = filling_curve(frames, (phantom.labels == 1).any(0)[::4, ::4])
    assert np.corrcoef(curve, sizes)[0, 1] > 0.8


@pytest.mark.parametrize("seed", [20, 21])
def test_the_guided_mask_lies_on_the_simulated_leaflets(seed):
    phantom = make_phantom(seed)
    valve = apical.segment_valve(phantom.clip, apical.segment(phantom.clip))
    assert precision(valve.mask, phantom.leaflets) > 0.8
    assert recall(valve.mask, phantom.leaflets) > 0.65


def test_the_unsupervised_window_follows_a_drifting_probe():
    phantom = make_phantom(22, "low", frames=200, drift_mm=16)
    windows = apical.segment_valve(phantom.clip).windows
    truth = [
        np.argwhere(phantom.leaflets[part].any(0))[:, 1].mean()
        for part in (np.s_[:30], np.s_[-30:])
    ]
    moved = windows[-15, 1::2].mean() - windows[15, 1::2].mean()
    assert moved == pytest.approx(truth[1] - truth[0], abs=14)


@pytest.mark.parametrize("guided", [True, False])
def test_the_demo_clips_window_passes_the_rule(guided, demo, demo_analysis):
    valve = apical.segment_valve(demo, demo_analysis.anatomy if guided else None)
    assert window_succeeds(valve.window, DEMO_BOX)
    assert share_inside(DEMO_BOX, valve.window) > 0.25
    assert (valve.mask.shape, valve.mask.dtype) == (demo.frames.shape, bool)


def test_unsupervised_analysis_gives_only_the_annular_ef():
    phantom = make_phantom(23, "low", frames=96)
    found = apical.analyze(phantom.clip, unsupervised=True)
    assert (found.status, found.ef_percent, found.anatomy) == ("review", None, None)
    assert found.heart_rate_bpm == pytest.approx(phantom.heart_rate_bpm, abs=5)
    assert found.mapse_mm > 2
