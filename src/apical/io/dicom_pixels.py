"""Decode a DICOM file's frames, one at a time, to grey or to RGB."""

from collections.abc import Callable
from threading import Lock
from typing import Any, BinaryIO

import cv2
import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import generate_fragments, generate_frames
from pydicom.pixels import apply_color_lut, pixel_array

from apical.core.arrays import Array
from apical.core.errors import ApicalError, frames_missing

_JPEG_XL = ("1.2.840.10008.1.2.4.110", "1.2.840.10008.1.2.4.111", "1.2.840.10008.1.2.4.112")
_LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
_END_OF_IMAGE = b"\xff\xd9"


class DicomPixels:
    """Random access to the frames of a file that is not a video stream."""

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
        if self._syntax in _LOSSY_JPEG and self._photometric.startswith("YBR"):
            return self._jpeg(self._fragments[index], outcolorspace="GRAYSCALE")
        raw = self._raw(index)
        if self._palette is not None:
            return np.asarray(self._grey_palette.take(raw))
        if self._photometric == "MONOCHROME1":
            top = 2 ** (self._dataset.BitsStored - self._dataset.PixelRepresentation) - 1
            return np.asarray(top - raw.astype(np.uint8 if raw.dtype == np.uint8 else np.int32))
        if raw.ndim == 2:
            return raw
        return raw[..., 0] if self._stays_ybr else cv2.cvtColor(raw, cv2.COLOR_RGB2GRAY)

    def rgb(self, index: int) -> Array:
        """A coloured frame as 8-bit RGB."""
        raw = self._raw(index)
        if self._palette is not None:
            return np.asarray(self._palette[raw])
        raw = (raw >> max(0, self._dataset.BitsStored - 8)).astype(np.uint8)
        return cv2.cvtColor(raw[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB) if self._stays_ybr else raw

    @property
    def _stays_ybr(self) -> bool:
        """The lossy JPEG, JPEG 2000 (RCT and ICT) and JPEG XL decoders give RGB themselves."""
        converted = self._syntax in (*_LOSSY_JPEG, *_JPEG_XL)
        return self._photometric.startswith(("YBR_FULL", "YBR_PARTIAL")) and not converted

    def _native(self) -> Callable[[int], Array]:
        dataset, (count, rows, cols) = self._dataset, self._shape
        samples = 2 if self._photometric == "YBR_FULL_422" else self._samples
        element: Any = dataset.get_item("PixelData", keep_deferred=True)
        deflated = self._syntax == uid.DeflatedExplicitVRLittleEndian
        stored = element.length
        if not deflated:
            stored = min(stored, self._file.seek(0, 2) - element.value_tell)
        found = stored * 8 // (rows * cols * samples * dataset.BitsAllocated)
        if found < count:
            raise frames_missing(found, count)
        source = dataset if deflated or dataset.preamble is None else self._file
        lock = Lock()

        def frame(index: int) -> Array:
            with lock:
                return pixel_array(source, index=index, raw=True)

        return frame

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
        if syntax in uid.JPEGTransferSyntaxes:
            unconverted = syntax not in _LOSSY_JPEG or self._photometric == "RGB"
            spaces = {"colorspace": "RGB", "outcolorspace": "RGB"} if unconverted else {}
            return lambda data: self._jpeg(data, **(spaces if self._samples == 3 else {}))
        if syntax in uid.JPEGLSTransferSyntaxes:
            return lambda data: self._interleaved(imagecodecs.jpegls_decode(data))
        if syntax in uid.JPEG2000TransferSyntaxes:
            return lambda data: self._interleaved(imagecodecs.jpeg2k_decode(data))
        if syntax in _JPEG_XL:
            return lambda data: np.asarray(imagecodecs.jpegxl_decode(data, numthreads=1))
        raise ApicalError("the pixels are in an unknown compression; export the file uncompressed")

    def _jpeg(self, data: bytes, **spaces: Any) -> Array:
        # libjpeg fills a short stream with grey and carries on.
        if _END_OF_IMAGE not in data.rstrip(b"\0")[-16:]:
            raise ApicalError("a JPEG frame is cut short; export the file again")
        # Some writers label a JFIF stream RGB, although JFIF is always YBR.
        if spaces.get("colorspace") and self._syntax in _LOSSY_JPEG and b"JFIF" in data[:16]:
            spaces = {}
        return np.asarray(imagecodecs.jpeg8_decode(data, **spaces))

    def _rle(self, data: bytes) -> Array:
        kind = "i" if self._dataset.PixelRepresentation else "u"
        dtype = np.dtype(f"{kind}{self._dataset.BitsAllocated // 8}")
        planes = np.frombuffer(imagecodecs.dicomrle_decode(data, dtype), dtype)
        planes = planes.reshape(self._samples, -1)[:, : self._shape[1] * self._shape[2]]
        planes = planes.reshape(self._samples, *self._shape[1:])
        return planes[0] if self._samples == 1 else cv2.merge(list(planes))

    def _interleaved(self, frame: Array) -> Array:
        return cv2.merge(list(frame)) if frame.shape == (3, *self._shape[1:]) else frame
