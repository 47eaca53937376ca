"""Slices through a 3-D scan are never measured as a cine."""

import nibabel
import numpy as np
import pytest
from PIL import Image

import apical
from apical.cine.axis import NOT_TIME
from apical.cine.sweep import sweeps_through_space
from tests import files
from tests.volumes import disturbed, pyramid_slices

FRAMES = np.zeros((4, 40, 60), np.uint8)


def is_refused_as_a_volume(path):
    return (apical.read(path).refusal or "").startswith(NOT_TIME)


@pytest.mark.parametrize(
    ("step", "unit", "is_distance"),
    [
        *((step, "mm", True) for step in (0.3, 0.85, 1.7, 5)),
        *((step, "mm", False) for step in (1, 1.54, 0.033, 33.3)),
        (0.0017, "meter", True),
        (0.001, "meter", False),
        (1, "meter", False),
        (700, "micron", True),
        (0.7, "unknown", True),
    ],
)
def test_a_niftis_third_spacing_may_state_a_distance(step, unit, is_distance, tmp_path):
    for shape in FRAMES.T.shape, (*FRAMES.T.shape, 1), (60, 40, 1, 4):
        image = nibabel.Nifti1Image(FRAMES.T.reshape(shape), np.diag([0.5, 0.5, step, 1]))
        image.header.set_xyzt_units(unit, "sec")
        image.to_filename(path := tmp_path / "a.nii")
        assert is_refused_as_a_volume(path) == (is_distance and shape[2] > 1)


@pytest.mark.parametrize(("step", "is_distance"), [("1.7", True), ("1.54", False), ("1", False)])
def test_so_may_a_metaimages(step, is_distance, tmp_path):
    path = files.write_metaimage(tmp_path / "a.mha", FRAMES)
    path.write_bytes(path.read_bytes().replace(b" 1\nDimSize", f" {step}\nDimSize".encode()))
    assert is_refused_as_a_volume(path) == is_distance


PLACES = [
    files.item(PlanePositionSequence=[files.item(ImagePositionPatient=[0, 0, z])]) for z in range(4)
]


@pytest.mark.parametrize(
    ("elements", "is_distance"),
    [
        ({"FrameIncrementPointer": 0x00182005}, True),
        ({"FrameIncrementPointer": [0x00181063, 0x3004000C]}, True),
        ({"PerFrameFunctionalGroupsSequence": PLACES}, True),
        ({"PerFrameFunctionalGroupsSequence": PLACES[:3], "NumberOfFrames": 3}, True),
        ({"PerFrameFunctionalGroupsSequence": PLACES[:1] * 4}, False),
        ({"SpacingBetweenSlices": 0.8, "FrameTime": None}, True),
        ({"SpacingBetweenSlices": 0.8}, False),
    ],
)
def test_a_dicom_header_may_put_its_frames_in_different_places(elements, is_distance, tmp_path):
    assert (
        is_refused_as_a_volume(files.write_dicom(tmp_path / "a", FRAMES, **elements)) == is_distance
    )


@pytest.mark.parametrize(
    ("description", "is_distance"),
    [
        ("ImageJ=1.54\nimages=4\nslices=4\n", False),
        ("ImageJ=1.54\nimages=4\nslices=4\nspacing=0.7\n", True),
        ("ImageJ=1.54\nimages=4\nslices=2\nframes=2\n", True),
        ('<Pixels SizeZ="4" SizeT="1" PhysicalSizeZ="0.7">', True),
        ('<Pixels SizeZ="1" SizeT="4" PhysicalSizeZ="0.7">', False),
    ],
)
def test_so_may_a_tiffs_description(description, is_distance, tmp_path):
    first, *rest = map(Image.fromarray, FRAMES)
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest, description=description)
    assert is_refused_as_a_volume(tmp_path / "a.tif") == is_distance


def test_where_no_header_vouches_for_time_the_pixels_decide(demo, tmp_path):
    slices = pyramid_slices(np.random.default_rng(0), np.full((120, 160), 90, np.uint8))
    in_time = np.concatenate([slices] * 3)
    for path in (
        files.write_nifti(tmp_path / "a.nii", slices),
        files.write_tiff(tmp_path / "a.tif", slices),
        files.write_dicom(tmp_path / "untimed", slices, FrameTime=None),
        files.write_dicom(tmp_path / "uncounted", in_time, NumberOfFrames=None),
    ):
        assert is_refused_as_a_volume(path)
    assert not is_refused_as_a_volume(files.write_nifti(tmp_path / "cine.nii", demo.frames))


def test_the_pixels_tell_simulated_volumes_from_real_cines(data):
    rng = np.random.default_rng(0)
    clips = [apical.read(path) for path in sorted(data.glob("camus/**/*half_sequence.nii.gz"))]
    assert [clip.refusal for clip in clips] == [None] * 14
    steps = [len(clip.frames[0]) // 150 for clip in clips]
    small = [clip.frames[:, ::step, ::step] for clip, step in zip(clips, steps, strict=True)]
    assert sum(sweeps_through_space(disturbed(rng, frames)) for frames in small * 3) <= 2
    assert sum(sweeps_through_space(pyramid_slices(rng, frames[0])) for frames in small) >= 10
