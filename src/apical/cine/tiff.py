"""The pages of a TIFF file. Counting them needs no NumPy."""

import warnings
from threading import Lock
from typing import TYPE_CHECKING, BinaryIO

from apical.cine.limits import check_size

if TYPE_CHECKING:
    from apical.core.arrays import Array

_SUBFILE_TYPE, _PREVIEW_OR_MASK = 254, 0b101


class Pages:
    """The pages that are frames, which a thumbnail is not. The file must stay open."""

    def __init__(self, file: BinaryIO) -> None:
        from PIL.TiffImagePlugin import TiffImageFile

        self._numbers: list[int] = []
        self._lock = Lock()
        with warnings.catch_warnings(action="ignore"):
            # Pillow only warns of a list of pages that is cut short.
            warnings.filterwarnings("error", message=".*(Corrupt EXIF|Truncated)")
            self._image = image = TiffImageFile(file)
            while True:
                check_size(image.tell() + 1, image.height, image.width)
                if not image.tag_v2.get(_SUBFILE_TYPE, 0) & _PREVIEW_OR_MASK:
                    self._numbers.append(image.tell())
                if not image.tag_v2.next or not self._turned():
                    break

    def __len__(self) -> int:
        return len(self._numbers)

    def picture(self, index: int) -> Array:
        """A page as grey, in its own bit depth, or as RGB."""
        import numpy as np

        with self._lock:
            image = self._image
            image.seek(self._numbers[index])
            grey = image.mode.startswith(("I", "F")) or image.mode == "L"
            return np.asarray(image if grey else image.convert("RGB"))

    def _turned(self) -> bool:
        try:
            self._image.seek(self._image.tell() + 1)
        except EOFError:
            return False
        return True
