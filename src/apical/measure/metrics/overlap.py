"""How far masks and windows overlap."""

from itertools import pairwise

import numpy as np

from apical.core.arrays import Array, Box

WINDOW_RULE = 0.65


def dice(predicted: Array, truth: Array) -> float:
    """Dice's coefficient. An empty prediction scores 0."""
    sizes = np.count_nonzero(predicted) + np.count_nonzero(truth)
    return 2 * int(np.count_nonzero(predicted & truth)) / max(int(sizes), 1)


def precision(predicted: Array, truth: Array) -> float:
    """The share of the predicted mask that is true; 0 for an empty one."""
    return int(np.count_nonzero(predicted & truth)) / max(int(np.count_nonzero(predicted)), 1)


def recall(predicted: Array, truth: Array) -> float:
    """The share of the true mask that was predicted."""
    return precision(truth, predicted)


def temporal_matching_error(predicted: Array, truth: Array) -> float:
    """OSA supplement, equation A.1: how unlike the truth the masks change between frames."""
    ours, theirs = ([dice(*pair) for pair in pairwise(masks)] for masks in (predicted, truth))
    return float(np.abs(np.subtract(ours, theirs)).mean())


def share_inside(window: Box, box: Box) -> float:
    """The share of a window's area that lies in a box."""
    shared = np.minimum(window[2:], box[2:]) - np.maximum(window[:2], box[:2])
    return float(shared.clip(min=0).prod() / np.subtract(window[2:], window[:2]).prod())


def window_succeeds(window: Box, box: Box) -> bool:
    """The RNMF paper's Table 1: more than 65 % of the window is in the valve's box."""
    return share_inside(window, box) > WINDOW_RULE
