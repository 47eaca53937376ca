"""One clip, saved in every way, is read as the same clip."""

from dataclasses import replace

import cv2
import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom.encaps import encapsulate

import apical
from apical.cine.facts import file_facts
from apical.run.walk import walk
from tests import files

PIXEL = (files.SPACING_MM,) * 2
COLOURS = ("MONOCHROME2", "MONOCHROME1", "PALETTE COLOR", "RGB", "YBR_FULL")


def dicom(**how):
    return lambda folder, frames: files.write_dicom(folder / "IM0001", frames, **how)


def video(name, *how):
    return lambda folder, frames: files.write_video(folder / name, frames, *how)


def stretched(folder, frames, **elements):
    wide = np.stack([cv2.resize(frame, None, fx=1.5, fy=1) for frame in frames])
    scale = files.region((0, 0, *wide.shape[1:]), (PIXEL[0], PIXEL[1] / 1.5))
    return files.write_dicom(
        folder / "wide.dcm", wide, **{"SequenceOfUltrasoundRegions": [scale]} | elements
    )


def deflated(folder, frames):
    dataset = pydicom.dcmread(path := dicom()(folder, frames))
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.DeflatedExplicitVRLittleEndian
    dataset.save_as(path)
    return path


def bare(folder, frames):
    dataset = pydicom.dcmread(path := dicom()(folder, frames))
    pydicom.dcmwrite(path, pydicom.Dataset(dataset), implicit_vr=True)
    return path


LOSSLESS = {
    **{colour: dicom(colour=colour) for colour in COLOURS},
    **{name: dicom(codec=name) for name in ("rle", *files.CODECS) if name != "jpeg"},
    "rle in colour": dicom(codec="rle", colour="RGB"),
    "nifti": lambda folder, frames: files.write_nifti(folder / "a.nii.gz", frames),
    "mhd": lambda folder, frames: files.write_metaimage(folder / "a.mhd", frames),
    "mha": lambda folder, frames: files.write_metaimage(folder / "a.mha", frames),
    "pictures": lambda folder, frames: files.write_pictures(folder / "frames", frames),
    "tiff": lambda folder, frames: files.write_tiff(folder / "a.tif", frames),
    "deflated": deflated,
    "implicit, with no preamble": bare,
    **{
        f"{codec or 'plain'} {colour} labelled {label}": dicom(
            codec=codec, colour=colour, PhotometricInterpretation=label
        )
        for codec in (None, "encapsulated", "rle", "jpeg-lossless", "jpeg-ls")
        for colour, label in (
            ("RGB", "YBR_FULL_422"),
            ("YBR_FULL", "RGB"),
            ("YBR_FULL", "YBR_FULL_422"),
        )
    },
    "ffv1": video("a.avi", "ffv1", "avi"),
}
LOSSY = {
    **{name: dicom(codec=name) for name in ("jpeg", "mpeg2", "h264", "hevc")},
    "mp4": video("a.mp4"),
    "ts": video("a.ts", "libx264", "mpegts"),
    "mov": video("a.MOV", "libx264", "mov"),
    "avi": video("a.avi", "mjpeg", "avi"),
    "gif": video("a.gif", "gif", "gif"),
    "rotated": lambda folder, frames: files.write_video(
        folder / "a.mp4", np.rot90(frames, -1, (1, 2)), shown=(90, False, False)
    ),
    "non-square pixels": stretched,
    "non-square pixels of no stated size": lambda folder, frames: stretched(
        folder, frames, SequenceOfUltrasoundRegions=None, PixelAspectRatio=[3, 2]
    ),
}


@pytest.mark.parametrize("form", LOSSLESS)
def test_lossless_forms_give_the_same_frames(form, demo, tmp_path):
    clip = apical.read(LOSSLESS[form](tmp_path, demo.frames))
    np.testing.assert_array_equal(clip.frames, demo.frames)
    assert clip.spacing_mm == (
        None if form in ("pictures", "tiff", "ffv1") else pytest.approx(PIXEL)
    )


@pytest.fixture(scope="module")
def expected(demo):
    return apical.analyze(demo, spacing_mm=PIXEL)


@pytest.mark.parametrize("form", LOSSY)
def test_lossy_forms_give_nearly_the_same_measurements(form, demo, expected, tmp_path):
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
        ([files.region(WHOLE, (0.5, 0.5)), files.region(WHOLE, (0.500001, 0.5))], (0.5, 0.5)),
        ([files.region(WHOLE, (0.5, 0.5)), files.region(WHOLE, (0.52, 0.52))], None),
        ([files.region(WHOLE, (0.5, 0.5), data_type=0)], (0.5, 0.5)),
        ([files.region(WHOLE, (0.5, 0.5), form=0, data_type=0)], (0.5, 0.5)),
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


SMALL = np.zeros((4, 40, 60), np.uint8)


@pytest.mark.parametrize(("form", "spacing_mm"), [(4, (0.5, 0.4)), (1, None)])
def test_pixel_spacing_counts_beside_an_ecg_but_not_beside_an_unscaled_picture(
    form, spacing_mm, tmp_path
):
    regions = [files.region(STRIP, form=form, units=0)]
    path = files.write_dicom(
        tmp_path / "a", SMALL, PixelSpacing=[0.5, 0.4], SequenceOfUltrasoundRegions=regions
    )
    assert apical.read(path).spacing_mm == spacing_mm


def enhanced(path, group, keyword, values):
    measures = files.item(PixelMeasuresSequence=[files.item(PixelSpacing=[0.5, 0.4])])
    own = [files.item(**{group: [files.item(**{keyword: value})]}) for value in values]
    groups = {"SharedFunctionalGroupsSequence": [measures], "PerFrameFunctionalGroupsSequence": own}
    return apical.read(
        files.write_dicom(path, SMALL, FrameTime=None, SequenceOfUltrasoundRegions=None, **groups)
    )


DATES = ["20000101235959.98", "20000102000000", "20000102000000.03", "20000102000000.05"]
DELAYS = ("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime")


@pytest.mark.parametrize(
    "times",
    [
        ("TemporalPositionSequence", "TemporalPositionTimeOffset", [1, 1.02, 1.05, 1.07]),
        ("FrameContentSequence", "FrameReferenceDateTime", DATES),
        ("FrameContentSequence", "FrameAcquisitionDateTime", DATES),
        (*DELAYS, [0, 20, 50, 70]),
    ],
)
def test_an_enhanced_image_has_its_scale_and_times_in_functional_groups(times, tmp_path):
    clip = enhanced(tmp_path / "a", *times)
    assert clip.spacing_mm == (0.5, 0.4)
    np.testing.assert_allclose(clip.times_s, [0, 0.02, 0.05, 0.07])


def test_an_enhanced_images_r_waves_zoom_and_slices(tmp_path):
    path = tmp_path / "a"
    assert enhanced(path, *DELAYS, [700, 750, 45, 95]).r_wave_frames == (2,)
    zooming = [[0.5, 0.5]] * 2 + [[0.3, 0.3]] * 2
    assert enhanced(path, "PixelMeasuresSequence", "PixelSpacing", zooming).spacing_mm is None
    slices = ("PlanePositionVolumeSequence", "ImagePositionVolume")
    assert "3-D" in enhanced(path, *slices, [[0, 0, z] for z in range(4)]).refusal
    assert enhanced(path, *slices, [[0, 1, 2]] * 4).refusal is None


@pytest.mark.parametrize(
    ("data_type", "cause"),
    [
        *((each, "Doppler") for each in ("TISSUE_VELOCITY", "FLOW_VARIANCE", "DIRECTION_POWER")),
        *((each, "a map of") for each in ("ELASTICITY", "PERFUSION", "ATTENUATION")),
    ],
)
def test_an_enhanced_image_is_a_cine_only_if_every_frame_is_tissue(data_type, cause, tmp_path):
    group, plain = ("ImageDataTypeSequence", "DataType"), "TISSUE_INTENSITY"
    assert enhanced(tmp_path / "a", *group, [plain] * 4).refusal is None
    for types in [data_type] * 4, [plain, data_type] * 2:
        assert cause in enhanced(tmp_path / "a", *group, types).refusal


@pytest.mark.parametrize(
    ("modality", "sop_class", "is_ultrasound"),
    [
        *((each, pydicom.uid.SecondaryCaptureImageStorage, True) for each in ("EC", "US ", None)),
        ("ECHO", pydicom.uid.UltrasoundMultiFrameImageStorage, True),
        ("TTE", pydicom.uid.EnhancedUSVolumeStorage, True),
        ("IVUS", pydicom.uid.UltrasoundMultiFrameImageStorage, False),
        ("CT", pydicom.uid.UltrasoundMultiFrameImageStorage, False),
        ("OP", pydicom.uid.SecondaryCaptureImageStorage, False),
    ],
)
def test_what_counts_as_ultrasound(modality, sop_class, is_ultrasound, tmp_path):
    path = files.write_dicom(tmp_path / "a", SMALL, Modality=modality, SOPClassUID=sop_class)
    expected = None if is_ultrasound else f"not ultrasound: its modality is {modality}"
    assert file_facts(path).refusal == apical.read(path).refusal == expected


@pytest.mark.parametrize(
    "codec", ["jpeg", "jpeg-lossless", "jpeg-ls", "jpeg-2000", "jpeg-xl", "rle"]
)
def test_a_compressed_frames_channels_outrank_the_headers(codec, demo, tmp_path):
    for stored, label, samples in ("MONOCHROME2", "YBR_FULL_422", 3), ("RGB", "MONOCHROME2", 1):
        said = {"PhotometricInterpretation": label, "SamplesPerPixel": samples}
        clip = apical.read(
            files.write_dicom(tmp_path / "a", demo.frames[:2], codec, stored, **said)
        )
        assert np.abs(clip.frames - demo.frames[:2].astype(int)).mean() <= 1.5 * (codec == "jpeg")


def test_a_decompressed_file_may_still_name_its_compression(demo, tmp_path):
    path = files.write_dicom(tmp_path / "a", demo.frames[:2], "jpeg-2000")
    plain = files.write_dicom(tmp_path / "b", demo.frames[:2]).read_bytes()
    mark = b"\xe0\x7f\x10\x00OB"
    path.write_bytes(path.read_bytes().partition(mark)[0] + mark + plain.partition(mark)[2])
    np.testing.assert_array_equal(apical.read(path).frames, demo.frames[:2])


def tall_pixels(form, folder):
    """A file with no scale, whose pixels are twice as high as they are wide."""
    if form == "dicom":
        elements = {"SequenceOfUltrasoundRegions": None, "PixelAspectRatio": [2, 1]}
        return files.write_dicom(folder / "a", SMALL, **elements)
    if form == "mp4":
        return files.write_video(folder / "a.mp4", SMALL, **{"x264-params": "sar=1/2"})
    pages = list(map(Image.fromarray, SMALL))
    more = {"save_all": True, "append_images": pages[1:]} if form == "tif" else {}
    pages[0].save(folder / f"a.{form}", dpi=(254, 127), **more)
    return folder / f"a.{form}"


@pytest.mark.parametrize("form", ["dicom", "mp4", "tif", "png", "jpg"])
def test_one_number_for_the_scale_keeps_the_pixels_shape(form, tmp_path):
    path = tall_pixels(form, tmp_path)
    for given, spacing_mm in (0.8, (0.8, 0.4)), ((0.8, 0.8), (0.8, 0.4)), ((0.8, 0.7), (0.8, 0.7)):
        assert apical.read(path, spacing_mm=given).spacing_mm == pytest.approx(spacing_mm)


def test_a_clip_takes_a_frame_rate_or_times():
    clip = apical.Clip(SMALL, fps=50)
    assert (clip.fps, clip.times_s.tolist()) == (50, [0, 0.02, 0.04, 0.06])
    assert apical.Clip(SMALL, [0, 0.01, 0.05, 0.06]).fps == 50
    assert replace(clip, fps=25).times_s[1] == 0.04
    assert replace(clip, times_s=clip.times_s * 2).fps == 25
    assert replace(clip, times_s=None).fps is apical.Clip(SMALL).fps is None
    assert clip.supplied(fps=10).fps == 50


@pytest.mark.parametrize("codec", files.STREAMS)
def test_a_stream_in_dicom_keeps_its_own_times_unless_the_header_has_some(codec, demo, tmp_path):
    for frame_time_ms, step_s in (None, 1 / files.FPS), (20, 0.02):
        path = files.write_dicom(tmp_path / "a", demo.frames[:8], codec, FrameTime=frame_time_ms)
        np.testing.assert_allclose(apical.read(path).times_s, np.arange(8) * step_s, atol=1e-4)


def test_colour_that_two_pixels_share_is_still_read(demo, tmp_path):
    frames = demo.frames[:3]
    pairs = frames.reshape(-1, 2)
    stored = np.hstack([pairs, np.full_like(pairs, 128)]).tobytes()
    label = {"PhotometricInterpretation": "YBR_FULL_422", "PixelData": stored}
    path = files.write_dicom(tmp_path / "a", frames, colour="YBR_FULL", **label)
    np.testing.assert_array_equal(apical.read(path).frames, frames)


@pytest.mark.parametrize("label", ["RGB", "YBR_FULL_422"])
@pytest.mark.parametrize("stored", ["RGB", "YCbCr"])
def test_a_tinted_jpeg_has_the_same_greys_under_any_label(stored, label, demo, tmp_path):
    frames = (demo.frames[:3, ..., None] * (1, 0.8, 0.55)).astype(np.uint8)
    pieces = [bytes(imagecodecs.jpeg8_encode(each, 98, outcolorspace=stored)) for each in frames]
    elements = {"PhotometricInterpretation": label, "PixelData": encapsulate(pieces)}
    path = files.write_dicom(tmp_path / "a", demo.frames[:3], "jpeg", "RGB", **elements)
    assert np.abs(apical.read(path).frames - frames @ (0.299, 0.587, 0.114)).mean() < 1


def test_a_tiffs_thumbnail_is_no_frame_and_its_depth_is_kept(demo, tmp_path):
    deep = [Image.fromarray(frame * np.uint16(257)) for frame in demo.frames[:3]]
    deep[0].putpixel((0, 0), 65535)
    for count in 1, 3:
        first, *rest = (*deep[:count], thumbnail := Image.new("L", (8, 8)))
        thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
        first.save(path := tmp_path / f"{count}.tif", save_all=True, append_images=rest)
        np.testing.assert_array_equal(apical.read(path).frames[:, 1:], demo.frames[:count, 1:])
        assert (file_facts(path).refusal is None) == (count > 1)
    assert sorted(walk([tmp_path], numbered_frames=True)) == [tmp_path, tmp_path / "3.tif"]
