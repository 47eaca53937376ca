"""Open a video, and list its frames without decoding any."""

import os
from typing import BinaryIO, NamedTuple

import av
from av.container import InputContainer

from apical.cine.kinds import UNTIMED_KINDS, VIDEO_KINDS
from apical.cine.limits import check_size
from apical.core.errors import ApicalError, RefusedError, frames_missing

_OPTIONS = {
    # Streams in DICOM are probed, but only as formats that name no other file.
    "format_whitelist": ",".join(VIDEO_KINDS),
    # FFmpeg would invent a delay for a GIF that has none.
    "min_delay": "0",
    "default_delay": "0",
}
_MOST_LEADING = 7
"""The frames after the first that may be leading ones, where they have no time to tell by."""


class VideoIndex(NamedTuple):
    """Where a video's frames lie. Packets are numbered as stored, and frames as shown."""

    first_packet: int
    """The first key frame's. What comes before it cannot be decoded."""
    frames: int
    """The most frames that decoding can give."""
    leading: int
    """How many of those may be lost without harm: they are shown before the first key frame,
    and in a video that was cut there (an open GOP) they depend on frames that were cut off."""
    key_packets: dict[int, int]
    """The packet of each key frame, by the frame's number."""


def open_video(file: BinaryIO, kind: str | None, **options: str) -> InputContainer:
    """A container of FFmpeg's format `kind`, or of whichever known kind the file seems to be."""
    file.seek(0)
    return av.open(file, "r", format=kind, container_options=_OPTIONS | options)


def index_video(file: BinaryIO, kind: str | None) -> VideoIndex:
    """Count the packets, and check them against what the header promises."""
    if kind == "gif":
        file.seek(max(0, file.seek(0, os.SEEK_END) - 64))
        if not file.read().rstrip(b"\0\r\n").endswith(b"\0;"):
            raise ApicalError("frames are missing: the GIF is cut short; export it again")
    with open_video(file, kind) as container:
        if not container.streams.video:
            raise RefusedError("not an image: the file holds no video")
        stream = container.streams.video[0]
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
        promised = _promised_beyond(container, kind, len(packets), end)
    if promised and kind == "mov" and _holds_every_frame(file):
        promised = None
    if promised is not None or not shown:
        raise frames_missing(shown, max(promised or 0, shown + 1))
    first = next((each for each in packets if each.key), packets[0])
    frames = [each for each in packets if each.number >= first.number and not each.hidden]
    leading = sum(_shown_before(each, first) for each in frames)
    if untimed:
        leading += sum(None in (each.pts, first.pts) for each in frames[1 : _MOST_LEADING + 1])
    keys = {index: each.number for index, each in enumerate(frames) if each.key}
    return VideoIndex(first.number, len(frames), leading, keys)


class _Packet(NamedTuple):
    number: int
    pts: int | None
    key: bool
    hidden: bool


def _shown_before(one: _Packet, other: _Packet) -> bool:
    return one.pts is not None and other.pts is not None and one.pts < other.pts


def _promised_beyond(
    container: InputContainer, kind: str | None, stored: int, end: int
) -> int | None:
    """The number that the header promises, if `stored` frames that last until `end` are fewer."""
    stream = container.streams.video[0]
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


def _holds_every_frame(file: BinaryIO) -> bool:
    """Whether an MP4 is whole, and only its edit list leaves frames out, as trimming may do."""
    with open_video(file, "mov", ignore_editlist="1") as container:
        stream = container.streams.video[0]
        sound = sum(bool(each.size) and not each.is_corrupt for each in container.demux(stream))
        return sound >= stream.frames
