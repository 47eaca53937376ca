"""Pixel data that is not as long as its header says gives the right frames, or the cause."""

import gzip
import struct
import tracemalloc
import zlib

import nibabel
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.encaps import encapsulate, generate_frames

import apical
from apical.cine.facts import file_facts
from tests import files

COUNTS = {"count": st.integers(2, 12), "counted": st.integers(1, 14)}
DICOM_FORMS = [None, "rle", *files.CODECS, "h264", "mpeg2"]


@pytest.fixture(scope="module")
def heart(demo):
    return demo.frames[:12, 20:164:3, 100:228:2].copy()


def write_volume(folder, form, shape, data):
    """A NIfTI or MetaImage file whose header says `shape`, whatever its data."""
    if form.startswith("nii"):
        header = nibabel.Nifti1Header()
        header.set_data_shape(shape[::-1])
        header.set_data_dtype("u1")
        header.set_data_offset(352)
        content = header.binaryblock + bytes(4) + data
        (folder / "a").write_bytes(gzip.compress(content, 1) if form == "nii.gz" else content)
        return folder / "a"
    parts, named, size = {}, "LOCAL", shape[1] * shape[2]
    if form in ("series", "list"):
        parts = {f"s{at // size}": data[at : at + size] for at in range(0, len(data), size)}
        named = f"s%d 0 {len(parts) - 1} 1" if form == "series" else "\n".join(["LIST", *parts])
    header = (
        f"NDims = 3\nDimSize = {' '.join(map(str, shape[::-1]))}\nElementType = MET_UCHAR\n"
        f"CompressedData = {form == 'zlib'}\nElementDataFile = {named}\n"
    )
    local = {"mha": data, "zlib": zlib.compress(data, 1)}.get(form, b"")
    for name, content in (parts | {"a": header.encode() + local}).items():
        (folder / name).write_bytes(content)
    return folder / "a"


def assert_miscount_handled(path, right, counted):
    if counted > len(right):
        with pytest.raises(apical.ApicalError, match=f"found {len(right)} of {counted},"):
            apical.read(path)
    elif counted < len(right) and len(right) % counted == 0:
        with pytest.raises(apical.ApicalError, match=f"{len(right) // counted} times as long"):
            apical.analyze(path)
    else:
        clip = apical.read(path)
        np.testing.assert_array_equal(clip.frames, right)
        assert any(f"counts {counted} frames" in each for each in clip.notes) == (
            counted < len(right)
        )


@given(codec=st.sampled_from(DICOM_FORMS), colour=st.sampled_from(["MONOCHROME2", "RGB"]), **COUNTS)
def test_a_miscounted_dicom(codec, colour, count, counted, heart, tmp_path):
    right = apical.read(files.write_dicom(tmp_path / "right", heart[:count], codec, colour)).frames
    path = files.write_dicom(tmp_path / "a", heart[:count], codec, colour, NumberOfFrames=counted)
    assert file_facts(path).refusal is None
    assert_miscount_handled(path, right, counted)


@given(form=st.sampled_from(["nii", "nii.gz", "mha", "zlib", "series", "list"]), **COUNTS)
def test_a_miscounted_volume_file(form, count, counted, heart, tmp_path):
    path = write_volume(tmp_path, form, (counted, *heart.shape[1:]), heart[:count].tobytes())
    assert_miscount_handled(path, heart[:count], counted)


@pytest.mark.parametrize("codec", DICOM_FORMS)
@pytest.mark.parametrize("stated", [None, 0])
def test_a_cine_that_has_lost_its_count_is_no_still(codec, stated, heart, tmp_path):
    right = apical.read(files.write_dicom(tmp_path / "right", heart[:5], codec))
    path = files.write_dicom(tmp_path / "a", heart[:5], codec, NumberOfFrames=stated)
    clip = apical.read(path)
    assert file_facts(path).refusal is clip.refusal is None
    np.testing.assert_array_equal(clip.frames, right.frames)
    np.testing.assert_array_equal(clip.times_s, right.times_s)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("counted", [None, 5, 7, 9])
def test_a_miscount_under_a_label_that_allows_two_frame_sizes(shared, counted, heart, tmp_path):
    pairs = heart[:9].reshape(-1, 2)
    stored = {"PixelData": np.hstack([pairs, np.full_like(pairs, 128)]).tobytes()} if shared else {}
    said = {"PhotometricInterpretation": "YBR_FULL_422", "NumberOfFrames": counted}
    path = files.write_dicom(tmp_path / "a", heart[:9], None, "YBR_FULL", **said, **stored)
    np.testing.assert_array_equal(apical.read(path).frames, heart[:9])


@given(
    count=st.integers(3, 12),
    between=st.integers(0, 8),
    after=st.integers(0, 600),
    odd=st.booleans(),
)
def test_padding_between_frames_or_after_them_is_passed_over(
    count, between, after, odd, heart, tmp_path
):
    frames = heart[:count, odd:, odd:]
    data = b"".join(each.tobytes() + bytes(between) for each in frames) + bytes(
        0 if between else after
    )
    path = files.write_dicom(tmp_path / "a", frames, PixelData=data)
    np.testing.assert_array_equal(apical.read(path).frames, frames)


@given(
    form=st.sampled_from([None, "rle", "encapsulated", "jpeg", "nii", "zlib"]),
    count=st.integers(3, 12),
    errors=st.tuples(st.integers(-3, 3), st.integers(-3, 3)).filter(
        lambda pair: 0 in pair and any(pair)
    ),
)
def test_a_wrong_frame_size_is_never_read_as_sheared_frames(form, count, errors, heart, tmp_path):
    rows, cols = np.add(heart.shape[1:], errors).tolist()
    if form in ("nii", "zlib"):
        path = write_volume(tmp_path, form, (count, rows, cols), heart[:count].tobytes())
    else:
        path = files.write_dicom(tmp_path / "a", heart[:count], form, Rows=rows, Columns=cols)
    with pytest.raises(apical.ApicalError, match=r"header says|frames are missing|another size"):
        apical.read(path)


@given(
    codec=st.sampled_from(["jpeg", "jpeg-ls", "jpeg-2000", "jpeg-xl"]),
    pieces=st.integers(1, 4),
    table=st.one_of(st.just([0] * 6), st.lists(st.integers(0, 9999), max_size=9)),
)
def test_frames_are_found_whatever_the_fragments_and_their_table(
    codec, pieces, table, heart, tmp_path
):
    dataset = pydicom.dcmread(path := files.write_dicom(tmp_path / "a", heart[:6], codec))
    right = apical.read(path).frames
    frames = list(generate_frames(dataset.PixelData, number_of_frames=6))
    data = encapsulate(frames, pieces, has_bot=False)
    dataset.PixelData = (
        data[:4] + struct.pack(f"<{len(table) + 1}L", 4 * len(table), *table) + data[8:]
    )
    pydicom.dcmwrite(path, dataset, implicit_vr=False, little_endian=True, force_encoding=True)
    np.testing.assert_array_equal(apical.read(path).frames, right)


@pytest.mark.parametrize("form", ["nii", "nii.gz", "mha", "zlib", "dicom"])
def test_a_large_clip_that_is_cut_short_fails_in_little_memory(form, heart, tmp_path):
    data = bytes(40_000_000 if form in ("nii.gz", "zlib") else 5000)
    if form == "dicom":
        path = files.write_dicom(tmp_path / "a", heart, Rows=4000, Columns=4000, NumberOfFrames=200)
    else:
        path = write_volume(tmp_path, form, (200, 4000, 4000), data)
    read = apical.read
    tracemalloc.start()
    with pytest.raises(apical.ApicalError, match="frames are missing"):
        read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25_000_000
