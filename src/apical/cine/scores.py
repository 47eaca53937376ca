"""From class scores on the network's grid back to labels on any other."""

import cv2
import numpy as np

from apical.cine.crop import Crop
from apical.core.arrays import Array

SCORE_STEPS = 16
"""Steps of a uint8 score for each unit of log-probability."""
_ODDS = np.exp((np.arange(256, dtype=np.float32) - 255) / SCORE_STEPS)


def expected_dice(scores: Array, label: int) -> Array:
    """For each frame, the Dice that one class's probabilities expect of their own outline."""
    odds = _ODDS[scores[:, :, ::2, ::2]]
    probability = odds[:, label] / odds.sum(1)
    chosen = probability > 0.5
    overlap = (probability * chosen).sum((1, 2))
    return np.asarray(2 * overlap / ((probability + chosen).sum((1, 2)) + 0.25), float)


def labels_from_scores(scores: Array, rows: int, cols: int) -> Array:
    """The likeliest class at each pixel, once (class, row, column) scores are interpolated.

    Interpolating scores, and not labels, keeps outlines smooth and finer than the scores' grid.
    """
    best = cv2.resize(scores[0], (cols, rows))
    labels: Array = np.zeros((rows, cols), np.uint8)
    for label in range(1, len(scores)):
        score = cv2.resize(scores[label], (cols, rows))
        wins = cv2.compare(score, best, cv2.CMP_GT)
        wins &= label
        cv2.max(labels, wins, labels)
        cv2.max(best, score, best)
    return labels


def paste_labels(scores: Array, crop: Crop, labels: Array) -> None:
    """Write upright crops' labels into their frames, on the clip's grid as it was given."""
    row0, col0, row1, col1 = crop.box
    in_clip, in_box = crop.overlap(labels.shape[1:])
    for frame_scores, frame in zip(np.ascontiguousarray(crop.upright(scores)), labels, strict=True):
        frame[in_clip] = labels_from_scores(frame_scores, row1 - row0, col1 - col0)[in_box]
