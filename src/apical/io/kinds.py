"""Tell what a file is from its first bytes, since names and suffixes often say nothing."""

import errno
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from apical.core.errors import ApicalError, RefusedError, TransientError
from apical.io.sources import archive_refusal, is_archive, is_folder, read_head
from apical.io.sources import pictures_in as pictures_in

VIDEO_KINDS = ("mov", "avi", "gif", "matroska", "asf", "mpeg")
"""FFmpeg's names. Naming the format keeps it from following playlists to other files or hosts."""
_SIGNATURES = {
    "dicom": rb".{128}DICM|[\x02\x08]\x00[\x00-\x20]\x00(?:UL|CS|UI|OB|.\x00\x00\x00)",
    "nifti": rb".{344}n\+1\x00|.{4}n\+2\x00",
    "metaimage": rb"(?:Comment *=[^\n]*\n)?(?:ObjectType *= *Image|NDims *=)",
    "still": rb"\x89PNG|\xff\xd8\xff|BM.{4}\x00{4}|II\*\x00|MM\x00\*|RIFF.{4}WEBP"
    rb"|.{4}ftyp(?:hei|avif)",
    "mov": rb"[\x00-\x08].{3}(?:ftyp|moov|wide|free|skip)|.{4}mdat",
    "avi": rb"RIFF.{4}AVI ",
    "gif": rb"GIF8[79]a",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "asf": rb"\x30\x26\xb2\x75",
    "mpeg": rb"\x00\x00\x01\xba",
}
_PATTERNS = {kind: re.compile(pattern, re.DOTALL) for kind, pattern in _SIGNATURES.items()}
_NAMES = {
    "dicom": "DICOM",
    "nifti": "NIfTI",
    "metaimage": "MetaImage",
    "still": "picture",
    "folder": "picture",
    "zip": "zip",
}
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


def file_kind(path: Path) -> str:
    """`dicom`, `nifti`, `metaimage`, `still`, `folder`, or one of `VIDEO_KINDS`."""
    with plain_errors("zip"):
        if is_folder(path):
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
            return kind
    name = path.name.lower()
    # macOS leaves a "._" file of its own beside each one that it copies.
    if name.endswith(_IMAGE_SUFFIXES) and not name.startswith("._"):
        found = "its content is not what its suffix says" if head else "it is empty"
        raise ApicalError(f"cannot read the file: {found}; export it again")
    raise RefusedError("not an image: expected DICOM, video, NIfTI or MetaImage")


@contextmanager
def plain_errors(kind: str) -> Iterator[None]:
    """Turn whatever a decoder raises or warns into one line of our own.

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
        # Decoders raise OSError too, but give it no number, or one for an impossible position.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise TransientError(f"cannot open the file: {error.strerror}") from None
        name = "video" if kind in VIDEO_KINDS else _NAMES[kind]
        raise ApicalError(
            f"the {name} file is cut short or damaged ({type(error).__name__}); export it again"
        ) from None
