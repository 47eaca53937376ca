"""Clips that lie in several files, and knowing a recording by its pixels."""

import gzip
import zipfile

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.encaps import encapsulate, generate_frames

import apical
from apical.cine.axis import NOT_TIME
from apical.cine.parts import clips_in
from apical.cine.recording import recording_digest
from apical.cine.sources import content_digest, names_in, parts_of, source_exists, source_stamp
from tests import files
from tests.test_lengths import write_volume
from tests.test_video import remuxed

FRAMES = np.random.default_rng(0).integers(256, size=(9, 48, 64), dtype=np.uint8)
CHANGED = FRAMES.copy()
CHANGED[-1] //= 2


def write_series(folder, frames=FRAMES, names=None, each=lambda _: {}, codec=None, **elements):
    """A DICOM file for each frame. `each` gives the elements of one, by its number."""
    shared = {"StudyInstanceUID": "1.2", "SeriesInstanceUID": "1.2.3", "NumberOfFrames": None}
    for at, frame in enumerate(frames):
        own = shared | {"InstanceNumber": at + 1} | elements | each(at)
        files.write_dicom(
            folder / (names[at] if names else f"IM{at + 1}"), frame[None], codec, **own
        )
    return folder


def clips(folder, frames=True):
    return clips_in(folder, names_in(folder), numbered_frames=frames)


@given(
    names=st.permutations("abcdefghi"),
    step=st.integers(1, 3),
    codec=st.sampled_from([None, "jpeg-ls"]),
)
def test_a_file_for_each_frame_is_one_clip_in_the_order_of_its_numbers(
    names, step, codec, tmp_path
):
    write_series(tmp_path, FRAMES, names, lambda at: {"InstanceNumber": at * step}, codec)
    (tmp_path / "notes.txt").write_text("text")
    clip = apical.read(tmp_path)
    np.testing.assert_array_equal(clip.frames, FRAMES)
    assert (*clip.spacing_mm, clip.fps) == pytest.approx((0.9, 0.9, files.FPS))
    assert clip.refusal is None
    assert (clips(tmp_path), clips(tmp_path, False)) == (dict.fromkeys(names, tmp_path), {})


@pytest.mark.parametrize("number", [None, 1])
def test_names_give_the_order_where_headers_do_not(number, tmp_path):
    write_series(tmp_path, FRAMES, [f"a{at + 5}.dcm" for at in range(9)], InstanceNumber=number)
    np.testing.assert_array_equal(apical.read(tmp_path).frames, FRAMES)


@pytest.mark.parametrize(
    ("each", "fps"),
    [
        (lambda at: {"TriggerTime": 20 * at}, 50),
        (lambda at: {"ContentTime": f"101500.{at * 4:02}"}, 25),
        (lambda at: {"ContentTime": f"1015{at:02}"}, None),
        (lambda _: {"AcquisitionTime": "101500"}, None),
    ],
)
def test_the_frames_own_clocks_give_the_timing(each, fps, tmp_path):
    clip = apical.read(write_series(tmp_path, each=each, FrameTime=None))
    assert clip.fps == (fps and pytest.approx(fps))


def test_frames_that_disagree_or_are_missing_are_not_believed(tmp_path):
    def zoomed(at):
        return {"SequenceOfUltrasoundRegions": [files.region((0, 0, 48, 64), (1 + at // 5,) * 2)]}

    assert apical.read(write_series(tmp_path, each=zoomed)).spacing_mm is None
    slices = write_series(tmp_path, each=lambda at: {"SliceLocation": at})
    assert apical.read(slices).refusal == NOT_TIME
    (tmp_path / "IM4").unlink()
    with pytest.raises(apical.ApicalError, match="found 8 of 9"):
        apical.read(tmp_path)


@pytest.mark.parametrize("differs", [{"SeriesInstanceUID": "1.2.4"}, {"PatientID": "2"}])
def test_two_series_in_a_folder_are_two_clips(differs, tmp_path):
    folder = write_series(tmp_path / "a")
    write_series(folder, CHANGED, [f"X{at}" for at in range(9)], **differs)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for path in folder.iterdir():
            archive.write(path, path.name)
    for place in folder, tmp_path / "a.zip":
        paths = sorted(set(clips(place).values()))
        assert paths == [place / "IM1+frames", place / "X0+frames"]
        for path, frames in zip(paths, (FRAMES, CHANGED), strict=True):
            np.testing.assert_array_equal(apical.read(path).frames, frames)
            assert source_exists(path)
            assert len(source_stamp(path)) == 9
    with pytest.raises(apical.ApicalError, match="frames of several clips"):
        apical.read(folder)


def test_an_ordinary_exams_stills_are_no_clip(tmp_path):
    assert clips(write_series(tmp_path / "few", FRAMES[:7])) == {}
    exam = write_series(tmp_path / "exam")
    files.write_dicom(exam / "cine", FRAMES, StudyInstanceUID="1.2", SeriesInstanceUID="1.2.3")
    assert clips(exam) == {}


@pytest.mark.parametrize("form", ["series", "list"])
def test_a_metaimage_is_known_by_all_of_its_slices(form, tmp_path):
    seen = []
    for frames in FRAMES, CHANGED:
        path = write_volume(tmp_path, form, frames.shape, frames.tobytes()).replace(
            tmp_path / "a.mhd"
        )
        seen.append((content_digest(path), recording_digest(path), len(parts_of(path))))
    assert [one == other for one, other in zip(*seen, strict=True)] == [False, False, True]
    assert len(source_stamp(path)) == 10
    assert clips(tmp_path, False) == {f"s{at}": path for at in range(9)}


def test_so_is_one_whose_header_has_another_name(tmp_path):
    paths = (
        write_volume(tmp_path, "list", FRAMES.shape, each.tobytes()) for each in (FRAMES, CHANGED)
    )
    assert len(set(map(content_digest, paths))) == 2


def resent(path, frames):
    dataset = pydicom.dcmread(files.write_dicom(path, frames, "jpeg", InstitutionName="Elsewhere"))
    dataset.PixelData = encapsulate(list(generate_frames(dataset.PixelData, number_of_frames=9)), 2)
    dataset.save_as(path)
    return path


def written(path, content):
    path.write_bytes(content)
    return path


ONE_RECORDING_TWO_FILES = {
    "dicom": (
        files.write_dicom,
        lambda path, frames: files.write_dicom(path, frames, PatientID="2"),
    ),
    "jpeg": (lambda path, frames: files.write_dicom(path, frames, "jpeg"), resent),
    "video": (
        files.write_video,
        lambda path, frames: written(path, remuxed(files.video_bytes(frames), "mov", list)),
    ),
    "nifti": (
        lambda path, frames: files.write_nifti(path.with_suffix(".nii"), frames),
        lambda path, frames: written(
            path,
            gzip.compress(files.write_nifti(path.with_suffix(".nii"), frames).read_bytes()),
        ),
    ),
    "pictures": (
        files.write_pictures,
        lambda path, frames: files.write_tiff(path.with_suffix(".tif"), frames),
    ),
    "series": (write_series, lambda path, frames: write_series(path, frames, "ihgfedcba")),
}


@pytest.mark.parametrize("form", ONE_RECORDING_TWO_FILES)
def test_a_recording_is_known_by_its_pixels(form, tmp_path):
    write, write_again = ONE_RECORDING_TWO_FILES[form]
    one, again = write(tmp_path / "one", FRAMES), write_again(tmp_path / "again", FRAMES)
    assert content_digest(one) != content_digest(again)
    assert (
        recording_digest(one)
        == recording_digest(again)
        != recording_digest(write(tmp_path / "b", CHANGED))
    )


def test_a_damaged_file_is_known_by_its_bytes(tmp_path):
    path = written(tmp_path / "a", files.write_dicom(tmp_path / "a", FRAMES).read_bytes()[:150])
    assert recording_digest(path) == content_digest(path)
    with pytest.raises(OSError, match="No such file"):
        recording_digest(tmp_path / "gone")
