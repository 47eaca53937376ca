"""Find where a DICOM file's pixel data lies, and how much of it there is, without decoding it."""

import os
import struct
from collections.abc import Iterator
from functools import cached_property
from threading import Lock
from typing import BinaryIO

import numpy as np

type Span = tuple[int, int]
"""Bytes in a file, as (offset, length)."""

_TAGS = {b"\xe0\x7f\x10\x00": "<", b"\x7f\xe0\x00\x10": ">"}
_ITEM, _UNDEFINED_LENGTH = b"\xfe\xff\x00\xe0", 2**32 - 1
_CHUNK_BYTES = 2**22


class PixelData:
    """The Pixel Data element, at whose tag the file stands. The file must stay open."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.lock = file, Lock()
        start, head = file.tell(), file.read(16).ljust(16, b"\0")
        # Read as an implicit length, each of these would be odd, which no length is.
        explicit = head[4:8] in (b"OB\0\0", b"OW\0\0", b"UN\0\0")
        self.vr = head[4:6].decode() if explicit else "OW"
        skipped, order = 12 if explicit else 8, _TAGS.get(head[:4])
        (length,) = struct.unpack_from(f"{order}L", head, skipped - 4) if order else (0,)
        self.start = start + skipped
        self.size = max(0, min(length, file.seek(0, os.SEEK_END) - self.start))
        """The bytes that are really there."""
        self.encapsulated = length == _UNDEFINED_LENGTH or head.startswith(_ITEM, skipped)
        file.seek(start)

    def read(self, *spans: Span) -> bytes:
        """Those bytes, joined. Several threads may ask at once."""
        with self.lock:
            return b"".join(self._read(*span) for span in spans)

    def chunks(self) -> Iterator[bytes]:
        """All the data, without the offset table and the fragments' own headers."""
        for start, size in self.fragments if self.encapsulated else [(self.start, self.size)]:
            for done in range(0, size, _CHUNK_BYTES):
                yield self.read((start + done, min(_CHUNK_BYTES, size - done)))

    def unlikeness(self, one: int, other: int, *, size: int) -> float:
        """The mean difference between the bytes at two offsets into uncompressed data."""
        first, second = (
            np.frombuffer(self.read((self.start + at, size)), np.uint8) for at in (one, other)
        )
        return float(np.abs(first.astype(np.int16) - second).mean())

    @cached_property
    def fragments(self) -> list[Span]:
        """The whole fragments of encapsulated data. The offset table is often wrong, and unused."""
        spans, at, end = [], self.start, self.start + self.size
        # The last 8 bytes are the delimiter. Leaving them unread spares inflating a zipped still.
        while at + 8 < end and (head := self.read((at, 8))).startswith(_ITEM):
            size = int.from_bytes(head[4:], "little")
            if (at := at + 8 + size) <= end:
                spans.append((at - size, size))
        return [span for span in spans[1:] if span[1]]

    def frames(self, counted: int | None) -> list[list[Span]]:
        """Each compressed frame's fragments. A frame starts with the same mark as the first."""
        if len(self.fragments) in (0, 1, counted):
            return [[span] for span in self.fragments]
        mark = self.read((self.fragments[0][0], 8))
        # JPEG and its kin start with a marker, and the next bytes may vary. RLE's header does not.
        mark = mark[:3] if mark.startswith(b"\xff") else mark
        frames: list[list[Span]] = []
        for span in self.fragments:
            if self.read((span[0], len(mark))) == mark:
                frames.append([])
            frames[-1].append(span)
        return frames

    def _read(self, offset: int, size: int) -> bytes:
        self.file.seek(offset)
        return self.file.read(size)
