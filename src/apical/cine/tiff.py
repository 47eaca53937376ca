"""The pages of a TIFF file. Counting them needs no NumPy."""

import re
import warnings
from threading import Lock
from typing import TYPE_CHECKING, BinaryIO

from apical.cine.limits import check_size

if TYPE_CHECKING:
    from apical.core.arrays import Array

_SUBFILE_TYPE, _PREVIEW_OR_MASK, _DESCRIPTION = 254, 0b101, 270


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
            self.info = dict(image.info)
            self._description = str(image.tag_v2.get(_DESCRIPTION, ""))
            while True:
                check_size(image.tell() + 1, image.height, image.width)
                if not image.tag_v2.get(_SUBFILE_TYPE, 0) & _PREVIEW_OR_MASK:
                    self._numbers.append(image.tell())
                if not image.tag_v2.next or not self._turned():
                    break

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def counted(self) -> int | None:
        """The pages that ImageJ says it wrote."""
        return round(self._stated("images")) or None

    @property
    def are_slices(self) -> bool:
        """Whether ImageJ or OME says that the pages step through space.

        Both call any plain stack's pages slices, so that counts only beside a distance or a time.
        """
        return self._stated("slices|SizeZ") > 1 and (
            self._stated("spacing|PhysicalSizeZ") not in (0, 1) or self._stated("frames|SizeT") > 1
        )

    def picture(self, index: int) -> Array:
        """A page as grey, in its own bit depth, or as RGB."""
        import numpy as np

        with self._lock:
            image = self._image
            image.seek(self._numbers[index])
            grey = image.mode.startswith(("I", "F")) or image.mode == "L"
            return np.asarray(image if grey else image.convert("RGB"))

    def _stated(self, names: str) -> float:
        found = re.search(rf'\b(?:{names})="?(\d+\.?\d*)', self._description)
        return float(found[1]) if found else 0

    def _turned(self) -> bool:
        try:
            self._image.seek(self._image.tell() + 1)
        except EOFError:
            return False
        return True
