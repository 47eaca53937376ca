"""How large a clip or an archive may be. Each limit is checked on a header, before decoding."""

from apical.core.errors import RefusedError

MAX_FRAMES = 20_000
MAX_SIDE = 4_096
MAX_PIXELS = 4_000_000_000

MAX_MEMBERS = 500_000
"""Files and folders in one zip archive."""
MAX_MEMBER_BYTES = 2_000_000_000
"""One file of an archive, which is held in memory while it is read."""
MAX_INFLATION, FREE_INFLATION_BYTES = 200, 200_000_000
"""Unpacked size over packed size, and the unpacked size up to which any ratio is allowed."""
MAX_ARCHIVE_DEPTH = 2
"""A zip in a zip."""


def check_size(frames: int, rows: int, cols: int) -> None:
    """Refuse a clip that is far larger than any real cine."""
    if frames > MAX_FRAMES or max(rows, cols) > MAX_SIDE or frames * rows * cols > MAX_PIXELS:
        raise RefusedError(
            f"too large: {frames:,} frames of {cols}x{rows}, where the limits are {MAX_FRAMES:,} "
            f"frames, {MAX_SIDE:,} pixels a side and {MAX_PIXELS:,} pixels in all; cut or shrink it"
        )
