"""The readers of a DICOM file: one for frames that stand alone, and one for a video stream."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from apical.cine.dicom_header import DicomHeader, read_header
from apical.cine.dicom_pixels import DicomPixels
from apical.cine.dicom_timing import frame_times_s, r_wave_frames, trim
from apical.cine.frames import FrameReader
from apical.cine.length import Length, check_length
from apical.cine.reader import Header, Pixels, Reader
from apical.core.arrays import Array


def dicom_reader(file: BinaryIO) -> Reader:
    """The reader of a DICOM image. Raises `RefusedError` for DICOM that is no image."""
    dicom = read_header(file)
    dicom.shape()
    return _StreamReader(dicom) if dicom.holds_video else _ImageReader(dicom)


def described(dicom: DicomHeader, count: int, video_times_s: Array | None = None) -> Header:
    """The header of a file that holds `count` frames. Its times outrank an embedded video's."""
    dicom = replace(dicom, found=count)
    spacing_mm, region, note = dicom.scale()
    times_s = frame_times_s(dicom)
    times_s = video_times_s if times_s is None else times_s
    return Header(
        dicom.shape(),
        times_s,
        spacing_mm,
        pixel_aspect=dicom.pixel_aspect() or 1.0,
        recorded_heart_rate_bpm=dicom.heart_rate_bpm(),
        refusal=dicom.refusal(),
        notes=(note,) if note else (),
        r_wave_frames=r_wave_frames(dicom, times_s),
        trim=trim(dicom),
        region=region,
        body=dicom.body(),
    )


class _ImageReader(FrameReader):
    def __init__(self, dicom: DicomHeader) -> None:
        self._dicom, self.length = dicom, dicom.storage.length

    @cached_property
    def header(self) -> Header:
        return described(self._dicom, self.length.found)

    def grey(self, index: int) -> Array:
        return self._pixels.grey(index)

    def rgb(self, index: int) -> Array | None:
        return self._pixels.rgb(index)

    def stored(self) -> Iterator[bytes]:
        return self._dicom.data.chunks()

    @cached_property
    def _pixels(self) -> DicomPixels:
        return DicomPixels(self._dicom)


class _StreamReader:
    def __init__(self, dicom: DicomHeader) -> None:
        from apical.cine.video import VideoReader

        self._dicom, self.length = dicom, Length(dicom.counted, 0)
        if dicom.data.fragments:
            self._video = VideoReader(BytesIO(b"".join(dicom.data.chunks())), None)
            check_length(self._video.length)
            self.length = Length(dicom.counted, self._video.length.found)

    @cached_property
    def header(self) -> Header:
        return described(self._dicom, self.length.found)

    def few(self, numbers: list[int], coloured: list[int]) -> Pixels | None:
        pixels = self._video.few(numbers, coloured)
        return pixels and self._under(self.header, pixels)

    def all(self, coloured: list[int], scratch: Path | None) -> Pixels:
        pixels = self._video.all(coloured, scratch)
        count = len(pixels.frames)
        check_length(Length(self._dicom.counted, count))
        return self._under(described(self._dicom, count, pixels.header.times_s), pixels)

    def stored(self) -> Iterator[bytes]:
        return self._video.stored()

    def _under(self, header: Header, pixels: Pixels) -> Pixels:
        aspect = self._dicom.pixel_aspect() or pixels.header.pixel_aspect
        return pixels._replace(header=replace(header, pixel_aspect=aspect))
