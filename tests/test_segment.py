"""Finding the sector, and running the bundled model."""

import shutil

import cv2
import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

import apical
from apical.metrics.overlap import dice
from apical.sector.fan import find_sector
from apical.sector.ruler import find_ruler
from apical.ventricle.card import BUNDLED


def on_a_screen(count, background):
    fan = cv2.ellipse(np.zeros((300, 400), np.uint8), (200, 50), (200, 200), 90, -40, 40, 1, -1) > 0
    speckle = np.random.default_rng(0).integers(30, 200, (count, 300, 400), np.uint8)
    frames = np.where(fan, speckle, np.uint8(background))
    for index, frame in enumerate(frames):
        cv2.putText(frame, "SURNAME, FORENAME 1950", (10, 24), 0, 0.6, 255, 1)
        cv2.polylines(frame, [np.array([(20, 285), (40 + 9 * index, 270), (380, 285)])], False, 220)
        frame[50:251:25, 380:384] = frame[51:252:25, 380:384] = 255
    return frames, fan


@pytest.mark.parametrize("background", [0, 60])
@pytest.mark.parametrize("count", [1, 2, 20])
def test_the_sector_leaves_out_text_ecg_and_borders(count, background):
    frames, fan = on_a_screen(count, background)
    sector = find_sector(frames)
    assert dice(sector, fan) > 0.95
    assert not sector[:35].any() and not sector[265:].any()


def test_an_image_that_is_already_cropped_is_kept_whole():
    assert find_sector(on_a_screen(5, 0)[0][:, 140:230, 150:250].copy()).mean() > 0.95


def test_the_rulers_marks_are_found():
    frames, fan = on_a_screen(4, 0)
    np.testing.assert_allclose(np.diff(find_ruler(frames, fan), axis=0), [(25, 0)] * 8)


def test_chunks_do_not_change_the_labels(demo):
    whole, chunked = (apical.segment(demo, chunk_frames=count).labels for count in (1000, 8))
    np.testing.assert_array_equal(whole, chunked)


def test_the_first_frames_are_as_good_as_later_ones(demo):
    labels = apical.segment(apical.Clip(np.concatenate([demo.frames] * 3))).labels == 1
    assert min(dice(labels[frame], labels[frame + 60]) for frame in range(4)) > 0.97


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
