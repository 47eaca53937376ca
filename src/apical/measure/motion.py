"""What the pixels say about motion and visibility, apart from any outline."""

import cv2
import numpy as np

from apical.core.arrays import Array, spread_indices

_FRAMES_FOR_SMOOTHNESS, _MOVE_FRAMES, _MOST_FRAMES = 10, 3, 256


def change_of(thumbnails: Array) -> tuple[float, float, float]:
    """`lasting_change` and then `spatial_coherence`, which together tell motion from noise."""
    return *(lasting_change(thumbnails) or (1.0, 0.0)), spatial_coherence(thumbnails)


def rigid_likeness(first: Array, second: Array) -> float:
    """How well two pictures' fine texture matches once one is laid over the other, from -1 to 1.

    A filmed still matches nearly perfectly. A beating heart does not, since its speckle changes.
    """
    coarse = [cv2.GaussianBlur(each.astype(np.float32), (0, 0), 1.5) for each in (first, second)]
    fine = [each - cv2.GaussianBlur(each, (0, 0), 3) for each in coarse]
    size, warp = first.shape[::-1], np.eye(3, dtype=np.float32)
    middle = np.pad(np.ones(np.subtract(first.shape, 24), np.uint8), 12)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
    try:
        for one, other in (coarse, fine):
            found = cv2.findTransformECC(one, other, warp, cv2.MOTION_HOMOGRAPHY, until, middle, 3)
            warp = np.asarray(found[1], np.float32)
    except cv2.error:  # The pictures have too little in common to be aligned.
        return 0.0
    laid = cv2.warpPerspective(fine[1], warp, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return float(cv2.computeECC(fine[0], laid, middle))


def signature_of(thumbnails: Array) -> Array:
    """The detail of the mean picture, as a unit vector that two copies of a recording share."""
    mean = cv2.resize(thumbnails.mean(0), (16, 24), interpolation=cv2.INTER_AREA)
    detail = (mean - cv2.blur(mean, (5, 5))).ravel()
    return np.asarray(detail / (np.linalg.norm(detail) + 1e-6))


def spatial_coherence(thumbnails: Array) -> float:
    """The share of the change between frames that covers areas, as moving walls do.

    Fresh noise on a still picture gives about 1/16, and identical frames give 0.
    """
    changes = _changes(thumbnails[spread_indices(len(thumbnails), 64)])
    count, rows, cols = changes.shape
    blocks = changes[:, : rows // 4 * 4, : cols // 4 * 4].reshape(count, rows // 4, 4, -1, 4)
    return float(np.square(blocks.mean((2, 4))).mean() / (np.square(changes).mean() + 1e-6))


def lasting_change(thumbnails: Array) -> tuple[float, float] | None:
    """The change that lasts into the next frame: its share of all change, and its size.

    The share is about 0 for fresh noise. The size is relative to the picture's own contrast.
    """
    if len(thumbnails) < _FRAMES_FOR_SMOOTHNESS:
        return None
    changes = _changes(thumbnails[:_MOST_FRAMES])
    lasting = max(0.0, float((changes[1:] * changes[:-1]).mean()))
    share = lasting / (float(np.square(changes).mean()) + 1e-6)
    return share, lasting**0.5 / (float(thumbnails[0].std()) + 1e-6)


def picture_period(thumbnails: Array) -> int | None:
    """After how many frames the picture's motion repeats, if it clearly does so twice or more."""
    frames = thumbnails[:_MOST_FRAMES].reshape(-1, thumbnails[0].size).astype(np.float32)
    moves = frames[_MOVE_FRAMES:] - frames[:-_MOVE_FRAMES]
    moves /= np.linalg.norm(moves, axis=1, keepdims=True) + 1e-6
    products = moves @ moves.T
    alike = np.array([products.diagonal(lag).mean() for lag in range(len(moves) // 3)])
    alike[: 2 * _MOVE_FRAMES] = 0
    if not alike.size or alike.max() < 0.25:
        return None
    first = int(np.argmax(alike > 0.8 * alike.max()))
    return first + int(alike[first : first + first // 3].argmax())


def faded(thumbnails: Array) -> Array:
    """The frames that have much less detail than the clip's usual one."""
    detail = np.empty(len(thumbnails))
    inside = cv2.erode((thumbnails.max(0) > 0).view(np.uint8), np.ones((7, 7), np.uint8)) > 0
    for index, frame in enumerate(thumbnails):
        image = frame.astype(np.float32)
        band = cv2.blur(image, (2, 2)) - cv2.blur(image, (6, 6))
        detail[index] = np.abs(band[inside]).sum()
    return np.asarray(detail < 0.6 * np.median(detail))


def darkness(thumbnails: Array, masks: Array) -> Array:
    """For each frame, by how many standard deviations a mask is darker than the rim round it."""
    strip = masks.reshape(-1, masks.shape[2]).view(np.uint8)
    inside, grown = (
        change(strip, np.ones((size, size), np.uint8)).reshape(masks.shape) > 0
        for change, size in ((cv2.erode, 3), (cv2.dilate, 5))
    )
    blood, rim = (np.ma.masked_array(thumbnails, ~each) for each in (inside, grown & ~masks))
    spread = np.sqrt((blood.var((1, 2)) + rim.var((1, 2))) / 2 + 1)
    return np.asarray(((rim.mean((1, 2)) - blood.mean((1, 2))) / spread).filled(0))


def _changes(thumbnails: Array) -> Array:
    """Each frame less the mean frame, once flicker in gain and offset is fitted out."""
    frames = thumbnails.reshape(len(thumbnails), -1).astype(np.float32)
    mean = frames.mean(0)
    basis = np.linalg.qr(np.stack([mean, mean > 0], axis=1))[0]
    changes = frames - mean
    return np.asarray((changes - changes @ basis @ basis.T).reshape(thumbnails.shape))
