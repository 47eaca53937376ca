"""One clip, saved in every way, is read as the same clip."""

import cv2
import numpy as np
import pytest

import apical
from tests import files

PIXEL = (files.SPACING_MM,) * 2
COLOURS = ("MONOCHROME2", "MONOCHROME1", "PALETTE COLOR", "RGB", "YBR_FULL")


def dicom(**how):
    return lambda folder, frames: files.write_dicom(folder / "IM0001", frames, **how)


def video(name, *how):
    return lambda folder, frames: files.write_video(folder / name, frames, *how)


def stretched(folder, frames):
    wide = np.stack([cv2.resize(frame, None, fx=1.5, fy=1) for frame in frames])
    scale = files.region((0, 0, *wide.shape[1:]), (PIXEL[0], PIXEL[1] / 1.5))
    return files.write_dicom(folder / "wide.dcm", wide, SequenceOfUltrasoundRegions=[scale])


LOSSLESS = {
    **{colour: dicom(colour=colour) for colour in COLOURS},
    **{name: dicom(codec=name) for name in ("rle", *files.CODECS) if name != "jpeg"},
    "rle in colour": dicom(codec="rle", colour="RGB"),
    "nifti": lambda folder, frames: files.write_nifti(folder / "a.nii.gz", frames),
    "mhd": lambda folder, frames: files.write_metaimage(folder / "a.mhd", frames),
    "mha": lambda folder, frames: files.write_metaimage(folder / "a.mha", frames),
    "pictures": lambda folder, frames: files.write_pictures(folder / "frames", frames),
    "ffv1": video("a.avi", "ffv1", "avi"),
}
LOSSY = {
    **{name: dicom(codec=name) for name in ("jpeg", *files.STREAMS)},
    "mp4": video("a.mp4"),
    "mov": video("a.MOV", "libx264", "mov"),
    "avi": video("a.avi", "mjpeg", "avi"),
    "gif": video("a.gif", "gif", "gif"),
    "rotated": lambda folder, frames: files.write_video(
        folder / "a.mp4", np.rot90(frames, -1, (1, 2)), rotation=90
    ),
    "non-square pixels": stretched,
}


@pytest.mark.parametrize("form", LOSSLESS)
def test_lossless_forms_give_the_same_frames(form, demo, tmp_path):
    clip = apical.read(LOSSLESS[form](tmp_path, demo.frames))
    np.testing.assert_array_equal(clip.frames, demo.frames)
    assert clip.spacing_mm == (None if form in ("pictures", "ffv1") else pytest.approx(PIXEL))


@pytest.mark.parametrize("form", LOSSY)
def test_lossy_forms_give_nearly_the_same_measurements(form, demo, tmp_path):
    expected = apical.analyze(demo, spacing_mm=PIXEL)
    found = apical.analyze(LOSSY[form](tmp_path, demo.frames), spacing_mm=PIXEL)
    assert found.ef_percent == pytest.approx(expected.ef_percent, abs=3)
    assert found.edv_ml == pytest.approx(expected.edv_ml, rel=0.08)
    assert found.esv_ml == pytest.approx(expected.esv_ml, rel=0.08)


def test_a_variable_frame_rate_keeps_each_time(demo, tmp_path):
    times_ms = np.cumsum([0, *[20, 45] * 14, 20])
    clip = apical.read(files.write_video(tmp_path / "a.mp4", demo.frames, times_ms=times_ms))
    np.testing.assert_allclose(clip.times_s, times_ms / 1000, atol=1e-3)


def test_the_demo_clips_stale_scale_is_set_aside(demo):
    assert demo.spacing_mm is None
    assert "stale" in demo.notes[0]
    assert demo.times_s[1] == pytest.approx(1 / 30, rel=0.01)


WHOLE, STRIP = (0, 0, 40, 60), (34, 0, 40, 60)


@pytest.mark.parametrize(
    ("regions", "spacing_mm"),
    [
        (
            [files.region(STRIP, (9, 9), form=4, units=4), files.region(WHOLE, (0.5, -0.4))],
            (0.5, 0.4),
        ),
        ([files.region((0, 0, 41, 61), (0.5, 0.5))], (0.5, 0.5)),
        ([files.region((0, 0, 80, 120))], None),
        ([files.region(WHOLE, units=0)], None),
        (None, None),
    ],
)
def test_the_scale_comes_from_the_tissue_region_or_is_unknown(regions, spacing_mm, tmp_path):
    frames = np.zeros((2, 40, 60), np.uint8)
    clip = apical.read(
        files.write_dicom(tmp_path / "a", frames, SequenceOfUltrasoundRegions=regions)
    )
    assert clip.spacing_mm == (spacing_mm and pytest.approx(spacing_mm))


@pytest.mark.parametrize(
    ("elements", "times_s"),
    [
        ({"FrameTimeVector": [33, 10, 30], "FrameIncrementPointer": 0x00181065}, [0, 0.01, 0.04]),
        ({"CineRate": 50}, [0, 0.02, 0.04]),
        ({"RecommendedDisplayFrameRate": 30}, None),
    ],
)
def test_timing_is_true_or_unknown(elements, times_s, tmp_path):
    frames = np.zeros((3, 8, 8), np.uint8)
    found = apical.read(
        files.write_dicom(tmp_path / "a", frames, FrameTime=None, **elements)
    ).times_s
    assert found is None if times_s is None else np.allclose(found, times_s)


def test_options_supply_only_what_a_file_lacks(tmp_path):
    frames = np.zeros((3, 8, 8), np.uint8)
    told = {"spacing_mm": (0.1, 0.2), "fps": 10}
    own = apical.read(files.write_dicom(tmp_path / "a", frames), **told)
    lacking = apical.read(files.write_nifti(tmp_path / "a.nii", frames, (1, 1)), **told)
    assert (*own.spacing_mm, own.times_s[1]) == pytest.approx((*PIXEL, 1 / 30))
    assert (*lacking.spacing_mm, lacking.times_s[1]) == pytest.approx((0.1, 0.2, 0.1))


def test_a_tint_is_not_doppler_but_flow_is(demo, tmp_path):
    tinted = (demo.frames[..., None] * (1, 0.8, 0.55)).astype(np.uint8)
    assert apical.read(files.write_video(tmp_path / "a.mp4", tinted)).refusal is None
    flow = np.stack([demo.frames] * 3, -1)
    for index, frame in enumerate(flow):
        cv2.circle(frame, (150 + index, 100), 16, (230, 40, 10) if index % 2 else (20, 70, 240), -1)
    assert "Doppler" in apical.analyze(files.write_video(tmp_path / "b.mp4", flow)).reason
