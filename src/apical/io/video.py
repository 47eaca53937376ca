"""A video container or stream to a clip."""

import os
from typing import BinaryIO

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange, VideoReformatter

from apical.core.arrays import Array, spread_indices
from apical.core.clip import Clip
from apical.core.errors import DOPPLER, ApicalError, RefusedError, frames_missing
from apical.io.colour import COLOUR_SAMPLES, shows_colour_flow
from apical.io.limits import check_size

_OPTIONS = {
    # Streams in DICOM are probed, but only as formats that name no other file.
    "format_whitelist": "mov,avi,gif,matroska,asf,mpeg,mpegts,mpegvideo,h264,hevc",
    # FFmpeg would invent a delay for a GIF that has none.
    "min_delay": "0",
    "default_delay": "0",
}


def read_video(file: BinaryIO, kind: str | None, *, only_measurable: bool) -> Clip:
    """Decode a video the right way up, with each frame's own time."""
    count = _count_frames(file, kind)
    sampled = set(spread_indices(count, COLOUR_SAMPLES).tolist())
    to_grey, to_rgb = VideoReformatter(), VideoReformatter()
    times, samples, turns = [], [], 0
    with _open(file, kind) as container:
        stream = container.streams.video[0]
        decoder = stream.codec_context
        decoder.thread_type, decoder.thread_count = "AUTO", cv2.getNumThreads()
        aspect = float(stream.sample_aspect_ratio or 1)
        frames = np.empty((count, decoder.height, decoder.width), np.uint8)
        for index, frame in zip(range(count), container.decode(stream), strict=False):
            if frame.is_corrupt or (frame.height, frame.width) != frames.shape[1:]:
                raise ApicalError(
                    f"frame {index} is damaged or changes size; export the file again"
                )
            _copy_grey(frame, frames[index], to_grey)
            times.append(frame.time)
            if index == 0:
                turns = round(frame.rotation / 90) % 4
            if index in sampled:
                samples.append(to_rgb.reformat(frame, format="rgb24", threads=1).to_ndarray())
    if len(times) < count:
        raise frames_missing(len(times), count)
    flow = shows_colour_flow(samples)
    if flow and only_measurable:
        raise RefusedError(DOPPLER)
    # AVI stores frames' times in decoding order.
    times_s = np.sort(np.array(times, float))
    return Clip(
        np.rot90(frames, turns, axes=(1, 2)),
        times_s - times_s[0] if count > 1 and (np.diff(times_s) > 0).all() else None,
        pixel_aspect=aspect if turns % 2 else 1 / aspect,
        refusal=DOPPLER if flow else None,
    )


def _copy_grey(frame: av.VideoFrame, target: Array, reformatter: VideoReformatter) -> None:
    """The usual format's luma only needs stretching to full range, which OpenCV does fastest."""
    if frame.format.name == "yuv420p" and frame.color_range != ColorRange.JPEG:
        plane = frame.planes[0]
        luma = np.asarray(plane)[: frame.height * plane.line_size].reshape(frame.height, -1)
        luma = luma[:, : frame.width]
        cv2.addWeighted(luma, 255 / 219, luma, 0, -16 * 255 / 219, target)
    else:
        target[:] = reformatter.reformat(frame, format="gray", threads=1).to_ndarray()


def _count_frames(file: BinaryIO, kind: str | None) -> int:
    """Count packets without decoding them, and check that against what the header promises."""
    if kind == "gif":
        file.seek(max(0, file.seek(0, os.SEEK_END) - 64))
        if not file.read().rstrip(b"\0\r\n").endswith(b"\0;"):
            raise ApicalError("frames are missing: the GIF is cut short; export it again")
    with _open(file, kind) as container:
        if not container.streams.video:
            raise RefusedError("not an image: the file holds no video")
        stream = container.streams.video[0]
        promised, size = stream.frames, (stream.codec_context.height, stream.codec_context.width)
        check_size(promised if kind != "avi" else 1, *size)
        stored = shown = end = 0
        for packet in container.demux(stream):
            if packet.size and not packet.is_corrupt:
                stored, shown = stored + 1, shown + (not packet.is_discard)
                end = max(end, (packet.pts or packet.dts or 0) + (packet.duration or 0))
                check_size(shown, *size)
        end_s = float(end * (stream.time_base or 0))
        promised_s = (container.duration or 0) / av.time_base
        if kind == "avi":
            # AVI counts clock ticks, and a frame may last several.
            whole = end >= promised - max(0, end // max(stored, 1) - 1)
        elif kind == "mov" and promised:
            # An edit list may hide the last frames on purpose.
            whole = stored >= promised or stored >= len(stream.index_entries) > 0
        elif kind == "matroska" and len(container.streams) == 1:
            whole = end_s * (1 + 1.5 / max(stored, 1)) >= promised_s
            promised = round(stored * promised_s / max(end_s, 1e-3))
        else:
            whole = True
    if not whole or not shown:
        raise frames_missing(shown, max(promised, shown + 1))
    return shown


def _open(file: BinaryIO, kind: str | None) -> InputContainer:
    file.seek(0)
    return av.open(file, "r", format=kind, container_options=_OPTIONS)
