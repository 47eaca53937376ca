"""The rows of `clips.csv` and `studies.csv`, with the private text that only they may show."""

from collections.abc import Iterator
from typing import Any

from apical.results.listing import Listing
from apical.web.report.tables import IDENTITY_COLUMNS, STUDY_COLUMNS

Row = dict[str, Any]


def clip_rows(listing: Listing) -> Iterator[Row]:
    """A row for every file."""
    listed = {study["study_id"] for study in listing.studies() if study["listed"]}
    for row in listing.files():
        study_id = row["study_id"] if row["study_id"] in listed else None
        yield row | {"source": listing.private(row)["source"], "study_id": study_id}


def study_table(listing: Listing, *, identify: bool) -> tuple[list[str], list[Row]]:
    """The columns and rows of `studies.csv`. The manifest's own columns come last."""
    columns = dict.fromkeys([*STUDY_COLUMNS, *(IDENTITY_COLUMNS if identify else ())])
    ours, rows = set(columns), []
    for study in listing.studies():
        if study["listed"]:
            cells = _private_cells(listing, study["study_id"], ours)
            columns |= dict.fromkeys(cells)
            rows.append({name: study.get(name) for name in STUDY_COLUMNS} | cells)
    return list(columns), rows


def _private_cells(listing: Listing, study_id: str, ours: set[str]) -> dict[str, str]:
    """Each private column's text. Where a study's files differ in one, all their values stand."""
    values: dict[str, dict[str, None]] = {}
    privates = [listing.private(row) for row in listing.files_of(study_id)]
    for private in privates:
        cells = {"study": private.get("study")}
        cells |= {name: text for name, text in private.get("identity", {}).items() if name in ours}
        for name, text in private.get("columns", {}).items():
            cells[f"manifest_{name}" if name.casefold() in ours else name] = text
        for name, text in cells.items():
            values.setdefault(name, {}).update({text: None} if text else {})
    cells = {name: "; ".join(texts) for name, texts in values.items()}
    if any(private.get("carried_over") for private in privates):
        public = {*STUDY_COLUMNS, *(set(IDENTITY_COLUMNS) - ours)} - {"study"}
        before = listing.carried_over.study_cells(study_id, public)
        cells = before | {name: text for name, text in cells.items() if text}
    return {name: text or "" for name, text in cells.items()}
