"""Write frames in each of the forms that users bring."""

from fractions import Fraction
from io import BytesIO

import av
import cv2
import imagecodecs
import nibabel
import numpy as np
import SimpleITK
from pydicom import dcmwrite, uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate

SPACING_MM, FPS = 0.9, 30
CODECS = {
    "jpeg": (uid.JPEGBaseline8Bit, lambda frame: imagecodecs.jpeg8_encode(frame, level=90)),
    "jpeg-lossless": (
        uid.JPEGLosslessSV1,
        lambda frame: imagecodecs.jpeg8_encode(frame, lossless=True, predictor=1, **_as_is(frame)),
    ),
    "jpeg-ls": (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    "jpeg-2000": (
        uid.JPEG2000Lossless,
        lambda frame: imagecodecs.jpeg2k_encode(frame, codecformat="j2k", reversible=True),
    ),
    "encapsulated": ("1.2.840.10008.1.2.1.98", lambda frame: frame.tobytes()),
    "jpeg-xl": (
        "1.2.840.10008.1.2.4.110",
        lambda frame: imagecodecs.jpegxl_encode(frame, lossless=True, effort=1),
    ),
}
STREAMS = {
    "mpeg2": (uid.MPEG2MPML, "mpeg2video", "mpeg2video"),
    "h264": (uid.MPEG4HP41, "libx264", "mp4"),
    "h264-ts": (uid.MPEG4HP41, "libx264", "mpegts"),
    "hevc": (uid.HEVCMP51, "libx265", "mp4"),
}


def _as_is(frame):
    return {"colorspace": "RGB", "outcolorspace": "RGB"} if frame.ndim == 3 else {}


def item(**elements):
    dataset = Dataset()
    dataset.update(elements)
    return dataset


def region(box, spacing_mm=(SPACING_MM, SPACING_MM), form=1, data_type=1, units=3):
    found = Dataset()
    found.RegionSpatialFormat, found.RegionDataType = form, data_type
    found.RegionLocationMinY0, found.RegionLocationMinX0 = box[:2]
    found.RegionLocationMaxY1, found.RegionLocationMaxX1 = box[2] - 1, box[3] - 1
    found.PhysicalUnitsXDirection = found.PhysicalUnitsYDirection = units
    found.PhysicalDeltaY, found.PhysicalDeltaX = spacing_mm[0] / 10, spacing_mm[1] / 10
    return found


def write_dicom(path, frames, codec=None, colour="MONOCHROME2", **elements):
    """Grey frames, stored under a photometric interpretation. An element of None is left out."""
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID, dataset.Modality = uid.UltrasoundMultiFrameImageStorage, "US"
    for name in ("SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"):
        setattr(dataset, name, uid.generate_uid(entropy_srcs=[path.name, name]))
    dataset.NumberOfFrames, dataset.Rows, dataset.Columns = frames.shape
    dataset.FrameTime, dataset.FrameIncrementPointer = f"{1000 / FPS:.6f}", 0x00181063
    dataset.SequenceOfUltrasoundRegions = [region((0, 0, *frames.shape[1:]))]
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit = 8, 8, 7
    dataset.PixelRepresentation, dataset.PhotometricInterpretation = 0, colour
    stored = _coloured(dataset, frames, colour)
    dataset.SamplesPerPixel = 3 if stored.ndim == 4 else 1
    if stored.ndim == 4:
        dataset.PlanarConfiguration = 0
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.add_new("PixelData", "OB", stored.tobytes())
    if codec == "rle":
        dataset.compress(uid.RLELossless, generate_instance_uid=False)
    elif codec:
        syntax, *how = (CODECS | STREAMS)[codec]
        pieces = map(how[0], stored) if codec in CODECS else [video_bytes(frames, *how)]
        dataset.PixelData = encapsulate([bytes(each) for each in pieces], has_bot=False)
        dataset["PixelData"].is_undefined_length = True
        dataset.file_meta.TransferSyntaxUID = syntax
    for name, value in elements.items():
        dataset.pop(name, None) if value is None else setattr(dataset, name, value)
    dataset.preamble = bytes(128)
    dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
    dataset.file_meta.FileMetaInformationGroupLength = 0
    path.parent.mkdir(parents=True, exist_ok=True)
    dcmwrite(path, dataset, implicit_vr=False, little_endian=True, force_encoding=True)
    return path


def _coloured(dataset, frames, colour):
    if colour == "PALETTE COLOR":
        order = np.random.default_rng(0).permutation(256)
        for channel in ("Red", "Green", "Blue"):
            dataset.add_new(f"{channel}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
            table = (order.argsort() * 257).astype("<u2").tobytes()
            dataset.add_new(f"{channel}PaletteColorLookupTableData", "OW", table)
        return order.astype(np.uint8)[frames]
    chroma = np.full_like(frames, 128)
    return {
        "MONOCHROME1": 255 - frames,
        "RGB": np.stack([frames] * 3, -1),
        "YBR_FULL": np.stack([frames, chroma, chroma], -1),
    }.get(colour, frames)


def video_bytes(frames, codec="libx264", form="mp4", times_ms=None, shown=None, **options):
    """`shown` is how a player should turn and mirror them: (degrees, across, down)."""
    file = BytesIO()
    with av.open(file, "w", format=form) as container:
        quality = {"libx264": {"crf": "16"}, "libx265": {"x265-params": "crf=16:log-level=0"}}.get(
            codec
        )
        stream = container.add_stream(codec, FPS, options=(quality or {}) | options)
        encoder = stream.codec_context
        encoder.height, encoder.width = frames.shape[1:3]
        encoder.pix_fmt = {"gif": "gray", "mjpeg": "yuvj420p", "ffv1": "gray"}.get(codec, "yuv420p")
        if not quality:
            encoder.bit_rate = 8_000_000
        if times_ms is not None:
            encoder.time_base = Fraction(1, 1000)
        if shown:
            stream.set_display_rotation(shown[0], hflip=shown[1], vflip=shown[2])
        for index, image in enumerate(frames):
            layout = "gray" if image.ndim == 2 else "rgb24"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), layout)
            if times_ms is not None:
                frame.pts = int(times_ms[index])
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def write_video(path, frames, *how, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(video_bytes(frames, *how, **options))
    return path


def write_nifti(path, frames, spacing_mm=(SPACING_MM, SPACING_MM)):
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(frames.T, np.diag([*spacing_mm[::-1], 1, 1])), path)
    return path


def write_metaimage(path, frames):
    image = SimpleITK.GetImageFromArray(frames)
    image.SetSpacing((SPACING_MM, SPACING_MM, 1))
    SimpleITK.WriteImage(image, str(path))
    return path


def write_tiff(path, frames):
    cv2.imwritemulti(str(path), list(frames))
    return path


def write_pictures(folder, frames):
    folder.mkdir(parents=True)
    for index, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"frame{index}.png"), frame)
    return folder
