"""MP4 files that any browser plays."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from apical.core.arrays import Array

CINE_FPS = 30
"""The stored cine's clock, by which the player finds a frame. True times are in the result."""
_X264 = {"preset": "ultrafast", "crf": "27", "x264-params": "keyint=30:deblock=0,0"}
_TO_VIDEO_RANGE = np.rint(16 + np.arange(256) * 219 / 255).astype(np.uint8)


def write_mp4(path: Path, frames: Iterable[Array], fps: float = CINE_FPS) -> None:
    """Encode grey or RGB frames, whose sides are even, as H.264."""
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        rate = Fraction(fps).limit_denominator(100)
        stream = container.add_stream("libx264", rate, options=_X264)
        encoder = stream.codec_context
        encoder.thread_type, encoder.thread_count = "FRAME", cv2.getNumThreads()
        for index, image in enumerate(frames):
            if not index:
                encoder.height, encoder.width = image.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(_planes(image), "yuv420p")))
        container.mux(stream.encode())


def _planes(image: Array) -> Array:
    if image.ndim == 3:
        return cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
    no_colour = np.full((len(image) // 2, image.shape[1]), 128, np.uint8)
    return np.vstack([cv2.LUT(image, _TO_VIDEO_RANGE), no_colour])
