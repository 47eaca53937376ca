"""The private text of a folder of format 1 or 2: from under its key, or else from its tables."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from apical.results.columns import IDENTITY_COLUMNS, STUDY_COLUMNS
from apical.results.layout import CLIPS, STUDIES, opaque_id


class Names:
    """`tables` is the folder that holds the old `clips.csv` and `studies.csv`."""

    def __init__(self, tables: Path) -> None:
        self._tables = tables

    def unsealed(self, sealed: bytes | None) -> dict[str, Any] | None:
        """What format 2 encrypted; None without the key that it used."""
        from cryptography.exceptions import InvalidTag

        if sealed and self._cipher:
            with suppress(InvalidTag):
                return dict(json.loads(self._cipher.decrypt(sealed, None)))
        return None

    def from_tables(self, place: str, study_id: str | None) -> dict[str, Any]:
        """A file's `source`, `study`, `columns` and `identity`, as far as the tables give them."""
        cells = self._studies.get(study_id, {})
        ours = (*STUDY_COLUMNS, *IDENTITY_COLUMNS)
        return {
            "source": self._sources.get(place),
            "study": cells.get("study") or None,
            "columns": {name: text for name, text in cells.items() if name and name not in ours},
            "identity": {name: cells.get(name) or None for name in IDENTITY_COLUMNS},
        }

    @cached_property
    def _cipher(self) -> Any:
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        with suppress(OSError, ValueError):
            return AESSIV((user_config_path("apical", appauthor=False) / "names.key").read_bytes())
        return None

    @cached_property
    def _sources(self) -> dict[str, str]:
        return {opaque_id(path): path for row in self._rows(CLIPS) if (path := row.get("source"))}

    @cached_property
    def _studies(self) -> dict[str | None, dict[str, str]]:
        return {row["study_id"]: row for row in self._rows(STUDIES) if row.get("study_id")}

    def _rows(self, name: str) -> Iterator[dict[str, str]]:
        """A table's rows, also after a spreadsheet has saved it with another separator."""
        with (
            suppress(OSError, csv.Error),
            (self._tables / name).open(encoding="utf-8-sig", errors="replace", newline="") as file,
        ):
            delimiter = max(",;\t", key=file.readline().count)
            file.seek(0)
            for row in csv.DictReader(file, delimiter=delimiter, restval=""):
                # Text that starts like a formula was given an apostrophe.
                yield {k: re.sub(r"^'(?=\s*[=+\-@])", "", v) for k, v in row.items() if k}
