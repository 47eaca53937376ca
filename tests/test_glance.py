"""The look at a few frames that comes before decoding, and long clips in little memory."""

import subprocess
import sys

import numpy as np
import pytest

import apical
from apical.cine import frames, video
from apical.cine.read import open_cine
from apical.core import paged
from apical.core.errors import RefusedError
from tests import files
from tests.test_video import FRAMES, OPEN_GOP, numbers_of

EARLY = {
    "plain": files.write_dicom,
    "jpeg": lambda path, frames: files.write_dicom(path, frames, "jpeg"),
    "a.tif": files.write_tiff,
    "pictures": files.write_pictures,
    "keyed.mp4": lambda path, frames: files.write_video(path, frames, g="10"),
    "open.ts": lambda path, frames: files.write_video(
        path, frames, "mpeg2video", "mpegts", **OPEN_GOP["mpeg2video"]
    ),
    "a.avi": lambda path, frames: files.write_video(path, frames, "mjpeg", "avi"),
}
LATE = {
    "a.mp4": lambda path, frames: files.write_video(path, frames, sc_threshold="0"),
    "h264": lambda path, frames: files.write_dicom(path, frames, "h264"),
    "a.gif": lambda path, frames: files.write_video(path, frames, "gif", "gif"),
    "a.nii": files.write_nifti,
}


@pytest.mark.parametrize("name", EARLY | LATE)
def test_a_glance_sees_a_few_spread_frames_once_and_changes_nothing(name, tmp_path):
    path, seen = (EARLY | LATE)[name](tmp_path / name, FRAMES), []
    clip = apical.read(path, spacing_mm=(0.5, 0.4), fps=9, glance=seen.append)
    (few,) = seen
    assert 4 <= len(few.frames) <= 6
    assert 0 < np.diff(numbers_of(few)).min() <= np.diff([0, *numbers_of(few), 49]).max() < 20
    assert (few.times_s, few.spacing_mm) == (None, clip.spacing_mm)
    np.testing.assert_array_equal(few.frames, clip.frames[numbers_of(few)])
    np.testing.assert_array_equal(clip.frames, apical.read(path).frames)


@pytest.mark.parametrize("name", EARLY)
@pytest.mark.parametrize("error", [RefusedError("another view"), KeyError("a bug")])
def test_what_a_glance_raises_comes_out_before_the_clip_is_decoded(
    name, error, tmp_path, monkeypatch
):
    def glance(_):
        raise error

    def empty(shape, dtype, _):
        assert shape[0] <= 8
        return np.empty(shape, dtype)

    for module in frames, video:
        monkeypatch.setattr(module, "empty_frames", empty)
    with pytest.raises(type(error)) as caught:
        apical.read(EARLY[name](tmp_path / name, FRAMES), glance=glance)
    assert caught.value is error


@pytest.mark.parametrize("name", EARLY | LATE)
def test_an_open_file_gives_its_header_a_few_frames_or_all_and_decodes_all_once(name, tmp_path):
    with open_cine((EARLY | LATE)[name](tmp_path / name, FRAMES)) as cine:
        assert cine.header.shape == FRAMES.shape
        few, clip = cine.few(), cine.all()
        assert cine.all().frames is clip.frames
    assert numbers_of(clip) == list(range(50))
    np.testing.assert_array_equal(few.frames, clip.frames[numbers_of(few)])


@pytest.mark.parametrize("codec", [None, "h264"])
def test_a_glance_keeps_to_the_trim(codec, tmp_path):
    path, seen = files.write_dicom(tmp_path / "a", FRAMES, codec, StartTrim=11, StopTrim=36), []
    apical.read(path, glance=seen.append)
    assert numbers_of(seen[0]) == [10, 15, 20, 25, 30, 35]


@pytest.mark.parametrize(("count", "glances"), [(12, 0), (13, 1)])
def test_a_short_clip_gets_no_glance(count, glances, tmp_path):
    seen = []
    apical.read(files.write_dicom(tmp_path / "a", FRAMES[:count]), glance=seen.append)
    assert len(seen) == glances


@pytest.mark.parametrize("folder", [".", "missing"])
def test_frames_in_a_scratch_file_are_the_same_and_leave_nothing(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(paged, "PAGED_FROM_BYTES", 1)
    path = files.write_dicom(tmp_path / "a", FRAMES)
    frames = apical.read(path, scratch=tmp_path / folder).frames
    np.testing.assert_array_equal(frames, FRAMES)
    assert frames.flags.owndata == (folder == "missing")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")
def test_frames_in_a_scratch_file_may_outgrow_a_memory_cap(tmp_path):
    script = (
        "import resource, sys, numpy as np; from apical.core.paged import empty_frames; "
        "resource.setrlimit(resource.RLIMIT_DATA, (2**28, 2**28)); "
        "frames = empty_frames((300, 1000, 1000), np.dtype('u1'), sys.argv[1]); "
        "frames[:, 0, 0] = 1; print(frames[:, 0, 0].sum())"
    )
    assert int(subprocess.check_output([sys.executable, "-c", script, tmp_path])) == 300
