"""From each clip's scores to the figures that are reported."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from apical.measure.metrics.agreement import agreement
from apical.training.evaluation.clinical import Pair
from apical.training.evaluation.score import Score

OVERLAP = ("dice", "hd95_mm", "mean_distance_mm")


def frame_rows(scores: Sequence[Score]) -> list[dict[str, Any]]:
    """The per-case table: a row for each structure in each labelled frame."""
    return [
        {"case": score.case.name, "patient": score.case.patient, "view": score.case.view}
        | {"quality": score.case.quality, "predicted_view": score.view}
        | {"status": score.status, "reason": score.reason, **row}
        for score in scores
        for row in score.frames
    ]


def summarise(scores: Sequence[Score], pairs: Sequence[Pair]) -> dict[str, Any]:
    """Overlap by group, agreement by quantity, and how often the clips were understood."""
    by_quantity = defaultdict(list)
    for pair in pairs:
        by_quantity[pair.quantity].append((pair.predicted, pair.labelled, pair.patient))
    named = [score for score in scores if score.case.view]
    sequences = {score.case.name: score.sequence for score in scores if score.sequence}
    by_figure: dict[str, dict[str, float]] = defaultdict(dict)
    for name, figures in sequences.items():
        for figure, value in figures.items():
            by_figure[figure][name] = value
    return {
        "patients": len({score.case.patient for score in scores}),
        "clips": len(scores),
        "statuses": dict(Counter(score.status for score in scores)),
        "findings": dict(Counter(code for score in scores for code in set(score.findings))),
        "views_known": len(named),
        "views_right": sum(score.view == score.case.view for score in named),
        "overlap": _overlap(frame_rows(scores)),
        "agreement": {
            quantity: asdict(agreement(*zip(*values, strict=True)))
            for quantity, values in sorted(by_quantity.items())
        },
        "temporal_matching_error": by_figure["temporal_matching_error"],
        "sequences": {
            figure: {"clips": len(values), "mean": float(np.mean(list(values.values())))}
            for figure, values in by_figure.items()
            if values
        },
        "intervals": _intervals(pairs),
    }


def _intervals(pairs: Sequence[Pair]) -> dict[str, dict[str, float]]:
    """How often each kind of interval holds the labels' EF, and how wide it is."""
    kinds = defaultdict(list)
    for pair in pairs:
        if pair.low is not None and pair.high is not None:
            kinds[pair.quantity].append(
                (pair.low <= pair.labelled <= pair.high, pair.high - pair.low)
            )
    return {
        quantity: {
            "pairs": len(found),
            "coverage_percent": 100 * float(np.mean([held for held, _ in found])),
            "median_width": float(np.median([width for _, width in found])),
        }
        for quantity, found in sorted(kinds.items())
    }


def _overlap(rows: Sequence[dict[str, Any]]) -> dict[str, dict[str, dict[str, float | None]]]:
    """Mean overlap for each structure, by phase, view and image quality.

    Published figures are on ED and ES, so other frames count only where those are unknown.
    """
    phased = {row["case"] for row in rows if row["phase"] != "other"}
    groups: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        names = [f"phase {row['phase']}"]
        if row["phase"] != "other" or row["case"] not in phased:
            names += ["all", *(f"{key} {row[key]}" for key in ("view", "quality") if row[key])]
        for name in names:
            groups[row["structure"]][name].append(row)
    return {
        structure: {name: _means(members) for name, members in sorted(parts.items())}
        for structure, parts in groups.items()
    }


def _means(rows: Sequence[dict[str, Any]]) -> dict[str, float | None]:
    columns = {name: [row[name] for row in rows if name in row] for name in OVERLAP}
    means = {name: float(np.mean(each)) if each else None for name, each in columns.items()}
    return {"frames": len(rows), **means}
