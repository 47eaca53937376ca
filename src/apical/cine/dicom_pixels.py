"""Decode a DICOM file's frames, one at a time, to grey or to RGB."""

from collections.abc import Callable
from typing import Any

import cv2
import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder

from apical.cine.colour import holds_ybr, ybr_to_rgb
from apical.cine.dicom_header import ENCAPSULATED_UNCOMPRESSED, DicomHeader
from apical.core.arrays import Array
from apical.core.errors import ApicalError

_JPEG_XL = ("1.2.840.10008.1.2.4.110", "1.2.840.10008.1.2.4.111", "1.2.840.10008.1.2.4.112")
_LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
_OTHER_LENGTH = "a frame is not as long as the header says; export the file again"
_END_OF_IMAGE = b"\xff\xd9"


class DicomPixels:
    """The frames of a file that is not a video stream. Several threads may ask at once.

    Compressed frames go straight to imagecodecs. pydicom has no plug-in for it or for JPEG XL,
    cannot decode a JPEG's brightness alone, and takes six times as long over RLE. A compressed
    frame says itself how many channels it has, and that outranks the header.
    """

    def __init__(self, dicom: DicomHeader) -> None:
        self._dicom, self._dataset = dicom, dicom.dataset
        self._syntax = self._dataset.file_meta.get("TransferSyntaxUID")
        self._photometric = str(self._dataset.PhotometricInterpretation)
        self._size = dicom.shape()[1:]
        self._raw: Callable[[int], Array]
        if dicom.data.encapsulated:
            decode = self._decoder()
            self._raw = lambda index: decode(self._encoded(index))
        else:
            self._raw = self._native()
        middle = self._raw(dicom.storage.length.found // 2)
        self._three = middle.ndim == 3
        self._ybr = self._three and holds_ybr(
            self._eight_bits(middle), labelled_ybr=self._labelled_ybr()
        )
        self._palette = None
        if self._photometric == "PALETTE COLOR" and not self._three:
            bits = self._dataset.BitsAllocated
            entries = np.arange(2**bits, dtype=f"u{bits // 8}")
            palette = apply_color_lut(entries, self._dataset)[:, :3]
            self._palette = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
            self._grey_palette = cv2.cvtColor(self._palette[None], cv2.COLOR_RGB2GRAY)[0]

    def grey(self, index: int) -> Array:
        """A frame's brightness, in the file's own bit depth."""
        if self._syntax in _LOSSY_JPEG and self._ybr:
            return _jpeg(self._encoded(index), colorspace="YCbCr", outcolorspace="GRAYSCALE")
        raw = self._raw(index)
        if self._palette is not None:
            return np.asarray(self._grey_palette.take(raw))
        if self._photometric == "MONOCHROME1" and not self._three:
            top = 2 ** (self._dataset.BitsStored - self._dataset.PixelRepresentation) - 1
            return np.asarray(top - raw.astype(np.uint8 if raw.dtype == np.uint8 else np.int32))
        if raw.ndim == 2:
            return raw
        return raw[..., 0] if self._ybr else cv2.cvtColor(raw, cv2.COLOR_RGB2GRAY)

    def rgb(self, index: int) -> Array | None:
        """A frame as 8-bit RGB; None where the pixels cannot hold colour."""
        if not self._three and self._palette is None:
            return None
        if self._syntax in _LOSSY_JPEG and self._ybr:
            data = self._encoded(index)
            return self._eight_bits(_jpeg(data, colorspace="YCbCr", outcolorspace="RGB"))
        raw = self._raw(index)
        if self._palette is not None:
            return np.asarray(self._palette.take(raw, axis=0))
        raw = self._eight_bits(raw)
        return ybr_to_rgb(raw) if self._ybr else raw

    def _eight_bits(self, raw: Array) -> Array:
        extra = self._dataset.BitsStored - 8
        return (raw >> extra if extra > 0 and raw.itemsize > 1 else raw).astype(
            np.uint8, copy=False
        )

    def _labelled_ybr(self) -> bool:
        """Whether the decoded channels should be YBR. The JPEG XL decoder always gives RGB."""
        if self._syntax in _LOSSY_JPEG and b"JFIF" in self._encoded(0)[:16]:
            return True
        labelled = self._photometric.startswith(("YBR_FULL", "YBR_PARTIAL"))
        return labelled and self._syntax not in _JPEG_XL

    def _encoded(self, index: int) -> bytes:
        frames = self._dicom.storage.frames
        assert frames is not None
        return self._dicom.data.read(*frames[index])

    def _native(self) -> Callable[[int], Array]:
        data, (length, size, padding, _) = self._dicom.data, self._dicom.storage
        # Programs that decompress a file may leave the name of its compression.
        if self._syntax != uid.ExplicitVRBigEndian:
            self._syntax = uid.ExplicitVRLittleEndian
        decoder = get_decoder(self._syntax)
        options = self._options(size, length.found)
        options["pixel_vr"] = data.vr

        def frame(index: int) -> Array:
            with data.lock:
                data.file.seek(data.start + index * padding)
                return decoder.as_array(data.file, index=index, **options)[0]

        return frame

    def _options(self, frame_bytes: int, count: int) -> dict[str, Any]:
        """What pydicom needs for `count` uncompressed frames that each take `frame_bytes`."""
        options = as_pixel_options(
            self._dataset, raw=True, pixel_keyword="PixelData", number_of_frames=count
        )
        # Under these labels pydicom converts nothing.
        label = "MONOCHROME2"
        if options["samples_per_pixel"] == 3:
            options.setdefault("planar_configuration", 0)
            whole = 3 * self._size[0] * self._size[1] * options["bits_allocated"] // 8
            label = "YBR_FULL_422" if frame_bytes < whole else "RGB"
        return options | {"photometric_interpretation": label}

    def _decoder(self) -> Callable[[bytes], Array]:
        syntax = self._syntax
        if syntax == uid.RLELossless:
            return self._rle
        if syntax == ENCAPSULATED_UNCOMPRESSED:
            return self._uncompressed
        if syntax in uid.JPEGTransferSyntaxes:
            # The same space in and out gives the channels as they are stored.
            three = _jpeg(self._encoded(0)).ndim == 3
            spaces = {"colorspace": "RGB", "outcolorspace": "RGB"} if three else {}
            return lambda data: _jpeg(data, **spaces)
        if syntax in uid.JPEGLSTransferSyntaxes:
            return lambda data: self._interleaved(imagecodecs.jpegls_decode(data))
        if syntax in uid.JPEG2000TransferSyntaxes:
            return lambda data: self._interleaved(imagecodecs.jpeg2k_decode(data))
        if syntax in _JPEG_XL:
            return lambda data: np.asarray(imagecodecs.jpegxl_decode(data, numthreads=1))
        raise ApicalError("the pixels are in an unknown compression; export the file uncompressed")

    def _uncompressed(self, data: bytes) -> Array:
        size = self._dicom.frame_sizes(len(data))[0]
        if not 0 <= len(data) - size <= 1:
            raise ApicalError(_OTHER_LENGTH)
        options = self._options(size, 1)
        return get_decoder(uid.ExplicitVRLittleEndian).as_array(data, **options)[0]

    def _rle(self, data: bytes) -> Array:
        kind = "i" if self._dataset.PixelRepresentation else "u"
        dtype = np.dtype(f"{kind}{self._dataset.BitsAllocated // 8}")
        # The first number is that of the segments: one for each byte of each channel.
        channels, pixels = data[0] // dtype.itemsize, self._size[0] * self._size[1]
        planes: Array = np.frombuffer(imagecodecs.dicomrle_decode(data, dtype), dtype)
        planes = planes.reshape(channels, -1)
        if not 0 <= planes.shape[1] - pixels < min(self._size):
            raise ApicalError(_OTHER_LENGTH)
        planes = planes[:, :pixels].reshape(channels, *self._size)
        return planes[0] if channels == 1 else cv2.merge(list(planes))

    def _interleaved(self, frame: Array) -> Array:
        return cv2.merge(list(frame)) if frame.shape == (3, *self._size) else frame


def _jpeg(data: bytes, **spaces: Any) -> Array:
    # libjpeg fills a short stream with grey and carries on.
    if _END_OF_IMAGE not in data.rstrip(b"\0")[-16:]:
        raise ApicalError("a JPEG frame is cut short; export the file again")
    return np.asarray(imagecodecs.jpeg8_decode(data, **spaces))
