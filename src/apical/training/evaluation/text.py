"""An evaluation's summary as plain text."""

from typing import Any

from apical.training.evaluation.summary import OVERLAP


def as_text(summary: dict[str, Any]) -> str:
    """The data that the figures are from, and then the figures."""
    split = summary["split"]
    caution = "; the model may have been trained on them" if split in ("training", "all") else ""
    caution += f"; with simulated {summary['degradation']}" if summary["degradation"] else ""
    statuses = ", ".join(f"{count} {name}" for name, count in sorted(summary["statuses"].items()))
    lines = [
        f"{summary['layout']}: split {split}, {summary['patients']} patients{caution}",
        f"Model {summary['model_sha256'][:12]}; {summary['clips']} clips: {statuses}",
        "Findings: " + ", ".join(f"{n} {code}" for code, n in sorted(summary["findings"].items())),
        f"View right in {summary['views_right']} of {summary['views_known']}",
        f"\n{'':30}{'frames':>7}{'Dice':>8}{'HD95 mm':>9}{'mean mm':>9}",
    ]
    for structure, groups in summary["overlap"].items():
        for name, means in groups.items():
            dice, hd95, mean = (_shown(means[k], 4 if k == "dice" else 2) for k in OVERLAP)
            label = f"{structure}, {name}"
            lines.append(f"{label:30}{means['frames']:7}{dice:>8}{hd95:>9}{mean:>9}")
    lines.append("\nModel minus labels, with 95 % intervals. Biplane follows the ASE rule.")
    for quantity, found in summary["agreement"].items():
        lines.append(f"{quantity} (n = {found['pairs']})")
        names = {"r": "r", "bias": "bias", "sd": "SD", "mae": "MAE"}
        parts = [
            f"{label} {_estimate(found[key], 3 if key == 'r' else 2)}"
            for key, label in names.items()
        ]
        lines.append("    " + "  ".join(parts))
    if summary["intervals"]:
        lines.append("\nThe 90 % interval, where a number is given")
    for quantity, found in summary["intervals"].items():
        held = f"holds the labels' EF in {found['coverage_percent']:.0f} % of {found['pairs']}"
        lines.append(f"{quantity}: {held}; median width {found['median_width']:.1f}")
    if summary["sequences"]:
        lines.append(f"\nSequences, split {split}")
    for figure, found in summary["sequences"].items():
        lines.append(f"{figure.replace('_', ' ')} {found['mean']:.4f} ({found['clips']} clips)")
    return "\n".join(lines)


def _estimate(estimate: dict[str, float | None], decimals: int) -> str:
    value, low, high = (_shown(estimate[key], decimals) for key in ("value", "low", "high"))
    return value if estimate["low"] is None else f"{value} [{low}, {high}]"


def _shown(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"
