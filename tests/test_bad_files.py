"""Bad input gets a reason: never a traceback, a path or a number."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import apical
from apical.cine import frames
from apical.core.errors import TransientError
from tests import files
from tests.running import by_name, command

WRITERS = {
    "plain.dcm": files.write_dicom,
    "jpeg.dcm": lambda path, frames: files.write_dicom(path, frames, "jpeg"),
    "rle.dcm": lambda path, frames: files.write_dicom(path, frames, "rle"),
    "h264.dcm": lambda path, frames: files.write_dicom(path, frames, "h264"),
    "a.mp4": files.write_video,
    "a.avi": lambda path, frames: files.write_video(path, frames, "mjpeg", "avi"),
    "a.gif": lambda path, frames: files.write_video(path, frames, "gif", "gif"),
    "a.nii.gz": files.write_nifti,
    "a.tif": files.write_tiff,
    "a.mha": files.write_metaimage,
}


@pytest.fixture(scope="module", params=WRITERS)
def sound(request, demo, tmp_path_factory):
    path = tmp_path_factory.mktemp("Surname") / request.param
    return path, WRITERS[path.name](path, demo.frames[:12, 60:124, 140:204].copy()).read_bytes()


@given(share=st.floats(0, 0.85))
def test_a_truncated_file_is_never_a_shorter_clip(sound, share):
    path, content = sound
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(apical.ApicalError) as caught:
        apical.read(path)
    assert "Surname" not in str(caught.value)
    assert "\n" not in str(caught.value)


@given(seed=st.integers(0, 2**32), reach=st.sampled_from([400, 1200, 10**9]))
def test_a_corrupted_file_gives_a_clip_or_our_own_error(sound, seed, reach):
    path, content = sound
    rng, damaged = np.random.default_rng(seed), np.frombuffer(content, np.uint8).copy()
    damaged[rng.integers(min(reach, len(content)), size=6)] = rng.integers(256, size=6)
    path.write_bytes(damaged.tobytes())
    try:
        assert apical.read(path).frames.dtype == np.uint8
    except apical.ApicalError as error:
        assert "cannot open" not in str(error)


@pytest.mark.parametrize("codec", [None, "jpeg", "rle", "h264"])
def test_a_header_that_promises_more_frames_fails(codec, demo, tmp_path):
    path = files.write_dicom(tmp_path / "a", demo.frames[:6], codec, NumberOfFrames=9)
    with pytest.raises(apical.ApicalError, match="frames are missing"):
        apical.analyze(path)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")
def test_two_million_frames_are_refused_under_a_memory_cap(demo, tmp_path):
    path = files.write_dicom(tmp_path / "a", demo.frames[:2], "jpeg", NumberOfFrames=2_000_000)
    script = (
        "import resource, sys, apical; resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)); "
        "print(apical.analyze(sys.argv[1]).reason)"
    )
    said = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert said.startswith("too large: 2,000,000 frames")


def test_one_bad_file_costs_one_line_and_one_row(demo, tmp_path):
    good = files.write_dicom(tmp_path / "good", demo.frames)
    (tmp_path / "empty.mp4").touch()
    inputs = (good, tmp_path / "empty.mp4", tmp_path / "nowhere.dcm")
    done = command("analyze", *inputs, "-o", tmp_path / "out", status=1)
    statuses = {name: row["status"] for name, row in by_name(tmp_path / "out").items()}
    assert statuses == {"good": "ok", "empty.mp4": "failed", "nowhere.dcm": "failed"}
    assert "file 1, failed: cannot read the file: it is empty" in done.stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nowhere"], "no such file"),
        ([], "give a file"),
        ([".", "--spacing", "-1"], "millimetres"),
        ([".", "--fps", "nan"], "frame rate"),
        ([".", "--view", "plax"], "A4C, A2C, A3C"),
        ([".", "--model", "nowhere"], "model.json"),
        (["out"], "no such file"),
    ],
)
def test_a_wrong_call_says_why_and_writes_nothing(words, cause, tmp_path):
    assert cause in command("analyze", *words, "-o", "out", status=2, cwd=tmp_path).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "parts",
    [
        {"frames": np.zeros((2, 4, 4))},
        {"frames": np.zeros((4, 4), np.uint8)},
        {"times_s": [0.1, 0.1]},
        {"spacing_mm": (0, 1)},
        {"frames": [np.zeros((4, 4), np.uint8), np.zeros((4, 5), np.uint8)]},
        {"frames": None},
        {"times_s": ["a", "b"]},
        {"times_s": [0, [1, 2]]},
        {"fps": 0},
        {"fps": "30"},
        {"fps": 30, "times_s": [0, 1]},
        {"spacing_mm": "x"},
        {"spacing_mm": 0.5},
        {"spacing_mm": (None, 1)},
        {"pixel_aspect": "1"},
        {"recorded_heart_rate_bpm": "fast"},
        {"r_wave_frames": (2,)},
        {"r_wave_frames": (1, 0)},
        {"r_wave_frames": 1},
        {"trim": (1, 1)},
        {"trim": (0, 3)},
        {"region": (0, 0, 4, 5)},
        {"region": (0.5, 0, 4, 4)},
        {"body": "F"},
    ],
)
def test_a_clip_checks_its_parts(parts):
    with pytest.raises(apical.ApicalError, match=r"expected .*, found .*; "):
        apical.Clip(**{"frames": np.zeros((2, 4, 4), np.uint8)} | parts)


@pytest.mark.parametrize(
    "call", [{"fps": "30"}, {"fps": True}, {"fps": [30]}, {"spacing_mm": "x"}, {"path": 4}]
)
def test_a_wrong_argument_is_named_before_any_file_is_read(call):
    with pytest.raises(apical.ApicalError, match=r"expected .*, found .*; "):
        apical.read(**{"path": "nowhere"} | call)


def test_only_failures_that_may_pass_are_transient(demo, tmp_path, monkeypatch):
    path = files.write_dicom(tmp_path / "a", demo.frames[:2])
    (tmp_path / "cut").write_bytes(path.read_bytes()[:-9])
    with pytest.raises(apical.ApicalError) as damaged:
        apical.read(tmp_path / "cut")
    assert not isinstance(damaged.value, TransientError)
    with pytest.raises(TransientError, match="cannot open the file"):
        apical.read(tmp_path / "gone")
    monkeypatch.setattr(frames, "empty_frames", lambda *_: np.empty(2**60, np.uint8))
    with pytest.raises(TransientError, match="not enough memory"):
        apical.read(path)
