"""A dictionary on disk, as lines of JSON that are only ever added to.

Each line gives a key and its value, or `null` to remove it, and a key's last line counts. So a
write is short and safe to interrupt, and another process catches up by reading the new lines.
"""

import os
import secrets
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from apical.core.atomic import locked, replacing
from apical.core.errors import ApicalError, LaterReleaseError
from apical.results.layout import FORMAT_VERSION, opaque_id


class _Title(msgspec.Struct):
    """The first line. Its `edition` changes when the file is written afresh."""

    format_version: int
    edition: str


class Journal[K, V]:
    """`items` is what was last read or put. A `cache` passes over what it cannot read or write."""

    def __init__(self, path: Path, key: type[K], value: type[V], *, cache: bool = False) -> None:
        self.path, self._cache = path, cache
        self.items: dict[K, V] = {}
        self._decode = msgspec.json.Decoder(tuple[key, value | None]).decode  # type: ignore[valid-type]
        self._title, self._position, self._lines = b"", 0, 0
        self._unsaved: dict[K, V | None] = {}
        self._changed: set[K] = set()

    @property
    def stamp(self) -> str:
        """Changes when the file does; empty while there is none."""
        return opaque_id(self._title.hex(), self._position) if self._title else ""

    def changes(self) -> set[K]:
        """The keys that changed since this was last asked, here or in another process."""
        self.follow()
        changed, self._changed = self._changed, set()
        return changed

    def follow(self) -> None:
        """Read what other processes have added."""
        with suppress(OSError if self._cache else FileNotFoundError), self.path.open("rb") as file:
            self._read(file)

    def put(self, key: K, value: V | None) -> None:
        """Set a key's value, or with None remove it. `save` writes it."""
        if self.items.get(key) != value:
            self._unsaved[key] = value
            self._apply(key, value)

    def save(self) -> None:
        """Write what was put."""
        if not self._unsaved and self.path.exists():
            return
        with self._forgiven(), self._locked():
            self.follow()
            if not (self._title and self.path.exists()) or self._lines > 2 * len(self.items) + 99:
                write_journal(self.path, self.items.items())
                with self.path.open("rb") as file:
                    self._title = file.readline()
                self._lines = len(self.items)
            else:
                with self.path.open("r+b") as file:
                    file.truncate(file.seek(self._position))  # An interrupted write's half line.
                    file.writelines(map(_line, self._unsaved.items()))
                    file.flush()
                    if not self._cache:
                        os.fsync(file.fileno())
                self._lines += len(self._unsaved)
            self._position, self._unsaved = self.path.stat().st_size, {}

    def _read(self, file: BinaryIO) -> None:
        unseen: set[K] = set()
        if (title := file.readline()) != self._title:
            self._title, self._position, self._lines = b"", len(title), 0
            if not self._is_readable(title):
                return
            self._title, unseen = title, set(self.items)
        file.seek(self._position)
        for line in file:
            if not line.endswith(b"\n"):
                break
            try:
                key, value = self._decode(line)
            except msgspec.MsgspecError, UnicodeError:
                self._damaged(self._lines + 2)
            else:
                unseen.discard(key)
                if key not in self._unsaved:
                    self._apply(key, value)
            self._position, self._lines = self._position + len(line), self._lines + 1
        for key in unseen - self._unsaved.keys():
            self._apply(key, None)

    def _is_readable(self, title: bytes) -> bool:
        try:
            version = msgspec.json.decode(title, type=_Title).format_version
        except msgspec.MsgspecError, UnicodeError:
            self._damaged(1)
            return False
        if version > FORMAT_VERSION and not self._cache:
            raise LaterReleaseError("these results are from a later release; upgrade Apical")
        return version == FORMAT_VERSION

    def _damaged(self, line: int) -> None:
        if not self._cache:
            name = f"{self.path.parent.name}/{self.path.name}"
            raise ApicalError(f"line {line} of {name} is damaged; restore the file, or delete it")

    def _apply(self, key: K, value: V | None) -> None:
        if self.items.get(key) != value:
            self._changed.add(key)
            if value is None:
                del self.items[key]
            else:
                self.items[key] = value

    def _forgiven(self) -> AbstractContextManager[None]:
        return suppress(OSError, ApicalError, UnicodeError) if self._cache else nullcontext()

    def _locked(self) -> AbstractContextManager[None]:
        self.path.parent.mkdir(exist_ok=True)
        lock = self.path.with_name(f".{self.path.stem}.lock")
        return locked(lock, "another program is holding the output folder", 30)


def write_journal(path: Path, items: Iterable[tuple[Any, Any]]) -> None:
    """Replace a journal, in one step, with one that holds these keys and values."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(_line(_Title(FORMAT_VERSION, secrets.token_hex(8))))
        file.writelines(map(_line, items))


def _line(value: object) -> bytes:
    return msgspec.json.encode(value) + b"\n"
