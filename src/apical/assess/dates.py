"""When a study was taken, from a date, a visit's name or a stage's, as people type them."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from apical.core.table import folded

DATE_COLUMNS = ("date", "studydate", "visitdate", "examdate", "echodate", "scandate")
"""A manifest's headings for a date, as `plain_name` gives them."""

_PLAIN = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_TIME = re.compile(r"[t\s,]+\d\d?:\d\d.*")
_SPREADSHEET_DAY_ZERO = date(1899, 12, 30)

_AT_REST = re.compile(r"\W*(base|rest|pre$|pre[ _-]?(ex|stress|dob)|repos|ruhe|riposo|basal)", re.I)
_SCREENING = re.compile(r"screen(ing)?")
_BASELINE = re.compile(r"base ?line|bl|basal|pre( \w+)?|preop|before|index|initial|enroll?ment")
_FOLLOW_UP = re.compile(r"(follow ?up|fu|post( ?[a-z]+)?|after)( (\d+))?")
_LAST = re.compile(r"final|last|eos|eot|end of \w+")
_NUMBERED = re.compile(r"(?:(?:visit|v|t|tp|time ?point|echo|cycle|study|exam) )?(\d+)")
_FILLER = re.compile(r"\b(follow ?up|fu|visit|post|after)\b")
_DAYS = {"d|days?": 1, "w|wks?|weeks?": 7, "m|mos?|mths?|months?": 30.4, "y|yrs?|years?": 365.25}
_LATE = 1e6
"""Ranks a follow-up that gives no time after those that do."""


class Rank(NamedTuple):
    """Where a visit's name puts it among a patient's visits."""

    order: float
    """Below 0 for screening, and 0 for a baseline; else a number, or a time in days."""
    later: bool = False
    """The name itself says that a baseline came before."""


def read_dates(texts: Collection[str]) -> dict[str, set[date]]:
    """What each text of one column may mean: no date, one, or two if it is ambiguous.

    A date such as 25/03/2024 settles whether day or month comes first, unless another date of
    the column says the opposite.
    """
    readings = {text: _readings(text) for text in texts}
    orders = {each.index(None) for each in readings.values() if each.count(None) == 1}
    ruled_out = orders.pop() if len(orders) == 1 else None
    return {
        text: {day for order, day in enumerate(each) if day and order != ruled_out}
        for text, each in readings.items()
    }


def at_rest(stage: str | None) -> bool:
    """Whether a study of this stress stage, or of none, shows a heart at rest."""
    return stage is None or bool(_AT_REST.match(stage))


def is_like_a_date(text: str) -> bool:
    """Whether a visit's name is meant as a date, though it may be no real one."""
    return bool(re.match(r"\d+[-/.]\d+[-/.]\d|(19|20)\d{6}$", text)) or (
        not text.isdecimal() and any(_readings(text))
    )


@lru_cache(4096)
def rank_of(name: str) -> Rank | None:
    """The rank of a name such as `baseline`, `V2` or `6 months`; None if it gives no order."""
    words = " ".join(re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", folded(name)))
    bare = " ".join(_FILLER.sub("", words).split())
    if _SCREENING.fullmatch(bare):
        return Rank(-1)
    if _BASELINE.fullmatch(bare) or "baseline" in words.split():
        return None if "post" in words.split() else Rank(0)
    for unit, days in _DAYS.items():
        if timed := re.fullmatch(rf"([\d.]+) (?:{unit})|(?:{unit}) ([\d.]+)", bare):
            order = days * float(timed[1] or timed[2])
            return Rank(order, later=order > 1)
    if follow_up := _FOLLOW_UP.fullmatch(words):
        return Rank(_LATE + float(follow_up[4] or 0), later=True)
    if _LAST.fullmatch(bare):
        return Rank(2 * _LATE, later=True)
    return Rank(float(numbered[1])) if (numbered := _NUMBERED.fullmatch(words)) else None


@lru_cache(2**15)
def _readings(text: str) -> tuple[date | None, date | None]:
    """A text's date if the day comes first, and if the month does."""
    text = _TIME.sub("", folded(text))
    with suppress(ValueError):
        return (date.fromisoformat(text),) * 2
    if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", text):  # A spreadsheet's cell that lost its format.
        return (_SPREADSHEET_DAY_ZERO + timedelta(int(text[:5])),) * 2
    parts = " ".join(re.findall(r"\d+|[a-z]{3,}", text))
    # Dates with dots are written day first wherever they are used.
    if plain := _parsed(parts, _PLAIN + _DAY_FIRST * ("." in text)):
        return plain, plain
    return _parsed(parts, _DAY_FIRST), _parsed(parts, _MONTH_FIRST)


def _parsed(text: str, forms: tuple[str, ...]) -> date | None:
    for form in forms:
        with suppress(ValueError):
            return datetime.strptime(text, form).date()
    return None
