"""Tell what a file is from its first bytes, since names and suffixes often say nothing."""

import errno
import os
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from apical.cine.sources import (
    archive_refusal,
    has_pages,
    is_archive,
    is_folder,
    is_series,
    read_head,
)
from apical.core.errors import ApicalError, RefusedError, TransientError

UNTIMED_KINDS = ("mpeg", "mpegvideo", "m4v", "h264", "hevc")
"""MPEG program streams and bare streams, which need not give each frame a time."""
VIDEO_KINDS = ("mov", "avi", "gif", "matroska", "asf", "flv", "mxf", "mpegts", *UNTIMED_KINDS)
"""FFmpeg's names. Naming the format keeps it from following playlists to other files or hosts."""
_SIGNATURES = {
    "dicom": rb".{128}DICM|[\x02\x08]\x00[\x00-\x20]\x00(?:UL|CS|UI|OB|.\x00\x00\x00)",
    "nifti": rb".{344}n\+1\x00|.{4}n\+2\x00",
    "metaimage": rb"(?:Comment *=[^\n]*\n)?(?:ObjectType *= *Image|NDims *=)",
    "pages": rb"II[*+]\x00|MM\x00[*+]",
    "still": rb"\x89PNG|\xff\xd8\xff|BM.{4}\x00{4}|RIFF.{4}WEBP|.{4}ftyp(?:hei|avif)",
    "mov": rb"[\x00-\x08].{3}(?:ftyp|moov|wide|free|skip)|.{4}mdat",
    "avi": rb"RIFF.{4}AVI ",
    "gif": rb"GIF8[79]a",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "asf": rb"\x30\x26\xb2\x75",
    "mpeg": rb"\x00\x00\x01\xba",
    "flv": rb"FLV\x01",
    "mxf": rb"\x06\x0e\x2b\x34\x02\x05",
    "mpegvideo": rb"\x00{2,}\x01\xb3",
    "m4v": rb"\x00\x00\x01\xb0",
    "h264": rb"\x00{2,3}\x01(?:[\x27\x47\x67][\x2c\x42\x4d\x58\x64\x6e\x7a\xf4]"
    rb"|\x09.\x00\x00|\x06\x05)",
    "hevc": rb"\x00{2,3}\x01[\x40\x46]\x01",
    # Packets of 188 or 192 bytes that start with "G". A recording may begin in the middle of one.
    "mpegts": rb"(?=.*\x00).{0,191}?(?:(?:G.{187}){8}|(?:G.{191}){8})",
}
_PATTERNS = {kind: re.compile(pattern, re.DOTALL) for kind, pattern in _SIGNATURES.items()}
_NAMES = {
    "dicom": "DICOM",
    "nifti": "NIfTI",
    "metaimage": "MetaImage",
    "pages": "TIFF",
    "zip": "zip",
}
_NAMES |= dict.fromkeys(VIDEO_KINDS, "video")
_IMAGE_SUFFIXES = (
    ".dcm",
    ".dicom",
    ".mp4",
    ".mov",
    ".avi",
    ".gif",
    ".nii",
    ".nii.gz",
    ".mhd",
    ".mha",
    ".zip",
)


def checked_path(path: object) -> Path:
    """Text or a path, as a `Path`."""
    if not isinstance(path, str | os.PathLike):
        raise ApicalError(
            f"expected a path, found {type(path).__name__}; pass your own frames to apical.Clip"
        )
    if "\0" in (text := os.fsdecode(path)):
        raise ApicalError("expected a path, found a null character in it; remove that")
    return Path(text)


def file_kind(path: Path) -> str:
    """`dicom`, `nifti`, `metaimage`, `still`, `pages` (TIFF), `folder`, or one of `VIDEO_KINDS`."""
    with plain_errors("zip"):
        if is_folder(path) or is_series(path):
            return "folder"
        head = read_head(path)
        if is_archive(path, head):
            raise archive_refusal(path)
    if head.startswith(b"\x1f\x8b"):
        try:
            inflated = zlib.decompressobj(31).decompress(head, 512)
        except zlib.error:
            inflated = b""
        head = inflated if _PATTERNS["nifti"].match(inflated) else head
    for kind, pattern in _PATTERNS.items():
        if pattern.match(head):
            with plain_errors(kind):
                return "still" if kind == "pages" and not has_pages(path) else kind
    name = path.name.lower()
    # macOS leaves a "._" file of its own beside each one that it copies.
    if name.endswith(_IMAGE_SUFFIXES) and not name.startswith("._"):
        found = "its content is not what its suffix says" if head else "it is empty"
        raise ApicalError(f"cannot read the file: {found}; export it again")
    raise RefusedError("not an image: expected DICOM, video, NIfTI or MetaImage")


@contextmanager
def plain_errors(kind: str) -> Iterator[None]:
    """Turn whatever the decoder of a `kind` of file raises or warns into one line of our own.

    Its own words can hold the path or a header's values, and so a patient's name.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except ApicalError:
        raise
    except MemoryError:
        raise TransientError(
            "not enough memory for this clip; close other programs or cut it"
        ) from None
    except Exception as error:
        # Decoders raise OSError too: their own subclass, with no number, or for a bad position.
        from_system = type(error).__module__ == "builtins"
        if from_system and isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise TransientError(f"cannot open the file: {error.strerror}") from None
        name = _NAMES.get(kind, "picture")
        raise ApicalError(
            f"the {name} file is cut short or damaged ({type(error).__name__}); export it again"
        ) from None
