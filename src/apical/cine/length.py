"""Check that a file's pixel data is as long as its header says. No NumPy is needed."""

from collections.abc import Callable
from typing import NamedTuple

from apical.core.errors import ApicalError, frames_missing

_LONGEST_PADDING = 16
"""Bytes after each frame. More could be a row, or a column, that the header does not count."""


class Length(NamedTuple):
    """How many frames a file has, by its header and by its pixel data."""

    counted: int | None
    """None where the header gives no number."""
    found: int
    whole: bool = True
    """Whether the data divides into frames of the header's size, with at most padding left."""


def check_length(length: Length) -> tuple[str, ...]:
    """A note if the data holds more frames than are counted; an error if it cannot be trusted.

    A whole multiple of the count is no miscount. It is what volumes in time look like, and what
    colour or 16-bit pixels look like under a header that says grey or 8-bit.
    """
    counted, found, whole = length
    if found < (counted or 1):
        raise frames_missing(found, counted or 1)
    if not whole:
        raise ApicalError(
            "the pixel data is longer than the header says, and does not divide into frames of "
            "the header's size; export the file again"
        )
    if counted in (None, found):
        return ()
    if found % (counted or 1) == 0:
        raise ApicalError(
            f"the pixel data is {found // (counted or 1)} times as long as the header says, so it "
            "may hold 3-D volumes; export one 2-D cine"
        )
    return (f"the header counts {counted} frames, and all {found} that the file holds were read",)


def raw_length(
    counted: int | None,
    size: int,
    frame_bytes: int,
    unlikeness: Callable[[int, int], float] | None = None,
) -> tuple[Length, int]:
    """The length of `size` bytes of uncompressed frames, and the step from one frame to the next.

    A few spare bytes may lie at the end, or be spread over the frames. `unlikeness` tells which:
    it compares the frames that start at two offsets. Without it, a doubt counts against the file.
    """
    found, spare = divmod(size, frame_bytes)
    if spare <= 1 or found < (counted or 1) or found == 1:
        return Length(counted, found), frame_bytes
    if counted not in (None, found):
        return Length(counted, found, whole=False), frame_bytes
    step, last = size // found, found - 1
    if unlikeness is None:
        return Length(counted, found, step == frame_bytes or spare % found > 0), frame_bytes
    if step == frame_bytes or unlikeness(0, last * frame_bytes) <= unlikeness(0, last * step):
        return Length(counted, found, whole=counted is not None), frame_bytes
    return Length(counted, found, step - frame_bytes <= _LONGEST_PADDING), step
