"""Sort a file by its first bytes and its header, without decoding a pixel."""

import hashlib
import os
import re
from pathlib import Path

from apical.core.errors import STILL, ApicalError, RefusedError
from apical.io.kinds import file_kind, pictures_in, plain_errors, read_head
from apical.store.layout import opaque_id
from apical.store.ledger import Entry


def inspect(path: Path, key: str, known: Entry | None) -> Entry:
    """A file's entry: the known one if it has not changed; with no status if it may be a cine."""
    try:
        stats = [part.stat() for part in _parts(path)]
        stamp = opaque_id([(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in stats])
    except OSError as error:
        return unopened(key, error)
    if known and known.stamp == stamp:
        return known
    entry = Entry(key, stamp)
    try:
        kind = "frames" if path.is_dir() else file_kind(path, read_head(path))
        if kind == "dicom":
            return _from_header(path, entry)
        return (
            entry._replace(status="refused", reason=STILL, frames=1) if kind == "still" else entry
        )
    except RefusedError as refusal:
        return entry._replace(status="refused", reason=str(refusal))
    except ApicalError as error:
        return Entry(key, None, "failed", str(error))


def unopened(key: str, error: OSError) -> Entry:
    """The entry of a file that is missing or barred."""
    return Entry(key, None, "failed", f"cannot open the file: {error.strerror}")


def content_digest(path: Path) -> str:
    """The SHA-256 of all that the clip is read from."""
    digest = hashlib.sha256()
    for part in _parts(path):
        with part.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _parts(path: Path) -> list[Path]:
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where access is denied.
        return pictures_in(path)
    if path.suffix.lower() == ".mhd" and path.is_file():
        with path.open("rb") as file:
            named = re.search(rb"ElementDataFile *= *([^\r\n\0]+)", file.read(2**16))
        if named and (pixels := path.parent / os.fsdecode(named[1].strip())).is_file():
            return [path, pixels]
    return [path]


def _from_header(path: Path, entry: Entry) -> Entry:
    from apical.io.dicom_header import read_header

    with plain_errors("dicom"):
        header = read_header(path)
        instance, study = (header.get(name) for name in ("SOPInstanceUID", "StudyInstanceUID"))
        entry = entry._replace(
            instance=instance and opaque_id(str(instance)),
            own_study=study and opaque_id(str(study)),
        )
        try:
            entry, refusal = entry._replace(frames=header.shape()[0]), header.refusal()
        except RefusedError as error:
            refusal = str(error)
    return entry._replace(status="refused", reason=refusal) if refusal else entry
