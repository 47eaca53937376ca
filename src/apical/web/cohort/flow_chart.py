"""The flow chart as SVG: black on white, 170 mm wide, with no type under 8 points."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from apical.results.flow import UNITS
from apical.results.methods import counted
from apical.results.rows import Row
from apical.web.cohort.patient import rendered

_TITLES = {
    "export": "In the export",
    "excluded": "Excluded",
    "analysed": "Analysed",
    "not_compared": "Not compared with another visit",
    "compared": "Change from baseline analysed",
}
_LEADS_OUT = ("excluded", "not_compared")
# In points. A box's x, its width, and the letters that fit on one of its lines.
_MAIN, _SIDE = (1, 200, 36), (221, 260, 52)
_LINE, _PADDING, _GAP = 11, 7, 12


class _Line(NamedTuple):
    number: str
    text: str
    weight: str = "normal"
    indented: bool = False


class _Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    lines: list[_Line]
    leads_out: bool


def flow_chart(flow: Sequence[Row]) -> bytes:
    """The figure of the table that `flow_rows` gives. Changes are left out where there are none."""
    totals = {(row["step"], row["unit"]): row["count"] for row in flow if not row["code"]}
    units = [unit for unit in UNITS if totals["export", unit] or unit == "files"]
    boxes, y = [], 1
    for step in list(_TITLES)[: None if totals["compared", "visits"] else 3]:
        x, width, letters = _SIDE if step in _LEADS_OUT else _MAIN
        rows = [row for row in flow if row["step"] == step and row["unit"] in units]
        lines = [_Line("", _TITLES[step], "bold"), *_lines(rows, letters)]
        height = _LINE * len(lines) + 2 * _PADDING
        boxes.append(_Box(x, y, width, height, lines, step in _LEADS_OUT))
        y += height + _GAP
    return rendered("flow.svg", boxes=boxes, height=y - _GAP + 1, line=_LINE, padding=_PADDING)


def _lines(rows: Sequence[Row], letters: int) -> Iterator[_Line]:
    for row in rows:
        if not row["code"]:
            yield _Line("", counted(row["count"], row["unit"]))
            continue
        for at, text in enumerate(textwrap.wrap(row["description"], letters)):
            yield _Line("" if at else f"{row['count']:,}", text, indented=True)
