"""The reader of a video container or stream."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from apical.cine.kinds import UNTIMED_KINDS
from apical.cine.length import Length, check_length
from apical.cine.reader import Header, Pixels
from apical.cine.video_index import index_video, open_video, video_track
from apical.core.arrays import Array, spread_indices
from apical.core.errors import ApicalError
from apical.core.paged import empty_frames

_FEWEST_KEY_FRAMES = 4
_WIDEST_GAP = 0.35
"""The longest share of a clip that a few of its key frames may pass over."""


class VideoReader:
    """Decodes a video the right way up, with each frame's own time."""

    def __init__(self, file: BinaryIO, kind: str | None) -> None:
        self._file, self._kind = file, kind
        self._index = index_video(file, kind)
        self.length = self._index.length
        self.header = Header((self.length.found, *self._index.size))

    def few(self, numbers: list[int], coloured: list[int]) -> Pixels | None:
        """Key frames, if they cover the clip. Any other frame needs those before it."""
        start, stop, packets = numbers[0], numbers[-1] + 1, self._index.key_packets
        keys = np.array([frame for frame in packets if start <= frame < stop])
        if len(keys) < _FEWEST_KEY_FRAMES:
            return None
        keys = np.unique(keys[np.abs(keys[:, None] - (coloured or numbers)).argmin(0)])
        if np.diff([start, *keys, stop]).max() > _WIDEST_GAP * (stop - start):
            return None
        chosen, every = {packets[frame] for frame in keys}, list(range(len(keys)))
        try:
            found = self._decode(chosen.__contains__, len(keys), every if coloured else [], None)
        except av.FFmpegError, ApicalError:
            return None  # Some key frames do not stand alone. Decoding all will show real damage.
        if not len(found.frames) == len(keys) >= _FEWEST_KEY_FRAMES:
            return None
        return found._replace(frames=found.frames[spread_indices(len(keys), len(numbers))])

    def all(self, coloured: list[int], scratch: Path | None) -> Pixels:
        """Every frame from the first key frame on."""
        first, most = self._index.first_packet, self.length.found
        found = self._decode(lambda number: number >= first, most, coloured, scratch)
        if len(found.frames) < max(1, most - self._index.leading):
            check_length(Length(most, len(found.frames)))
        return found

    def stored(self) -> Iterator[bytes]:
        """The packets of the cine's track."""
        with open_video(self._file, self._kind) as container:
            yield from map(bytes, container.demux(video_track(container, self._index.track)))

    def _decode(
        self,
        takes_packet: Callable[[int], bool],
        most: int,
        coloured: list[int],
        scratch: Path | None,
    ) -> Pixels:
        """Up to `most` frames from the chosen packets."""
        to_grey, to_rgb, size = VideoReformatter(), VideoReformatter(), self._index.size
        frames, times, colours, turn = np.empty((0, *size), np.uint8), [], [], _Turn()
        with open_video(self._file, self._kind) as container:
            stream = video_track(container, self._index.track)
            decoder = stream.codec_context
            decoder.thread_type, decoder.thread_count = "AUTO", cv2.getNumThreads()
            aspect = float(stream.sample_aspect_ratio or 1)
            # The last packet is empty, and makes the decoder give the frames that it holds back.
            decoded = chain.from_iterable(
                packet.decode()
                for number, packet in enumerate(container.demux(stream))
                if takes_packet(number) or not packet.size
            )
            for index, frame in enumerate(islice(decoded, most)):
                if frame.is_corrupt or (frame.height, frame.width) != size:
                    raise ApicalError(
                        f"frame {index} is damaged or changes size; export the file again"
                    )
                if index == 0:
                    turn = _turn_of(frame)
                    shown = size[::-1] if turn.swapped else size
                    frames = empty_frames((most, *shown), frames.dtype, scratch)
                if turn == _Turn():
                    _grey(frame, frames[index], to_grey)
                else:
                    frames[index] = turn.apply(_grey(frame, np.empty(size, np.uint8), to_grey))
                times.append(frame.time)
                if index in coloured:
                    colours.append(to_rgb.reformat(frame, format="rgb24").to_ndarray())
            times_s = _stored_times(times)
            if times_s is None and container.format.name in UNTIMED_KINDS and decoder.framerate:
                times_s = np.arange(len(times)) / float(decoder.framerate)
        shape = len(times), frames.shape[1], frames.shape[2]
        header = Header(shape, times_s, pixel_aspect=aspect if turn.swapped else 1 / aspect)
        return Pixels(frames[: len(times)], colours, header)


class _Turn(NamedTuple):
    """One of the eight ways to turn and mirror a picture."""

    swapped: bool = False
    row_step: int = 1
    col_step: int = 1

    def apply(self, frame: Array) -> Array:
        return (frame.T if self.swapped else frame)[:: self.row_step, :: self.col_step]


def _turn_of(frame: av.VideoFrame) -> _Turn:
    """How a player shows the frame. Its `rotation` alone takes a mirror for a half turn."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return _Turn()
    # A stored (x, y) is shown at (ax + cy, bx + dy).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    swapped = abs(b) > abs(a)
    down, across = (b, c) if swapped else (d, a)
    return _Turn(swapped, -1 if down < 0 else 1, -1 if across < 0 else 1)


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
