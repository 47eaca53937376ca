"""Single frames of a stored cine, for pages that cannot play it and for print."""

import base64
from collections.abc import Collection, Sequence
from io import BytesIO

import av
import cv2
import numpy as np

from apical.core.arrays import Array
from apical.results.cine import CINE_FPS

_QUALITY = 85
_FROM_VIDEO_RANGE = np.rint((np.arange(256) - 16) * 255 / 219).clip(0, 255).astype(np.uint8)


def still_urls(cine: bytes, frames: Collection[int], box: Sequence[int]) -> dict[int, str]:
    """Each frame's part within (x, y, width, height), as a JPEG in a data URL.

    Frames that a damaged cine does not give are left out.
    """
    x, y, width, height = box
    shift = np.array([[1, 0, -x], [0, 1, -y]], float)
    urls = {}
    for index, image in _decoded(cine, frames).items():
        part = cv2.LUT(cv2.warpAffine(image, shift, (width, height)), _FROM_VIDEO_RANGE)
        jpeg = cv2.imencode(".jpg", part, (cv2.IMWRITE_JPEG_QUALITY, _QUALITY))[1]
        urls[index] = data_url("image/jpeg", jpeg.tobytes())
    return urls


def data_url(kind: str, content: bytes) -> str:
    """Content as an address that a page can hold."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _decoded(cine: bytes, frames: Collection[int]) -> dict[int, Array]:
    """The frames' brightness. Decoding starts at the key frame before the first of them."""
    found: dict[int, Array] = {}
    try:
        with av.open(BytesIO(cine), "r", format="mp4") as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            ticks = 1 / float(CINE_FPS * (stream.time_base or 1))
            container.seek(round(min(frames) * ticks), stream=stream)
            for frame in container.decode(stream):
                if (index := round((frame.time or 0) * CINE_FPS)) in frames:
                    found[index] = frame.to_ndarray()[: frame.height]
                if index >= max(frames):
                    break
    except av.FFmpegError, IndexError:
        return found
    return found
