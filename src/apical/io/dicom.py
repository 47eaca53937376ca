"""A DICOM file to a clip."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from io import BytesIO
from typing import BinaryIO

import cv2
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import generate_fragments

from apical.core.arrays import spread_indices
from apical.core.clip import Clip
from apical.core.errors import DOPPLER, ApicalError, RefusedError, frames_missing
from apical.io.colour import COLOUR_SAMPLES, shows_colour_flow
from apical.io.dicom_header import DicomHeader, read_header
from apical.io.dicom_pixels import DicomPixels
from apical.io.grey import to_uint8


def read_dicom(file: BinaryIO, *, only_measurable: bool) -> Clip:
    """Decode a DICOM image; with `only_measurable`, stop as soon as it is ruled out."""
    header = read_header(file)
    refusal = header.refusal()
    if refusal and only_measurable:
        raise RefusedError(refusal)
    if header.dataset.file_meta.get("TransferSyntaxUID") in uid.MPEGTransferSyntaxes:
        clip = _video_stream(file, header, only_measurable)
    else:
        clip = _separate_frames(file, header, only_measurable)
    spacing_mm, region, note = header.scale()
    times_s = header.times_s()
    return replace(
        clip,
        times_s=times_s,
        spacing_mm=spacing_mm,
        pixel_aspect=header.pixel_aspect(),
        recorded_heart_rate_bpm=header.heart_rate_bpm(),
        refusal=refusal or clip.refusal,
        notes=(note,) if note else (),
        r_wave_frames=header.r_wave_frames(times_s),
        trim=header.trim(),
        region=region,
        body=header.body(),
    )


def _separate_frames(file: BinaryIO, header: DicomHeader, only_measurable: bool) -> Clip:
    shape = header.shape()
    pixels = DicomPixels(file, shape)
    samples = spread_indices(shape[0], COLOUR_SAMPLES).tolist() if pixels.coloured else []
    flow = shows_colour_flow(pixels.rgb(index) for index in samples)
    if flow and only_measurable:
        raise RefusedError(DOPPLER)
    frames = np.empty(shape, pixels.grey(0).dtype)

    def decode(index: int) -> None:
        frame = pixels.grey(index)
        if frame.shape != shape[1:]:
            raise ApicalError("a frame's size is not the header's; export the file again")
        frames[index] = frame

    with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
        list(pool.map(decode, range(shape[0])))
    return Clip(to_uint8(frames), refusal=DOPPLER if flow else None)


def _video_stream(file: BinaryIO, header: DicomHeader, only_measurable: bool) -> Clip:
    from apical.io.video import read_video

    file.seek(0)
    dataset, count = pydicom.dcmread(file, force=True), header.shape()[0]
    if "PixelData" not in dataset:
        raise frames_missing(0, count)
    _, *fragments = generate_fragments(dataset.PixelData)
    clip = read_video(BytesIO(b"".join(fragments)), None, only_measurable=only_measurable)
    if len(clip.frames) < count:
        raise frames_missing(len(clip.frames), count)
    return Clip(clip.frames[:count], refusal=clip.refusal)
