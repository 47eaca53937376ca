"""Running the bundled model."""

import shutil
import subprocess

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

import apical
from apical.cine.crop import Crop
from apical.measure.metrics.overlap import dice
from apical.observe.ventricle.card import BUNDLED, read_card
from apical.observe.ventricle.looks import Look
from apical.observe.ventricle.model import load_model
from apical.observe.ventricle.sighting import steady_path
from apical.observe.ventricle.steadying import steadied_scores
from apical.training.checkpoint import load_network


def test_chunks_do_not_change_the_labels(demo):
    whole, chunked = (apical.segment(demo, chunk_frames=count).labels for count in (1000, 8))
    np.testing.assert_array_equal(whole, chunked)


def close_images(demo, demo_analysis):
    anatomy = demo_analysis.anatomy
    look = Look(demo.frames, anatomy.sector, Crop(anatomy.evidence.box), read_card().preprocessing)
    return look.images(demo.frames)


def test_warming_up_gives_the_first_frames_the_state_that_later_ones_have(demo, demo_analysis):
    model, images = load_model(), close_images(demo, demo_analysis)[:8]
    warm = model.run(images)
    settled = model.run(images, model.run(images[::-1].copy(), warm.state).state).scores[0]
    cold = model.run(images, load_network().initial_state.numpy()).scores[0]
    off = [np.abs(scores.astype(int) - settled).mean() for scores in (warm.scores[0], cold)]
    assert off[0] < off[1] / 2


def test_the_state_bridges_a_dropout(demo, demo_analysis):
    model, images = load_model(), close_images(demo, demo_analysis)
    truth = model.run(images).scores[16:19, 1] == 255
    for image in (faded := images.astype(np.float32))[16:19]:
        image[:] = np.where(image > 0, image.mean(), 0)
    faded = faded.astype(np.uint8)
    with_a_past, without = model.run(faded).scores[16:19], model.run(faded[16:19]).scores
    bridged, guessed = (dice(scores[:, 1] == 255, truth) for scores in (with_a_past, without))
    assert bridged > max(0.88, guessed + 0.03)


@given(frames_a_beat=st.integers(18, 60), seed=st.integers(0, 9))
def test_steadying_removes_jitter_and_keeps_the_extremes(frames_a_beat, seed):
    true = 40 + 10 * np.cos(2 * np.pi * np.arange(3 * frames_a_beat) / frames_a_beat)
    noisy = true + np.random.default_rng(seed).normal(0, 0.7, len(true))
    inside = 16 * (noisy[:, None, None] - np.arange(64) - np.linspace(0, 1, 16)[:, None])
    scores = (255 + np.stack([-inside, inside], 1).clip(-255, 0)).astype(np.uint8)
    widths = (steadied_scores(scores, np.full(len(true), 0.95))[:, 1] == 255).sum((1, 2)) / 16
    assert np.abs(np.diff(widths - true, 2)).mean() < 0.6 * np.abs(np.diff(noisy - true, 2)).mean()
    assert widths[frames_a_beat] - widths[frames_a_beat // 2] == pytest.approx(20, abs=2.5)


def test_a_clip_on_its_side_gets_the_same_labels(demo, demo_analysis):
    found = apical.analyze(apical.Clip(demo.frames.swapaxes(1, 2)))
    assert dice(found.anatomy.labels.swapaxes(1, 2) == 1, demo_analysis.anatomy.labels == 1) > 0.99
    assert found.ef_percent == pytest.approx(demo_analysis.ef_percent, abs=1)


def test_one_odd_sample_is_no_change_of_view_and_a_run_of_them_is():
    four, other = np.log([0.98, 0.01, 0.01]), np.log([0.001, 0.001, 0.998])
    assert steady_path(np.array([four] * 5 + [other] + [four] * 5)).tolist() == [0] * 11
    assert steady_path(np.array([four] * 5 + [other] * 4)).tolist() == [0] * 5 + [2] * 4


def test_a_model_of_format_1_still_opens(demo, tmp_path):
    for name in ("model.json", "model.onnx", "model.safetensors"):
        words = ["git", "show", f"46c4acc:src/apical/ventricle/weights/{name}"]
        shown = subprocess.run(words, capture_output=True, cwd=BUNDLED)
        if shown.returncode:
            pytest.skip("needs the repository's history, which holds release 0.1.0's model")
        (tmp_path / name).write_bytes(shown.stdout)
    found = apical.analyze(demo, model=tmp_path)
    assert (found.view, found.wall_seen) == ("A4C", None)
    assert found.ef_percent == pytest.approx(67, abs=3)
    assert "not calibrated" in " ".join(found.notes)
    assert load_network(tmp_path).hidden is None


@given(
    shape=st.tuples(st.integers(1, 9), st.integers(1, 90), st.integers(1, 90)),
    greys=st.sampled_from([1, 2, 256]),
)
def test_any_clip_is_segmented_and_noise_is_never_measured(shape, greys):
    clip = apical.Clip(np.random.default_rng(0).integers(0, greys, shape, np.uint8))
    anatomy = apical.segment(clip)
    assert (anatomy.labels.shape, anatomy.labels.dtype) == (shape, np.uint8)
    assert apical.segment_valve(clip, anatomy).mask.shape == shape
    assert apical.segment_valve(clip).mask.shape == shape
    assert apical.analyze(clip).status == "refused"


def test_a_changed_model_file_is_refused(demo, tmp_path):
    folder = shutil.copytree(BUNDLED, tmp_path / "model")
    with (folder / "model.onnx").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(apical.ApicalError, match="checksum"):
        apical.segment(demo, model=folder)


@pytest.mark.skipif(
    "CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="CUDA is installed"
)
def test_asking_for_a_missing_gpu_names_the_remedy(demo):
    with pytest.raises(apical.ApicalError, match="onnxruntime-gpu"):
        apical.segment(demo, device="cuda")
