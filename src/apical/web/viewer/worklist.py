"""The studies to review, most doubtful first. They go by their real names, as in no report."""

import json
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from apical.core.settings import MEASURED
from apical.results.ledger import Ledger
from apical.results.listing import Listing
from apical.results.worklist import file_names, summary_texts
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
    ids: tuple[str, ...]
    """Its own id, and its clips'."""
    names: str | None = None
    """Its files' names and numbers, which are decrypted at the first search."""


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
    """Follows a ledger, and works out again only the studies that have changed."""

    def __init__(self) -> None:
        self._items: dict[tuple[str, str, bytes | None], Item | None] = {}
        self._lock = threading.Lock()

    def listed(self, ledger: Ledger, wanted: str, search: str, kept: str | None) -> dict[str, Any]:
        """The studies that pass a filter and a search, and the one `kept`; and the progress."""
        listing, words = Listing(ledger), search.casefold().split()
        with self._lock:
            known = self._items
            self._items = {
                key: known[key] if key in known else _item(listing, *key)
                for key in summary_texts(ledger)
            }
            items = [item for item in self._items.values() if item]
            rows = [
                item.row
                for item in items
                if item.ids[0] == kept or (wanted in item.marks and _found(ledger, item, words))
            ]
        decided, undecided = (sum(m in i.marks for i in items) for m in ("decided", "undecided"))
        return {
            "studies": sorted(rows, key=lambda row: row["rank"]),
            "decided": decided,
            "total": decided + undecided,
        }


def study_name(study: Row, private: Row) -> str:
    """The manifest's name, or else the lone file's or the folder's; and the stress stage."""
    parts = _parts(private["source"])
    on_disk = parts[-1:] if study["files"] == 1 else parts[-2:-1]
    name = private.get("study") or "".join(on_disk) or f"Study {study['study_id'][:8]}"
    return f"{name} · {study['stage']}" if study["stage"] else str(name)


def file_name(private: Row) -> str:
    """A file's name without its folders; empty where its path is unknown."""
    return "".join(_parts(private["source"])[-1:])


def undecided_clips(study: Row) -> list[str]:
    """The clips that a study's result rests on, and that nobody has decided. A4C comes first."""
    clips = sorted(deciding_clips(study), key=lambda clip: clip["view"] != "A4C")
    return [clip["clip_id"] for clip in clips if not clip["decision"]]


def outcome(study: Row) -> str:
    """A study's result in a few words."""
    if study["ef_percent"] is None:
        return "no EF by disks"
    return f"EF {number(study['ef_percent'], 1)} % ({study['method']}, {study['status']})"


def _found(ledger: Ledger, item: Item, words: list[str]) -> bool:
    """Whether each word is in a study's names, starts one of its ids, or is a file's `#number`."""
    if words and item.names is None:
        listing, names = Listing(ledger), [item.row["name"]]
        for row in file_names(ledger, item.ids[0]):
            private = listing.private(row)
            path = "/".join(_parts(private["source"])[-1 - _FOLDERS_SEARCHED :])
            names += [private.get("study") or "", path, f"#{row['file']} "]
        item.names = " ".join(names).casefold()
    return all(
        (f"{word} " if word.startswith("#") else word) in (item.names or "")
        or (len(word) >= _SHORTEST_ID and any(each.startswith(word) for each in item.ids))
        for word in words
    )


def _parts(source: str | None) -> list[str]:
    """A path's names, whichever system wrote it."""
    return re.findall(r"[^/\\]+", source or "")


def _item(listing: Listing, summary: str, place: str, sealed: bytes | None) -> Item | None:
    """None for a study with no heart clip, since there is nothing in it to look at."""
    study = json.loads(summary)
    if not (clips := study["clips"]):
        return None
    due, decisions = undecided_clips(study), {clip["decision"] for clip in clips} - {None}
    rests_on = deciding_clips(study)
    status = study["status"]
    if status not in MEASURED and rests_on:
        status = "review" if any(clip["status"] == "review" for clip in rests_on) else "ok"
    progress = "undecided" if due else "decided" if decisions else "nothing to decide"
    first = (rests_on or clips)[0]
    row = {
        "id": study["study_id"],
        "name": study_name(study, listing.private({"place": place, "sealed": sealed})),
        "status": status,
        "progress": progress,
        "text": _line(study, first),
        "clip": due[0] if due else first["clip_id"],
        "rank": (progress == "decided", *doubt_rank(study), clips[0]["file"]),
    }
    marks = frozenset({"all", status, progress, *decisions})
    return Item(row, marks, (study["study_id"], *(clip["clip_id"] for clip in clips)))


def _line(study: Row, first: Row) -> str:
    if study["ef_percent"] is not None:
        parts = (f"EF {number(study['ef_percent'])} %", study["method"], study["reason"])
        return " · ".join(filter(None, parts))
    if first["ef_annulus_percent"] is not None:
        return f"EF from the annulus {number(first['ef_annulus_percent'])} %"
    return str(first["reason"])
