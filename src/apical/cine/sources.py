"""Files and folders by path, whether they lie on disk or in a zip archive.

A file in an archive has an ordinary path that runs through it, such as `export.zip/a/IM1`. What
the system raises comes out as `OSError`, and a fault of an archive as `ApicalError`.
"""

import errno
import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple
from zipfile import ZipInfo

from apical.cine.archive import Listing, Parts, open_member, read_listing
from apical.cine.limits import MAX_ARCHIVE_DEPTH
from apical.cine.tiff import Pages
from apical.core.errors import ApicalError, RefusedError

SERIES_SUFFIX = "+frames"
_HEAD_BYTES, _SMALL_FILE_BYTES = 4096, 2**14
_ZIP_MARKS = (b"PK\3\4", b"PK\5\6")
_DOCUMENT_SUFFIX = re.compile(r"\.((doc|xls|ppt)[xm]|od[tsp]|epub|jar|apk|whl|npz|pth?)", re.I)
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")


class _Archive(NamedTuple):
    """A zip file on disk, or one inside it. With its stamp, it is a safe key for a cache."""

    file: Path
    stamp: tuple[int, ...]
    inner: tuple[Parts, ...] = ()

    def nested(self, parts: Parts) -> _Archive:
        return self._replace(inner=(*self.inner, parts))


class _Place(NamedTuple):
    """A file or a folder in an archive."""

    archive: _Archive
    parts: Parts

    @property
    def member(self) -> ZipInfo | None:
        """None for a folder."""
        return _listing(self.archive).files.get(self.parts)


@contextmanager
def open_source(path: Path) -> Iterator[BinaryIO]:
    """A file's bytes, as a seekable binary file. Nothing is unpacked to disk."""
    if place := _locate(path):
        with _open_place(place) as file:
            yield file
    elif stat.S_ISREG(path.stat().st_mode):
        with path.open("rb") as file:
            yield file
    else:
        raise RefusedError("not a plain file; give a folder to `apical analyze`")


def read_head(path: Path) -> bytes:
    """A file's first bytes, which tell its kind."""
    with open_source(path) as file:
        return file.read(_HEAD_BYTES)


def source_exists(path: Path) -> bool:
    """Whether there is such a file or folder."""
    try:
        return is_series(path) or bool(_locate(path) or path.stat())
    except OSError, ValueError, ApicalError:
        return False


def source_stamp(path: Path) -> object:
    """A JSON value that changes whenever a clip's content may have. Raises only `OSError`."""
    with _as_os_error():
        return [_stamp(part) for part in parts_of(path)]


def content_digest(path: Path) -> str:
    """The SHA-256 of all that a clip is read from. Raises only `OSError`."""
    digest = hashlib.sha256()
    with _as_os_error():
        for part in parts_of(path):
            with open_source(part) as file:
                while chunk := file.read(2**20):
                    digest.update(chunk)
    return digest.hexdigest()


def is_folder(path: Path) -> bool:
    """Whether this is a folder, on disk or in an archive. An archive itself is a file."""
    try:
        place = _locate(path)
        return place.member is None if place else path.is_dir()
    except OSError, ApicalError:
        return False


def is_series(path: Path) -> bool:
    """Whether a path stands for the frames that start with a file, as `IM0001+frames` does."""
    first = path.name.removesuffix(SERIES_SUFFIX)
    if first in ("", path.name) or os.path.lexists(path):
        return False
    return source_exists(path.with_name(first))


def is_archive(path: Path, head: bytes) -> bool:
    """Whether a file that starts so is a zip archive, sound or not, and no Office document."""
    if not head.startswith(_ZIP_MARKS) or _DOCUMENT_SUFFIX.fullmatch(path.suffix):
        return False
    with suppress(ApicalError):
        return path.suffix.lower() == ".zip" or not _listing(_as_archive(path)).is_document
    return True


def archive_refusal(path: Path) -> RefusedError:
    """The error for an archive that is given as one clip. A faulty archive raises its own."""
    if not _listing(_as_archive(path)).files:
        return RefusedError("not an image: the zip archive is empty")
    return RefusedError(
        "a zip archive, not one clip; give it to `apical analyze`, or add a file's path inside it"
    )


def names_in(path: Path) -> dict[str, bool]:
    """What lies directly in a folder or an archive: each name, and whether it is a folder."""
    place = _locate(path)
    if not place and path.is_dir():
        with os.scandir(path) as entries:
            # Path.is_dir raises where access is denied.
            return {entry.name: os.path.isdir(entry) for entry in entries}  # noqa: PTH112
    if not place or place.member:
        place = _Place(_as_archive(path), ())
    listing = _listing(place.archive)
    names = listing.folders.get(place.parts, {})
    return {name: (*place.parts, name) not in listing.files for name in names}


def pictures_in(folder: Path) -> list[Path]:
    """The pictures that lie directly in a folder."""
    return sorted(path for name in names_in(folder) if is_picture(path := folder / name))


def is_picture(path: Path) -> bool:
    """Whether a file could be one numbered frame, which a TIFF of several pages is not."""
    suffix = path.suffix.lower()
    if suffix not in _PICTURE_SUFFIXES or path.name.startswith("."):
        return False
    # A damaged picture is reported when its folder is read.
    with suppress(Exception):
        return not (suffix.startswith(".tif") and has_pages(path))
    return True


def has_pages(path: Path) -> bool:
    """Whether a TIFF has more than one page, and so is a cine."""
    with open_source(path) as file:
        return len(Pages(file)) > 1


def parts_of(path: Path) -> list[Path]:
    """All the files that one clip is read from."""
    from apical.cine import parts  # It is built on this module.

    if is_folder(path) or is_series(path):
        return parts.frame_files(path)
    # A MetaImage header may have any name, but opening every file to see would slow each rerun.
    if path.suffix.lower() != ".mhd" and _stamp(path)[0] > _SMALL_FILE_BYTES:
        return [path]
    return [path, *filter(source_exists, parts.pixel_files(path))]


def _stamp(path: Path) -> tuple[int, ...]:
    """A member's stamp is its own, so that adding to an archive leaves its other files known."""
    if (place := _locate(path)) and (member := place.member):
        return (
            member.file_size,
            member.CRC,
            member.compress_size,
            member.flag_bits,
            *member.date_time,
        )
    found = path.stat()
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _locate(path: Path) -> _Place | None:
    """Where in an archive a path leads; None for a path that runs through no archive."""
    if os.path.lexists(path):
        return None
    file = next((each for each in path.parents if os.path.lexists(each)), None)
    if file is None or not file.is_file():
        return None
    archive, parts = _Archive(file, _stamp(file)), path.parts[len(file.parts) :]
    while parts not in (listing := _listing(archive)).files and parts not in listing.folders:
        inner = next((parts[:n] for n in range(len(parts)) if parts[:n] in listing.files), None)
        if inner is None:
            raise FileNotFoundError(errno.ENOENT, "No such file in the zip archive")
        archive, parts = archive.nested(inner), parts[len(inner) :]
    return _Place(archive, parts)


def _as_archive(path: Path) -> _Archive:
    place = _locate(path)
    return place.archive.nested(place.parts) if place else _Archive(path, _stamp(path))


@lru_cache(maxsize=64)
def _listing(archive: _Archive) -> Listing:
    if len(archive.inner) >= MAX_ARCHIVE_DEPTH:
        raise RefusedError(
            f"zip archives are nested more than {MAX_ARCHIVE_DEPTH} deep; unpack the outer one"
        )
    with _open_archive(archive) as file:
        if not file.read(4).startswith(_ZIP_MARKS):
            raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
        return read_listing(file)


def _open_archive(archive: _Archive) -> BinaryIO:
    return BytesIO(_inner_bytes(archive)) if archive.inner else archive.file.open("rb")


@lru_cache(maxsize=1)
def _inner_bytes(archive: _Archive) -> bytes:
    """An archive that lies in another. The last is kept, since its files are read in a row."""
    outer = archive._replace(inner=archive.inner[:-1])
    with _open_place(_Place(outer, archive.inner[-1])) as file:
        return file.read()


@contextmanager
def _open_place(place: _Place) -> Iterator[BinaryIO]:
    if not (member := place.member):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
    with _open_archive(place.archive) as archive, open_member(archive, member) as file:
        yield file


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except ApicalError as error:
        raise OSError(errno.EIO, str(error)) from None
