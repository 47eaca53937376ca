"""Decode a DICOM file's frames, one at a time, to grey or to RGB."""

import os
from collections.abc import Callable
from io import BytesIO
from threading import Lock
from typing import Any, BinaryIO

import cv2
import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import generate_fragments, generate_frames
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder

from apical.cine.colour import holds_ybr, ybr_to_rgb
from apical.core.arrays import Array
from apical.core.errors import ApicalError, frames_missing

_JPEG_XL = ("1.2.840.10008.1.2.4.110", "1.2.840.10008.1.2.4.111", "1.2.840.10008.1.2.4.112")
_ENCAPSULATED_UNCOMPRESSED = "1.2.840.10008.1.2.1.98"
_LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
_END_OF_IMAGE = b"\xff\xd9"


class DicomPixels:
    """The `FrameSource` of a file that is not a video stream.

    Compressed frames go straight to imagecodecs. pydicom has no plug-in for it or for JPEG XL,
    cannot decode a JPEG's brightness alone, and takes six times as long over RLE.
    """

    def __init__(self, file: BinaryIO, shape: tuple[int, int, int]) -> None:
        self._file, self._shape = file, shape
        file.seek(0)
        self._dataset = dataset = pydicom.dcmread(file, defer_size=2**16, force=True)
        if "TransferSyntaxUID" not in dataset.file_meta:
            explicit = not dataset.original_encoding[0]
            syntax = uid.ExplicitVRLittleEndian if explicit else uid.ImplicitVRLittleEndian
            dataset.file_meta.TransferSyntaxUID = syntax
        if "PixelData" not in dataset:
            raise frames_missing(0, shape[0])
        self._syntax = dataset.file_meta.TransferSyntaxUID
        self._photometric = str(dataset.PhotometricInterpretation)
        self._samples = int(dataset.SamplesPerPixel)
        native = self._syntax in uid.UncompressedTransferSyntaxes
        self._raw: Callable[[int], Array] = self._native() if native else self._encapsulated()
        self._ybr = self._samples == 3 and holds_ybr(
            self._eight_bits(self._raw(shape[0] // 2)), labelled_ybr=self._labelled_ybr()
        )
        self._palette = None
        if self._photometric == "PALETTE COLOR":
            entries = np.arange(2**dataset.BitsAllocated, dtype=f"u{dataset.BitsAllocated // 8}")
            palette = apply_color_lut(entries, dataset)[:, :3]
            self._palette = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
            self._grey_palette = cv2.cvtColor(self._palette[None], cv2.COLOR_RGB2GRAY)[0]

    @property
    def coloured(self) -> bool:
        """Whether the pixels can hold colour."""
        return self._samples == 3 or self._palette is not None

    def grey(self, index: int) -> Array:
        """A frame's brightness, in the file's own bit depth."""
        if self._syntax in _LOSSY_JPEG and self._ybr:
            return _jpeg(self._fragments[index], colorspace="YCbCr", outcolorspace="GRAYSCALE")
        raw = self._raw(index)
        if self._palette is not None:
            return np.asarray(self._grey_palette.take(raw))
        if self._photometric == "MONOCHROME1":
            top = 2 ** (self._dataset.BitsStored - self._dataset.PixelRepresentation) - 1
            return np.asarray(top - raw.astype(np.uint8 if raw.dtype == np.uint8 else np.int32))
        if raw.ndim == 2:
            return raw
        return raw[..., 0] if self._ybr else cv2.cvtColor(raw, cv2.COLOR_RGB2GRAY)

    def rgb(self, index: int) -> Array:
        """A coloured frame as 8-bit RGB."""
        if self._syntax in _LOSSY_JPEG and self._ybr:
            data = self._fragments[index]
            return self._eight_bits(_jpeg(data, colorspace="YCbCr", outcolorspace="RGB"))
        raw = self._raw(index)
        if self._palette is not None:
            return np.asarray(self._palette.take(raw, axis=0))
        raw = self._eight_bits(raw)
        return ybr_to_rgb(raw) if self._ybr else raw

    def _eight_bits(self, raw: Array) -> Array:
        extra = self._dataset.BitsStored - 8
        return (raw >> extra if extra > 0 else raw).astype(np.uint8, copy=False)

    def _labelled_ybr(self) -> bool:
        """Whether the decoded channels should be YBR. The JPEG XL decoder always gives RGB."""
        if self._syntax in _LOSSY_JPEG and b"JFIF" in self._fragments[0][:16]:
            return True
        labelled = self._photometric.startswith(("YBR_FULL", "YBR_PARTIAL"))
        return labelled and self._syntax not in _JPEG_XL

    def _native(self) -> Callable[[int], Array]:
        dataset, count = self._dataset, self._shape[0]
        element: Any = dataset.get_item("PixelData", keep_deferred=True)
        file, start = self._file, element.value_tell
        if self._syntax == uid.DeflatedExplicitVRLittleEndian:
            file, start = BytesIO(dataset.PixelData), 0
        frame_bytes, options = self._layout(element.length // count)
        found = min(element.length, file.seek(0, os.SEEK_END) - start) // frame_bytes
        if found < count:
            raise frames_missing(found, count)
        decoder, lock = get_decoder(self._syntax), Lock()
        options |= {"pixel_vr": element.VR or "OW"}

        def frame(index: int) -> Array:
            with lock:
                file.seek(start)
                return decoder.as_array(file, index=index, **options)[0]

        return frame

    def _layout(self, stored_bytes: int) -> tuple[int, dict[str, Any]]:
        """An uncompressed frame's length, and pydicom's options for it, given the length stored.

        Programs that decompress a JPEG file often leave its label, which says that two pixels
        share their colour. The length shows whether they do.
        """
        options = as_pixel_options(self._dataset, raw=True, pixel_keyword="PixelData")
        plane_bytes = self._shape[1] * self._shape[2] * self._dataset.BitsAllocated // 8
        if self._samples == 3:
            options.setdefault("planar_configuration", 0)
            if self._photometric.endswith("_422") and stored_bytes < 3 * plane_bytes:
                return 2 * plane_bytes, options | {"photometric_interpretation": "YBR_FULL_422"}
            options["photometric_interpretation"] = "RGB"  # So that pydicom converts nothing.
        return self._samples * plane_bytes, options

    def _encapsulated(self) -> Callable[[int], Array]:
        dataset, count = self._dataset, self._shape[0]
        fragments = sum(1 for _ in generate_fragments(dataset.PixelData)) - 1
        if fragments < count:
            raise frames_missing(fragments, count)
        self._fragments = list(generate_frames(dataset.PixelData, number_of_frames=count))
        del dataset.PixelData
        if len(self._fragments) < count:
            raise frames_missing(len(self._fragments), count)
        decode = self._decoder()
        return lambda index: decode(self._fragments[index])

    def _decoder(self) -> Callable[[bytes], Array]:
        syntax = self._syntax
        if syntax == uid.RLELossless:
            return self._rle
        if syntax == _ENCAPSULATED_UNCOMPRESSED:
            return self._uncompressed
        if syntax in uid.JPEGTransferSyntaxes:
            # The same space in and out gives the channels as they are stored.
            spaces = {"colorspace": "RGB", "outcolorspace": "RGB"} if self._samples == 3 else {}
            return lambda data: _jpeg(data, **spaces)
        if syntax in uid.JPEGLSTransferSyntaxes:
            return lambda data: self._interleaved(imagecodecs.jpegls_decode(data))
        if syntax in uid.JPEG2000TransferSyntaxes:
            return lambda data: self._interleaved(imagecodecs.jpeg2k_decode(data))
        if syntax in _JPEG_XL:
            return lambda data: np.asarray(imagecodecs.jpegxl_decode(data, numthreads=1))
        raise ApicalError("the pixels are in an unknown compression; export the file uncompressed")

    def _uncompressed(self, data: bytes) -> Array:
        _, options = self._layout(len(data))
        options["number_of_frames"] = 1
        return get_decoder(uid.ExplicitVRLittleEndian).as_array(data, **options)[0]

    def _rle(self, data: bytes) -> Array:
        kind = "i" if self._dataset.PixelRepresentation else "u"
        dtype = np.dtype(f"{kind}{self._dataset.BitsAllocated // 8}")
        planes: Array = np.frombuffer(imagecodecs.dicomrle_decode(data, dtype), dtype)
        planes = planes.reshape(self._samples, -1)[:, : self._shape[1] * self._shape[2]]
        planes = planes.reshape(self._samples, *self._shape[1:])
        return planes[0] if self._samples == 1 else cv2.merge(list(planes))

    def _interleaved(self, frame: Array) -> Array:
        return cv2.merge(list(frame)) if frame.shape == (3, *self._shape[1:]) else frame


def _jpeg(data: bytes, **spaces: Any) -> Array:
    # libjpeg fills a short stream with grey and carries on.
    if _END_OF_IMAGE not in data.rstrip(b"\0")[-16:]:
        raise ApicalError("a JPEG frame is cut short; export the file again")
    return np.asarray(imagecodecs.jpeg8_decode(data, **spaces))
