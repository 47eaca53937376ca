"""Read a table however a spreadsheet saved it. Errors give row numbers and never a cell's text."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import charset_normalizer

from apical.core.errors import ApicalError

MAX_TABLE_BYTES = 200_000_000
_HEADER_WITHIN = 50
_UNKNOWN = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", "?"})


class NoHeaderError(ApicalError):
    """No row of a table names the columns that it must have."""


@dataclass(frozen=True)
class Row:
    """One row's cells, by the names that the caller gave the columns."""

    place: str
    cells: Mapping[str, str]
    others: Mapping[str, str] = field(default_factory=dict)
    """The cells of all other columns, by their headings as they were written."""

    def text(self, column: str) -> str:
        """A cell's text; empty where the table has no such column."""
        return self.cells.get(column, "")

    def optional[T](self, column: str, parse: Callable[[str], T]) -> T | None:
        """A cell's value, or None where it is blank or says that it is unknown."""
        return None if self.text(column).lower() in _UNKNOWN else self.value(column, parse)

    def value[T](self, column: str, parse: Callable[[str], T]) -> T:
        """A cell's value."""
        try:
            return parse(self.text(column))
        except ApicalError as error:
            raise ApicalError(f"{self.place}, column {column}: {error}") from None


def number(text: str) -> float:
    """A number with a decimal point or a decimal comma."""
    if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?", text.strip()):
        raise ApicalError("expected a number")
    return float(text.replace(",", "."))


def folded(name: str) -> str:
    """A name in the form by which it is matched, whatever its case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("\0", "").split())


def read_table(
    path: Path, title: str, columns: Mapping[str, Sequence[str]], required: Sequence[str]
) -> Iterator[Row]:
    """The rows below the header. `columns` gives each column's other spellings."""
    names = {plain_name(each): name for name, others in columns.items() for each in (name, *others)}
    text = _text(path, title)
    try:
        delimiter, start, header = _find_header(text, title, names, required)
        headings = _distinct(next(islice(_split(text, delimiter, False), start - 1, None)))
        for line, cells in islice(enumerate(_split(text, delimiter), 1), start, None):
            found = [names.get(plain_name(cell)) for cell in cells[: 1 + header.index(required[0])]]
            repeated_header = found == header[: len(found)] and required[0] in found
            if any(cells[len(header) :]):
                raise ApicalError(
                    f"{title}, row {line}: more cells than the header has; "
                    "put quotes round a cell that holds the separator"
                )
            kept = {name: cell for name, cell in zip(header, cells, strict=False) if name}
            if any(kept.values()) and not repeated_header:
                triples = zip(header, headings, [*cells, *[""] * len(header)], strict=False)
                others = {heading: cell for name, heading, cell in triples if heading and not name}
                yield Row(f"{title}, row {line}", kept, others)
    except csv.Error:
        raise ApicalError(f"{title} has a quote that is not closed; save it again") from None


def _text(path: Path, title: str) -> str:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise ApicalError(f"{title} is over the limit of {MAX_TABLE_BYTES:,} bytes; split it")
        data = path.read_bytes()
    except OSError as error:
        raise ApicalError(f"cannot open {title}: {error.strerror}") from None
    encodings = ["utf_8", "utf_16", "cp1252"]
    readings = charset_normalizer.from_bytes(data, threshold=9, cp_isolation=encodings)
    # Valid UTF-8 is no accident, though a table's text can look more usual as Windows-1252.
    return str(min(readings, key=lambda each: each.encoding == "cp1252", default=""))


def _find_header(
    text: str, title: str, names: Mapping[str, str], required: Sequence[str]
) -> tuple[str, int, list[str | None]]:
    """The separator and the row that name most columns, the required ones among them."""
    candidates = [
        (delimiter, line, [names.get(plain_name(cell)) for cell in cells])
        for delimiter in ",;\t|"
        for line, cells in enumerate(islice(_split(text, delimiter, False), _HEADER_WITHIN), 1)
    ]
    candidates = [each for each in candidates if set(required) <= set(each[2])]
    if not candidates:
        raise NoHeaderError(f"{title} has no header with {', '.join(required)}; save it as CSV")
    best = max(candidates, key=lambda each: sum(name is not None for name in each[2]))
    for name in filter(None, best[2]):
        if best[2].count(name) > 1:
            raise ApicalError(f"{title} has two columns for {name}; keep one")
    return best


def _distinct(headings: list[str]) -> list[str]:
    """Headings with a number added to each that repeats an earlier one."""
    counts = [headings[: index + 1].count(heading) for index, heading in enumerate(headings)]
    return [
        f"{each}_{n}" if n > 1 and each else each for each, n in zip(headings, counts, strict=True)
    ]


def _split(text: str, delimiter: str, strict: bool = True) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline=None)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    return ([cell.strip() for cell in row] for row in rows)


def plain_name(name: str) -> str:
    """A heading without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", folded(name))
