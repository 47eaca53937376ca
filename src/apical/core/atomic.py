"""Write a file so that it is either whole or not there."""

import errno
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from apical.core.errors import ApicalError

if TYPE_CHECKING:
    from filelock import BaseFileLock

PARTIAL_PREFIX = ".partial-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write to, which takes `path`'s place once it is safely on disk."""
    temporary = path.with_name(f"{PARTIAL_PREFIX}{secrets.token_hex(4)}-{path.name}")
    try:
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes) -> None:
    """Replace a file's content in one step."""
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def write_json(path: Path, value: object) -> None:
    """Replace a JSON file in one step. NaN is an error: an unknown number is None."""
    write_bytes(path, json.dumps(value, indent=1, allow_nan=False).encode() + b"\n")


@contextmanager
def locked(path: Path, busy: str = "", wait_s: float = -1) -> Iterator[None]:
    """Hold a lock that other processes respect.

    It is waited for as long as it takes, or else for `wait_s`, and then `busy` is the error.
    """
    # Some network drives call every file locked, so a lock that nobody can hold tests the drive.
    probe = path.with_name(f"{PARTIAL_PREFIX}{secrets.token_hex(4)}.lock")
    try:
        if not (held := _acquired(path, 1)):
            if not (free := _acquired(probe, 0)):
                raise OSError(errno.ENOLCK, "")
            free.release()
            held = _acquired(path, wait_s)
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        raise ApicalError(
            "the output folder's drive cannot lock files; choose a folder on another drive"
        ) from None
    finally:
        probe.unlink(missing_ok=True)
    if not held:
        raise ApicalError(f"{busy}; wait for it")
    try:
        yield
    finally:
        held.release()


def _acquired(path: Path, wait_s: float) -> BaseFileLock | None:
    from filelock import FileLock, Timeout  # Slow to import.

    try:
        (lock := FileLock(path, poll_interval=0.005)).acquire(timeout=wait_s)
    except Timeout:
        return None
    return lock
