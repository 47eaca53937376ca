"""Account for every input file, by study, for `index.html`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Any

from markupsafe import Markup

from apical.core.settings import MEASURED
from apical.results.columns import QUANTITIES
from apical.results.exams import stress_exams
from apical.results.groups import Group
from apical.results.results import Results
from apical.results.summaries import deciding_clips
from apical.web.report.sheet import main_quantity, number

COLUMNS = [QUANTITIES[name] for name in ("edv_ml", "esv_ml", "strain_percent", "heart_rate_bpm")]
"""The values that follow EF in each row."""
_DUPLICATE = "the same recording as another file of this study, which stands for it"
_URGENCY = {"review": 0, "ok": 1}


@dataclass
class Section:
    """The files of one study, or those of none."""

    clips: list[dict[str, Any]] = field(default_factory=list)
    """A row for each measured clip."""
    others: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))
    """All other files by status and reason, as HTML: each one's number, linked if it has a page."""


@dataclass
class Overview:
    """Every file is in exactly one group."""

    studies: list[tuple[dict[str, Any], Section]]
    """Each study's row and its files, the most doubtful first."""
    ungrouped: Section
    counts: Counter[str]
    """How many files have each status."""
    reasons: Counter[tuple[str, str]]
    """How many were not measured, by status and reason."""


def overview(results: Results) -> Overview:
    """Sort the files into their studies, in one pass."""
    ranked = sorted(
        (
            (exam_rank(results, group, doubt_rank), _study_row(study, exam_page(results, group)))
            for group in results.grouping
            if (study := results.summary(group).row)["listed"]
        ),
        key=lambda pair: pair[0],
    )
    found = Overview([(row, Section()) for _, row in ranked], Section(), Counter(), Counter())
    groups = {row["study_id"]: group for row, group in found.studies}
    for row in results.file_rows():
        group, status = groups.get(row["study_id"], found.ungrouped), row["status"]
        found.counts[status] += 1
        if status not in MEASURED:
            found.reasons[status, row["reason"]] += 1
        if row["duplicate"]:
            group.others["duplicate", _DUPLICATE].append(_linked_number(row))
        elif status in MEASURED:
            group.clips.append(_clip_row(row))
        else:
            group.others[status, row["reason"]].append(_linked_number(row))
    for study, group in found.studies:
        used, corrected = f"{study['clips_used']} {study['a3c_clips_used']}".split(), list[str]()
        for clip in group.clips:
            clip["used"] = clip["clip_id"] in used
            corrected += clip["corrected"] if clip["used"] else []
        study["cells"] = _cells(study, corrected)
    return found


def doubt_rank(study: Mapping[str, Any]) -> tuple[int, float]:
    """Sorts the most doubtful study first, and those with nothing measured last."""
    clips = deciding_clips(study["clips"])
    statuses = [study["status"], *(clip["status"] for clip in clips)]
    doubt = max((clip["uncertainty"] or 0 for clip in clips), default=0)
    return min(_URGENCY.get(status, len(_URGENCY)) for status in statuses), -round(doubt, 4)


def exam_rank(
    results: Results, group: Group, rank: Callable[[Mapping[str, Any]], tuple[float, ...]]
) -> tuple[float, ...]:
    """Sorts studies by a rank. A stress exam's stages follow each other, at the best of theirs."""
    stages = stress_exams(results.grouping).get(group, (group,))
    best = min(rank(results.summary(stage).row) for stage in stages)
    return *best, stages[0].files[0].number, stages.index(group)


def exam_page(results: Results, group: Group) -> str | None:
    """The name of the page of a stage's whole exam, which lies beside the studies' reports."""
    stages = stress_exams(results.grouping).get(group)
    return f"stress-{stages[0].id}.html" if stages else None


def clip_page(clip: Mapping[str, Any]) -> str | None:
    """The best page of a heart clip, as a path in the output folder."""
    if clip["status"] == "failed":
        return None
    name = "report.html" if clip["status"] in MEASURED else "preview.png"
    return f"clip-{clip['clip_id']}/{name}"


def _linked_number(row: Mapping[str, Any]) -> str:
    page = row["stored"] and clip_page(row)
    return f'<a href="{escape(page)}">{row["file"]:d}</a>' if page else f"{row['file']:d}"


def _study_row(study: Mapping[str, Any], exam: str | None) -> dict[str, Any]:
    names = ("study_id", "status", "reason", "method", "stage", "clips_used", "a3c_clips_used")
    values = ("ef_percent", "ef_low_percent", "ef_high_percent", *(each.name for each in COLUMNS))
    return {name: study[name] for name in (*names, *values)} | {"exam": exam}


def _clip_row(row: Mapping[str, Any]) -> dict[str, Any]:
    names = ("file", "clip_id", "status", "reason", "view", "decision")
    corrected = row.get("corrected", "").split()
    more = {"page": clip_page(row), "corrected": corrected, "cells": _cells(row, corrected)}
    return {name: row.get(name) for name in names} | more


def _cells(row: Mapping[str, Any], corrected: list[str]) -> Markup:
    """A row's values as table cells. A template takes several times as long over so many."""
    main = QUANTITIES[
        "ef_percent" if row.get("ef_annulus_percent") is None else main_quantity(row).name
    ]
    ef, *others = (
        number(row.get(each.name), each.decimals) + "*" * (each.name in corrected)
        for each in (main, *COLUMNS)
    )
    interval = "by annulus" if main.name != "ef_percent" else number(None)
    if row.get("ef_low_percent") is not None:
        interval = f"{number(row['ef_low_percent'])} to {number(row['ef_high_percent'])}"
    return Markup("".join(f"<td>{escape(text)}" for text in (ef, interval, *others)))
