"""NIfTI and MetaImage, against what ITK writes and reads."""

import cv2
import nibabel
import numpy as np
import pytest
import SimpleITK
from hypothesis import given
from hypothesis import strategies as st

import apical
from apical.cine.grid import overlay_header
from apical.cine.volume import read_metaimage, read_nifti

VALUES = np.random.default_rng(0).integers(100, size=(3, 5, 7))


@pytest.mark.parametrize("name", ["a.mha", "a.mhd"])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8", "f4"])
def test_a_metaimage_has_itks_values_and_place(name, compressed, dtype, tmp_path):
    image = SimpleITK.GetImageFromArray(VALUES.astype(dtype))
    image.SetSpacing((0.3, 0.2, 1.5))
    image.SetOrigin((4, -5, 6))
    image.SetDirection((0.6, -0.8, 0, 0.8, 0.6, 0, 0, 0, 1))
    SimpleITK.WriteImage(image, tmp_path / name, compressed)
    SimpleITK.WriteImage(image, tmp_path / "a.nii")
    volume = read_metaimage(tmp_path / name)
    np.testing.assert_array_equal(volume.values, VALUES)
    np.testing.assert_allclose(
        volume.header.affine, nibabel.load(tmp_path / "a.nii").affine, atol=1e-6
    )
    assert volume.spacing_mm == pytest.approx((0.2, 0.3))


PLANES = {f"p{n + 1:02}": plane.astype("<u2").tobytes() for n, plane in enumerate(VALUES)}
WHOLE = b"".join(PLANES.values())


@pytest.mark.parametrize(
    ("lines", "parts"),
    [
        ("ElementByteOrderMSB = True\nElementDataFile = p", {"p": VALUES.astype(">u2").tobytes()}),
        ("HeaderSize = 3\nElementDataFile = p", {"p": b"abc" + WHOLE}),
        ("HeaderSize = -1\r\nElementDataFile = a b.raw\r", {"a b.raw": b"abc" + WHOLE}),
        ("ElementDataFile = LIST\np01\np02\np03", PLANES),
        ("ElementDataFile = p%02d 1 3 1", PLANES),
        (f"BinaryData = False\nElementDataFile = LOCAL\n{' '.join(map(str, VALUES.flat))}", {}),
    ],
    ids=range(6),
)
def test_each_way_of_storing_a_metaimages_pixels(lines, parts, tmp_path):
    header = f"ObjectType = Image\nNDims = 3\nDimSize = 7 5 3\nElementType = MET_USHORT\n{lines}\n"
    for name, content in (parts | {"a.mhd": header.encode()}).items():
        (tmp_path / name).write_bytes(content)
    np.testing.assert_array_equal(apical.read(tmp_path / "a.mhd").frames, VALUES)


def test_a_huge_metaimage_is_refused_on_its_header(tmp_path):
    (tmp_path / "a").write_text("NDims = 3\nDimSize = 4000 4000 9000\nElementDataFile = LOCAL\n")
    with pytest.raises(apical.ApicalError, match="too large"):
        apical.read(tmp_path / "a")


@pytest.mark.parametrize("name", ["a.nii.gz", "a.mha"])
def test_itks_colour_volumes_are_grey_cines_or_doppler(name, demo, tmp_path):
    def saved(colours):
        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(colours, isVector=True), tmp_path / name)
        return apical.read(tmp_path / name)

    frames = demo.frames[:8]
    rgb, middle = np.stack([frames] * 3, -1), np.full_like(frames, 128)
    for clip in saved(rgb), saved(np.stack([frames, middle, middle], -1)):
        np.testing.assert_array_equal(clip.frames, frames)
        assert clip.refusal is None
    for index, frame in enumerate(rgb):
        cv2.circle(frame, (150, 100), 16, (230, 40, 10) if index % 2 else (20, 70, 240), -1)
    assert "Doppler" in saved(rgb).refusal


def test_the_older_camus_release_reads_as_itk_reads_it(data):
    paths = sorted((data / "camus_old_release").rglob("*.mhd"))
    assert paths
    for path in paths:
        theirs = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))
        np.testing.assert_array_equal(read_metaimage(path).values, theirs)


def assert_overlaid(source, tmp_path):
    """Labels under `overlay_header` lie, for ITK, just where the source's pixels do."""
    clip = apical.read(source, spacing_mm=0.7)
    header = overlay_header(clip)
    header.set_data_dtype("u1")
    header.set_data_offset(352)
    (mask := tmp_path / "mask.nii").write_bytes(
        header.binaryblock + bytes(4) + clip.frames.tobytes()
    )
    ours, theirs = SimpleITK.ReadImage(mask), SimpleITK.ReadImage(source)
    for name in "GetSize", "GetSpacing", "GetOrigin", "GetDirection":
        assert getattr(ours, name)() == pytest.approx(getattr(theirs, name)(), abs=1e-4), name
    np.testing.assert_array_equal(*map(SimpleITK.GetArrayFromImage, (ours, theirs)))
    return nibabel.load(mask)


@given(
    unit=st.sampled_from([("mm", 1), ("meter", 1e-3), ("micron", 1e3), ("unknown", 1)]),
    time=st.sampled_from([None, ("sec", 0.02), ("msec", 20)]),
    codes=st.sampled_from([(0, 0), (1, 0), (0, 2), (1, 1)]),
    angle=st.floats(-3, 3),
    steps=st.sampled_from([(0.3, 0.5, 1), (1, 1, 1)]),
)
def test_labels_overlay_a_nifti_source(unit, time, codes, angle, steps, tmp_path):
    affine = nibabel.affines.from_matvec(nibabel.eulerangles.euler2mat(angle) * steps, (4, -5, 6))
    affine[:3] *= unit[1]
    image = nibabel.Nifti1Image(VALUES.T[:, :, None] if time else VALUES.T, None, dtype="u1")
    image.set_qform(affine, codes[0])
    image.set_sform(affine, codes[1])
    image.header.set_zooms([each * unit[1] for each in steps] + ([time[1]] if time else []))
    image.header.set_xyzt_units(unit[0], time and time[0])
    image.to_filename(source := tmp_path / "a.nii")
    mask, saved = assert_overlaid(source, tmp_path), nibabel.load(source)
    np.testing.assert_array_equal(mask.affine, saved.affine)
    assert mask.header.get_xyzt_units() == saved.header.get_xyzt_units()


@pytest.mark.parametrize("shape", [(3, 5, 7), (3, 1, 5, 7)])
def test_labels_overlay_a_metaimage_source(shape, tmp_path):
    image = SimpleITK.GetImageFromArray(VALUES.astype("u1").reshape(shape), isVector=False)
    image.SetSpacing((0.3, 0.2, 1, 0.04)[: len(shape)])
    image.SetOrigin((4, -5, 6, 0)[: len(shape)])
    SimpleITK.WriteImage(image, tmp_path / "a.mha")
    assert_overlaid(tmp_path / "a.mha", tmp_path)


@pytest.mark.parametrize(("dtype", "slope"), [(">i2", 1), ("<f4", 1), ("u1", 2)])
def test_a_niftis_values_are_nibabels(dtype, slope, tmp_path):
    header = nibabel.Nifti1Header(endianness=">" if dtype[0] == ">" else "<")
    header.set_data_shape(VALUES.shape[::-1])
    header.set_data_dtype(dtype)
    header.set_data_offset(368)
    header.set_slope_inter(slope, 3 * (slope - 1))
    (path := tmp_path / "a.nii").write_bytes(
        header.binaryblock + bytes(20) + VALUES.astype(dtype).tobytes()
    )
    np.testing.assert_array_equal(read_nifti(path).values, nibabel.load(path).get_fdata().T)
