"""Lean queries for the viewer's worklist, which must stay quick among thousands of studies."""

from typing import Any

from apical.store.ledger import Ledger


def summary_texts(ledger: Ledger) -> list[tuple[str, str, bytes | None]]:
    """Each study's summary as JSON text, with the `place` and `sealed` text of its first file."""
    query = "SELECT summary, place, sealed FROM studies JOIN files ON number = first_file"
    return [tuple(row) for row in ledger.connection.execute(query).fetchall()]


def file_names(ledger: Ledger, study_id: str | None = None) -> list[dict[str, Any]]:
    """What `Listing.private` needs of each file of one study, or of all, with its number."""
    query = "SELECT number AS file, study_id, place, sealed FROM files WHERE study_id"
    which, values = ("= ?", [study_id]) if study_id else ("NOTNULL", [])
    return list(map(dict, ledger.connection.execute(f"{query} {which}", values).fetchall()))
