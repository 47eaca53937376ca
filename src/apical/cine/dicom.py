"""A DICOM file to a clip."""

from dataclasses import replace
from io import BytesIO
from typing import BinaryIO

import pydicom
from pydicom import uid
from pydicom.encaps import generate_fragments

from apical.cine.dicom_header import read_header
from apical.cine.dicom_pixels import DicomPixels
from apical.cine.dicom_timing import frame_times_s, r_wave_frames, trim
from apical.cine.frames import read_frames
from apical.cine.request import Request
from apical.core.clip import Clip
from apical.core.errors import RefusedError, frames_missing


def read_dicom(file: BinaryIO, request: Request) -> Clip:
    """Decode a DICOM image, or stop as soon as the request rules it out."""
    header = read_header(file)
    shape, refusal = header.shape(), header.refusal()
    if refusal and request.only_measurable:
        raise RefusedError(refusal)
    spacing_mm, region, note = header.scale()
    stated = {
        "spacing_mm": spacing_mm,
        "region": region,
        "notes": note and (note,),
        "pixel_aspect": header.pixel_aspect(),
        "recorded_heart_rate_bpm": header.heart_rate_bpm(),
        "refusal": refusal,
        "body": header.body(),
    }
    request.stated = {name: value for name, value in stated.items() if value}
    request.trim = trim(header)
    if header.dataset.file_meta.get("TransferSyntaxUID") in uid.MPEGTransferSyntaxes:
        clip = _video_stream(file, shape[0], request)
    else:
        clip = read_frames(DicomPixels(file, shape), shape, request)
    times_s = frame_times_s(header)
    times_s = clip.times_s if times_s is None else times_s
    r_waves = r_wave_frames(header, times_s)
    return replace(
        clip, times_s=times_s, r_wave_frames=r_waves, trim=request.trim, **request.stated
    )


def _video_stream(file: BinaryIO, count: int, request: Request) -> Clip:
    from apical.cine.video import read_video

    file.seek(0)
    dataset = pydicom.dcmread(file, force=True)
    if "PixelData" not in dataset:
        raise frames_missing(0, count)
    _, *fragments = generate_fragments(dataset.PixelData)
    clip = read_video(BytesIO(b"".join(fragments)), None, request)
    if len(clip.frames) < count:
        raise frames_missing(len(clip.frames), count)
    times_s = None if clip.times_s is None else clip.times_s[:count]
    return replace(clip, frames=clip.frames[:count], times_s=times_s)
