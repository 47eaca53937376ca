"""Lean queries for the viewer's worklist, which must stay quick among thousands of studies."""

from typing import Any

from apical.results.ledger import Ledger


def summary_texts(ledger: Ledger) -> list[tuple[str, str, bytes | None]]:
    """Each study's summary as JSON text, with the `place` and `sealed` text of its first file."""
    query = "SELECT summary, place, sealed FROM studies JOIN files ON number = first_file"
    return [tuple(row) for row in ledger.connection.execute(query).fetchall()]


def file_names(ledger: Ledger, study_id: str) -> list[dict[str, Any]]:
    """Each of a study's files: its number, and what `Listing.private` needs."""
    query = "SELECT number AS file, place, sealed FROM files WHERE study_id = ?"
    return list(map(dict, ledger.connection.execute(query, [study_id]).fetchall()))
