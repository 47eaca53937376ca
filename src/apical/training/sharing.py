"""Hand a large object to worker processes without a copy of its arrays in each."""

import mmap
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

_ALIGNMENT = 64


@dataclass
class _Mapped:
    """Unpickles as the object itself, with arrays that lie in one file that all processes map."""

    path: Path
    skeleton: bytes
    places: list[slice]

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, (self.path, self.skeleton, self.places)


@contextmanager
def shared[T](value: T, folder: Path) -> Iterator[T]:
    """A stand-in that becomes `value` in the process that it is sent to."""
    buffers: list[pickle.PickleBuffer] = []
    skeleton = pickle.dumps(value, buffer_callback=buffers.append)
    with tempfile.NamedTemporaryFile(dir=folder, delete_on_close=False) as file:
        places = []
        for buffer in buffers:
            file.write(bytes(_ALIGNMENT - file.tell() % _ALIGNMENT))
            places.append(slice(file.tell(), file.tell() + file.write(buffer.raw())))
        file.close()
        yield cast(T, _Mapped(Path(file.name), skeleton, places))


def _opened(path: Path, skeleton: bytes, places: list[slice]) -> Any:
    with path.open("rb") as file:
        memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    return pickle.loads(skeleton, buffers=[memory[place] for place in places])
