"""The best sequence of states through time."""

from itertools import pairwise

import numpy as np

from apical.core.arrays import Array


def best_path(scores: Array, costs: Array) -> Array:
    """The state in each frame that gives the highest total (Viterbi's algorithm).

    `scores` is (time, state), and `costs[one, other]` is the price of going from one to the other.
    """
    totals, costs = scores.astype(np.float32, order="C"), costs.astype(np.float32)
    for before, total in pairwise(totals):
        total += np.maximum.reduce(before[:, None] - costs)
    path, arrivals = [totals[-1].argmax()], costs.T.copy()
    for total in totals[-2::-1]:
        path.append((total - arrivals[path[-1]]).argmax())
    return np.array(path[::-1])
