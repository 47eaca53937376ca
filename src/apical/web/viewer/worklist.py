"""The studies to review, most doubtful first. They go by their real names, as in no report."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from apical.core.settings import MEASURED
from apical.core.views import VIEWS
from apical.results.exams import stress_exams
from apical.results.groups import Group
from apical.results.ledger import Summary
from apical.results.results import Results
from apical.results.summaries import all_of, deciding_clips
from apical.web.report.overview import doubt_rank, exam_rank
from apical.web.report.sheet import number
from apical.web.viewer import names
from apical.web.viewer.changes import changed_studies

Row = Mapping[str, Any]
_DECIDED = ("accepted", "rejected")


@dataclass
class Item:
    """One study in the worklist."""

    row: dict[str, Any]
    """What the page lists."""
    marks: frozenset[str]
    """The filters that it passes."""
    group: Group
    summary: Summary

    rank: tuple[float, ...]

    @cached_property
    def text(self) -> str:
        """What a search looks in, apart from ids."""
        return " ".join(
            [(self.group.stage or "").casefold(), *map(names.search_text, self.group.files)]
        )

    def found(self, words: list[str]) -> bool:
        """Whether each word is in that text, or starts the id of the study or of a clip."""
        ids = (self.group.id, *self.group.clip_ids)
        return all(word in self.text or names.starts_an_id(word, ids) for word in words)


FILTERS = {
    "all": "All studies",
    "undecided": "Undecided",
    "decided": "Decided",
    "review": "For review",
    "changed": "Changed beyond noise",
    "ok": "Ok",
    "refused": "No result",
    "rejected": "With a rejected clip",
}


class Worklist:
    """Follows the results, and works out again only the studies that have changed."""

    def __init__(self, results: Results) -> None:
        self._results, self._items = results, dict[Group, Item]()

    def listed(self, wanted: str, search: str, kept: str | None) -> dict[str, Any]:
        """The studies that pass a filter and a search, and the one `kept`; and the progress."""
        words, items = names.search_words(search), []
        for group in self._results.grouping:
            summary, known = self._results.summary(group), self._items.get(group)
            # A study with no heart clip has nothing in it to look at.
            if summary.row["clips"]:
                items.append(known if known and known.summary is summary else _item(group, summary))
        self._items = {item.group: item for item in items}
        changed = changed_studies(self._results) if wanted == "changed" else {}
        rows = [
            self._row(item, words) | changed.get(item.group.id, {})
            for item in items
            if item.group.id == kept
            or ((wanted in item.marks or item.group.id in changed) and item.found(words))
        ]
        decided, undecided = (sum(m in i.marks for i in items) for m in ("decided", "undecided"))
        return {
            "studies": sorted(rows, key=lambda row: row["rank"]),
            "decided": decided,
            "total": decided + undecided,
        }

    def _row(self, item: Item, words: list[str]) -> dict[str, Any]:
        """An item's row, with what depends on the other studies and on the search."""
        results, group = self._results, item.group
        stages = stress_exams(results.grouping).get(group, ())
        rank: tuple[float, ...] = (*item.rank, group.files[0].number, 0)
        rank = exam_rank(results, group, _rank) if stages else rank
        rank = (group.files[0].number, 0) if results.blinded else rank  # The drawn order.
        exam = (stages[0] if stages else group).id
        row = item.row | {"name": study_name(results, group), "exam": exam, "rank": rank}
        if words and (clip := names.named_clip(group, words)):
            return row | {"clip": clip, "searched": True}
        return row


def study_name(results: Results, group: Group) -> str:
    """What the viewer calls a study."""
    return names.study_names(results.grouping).get(group) or f"Study {group.id[:8]}"


def undecided_clips(study: Row) -> list[str]:
    """The clips that a study's result rests on, and that nobody has decided. A4C comes first."""
    clips = sorted(
        deciding_clips(study["clips"]), key=lambda clip: [*VIEWS, None].index(clip["view"])
    )
    return [clip["clip_id"] for clip in clips if not clip["decision"]]


def _rank(study: Row) -> tuple[float, ...]:
    return study["decision"] in _DECIDED, *doubt_rank(study)


def _item(group: Group, summary: Summary) -> Item:
    study, clips = summary.row, summary.row["clips"]
    due, rests_on = undecided_clips(study), deciding_clips(clips)
    status = study["status"]
    if status not in MEASURED and rests_on:
        status = "review" if any(clip["status"] == "review" for clip in rests_on) else "ok"
    progress = "undecided" if due else "decided" if study["decision"] else "nothing to decide"
    ruled_out = [clip for clip in clips if clip["decision"] or clip["counts"] is False]
    first = (rests_on or ruled_out or sorted(clips, key=_unlike_an_apical_view))[0]
    row = {
        "id": study["study_id"],
        "whose": names.whose(group),
        "status": status,
        "progress": progress,
        "text": _line(study, first),
        "clip": due[0] if due else first["clip_id"],
    }
    marks = frozenset({"all", status, progress, *(clip["decision"] or "all" for clip in clips)})
    return Item(row, marks, group, summary, _rank(study))


def _unlike_an_apical_view(clip: Row) -> bool:
    return "other_view" in (clip["findings"] or "").split()


def _line(study: Row, first: Row) -> str:
    """A study's result and reason. A doubted clip is given with its own reason."""
    if study["status"] in MEASURED:
        doubts = (clip["reason"] for clip in study["clips"] if clip["used"])
        own = (each for each in study["reason"].split("; ") if not each.endswith("for review"))
        value = f"EF {number(study['ef_percent'])} %"
        if study["ef_percent"] is None:
            value = f"A3C strain {number(study['a3c_strain_percent'], 1)} %"
        reason = all_of([*own, *doubts]) or study["reason"]
        return " · ".join(filter(None, (value, study["method"], reason)))
    if "none_left" in study["findings"].split():
        return str(study["reason"])
    if first["ef_annulus_percent"] is not None:
        return f"EF from the annulus {number(first['ef_annulus_percent'])} %"
    whose = f"File {first['file']}: " if len(study["clips"]) > 1 else ""
    return whose + str(first["reason"] or study["reason"])
