"""Open a video, and list its frames without decoding any."""

import os
from collections import Counter
from contextlib import ExitStack
from typing import BinaryIO, NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition

from apical.cine.kinds import UNTIMED_KINDS, VIDEO_KINDS
from apical.cine.length import Length
from apical.cine.limits import check_size
from apical.core.errors import ApicalError, RefusedError

_OPTIONS = {
    # Streams in DICOM are probed, but only as formats that name no other file.
    "format_whitelist": ",".join(VIDEO_KINDS),
    # FFmpeg would invent a delay for a GIF that has none.
    "min_delay": "0",
    "default_delay": "0",
}
_NO_CINE = Disposition.attached_pic | Disposition.timed_thumbnails
_MOST_LEADING = 7
"""The frames after the first that may be leading ones, where they have no time to tell by."""


class VideoIndex(NamedTuple):
    """Where a video's frames lie. Packets are numbered as stored, and frames as shown."""

    track: int
    """The stream that holds the cine, among those of the container."""
    size: tuple[int, int]
    """(row, column), as stored."""
    length: Length
    first_packet: int
    """The first key frame's. What comes before it cannot be decoded."""
    leading: int
    """How many frames may be lost without harm: they are shown before the first key frame,
    and in a video that was cut there (an open GOP) they depend on frames that were cut off."""
    key_packets: dict[int, int]
    """The packet of each key frame, by the frame's number."""


def open_video(file: BinaryIO, kind: str | None, **options: str) -> InputContainer:
    """A container of FFmpeg's format `kind`, or of whichever known kind the file seems to be."""
    file.seek(0)
    return av.open(file, "r", format=kind, container_options=_OPTIONS | options)


def index_video(file: BinaryIO, kind: str | None) -> VideoIndex:
    """Count the packets, and the frames that the header promises if those are more."""
    if kind == "gif":
        file.seek(max(0, file.seek(0, os.SEEK_END) - 64))
        if not file.read().rstrip(b"\0\r\n").endswith(b"\0;"):
            raise ApicalError("frames are missing: the GIF is cut short; export it again")
    with ExitStack() as opened:
        container = opened.enter_context(open_video(file, kind))
        tracks = [each for each in container.streams.video if not each.disposition & _NO_CINE]
        if not tracks:
            raise RefusedError("not an image: the file holds no video")
        track = tracks[0].index
        if len(tracks) > 1:
            track = _main_track(container, tracks)
            container = opened.enter_context(open_video(file, kind))
        stream = video_track(container, track)
        size = stream.codec_context.height, stream.codec_context.width
        check_size(stream.frames if kind != "avi" else 1, *size)
        packets, shown, end = [], 0, 0
        for number, packet in enumerate(container.demux(stream)):
            if packet.size and not packet.is_corrupt:
                packets.append(_Packet(number, packet.pts, packet.is_keyframe, packet.is_discard))
                end = max(end, (packet.pts or packet.dts or 0) + (packet.duration or 0))
                shown += not packet.is_discard
                check_size(shown, *size)
        untimed = container.format.name in UNTIMED_KINDS
        promised = _promised_beyond(container, stream, kind, len(packets), end)
    if promised and kind == "mov" and _holds_every_frame(file, track):
        promised = None
    if promised is not None or not shown:
        return VideoIndex(track, size, Length(max(promised or 0, shown + 1), shown), 0, 0, {})
    first = next((each for each in packets if each.key), packets[0])
    frames = [each for each in packets if each.number >= first.number and not each.hidden]
    leading = sum(_shown_before(each, first) for each in frames)
    if untimed:
        leading += sum(None in (each.pts, first.pts) for each in frames[1 : _MOST_LEADING + 1])
    keys = {index: each.number for index, each in enumerate(frames) if each.key}
    return VideoIndex(track, size, Length(len(frames), len(frames)), first.number, leading, keys)


def video_track(container: InputContainer, track: int) -> av.VideoStream:
    """A stream by its number."""
    return next(each for each in container.streams.video if each.index == track)


def _main_track(container: InputContainer, tracks: list[av.VideoStream]) -> int:
    """The largest track that is long enough. The others are posters, chapters or previews."""
    frames = Counter(each.stream_index for each in container.demux(*tracks) if each.size)
    long = [each for each in tracks if 4 * frames[each.index] >= max(frames.values(), default=0)]
    return max(long, key=lambda each: each.width * each.height).index


class _Packet(NamedTuple):
    number: int
    pts: int | None
    key: bool
    hidden: bool


def _shown_before(one: _Packet, other: _Packet) -> bool:
    return one.pts is not None and other.pts is not None and one.pts < other.pts


def _promised_beyond(
    container: InputContainer, stream: av.VideoStream, kind: str | None, stored: int, end: int
) -> int | None:
    """The number that the header promises, if `stored` frames that last until `end` are fewer."""
    promised = stream.frames
    if kind == "avi":
        # AVI counts clock ticks, and a frame may last several.
        whole = end >= promised - max(0, end // max(stored, 1) - 1)
    elif kind == "mov" and promised:
        whole = stored >= promised
    elif kind == "matroska" and len(container.streams) == 1:
        end_s = float(end * (stream.time_base or 0))
        promised_s = (container.duration or 0) / av.time_base
        whole = end_s * (1 + 1.5 / max(stored, 1)) >= promised_s
        promised = round(stored * promised_s / max(end_s, 1e-3))
    else:
        whole = True
    return None if whole else promised


def _holds_every_frame(file: BinaryIO, track: int) -> bool:
    """Whether an MP4 is whole, and only its edit list leaves frames out, as trimming may do."""
    with open_video(file, "mov", ignore_editlist="1") as container:
        stream = video_track(container, track)
        sound = sum(bool(each.size) and not each.is_corrupt for each in container.demux(stream))
        return sound >= stream.frames
