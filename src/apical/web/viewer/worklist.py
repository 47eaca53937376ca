"""The studies to review, most doubtful first. They go by their real names, as in no report."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from apical.core.settings import MEASURED
from apical.core.views import VIEWS
from apical.results.files import File
from apical.results.groups import Group
from apical.results.ledger import Summary
from apical.results.results import Results
from apical.web.report.overview import deciding_clips, doubt_rank
from apical.web.report.sheet import number

Row = Mapping[str, Any]
_SHORTEST_ID, _FOLDERS_SEARCHED = 4, 2


@dataclass
class Item:
    """One study in the worklist."""

    row: dict[str, Any]
    """What the page lists."""
    marks: frozenset[str]
    """The filters that it passes."""
    group: Group
    summary: Summary

    @cached_property
    def ids(self) -> tuple[str, ...]:
        """Its own id, and its clips'."""
        return self.group.id, *self.group.clip_ids

    @cached_property
    def names(self) -> str:
        """Its name, and its files' names and numbers, to search in."""
        names = [self.row["name"]]
        for file in self.group.files:
            path = "/".join(_parts(file.source)[-1 - _FOLDERS_SEARCHED :])
            names += [(file.said and file.said.study) or "", path, f"#{file.number} "]
        return " ".join(names).casefold()


FILTERS = {
    "all": "All studies",
    "undecided": "Undecided",
    "decided": "Decided",
    "review": "For review",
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
        words, items = search.casefold().split(), []
        for group in self._results.grouping:
            summary, known = self._results.summary(group), self._items.get(group)
            # A study with no heart clip has nothing in it to look at.
            if summary.row["clips"]:
                items.append(known if known and known.summary is summary else _item(group, summary))
        self._items = {item.group: item for item in items}
        rows = [
            item.row
            for item in items
            if item.group.id == kept or (wanted in item.marks and _found(item, words))
        ]
        decided, undecided = (sum(m in i.marks for i in items) for m in ("decided", "undecided"))
        return {
            "studies": sorted(rows, key=lambda row: row["rank"]),
            "decided": decided,
            "total": decided + undecided,
        }


def study_name(study: Row, group: Group) -> str:
    """The manifest's name, or else the lone file's or the folder's; and the stress stage."""
    first = group.files[0]
    on_disk = _parts(first.source)[-1:] if study["files"] == 1 else _parts(first.source)[-2:-1]
    name = (first.said and first.said.study) or "".join(on_disk) or f"Study {group.id[:8]}"
    return f"{name} · {group.stage}" if group.stage else name


def file_name(file: File) -> str:
    """A file's name without its folders; its number where its path is unknown."""
    return "".join(_parts(file.source)[-1:]) or f"File {file.number}"


def undecided_clips(study: Row) -> list[str]:
    """The clips that a study's result rests on, and that nobody has decided. A4C comes first."""
    clips = sorted(deciding_clips(study), key=lambda clip: [*VIEWS, None].index(clip["view"]))
    return [clip["clip_id"] for clip in clips if not clip["decision"]]


def outcome(study: Row) -> str:
    """A study's result in a few words."""
    if study["ef_percent"] is None:
        return "no EF by disks"
    return f"EF {number(study['ef_percent'], 1)} % ({study['method']}, {study['status']})"


def _found(item: Item, words: list[str]) -> bool:
    """Whether each word is in a study's names, starts one of its ids, or is a file's `#number`."""
    return all(
        (f"{word} " if word.startswith("#") else word) in item.names
        or (len(word) >= _SHORTEST_ID and any(each.startswith(word) for each in item.ids))
        for word in words
    )


def _parts(source: str | None) -> list[str]:
    """A path's names, whichever system wrote it."""
    return re.findall(r"[^/\\]+", source or "")


def _item(group: Group, summary: Summary) -> Item:
    study, clips = summary.row, summary.row["clips"]
    due, decisions = undecided_clips(study), {clip["decision"] for clip in clips} - {None}
    rests_on = deciding_clips(study)
    status = study["status"]
    if status not in MEASURED and rests_on:
        status = "review" if any(clip["status"] == "review" for clip in rests_on) else "ok"
    progress = "undecided" if due else "decided" if decisions else "nothing to decide"
    first = (rests_on or clips)[0]
    row = {
        "id": study["study_id"],
        "name": study_name(study, group),
        "status": status,
        "progress": progress,
        "text": _line(study, first),
        "clip": due[0] if due else first["clip_id"],
        "rank": (progress == "decided", *doubt_rank(study), clips[0]["file"]),
    }
    marks = frozenset({"all", status, progress, *decisions})
    return Item(row, marks, group, summary)


def _line(study: Row, first: Row) -> str:
    if study["ef_percent"] is not None:
        parts = (f"EF {number(study['ef_percent'])} %", study["method"], study["reason"])
        return " · ".join(filter(None, parts))
    if study["a3c_strain_percent"] is not None:
        return f"A3C strain {number(study['a3c_strain_percent'], 1)} % · {study['reason']}"
    if first["ef_annulus_percent"] is not None:
        return f"EF from the annulus {number(first['ef_annulus_percent'])} %"
    return str(first["reason"])
