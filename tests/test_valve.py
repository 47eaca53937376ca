"""The valve paper's algorithms, on planted motion and on the simulated heart."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import apical
from apical.measure.metrics.overlap import precision, recall, share_inside, window_succeeds
from apical.observe.valve.decompose import decompose, perona_malik
from apical.observe.valve.landmarks import track_points
from apical.observe.valve.phases import filling_curve
from apical.observe.valve.window import all_windows, detect_window
from benchmarks.leaflets import real_clips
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
        cv2.line(image, (34, 27), tip.tolist(), 1, thickness=2)
    return np.maximum(frames, lines), lines > 0, frames


@pytest.mark.parametrize("method", ["rnmf", "svd"])
def test_algorithm_2_finds_the_motion(method, swinging):
    window = detect_window(swinging[0], all_windows((48, 48), (12, 16), 4), method)
    assert share_inside(window, (14, 23, 31, 46)) > 0.65


def test_algorithm_3_recovers_the_planted_background_and_line(swinging):
    frames, lines, background = swinging
    parts = decompose(frames, (14, 22, 32, 46), percents=(2, 1.6))
    assert np.abs(parts.myocardium - background).mean() < 0.01
    # The line's pivot never moves, so it counts as myocardium.
    assert recall(parts.mask, lines) > 0.75
    assert parts.valve[lines].sum() > 0.8 * parts.valve.sum()
    assert parts.valve[lines].sum() > 0.7 * (frames - background).sum()
    assert np.abs(parts.noise).mean() < 0.01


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


@pytest.mark.parametrize(
    "name", ["rv-dilation_a4c-mcconnell.mp4", "cardiac-tamponade_a4c.mp4", "normal_a4c.mp4"]
)
@pytest.mark.parametrize("gamma", [1.0, 0.6])
def test_the_unsupervised_window_is_not_drawn_to_the_septum(name, gamma, data):
    path = data / "views" / name
    frames = apical.read(path).frames[:50]
    grey = (255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8)
    window = apical.segment_valve(apical.Clip(grey[frames])).window
    assert window_succeeds(window, real_clips(data)[path])


def test_the_papers_method_runs_from_end_to_end():
    phantom = make_phantom(24, "low", frames=30)
    found = apical.paper_method(phantom.clip)
    assert window_succeeds(found.valve.window, phantom.valve_box)
    assert precision(found.valve.mask, phantom.leaflets) > 0.5
    assert recall(found.valve.mask, phantom.leaflets) > 0.5
    sizes = (phantom.labels == 1).sum((1, 2))
    assert sizes[found.ed_frame] > 0.9 * sizes.max() and sizes[found.es_frame] < 1.15 * sizes.min()
    assert 7 < found.displacement_percent < 19  # The phantom shortens by 11 to 17 %.
    left, apex, right = np.nanmedian(found.landmarks, axis=0)
    assert left[1] < right[1] and apex[0] < left[0] - 100


def test_the_papers_method_gives_no_number_for_a_blank_clip():
    found = apical.paper_method(apical.Clip(np.zeros((5, 40, 40), np.uint8)))
    assert found.ef_percent is found.ed_frame is None and not found.valve.mask.any()


@pytest.mark.parametrize(
    ("count", "score", "cause"), [(2, "rnmf", "frames"), (501, "rnmf", "frames"), (5, "pca", "svd")]
)
def test_the_papers_method_names_what_it_cannot_take(count, score, cause, demo):
    clip = replace(demo, frames=np.resize(demo.frames[:, :8, :8], (count, 8, 8)), times_s=None)
    with pytest.raises(apical.ApicalError, match=cause):
        apical.paper_method(clip, window_score=score)
