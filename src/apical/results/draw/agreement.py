"""Scatter and Bland-Altman plots, sized for the width of a journal's page."""

from collections.abc import Sequence
from io import BytesIO
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from apical.measure.metrics.agreement import Agreement, agreement

_POINTS = {"s": 14, "color": "#0072b2", "alpha": 0.75, "linewidths": 0}
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "apical",
}


class Panel(NamedTuple):
    """One quantity's values beside their references."""

    title: str
    unit: str
    measured: Sequence[float]
    reference: Sequence[float]
    names: tuple[str, str] = ("Apical", "Reference")


def agreement_figure(panels: Sequence[Panel], forms: Sequence[str]) -> list[bytes]:
    """A row of two plots for each panel, as a file of each form, such as `svg` and `png`."""
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((7.2, 3.3 * max(1, len(panels))), layout="constrained")
        rows = figure.subplots(max(1, len(panels)), 2, squeeze=False, width_ratios=(1, 1.2))
        for panel, (left, right) in zip(panels, rows, strict=False):
            found = agreement(panel.measured, panel.reference, intervals=False)
            _scatter(left, panel, found)
            _bland_altman(right, panel, found)
        files = [BytesIO() for _ in forms]
        for file, form in zip(files, forms, strict=True):
            undated = {"Date": None} if form == "svg" else None
            figure.savefig(
                file, format=form, dpi=300 if len(panels) == 1 else 110, metadata=undated
            )
    return [file.getvalue() for file in files]


def _scatter(axes: Axes, panel: Panel, found: Agreement) -> None:
    both = np.r_[panel.measured, panel.reference]
    margin = 0.08 * np.ptp(both) + 1
    limits = (both.min() - margin, both.max() + margin)
    axes.plot(limits, limits, color="#666666", linewidth=0.8)
    axes.scatter(panel.reference, panel.measured, **_POINTS)  # type: ignore[arg-type]
    axes.set(xlim=limits, ylim=limits, aspect="equal", title=panel.title)
    axes.set(xlabel=f"{panel.names[1]} ({panel.unit})", ylabel=f"{panel.names[0]} ({panel.unit})")
    figures = {"r": found.r.value, "ICC": found.icc.value}
    lines = [f"n = {found.pairs}", *(f"{k} = {v:.2f}" for k, v in figures.items() if v is not None)]
    axes.text(0.04, 0.97, "\n".join(lines), transform=axes.transAxes, va="top")


def _bland_altman(axes: Axes, panel: Panel, found: Agreement) -> None:
    ours, theirs = np.array(panel.measured), np.array(panel.reference)
    axes.axhline(0, color="#bbbbbb", linewidth=0.6)
    axes.scatter((ours + theirs) / 2, ours - theirs, **_POINTS)  # type: ignore[arg-type]
    lines = {"+1.96 SD": found.upper_limit, "Bias": found.bias, "\u22121.96 SD": found.lower_limit}
    for name, estimate in lines.items():
        if (value := estimate.value) is not None:
            axes.axhline(value, color="#b84a00", linestyle="-" if name == "Bias" else "--", lw=0.9)
            label = f"{name}\n" + f"{value:.1f}".replace("-", "\u2212")
            axes.text(1.02, value, label, transform=axes.get_yaxis_transform(), va="center")
    axes.margins(0.08, 0.12)
    axes.set(title="Bland\u2013Altman", xlabel=f"Mean of both ({panel.unit})")
    axes.set(ylabel=f"{panel.names[0]} \u2212 {panel.names[1].lower()} ({panel.unit})")
