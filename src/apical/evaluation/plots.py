"""Bland-Altman plots."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from matplotlib.figure import Figure

from apical.evaluation.clinical import LOW, Pair

_ACROSS = 4


def bland_altman(pairs: Sequence[Pair]) -> bytes:
    """A panel for each quantity, with the bias and the limits of agreement, as a PNG."""
    quantities = sorted({pair.quantity for pair in pairs if not pair.quantity.endswith(LOW)})
    down = max(1, -(-len(quantities) // _ACROSS))
    figure = Figure((4 * _ACROSS, 3.4 * down), layout="constrained")
    for index, quantity in enumerate(quantities, 1):
        ours, theirs = np.array(
            [(p.predicted, p.labelled) for p in pairs if p.quantity == quantity]
        ).T
        errors = ours - theirs
        axes = figure.add_subplot(down, _ACROSS, index, title=quantity)
        axes.scatter((ours + theirs) / 2, errors, s=14, color="#0072b2")
        axes.set(xlabel="mean of both", ylabel="model minus labels")
        spread = 1.96 * errors.std(ddof=1) if len(errors) > 1 else 0
        for offset, style in ((0, "-"), (-spread, "--"), (spread, "--")):
            axes.axhline(errors.mean() + offset, color="#d55e00", linestyle=style, linewidth=1)
    picture = BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
