"""Videos in every wrapping, and cut in the ways that editors cut them."""

from contextlib import ExitStack
from io import BytesIO

import av
import numpy as np
import pytest
from av.stream import Disposition

import apical
from tests import files

FRAMES = np.broadcast_to(np.arange(20, 220, 4, dtype=np.uint8)[:, None, None], (50, 48, 64)).copy()
"""Each frame's grey tells its number."""
OPEN_GOP = {
    "mpeg2video": {"g": "12", "bf": "2", "sc_threshold": "1000000000"},
    "libx264": {"x264-params": "open-gop=1:keyint=12:bframes=2:b-adapt=0:scenecut=0"},
}


def numbers_of(clip):
    return np.rint((clip.frames.mean((1, 2)) - 20) / 4).astype(int).tolist()


def remuxed(content, form, choose, shift_frames=0):
    file = BytesIO()
    with av.open(BytesIO(content)) as source, av.open(file, "w", format=form) as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in choose([each for each in source.demux(video=0) if each.size]):
            shift = round(shift_frames / files.FPS / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
            target.mux(packet)
    return file.getvalue()


@pytest.mark.parametrize(
    ("codec", "form"),
    [
        ("libx264", "mpegts"),
        ("libx264", "h264"),
        ("libx264", "flv"),
        ("libx265", "hevc"),
        ("mpeg2video", "mpeg2video"),
        ("mpeg2video", "mpegts"),
        ("mpeg2video", "vob"),
        ("mpeg2video", "mxf"),
        ("mpeg4", "m4v"),
    ],
)
def test_a_video_is_known_by_its_content_and_keeps_its_times(codec, form, tmp_path):
    clip = apical.read(files.write_video(tmp_path / "a", FRAMES, codec, form))
    assert numbers_of(clip) == list(range(50))
    np.testing.assert_allclose(clip.times_s, np.arange(50) / files.FPS, atol=1e-3)


def test_a_stream_that_states_no_rate_is_given_none(tmp_path):
    untimed = {"x265-params": "vui-timing-info=0:log-level=0"}
    path = files.write_video(tmp_path / "a", FRAMES, "libx265", "hevc", **untimed)
    assert apical.read(path).times_s is None


@pytest.mark.parametrize("codec", OPEN_GOP)
@pytest.mark.parametrize("form", ["mpegts", "matroska", "vob"])
@pytest.mark.parametrize("early", [0, 3])
def test_a_video_cut_at_or_before_a_key_frame_starts_there(codec, form, early, tmp_path):
    def from_second_key(packets):
        key = [index for index, each in enumerate(packets) if each.is_keyframe][1]
        assert packets[key + 1].pts < packets[key].pts
        return packets[key - early :]

    whole = files.video_bytes(FRAMES, codec, "mpegts", **OPEN_GOP[codec])
    (tmp_path / "a").write_bytes(remuxed(whole, form, from_second_key))
    assert numbers_of(apical.read(tmp_path / "a")) == list(range(12, 50))


def test_frames_that_an_edit_list_hides_are_not_missing(tmp_path):
    content = bytearray(files.video_bytes(FRAMES, g="5", bf="0"))
    at = content.index(b"elst") + 12
    content[at : at + 4] = (int.from_bytes(content[at : at + 4]) * 2 // 5 - 1).to_bytes(4)
    (tmp_path / "end").write_bytes(content)
    assert numbers_of(apical.read(tmp_path / "end")) == list(range(20))
    (tmp_path / "start").write_bytes(remuxed(files.video_bytes(FRAMES), "mp4", list, 7))
    assert numbers_of(apical.read(tmp_path / "start")) == list(range(7, 50))


def test_an_mp4_with_its_index_first_fails_when_cut_short(tmp_path):
    with (
        av.open(BytesIO(files.video_bytes(FRAMES))) as source,
        av.open(path := tmp_path / "a.mp4", "w", options={"movflags": "faststart"}) as target,
    ):
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda each: each.size, source.demux()):
            packet.stream = stream
            target.mux(packet)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(apical.ApicalError, match="frames are missing"):
        apical.read(path)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("flips", [(False, False), (True, False), (False, True), (True, True)])
@pytest.mark.parametrize("form", ["mp4", "matroska"])
def test_a_video_is_read_as_a_player_shows_it(degrees, flips, form, tmp_path):
    stored = np.kron(np.arange(20, 240, 40).reshape(1, 2, 3), np.ones((2, 16, 16))).astype(np.uint8)
    shown = np.rot90(stored, degrees // 90, (1, 2))
    shown = np.flip(shown, [axis for axis, flip in zip((2, 1), flips, strict=True) if flip])
    path = files.write_video(tmp_path / "a", stored, "libx264", form, shown=(degrees, *flips))
    np.testing.assert_allclose(apical.read(path).frames.astype(int), shown, atol=8)


def with_tracks(path, form, *tracks):
    """A video of several tracks, each given as (its own video, its disposition)."""
    with av.open(path, "w", format=form) as target, ExitStack() as opened:
        sources = [opened.enter_context(av.open(BytesIO(content))) for content, _ in tracks]
        streams = [target.add_stream_from_template(each.streams.video[0]) for each in sources]
        for stream, (_, disposition) in zip(streams, tracks, strict=True):
            stream.disposition = disposition
        for stream, source in zip(streams, sources, strict=True):
            for packet in filter(lambda each: each.size, source.demux()):
                packet.stream = stream
                target.mux(packet)
    return path


POSTER = np.full((1, 720, 1280), 99, np.uint8)
OTHER_TRACKS = {
    "cover art": (POSTER, "mjpeg", Disposition.attached_pic),
    "a large poster": (POSTER, "mjpeg", Disposition.default),
    "chapter pictures": (POSTER[[0] * 3, :480, :640], "libx264", 0),
    "a small preview": (FRAMES[::-1, :16, :16], "libx264", Disposition.default),
}


@pytest.mark.parametrize("other", OTHER_TRACKS)
@pytest.mark.parametrize("form", ["mp4", "matroska"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_cine_is_found_among_other_tracks(other, form, order, tmp_path):
    frames, codec, disposition = OTHER_TRACKS[other]
    tracks = (files.video_bytes(frames, codec, "mov"), disposition), (files.video_bytes(FRAMES), 0)
    clip = apical.read(with_tracks(tmp_path / "a", form, *tracks[::order]))
    assert numbers_of(clip) == list(range(50))
