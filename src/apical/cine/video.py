"""A video container or stream to a clip."""

from collections.abc import Callable
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from apical.cine.colour import COLOUR_SAMPLES
from apical.cine.kinds import UNTIMED_KINDS
from apical.cine.request import GLANCE_FRAMES, Request
from apical.cine.video_index import VideoIndex, index_video, open_video
from apical.core.arrays import Array, spread_indices
from apical.core.clip import Clip
from apical.core.errors import ApicalError, frames_missing

_FEWEST_KEY_FRAMES = 4
_WIDEST_GAP = 0.35
"""The longest share of a clip that a glance at its key frames may pass over."""


class _Decoded(NamedTuple):
    frames: Array
    times_s: Array | None
    pixel_aspect: float
    rgb_samples: list[Array]


def read_video(file: BinaryIO, kind: str | None, request: Request) -> Clip:
    """Decode a video the right way up, with each frame's own time."""
    index = index_video(file, kind)
    if request.wants_glance(index.frames):
        _glance_at_key_frames(file, kind, index, request)
    sampled = request.spread(index.frames, COLOUR_SAMPLES)
    found = _decode(file, kind, lambda n: n >= index.first_packet, index.frames, sampled, request)
    if len(found.frames) < max(1, index.frames - index.leading):
        raise frames_missing(len(found.frames), index.frames)
    refusal = request.doppler(found.rgb_samples)
    return Clip(found.frames, found.times_s, pixel_aspect=found.pixel_aspect, refusal=refusal)


def _glance_at_key_frames(
    file: BinaryIO, kind: str | None, index: VideoIndex, request: Request
) -> None:
    """Give the glance now, if key frames cover the clip. Any other frame needs those before it."""
    kept = request.kept(index.frames)
    keys = np.array([frame for frame in index.key_packets if frame in kept])
    if len(keys) < _FEWEST_KEY_FRAMES:
        return
    wanted = request.spread(index.frames, COLOUR_SAMPLES)
    keys = np.unique(keys[np.abs(keys[:, None] - wanted).argmin(0)])
    if np.diff([kept.start, *keys, kept.stop]).max() > _WIDEST_GAP * len(kept):
        return
    packets = {index.key_packets[frame] for frame in keys}
    try:
        found = _decode(
            file, kind, packets.__contains__, len(keys), list(range(len(keys))), request
        )
    except av.FFmpegError, ApicalError:
        return  # Some key frames do not stand alone. Decoding them all will show real damage.
    if len(found.frames) == len(keys) >= _FEWEST_KEY_FRAMES:
        few = found.frames[spread_indices(len(keys), GLANCE_FRAMES)]
        request.show(
            few, pixel_aspect=found.pixel_aspect, refusal=request.doppler(found.rgb_samples)
        )


def _decode(
    file: BinaryIO,
    kind: str | None,
    takes_packet: Callable[[int], bool],
    most: int,
    sampled: list[int],
    request: Request,
) -> _Decoded:
    """Up to `most` frames from the chosen packets, in grey, with the `sampled` ones in RGB too."""
    to_grey, to_rgb = VideoReformatter(), VideoReformatter()
    frames, times, samples, turns = np.empty((0, 0, 0), np.uint8), [], [], 0
    with open_video(file, kind) as container:
        stream = container.streams.video[0]
        decoder = stream.codec_context
        decoder.thread_type, decoder.thread_count = "AUTO", cv2.getNumThreads()
        aspect = float(stream.sample_aspect_ratio or 1)
        size = decoder.height, decoder.width
        # The last packet is empty, and makes the decoder give the frames that it holds back.
        decoded = chain.from_iterable(
            packet.decode()
            for number, packet in enumerate(container.demux(stream))
            if takes_packet(number) or not packet.size
        )
        for index, frame in enumerate(islice(decoded, most)):
            assert isinstance(frame, av.VideoFrame)
            if frame.is_corrupt or (frame.height, frame.width) != size:
                raise ApicalError(
                    f"frame {index} is damaged or changes size; export the file again"
                )
            if index == 0:
                turns = round(frame.rotation / 90) % 4
                frames = request.empty((most, *(size[::-1] if turns % 2 else size)))
            if turns:
                frames[index] = np.rot90(_grey(frame, np.empty(size, np.uint8), to_grey), turns)
            else:
                _grey(frame, frames[index], to_grey)
            times.append(frame.time)
            if index in sampled:
                samples.append(to_rgb.reformat(frame, format="rgb24").to_ndarray())
        times_s = _stored_times(times)
        if times_s is None and container.format.name in UNTIMED_KINDS and decoder.framerate:
            times_s = np.arange(len(times)) / float(decoder.framerate)
    return _Decoded(frames[: len(times)], times_s, aspect if turns % 2 else 1 / aspect, samples)


def _stored_times(times: list[float | None]) -> Array | None:
    """Times from zero, if each frame has its own."""
    # AVI stores its frames' times in decoding order.
    times_s = np.sort(np.array(times, float))
    return times_s - times_s[0] if len(times) > 1 and (np.diff(times_s) > 0).all() else None


def _grey(frame: av.VideoFrame, target: Array, reformatter: VideoReformatter) -> Array:
    """Fill and return `target`. The usual format's luma only needs stretching to full range."""
    if frame.format.name == "yuv420p" and frame.color_range != ColorRange.JPEG:
        plane = frame.planes[0]
        luma = np.asarray(plane)[: frame.height * plane.line_size].reshape(frame.height, -1)
        luma = luma[:, : frame.width]
        cv2.addWeighted(luma, 255 / 219, luma, 0, -16 * 255 / 219, target)
    else:
        target[:] = reformatter.reformat(frame, format="gray").to_ndarray()
    return target
