"""Hold a long clip's frames in a temporary file, so that they take little memory."""

import math
import mmap
import os
import tempfile
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from apical.core.arrays import Array

PAGED_FROM_BYTES = 200_000_000
_RELEASE_EVERY_S = 0.02


def empty_frames(shape: tuple[int, ...], dtype: np.dtype[Any], scratch: Path | None) -> Array:
    """Black frames. A large array of them lies in a file in `scratch`, if that folder can take it.

    The file has no name, so the system frees it with the array, even if the process is killed.
    """
    size = math.prod(shape) * dtype.itemsize
    if scratch is not None and size >= PAGED_FROM_BYTES:
        with suppress(OSError), tempfile.TemporaryFile(dir=scratch) as file:
            # Writing to a mapped file on a full disk kills the process, so claim the room first.
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)
            else:
                file.writelines(bytes(size // shape[0]) for _ in range(shape[0]))
                file.flush()
            pages = mmap.mmap(file.fileno(), size)
            if hasattr(mmap, "MADV_DONTNEED"):
                threading.Thread(target=_release, args=(weakref.ref(pages),), daemon=True).start()
            return np.frombuffer(pages, dtype).reshape(shape)
    return np.zeros(shape, dtype)


def _release(pages: weakref.ref[mmap.mmap]) -> None:
    """Keep handing the pages back to the system's file cache, until the array is gone.

    Their content stays in the file, and a page comes back when it is next used.
    """
    while (mapped := pages()) is not None:
        mapped.madvise(mmap.MADV_DONTNEED)
        del mapped
        time.sleep(_RELEASE_EVERY_S)
