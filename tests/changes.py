"""Changes to a clip that should leave its EF alone."""

from dataclasses import replace

import cv2
import numpy as np

from apical.cine.screen.fan import find_sector


def _frames(change):
    return lambda clip: replace(clip, frames=change(clip.frames))


def _halved(clip):
    frames = [
        cv2.resize(f, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for f in clip.frames
    ]
    return replace(clip, frames=np.stack(frames), spacing_mm=None)


CHANGES = {
    "mirrored": _frames(lambda frames: frames[:, :, ::-1]),
    "apex-down": _frames(lambda frames: frames[:, ::-1]),
    "darkened": _frames(lambda frames: frames // 2),
    "lifted to grey": _frames(lambda frames: (40 + frames * (215 / 255)).astype(np.uint8)),
    "on grey": _frames(
        lambda frames: np.where(find_sector(frames), frames, np.maximum(frames, 60))
    ),
    "half the size": _halved,
    "half the rate": lambda clip: replace(clip, frames=clip.frames[::2], times_s=clip.times_s[::2]),
}
