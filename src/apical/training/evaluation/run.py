"""Score a model on a data set, and write the tables and pictures."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from apical.core.atomic import write_bytes, write_json
from apical.core.errors import ApicalError
from apical.observe.ventricle.model import load_model
from apical.results.draw.agreement import Panel, agreement_figure
from apical.training.datasets.cases import split_named
from apical.training.datasets.check import checked_map
from apical.training.datasets.layouts import open_dataset
from apical.training.evaluation.clinical import LOW, Pair, clinical_pairs
from apical.training.evaluation.pictures import contact_sheet
from apical.training.evaluation.score import Score, score_trial
from apical.training.evaluation.summary import OVERLAP, frame_rows, summarise
from apical.training.evaluation.trial import run_trial
from apical.web.report.tables import write_table

_CASE_COLUMNS = (
    *("case", "patient", "view", "quality", "predicted_view", "status", "reason"),
    *("frame", "phase", "structure", *OVERLAP),
)
_WORST_SHOWN = 12


def evaluate_model(
    dataset: Path,
    out: Path,
    *,
    split: str = "validation",
    patients: Sequence[str] | None = None,
    model: Path | None = None,
    device: str = "cpu",
    degradation: str | None = None,
    progress: Callable[[str, int, int], None] = lambda *_: None,
) -> dict[str, Any]:
    """Score the pipeline, under a simulated `degradation` if any; return `summary.json`."""
    network = load_model(model, device)
    split = split if split == "all" else split_named(split)
    layout, cases = open_dataset(dataset, split)
    if missing := set(patients or ()) - {case.patient for case in cases}:
        raise ApicalError(f"{min(missing)} is not among the {split} patients; check --split")
    cases = [case for case in cases if not patients or case.patient in patients]
    out.mkdir(parents=True, exist_ok=True)
    scores = []
    for score in checked_map(
        lambda case: score_trial(run_trial(case, network, degradation)), cases
    ):
        scores.append(score)
        progress("Scoring", len(scores), len(cases))
    pairs = clinical_pairs(scores)
    summary = {
        "layout": layout,
        "split": split,
        "model_sha256": network.card.sha256,
        "degradation": degradation,
    } | summarise(scores, pairs)
    write_json(out / "summary.json", summary)
    write_table(out / "cases.csv", _CASE_COLUMNS, frame_rows(scores))
    write_table(out / "measurements.csv", Pair._fields, (pair._asdict() for pair in pairs))
    write_bytes(out / "bland-altman.png", agreement_figure(_panels(pairs), ["png"])[0])
    worst = sorted(scores, key=_lowest_dice)[:_WORST_SHOWN]
    captioned = [(f"{s.case.name}, Dice {_lowest_dice(s):.3f}", s.picture) for s in worst]
    write_bytes(out / "worst-cases.png", contact_sheet(captioned))
    return summary


def _panels(pairs: Sequence[Pair]) -> list[Panel]:
    panels = []
    for quantity in sorted({pair.quantity for pair in pairs if not pair.quantity.endswith(LOW)}):
        ours, theirs = zip(
            *((p.predicted, p.labelled) for p in pairs if p.quantity == quantity), strict=True
        )
        unit = quantity[-2:] if quantity.endswith(("mL", "mm")) else "%"
        panels.append(Panel(quantity, unit, ours, theirs))
    return panels


def _lowest_dice(score: Score) -> float:
    return min((row["dice"] for row in score.frames if row["structure"] == "cavity"), default=1.0)
