"""Know a recording by its content, whatever its path and whatever else its file says."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from apical.cine.kinds import VIDEO_KINDS, file_kind, plain_errors
from apical.cine.sources import content_digest, open_source
from apical.core.errors import ApicalError

_IMAGE_GROUPS, _TRIMS_AND_RATE = (0x0018, 0x0028, 0x5200), (0x00082142, 0x00082143, 0x00082144)
_TEXTS = ("AE", "DA", "LO", "LT", "PN", "SH", "SQ", "ST", "TM", "UC", "UI", "UN", "UT")


def recording_digest(path: Path) -> str:
    """A hash of a file's stored pixels, and of the numbers that say how to read them.

    Names, UIDs, dates, tags and private fields, which change as a file is sent on, make no
    difference. Damaged files go by all of their bytes. Raises only `OSError`.
    """
    with suppress(ApicalError):
        kind, digest = file_kind(path), hashlib.sha256()
        parts = _of_video if kind in VIDEO_KINDS else _of_dicom if kind == "dicom" else _of_frames
        with plain_errors(kind):
            for part in parts(path, kind):
                digest.update(part if isinstance(part, bytes) else repr(part).encode())
        return digest.hexdigest()
    return content_digest(path)


def _of_dicom(path: Path, _: str) -> Iterator[object]:
    from pydicom import Dataset

    from apical.cine.dicom_header import read_header

    with open_source(path) as file:
        header = read_header(file)
        header.shape()  # A file with no picture is refused here, and goes by its bytes.
        yield from header.data.chunks()
        tags = filter(_describes, header.dataset.keys())
        described = Dataset({tag: header.dataset[tag] for tag in tags})
        for element in described.iterall():
            if element.VR not in _TEXTS and not (element.is_private or element.is_empty):
                yield f"{element.tag}{element.value}"


def _describes(tag: int) -> bool:
    """Whether a DICOM element says how the pixels were acquired or are to be read."""
    group, element = divmod(tag, 2**16)
    return bool(element) and (group in _IMAGE_GROUPS or tag in _TRIMS_AND_RATE)


def _of_frames(path: Path, _: str) -> Iterator[object]:
    from apical.cine.read import open_cine

    with open_cine(path) as cine:
        yield cine.digest()
        for each in vars(cine.header).values():
            yield each.tolist() if hasattr(each, "tolist") else each


def _of_video(path: Path, kind: str) -> Iterator[object]:
    """Its packets with their times, and from its first frame, its pixels' shape and its turn."""
    from apical.cine.video_index import index_video, open_video, video_track

    with open_source(path) as file:
        index = index_video(file, kind)
        yield index.length
        with open_video(file, kind) as container:
            track, first = video_track(container, index.track), None
            for packet in container.demux(track):
                yield bytes(packet)
                yield round(float((packet.pts or 0) * (packet.time_base or 0)), 3)
                first = first or next(iter(packet.decode()), None)
            turn = first and first.side_data.get("DISPLAYMATRIX")
            yield from (track.sample_aspect_ratio, turn and bytes(turn))
