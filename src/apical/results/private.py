"""Keep paths, names and IDs out of the output folder, except in the tables that show them.

They must be stored, since the tables are rewritten after every correction. So the ledger holds
them encrypted, under a key that lies in the user's own settings folder and never travels with the
results. Where that key is not at hand, as on a colleague's computer, the text is carried over from
the tables as they stand.
"""

import csv
import json
import os
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from filelock import FileLock
from platformdirs import user_config_path

from apical.results.layout import CLIPS, STUDIES, opaque_id

_KEY_BYTES = 32


def seal(texts: dict[str, Any]) -> bytes:
    """Encrypt JSON values. The same values always give the same bytes."""
    return _cipher().encrypt(json.dumps(texts).encode(), None)


def unseal(sealed: bytes | None) -> dict[str, Any] | None:
    """What `seal` was given; None if that was nothing, or was under another user's key."""
    with suppress(InvalidTag):
        return dict(json.loads(_cipher().decrypt(sealed, None))) if sealed else None
    return None


def patient_tag(text: str | None) -> str | None:
    """Tells two patients of one study apart, and is too short to tell who either is."""
    return opaque_id(" ".join(text.replace("^", " ").casefold().split()))[:3] if text else None


class CarriedOver:
    """The private text in an output folder's present tables, read only if it is asked for."""

    def __init__(self, out: Path) -> None:
        self._out = out

    def source(self, place: str) -> str | None:
        """The path that has this hash."""
        return self._sources.get(place)

    def sources_of(self, clip_id: str) -> list[str]:
        """The paths of the files that held a clip."""
        return self._by_clip.get(clip_id, [])

    def study_cells(self, study_id: str, public: Collection[str]) -> dict[str, str]:
        """A study's cells in all columns but the `public` ones."""
        cells = self._studies.get(study_id, {})
        return {name: text for name, text in cells.items() if name and name not in public}

    @cached_property
    def _sources(self) -> dict[str, str]:
        return {opaque_id(path): path for row in self._rows(CLIPS) if (path := row.get("source"))}

    @cached_property
    def _by_clip(self) -> dict[str | None, list[str]]:
        paths: dict[str | None, list[str]] = defaultdict(list)
        for row in self._rows(CLIPS):
            paths[row.get("clip_id")] += filter(None, [row.get("source")])
        return paths

    @cached_property
    def _studies(self) -> dict[str | None, dict[str, str]]:
        return {row.get("study_id"): row for row in self._rows(STUDIES)}

    def _rows(self, name: str) -> Iterator[dict[str, str]]:
        """A table's rows, also after a spreadsheet has saved it with another separator."""
        with (
            suppress(OSError, csv.Error),
            (self._out / name).open(encoding="utf-8-sig", errors="replace", newline="") as file,
        ):
            delimiter = max(",;\t", key=file.readline().count)
            file.seek(0)
            yield from csv.DictReader(file, delimiter=delimiter)


@cache
def _cipher() -> AESSIV:
    """The cipher under the user's key, which is made on first use.

    Where no key can be stored, one is made up for this process alone.
    """
    folder, key = user_config_path("apical", appauthor=False), secrets.token_bytes(_KEY_BYTES)
    path = folder / "names.key"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "names.lock"):
            if not path.exists() or path.stat().st_size != _KEY_BYTES:
                with open(
                    path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)
                ) as file:
                    file.write(key)
            key = path.read_bytes()
    return AESSIV(key)
