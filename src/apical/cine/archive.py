"""Read a zip archive's files in memory, within limits that keep a zip bomb harmless."""

import io
import os
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, cast

from apical.cine.limits import (
    FREE_INFLATION_BYTES,
    MAX_INFLATION,
    MAX_MEMBER_BYTES,
    MAX_MEMBERS,
)
from apical.core.errors import ApicalError, RefusedError

type Parts = tuple[str, ...]
"""A path inside an archive, as its folders and its name."""

_DAMAGED = "the zip archive is cut short or damaged; copy or export it again"
_DOCUMENT_MARKS = ("[Content_Types].xml", "mimetype", "META-INF/MANIFEST.MF")
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_LISTING_BYTES = 400 * MAX_MEMBERS
_READ_AHEAD_BYTES, _CHUNK_BYTES = 2**13, 2**24


@dataclass(frozen=True)
class Listing:
    """What an archive holds. It keeps no file open, so threads and processes can share it."""

    files: dict[Parts, zipfile.ZipInfo]
    folders: dict[Parts, dict[str, None]]
    """The names that lie directly in each folder. The top folder is ()."""
    is_document: bool
    """Whether this is an Office file, a Java program or the like, which are zips as well."""


def read_listing(file: BinaryIO) -> Listing:
    """An archive's central directory, with each name made safe to join to a path, and distinct."""
    size = file.seek(0, os.SEEK_END)
    with _own_errors(), zipfile.ZipFile(cast(BinaryIO, _CountingFile(file))) as archive:
        members = [each for each in archive.infolist() if not each.filename.endswith(("/", "\\"))]
        is_document = any(mark in archive.NameToInfo for mark in _DOCUMENT_MARKS)
    # Members that share their bytes add up to more than the archive.
    if sum(each.compress_size for each in members) > size:
        raise ApicalError(_DAMAGED)
    if _inflates_too_far(sum(each.file_size for each in members if not _refusal(each)), size):
        raise RefusedError(_too_inflated("its files"))
    listing = Listing({}, {}, is_document)
    for number, member in enumerate(members):
        parts = safe_parts(re.split(r"[/\\]", member.filename))
        while parts in listing.files:
            parts = (*parts[:-1], f"{number}~{parts[-1]}")
        listing.files[parts] = member
        for depth in reversed(range(len(parts))):
            names = listing.folders.setdefault(parts[:depth], {})
            if parts[depth] in names:
                break
            names[parts[depth]] = None
    return listing


def safe_parts(names: list[str]) -> Parts:
    """The parts of a path from an untrusted list, changed so that it cannot leave its folder."""
    kept = (name for name in names if name not in ("", "."))
    return tuple("__" if name == ".." else re.sub(r"[:/\\\0]", "_", name) for name in kept) or (
        "_",
    )


def open_member(archive: BinaryIO, member: zipfile.ZipInfo) -> BinaryIO:
    """One of an open archive's files, as a seekable file."""
    if refusal := _refusal(member):
        raise RefusedError(refusal)
    with _own_errors():
        archive.seek(max(0, member.header_offset))
        mark, *lengths = _LOCAL_HEADER.unpack(archive.read(_LOCAL_HEADER.size))
        if mark != b"PK\3\4":
            raise ApicalError(_DAMAGED)
        archive.seek(sum(lengths), os.SEEK_CUR)
        return cast(BinaryIO, _Member(zipfile.ZipExtFile(archive, "r", member), member.file_size))


class _Member(io.BufferedIOBase):
    """Inflates only as far as it is read, and keeps that, so that seeking back costs nothing."""

    def __init__(self, stream: zipfile.ZipExtFile, size: int) -> None:
        self._stream, self._size = stream, size
        self._kept, self._position = bytearray(), 0

    def read(self, size: int | None = -1) -> bytes:
        start = min(self._position, self._size)
        end = self._size if size is None or size < 0 else min(start + size, self._size)
        # The checksum is tested on reaching the end, so whoever reads most of a file reads it all.
        needed = self._size if end > self._size / 2 else end
        while len(self._kept) < needed:
            wanted = min(max(needed - len(self._kept), _READ_AHEAD_BYTES), _CHUNK_BYTES)
            with _own_errors():
                chunk = self._stream.read(wanted)
            if not chunk:
                raise ApicalError(_DAMAGED)
            self._kept += chunk
        self._position += end - start
        return bytes(memoryview(self._kept)[start:end])

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("a position before the start of the file")
        self._position = position
        return position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._kept = bytearray()
        super().close()


class _CountingFile:
    """Stops `zipfile` before it parses a central directory that has too many entries."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, size: int = -1) -> bytes:
        if size > _LISTING_BYTES or (data := self._file.read(size)).count(b"PK\1\2") > MAX_MEMBERS:
            raise RefusedError(
                f"too large: a zip archive may hold {MAX_MEMBERS:,} files; unpack or split it"
            )
        return data


def _refusal(member: zipfile.ZipInfo) -> str | None:
    if member.flag_bits & 1:
        return "the zip archive is encrypted; unpack it with its password first"
    if member.compress_type not in (
        zipfile.ZIP_STORED,
        zipfile.ZIP_DEFLATED,
        zipfile.ZIP_ZSTANDARD,
    ):
        return "the zip archive uses a compression other than Deflate or Zstandard; unpack it first"
    if member.file_size > MAX_MEMBER_BYTES:
        return f"too large: a file in a zip archive may be {MAX_MEMBER_BYTES:,} bytes; unpack it"
    if _inflates_too_far(member.file_size, member.compress_size):
        return _too_inflated("this file")
    return None


def _inflates_too_far(unpacked_bytes: int, packed_bytes: int) -> bool:
    return unpacked_bytes > max(FREE_INFLATION_BYTES, packed_bytes * MAX_INFLATION)


def _too_inflated(what: str) -> str:
    return (
        f"too large: the zip archive inflates {what} more than {MAX_INFLATION} times, as a zip "
        "bomb does; unpack it if you trust it"
    )


@contextmanager
def _own_errors() -> Iterator[None]:
    """Replace `zipfile`'s errors, which name the member and so perhaps the patient."""
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        zstd.ZstdError,
        struct.error,
        EOFError,
        ValueError,
        OverflowError,
        NotImplementedError,
    ):
        raise ApicalError(_DAMAGED) from None
