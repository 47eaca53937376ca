"""How large a clip may be. Each limit is checked on the header, before any pixel is decoded."""

from apical.core.errors import RefusedError

MAX_FRAMES = 20_000
MAX_SIDE = 4_096
MAX_PIXELS = 4_000_000_000


def check_size(frames: int, rows: int, cols: int) -> None:
    """Refuse a clip that is far larger than any real cine."""
    if frames > MAX_FRAMES or max(rows, cols) > MAX_SIDE or frames * rows * cols > MAX_PIXELS:
        raise RefusedError(
            f"too large: {frames:,} frames of {cols}x{rows}, where the limits are {MAX_FRAMES:,} "
            f"frames, {MAX_SIDE:,} pixels a side and {MAX_PIXELS:,} pixels in all; cut or shrink it"
        )
