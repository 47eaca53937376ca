"""Link studies into patients, and put each patient's visits in order."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from msgspec import Struct

from apical.assess.dates import Rank, at_rest, is_like_a_date, rank_of, read_dates
from apical.assess.grouping import Identity, split_exam
from apical.core.table import folded, plain_name

_PLACEHOLDER = re.compile(r"(anon(ymous|ymi[sz]ed)?|unknown|none|na|no(id|name)|removed|x|0)*")
_FIRST_YEAR, _LAST_YEAR = 1960, 2089
"""A date outside these is an anonymiser's placeholder, or a slip."""
_DAY_ZERO = date(1970, 1, 1)
"""What many systems write where they have no date."""


class Known(NamedTuple):
    """What the headers and the manifest say of one study."""

    who: Identity
    pseudonym: str
    """What its patient is called, if this is that patient's first study in the list."""
    stage: str | None = None
    listed_date: str | None = None
    sex: str | None = None

    @property
    def date_text(self) -> str | None:
        """The manifest's date, which may stand in its column for the visit."""
        name = self.who.listed_visit
        return self.listed_date or (name if name and is_like_a_date(name) else None)


class Visit(Struct, frozen=True, omit_defaults=True):
    """A study's place among its patient's. It names nobody and holds no date."""

    patient: str | None = None
    occasion: int = 0
    """The same for those of the patient's studies that are of one day and one visit's name."""
    series: int = 0
    """The same for those of the patient's studies that are of one stress stage, or at rest."""
    place: int | None = None
    """0 at the baseline, and then rising. Studies of one day share it. None if it has no place."""
    days: int | None = None
    """From the baseline."""
    codes: tuple[str, ...] = ()
    """The findings from linking it."""


class _When(NamedTuple):
    day: date | None
    rank: Rank | None
    fault: str
    """The code for why there is no day, if there is none."""


def link(studies: Sequence[Known]) -> list[Visit]:
    """Each study's patient and place. The manifest's patients and dates outrank the headers'."""
    dates = read_dates({text for study in studies if (text := study.date_text)})
    whens = [_when(study, dates) for study in studies]
    # A cohort that counts from 0 has no baseline in a "visit 1".
    first = min((w.rank.order for w in whens if w.rank and 0 <= w.rank.order <= 1), default=None)
    visits = [Visit(codes=("no_patient",))] * len(studies)
    for members, codes in _patients(studies):
        stages = _sorted_into(members, lambda at: _stage(studies[at].stage))
        patient = studies[min(members)].pseudonym
        occasions: dict[Hashable, int] = {}
        for series, alike in enumerate(stages.values()):
            placed = _in_order([whens[at] for at in alike], first)
            for at, (place, days, own) in zip(alike, placed, strict=True):
                when = whens[at] if whens[at].day or whens[at].rank else at
                occasion = occasions.setdefault(when, len(occasions))
                visits[at] = Visit(patient, occasion, series, place, days, (*own, *codes))
    return visits


def _patients(studies: Sequence[Known]) -> Iterator[tuple[list[int], tuple[str, ...]]]:
    """Each patient's studies, with the codes of any doubts that they are one person's."""
    listed: dict[str | None, set[str]] = defaultdict(set)
    for who in (study.who for study in studies):
        if who.listed_patient:
            listed[_real(who.patient_id)].add(folded(who.listed_patient))

    def key(at: int) -> tuple[str, ...] | None:
        who = studies[at].who
        if who.listed_patient:
            return "manifest", folded(who.listed_patient)
        if own := _real(who.patient_id):
            return ("manifest", *listed[own]) if len(listed[own]) == 1 else ("id", own)
        name = _real(who.patient_name)
        return ("name", plain_name(name), who.birth_date) if name and who.birth_date else None

    for by, members in _sorted_into(range(len(studies)), key).items():
        if by is None:
            continue
        people = [members] if by[0] == "manifest" else _people(studies, members)
        for person in people:
            differ = [
                {studies[at].who.birth_date for at in person} - {None},
                {studies[at].sex for at in person} - {None},
                _told_apart(studies, person) if by[0] == "id" else (),
            ]
            doubted = by[0] == "name" or max(map(len, differ)) > 1
            yield person, ("identity_doubt",) * doubted + ("id_shared",) * (len(people) > 1)


def _people(studies: Sequence[Known], members: list[int]) -> list[list[int]]:
    """The people who share an ID. One date of birth makes one person, since names change."""
    births = {studies[at].who.birth_date for at in members}
    return [members] if len(births) == 1 and None not in births else _told_apart(studies, members)


def _told_apart(studies: Sequence[Known], members: list[int]) -> list[list[int]]:
    whose = (studies[at].who for at in members)
    marks = [Identity(patient_name=who.patient_name, birth_date=who.birth_date) for who in whose]
    if len(set(marks)) == 1:
        return [members]
    return [[members[at] for at in part.members] for part in split_exam(marks)]


def _in_order(
    whens: Sequence[_When], first: float | None
) -> list[tuple[int | None, int | None, tuple[str, ...]]]:
    """The place, days and codes of each of a series' studies.

    `first` is the rank that the cohort's baselines have, if its names give one.
    """
    by_date = sum(bool(w.day) for w in whens) >= sum(bool(w.rank) for w in whens)

    def order(when: _When) -> tuple[float, ...]:
        """Empty for a study that cannot be placed."""
        if not by_date:
            return (when.rank.order,) if when.rank else ()
        # Names tell two visits of one day apart only where both have one.
        named = all(w.rank for w in whens if w.day == when.day) and when.rank
        return (when.day.toordinal(), named.order if named else 0) if when.day else ()

    placed = [when for when in whens if order(when)]
    if not placed:
        return [(None, None, (when.fault,)) for when in whens]
    named = [when for when in whens if when.rank and when.rank.order == first]
    baseline = min([when for when in named if order(when)] or placed, key=order)
    missing = baseline not in named and (
        named or (baseline.rank and (first is not None or baseline.rank.later))
    )
    places = sorted({order(when) for when in placed if order(when) >= order(baseline)})
    doubts = ("undated_visit",) * (len(placed) < len(whens) and not named)

    def one(when: _When) -> tuple[int | None, int | None, tuple[str, ...]]:
        if not order(when) or missing:
            return None, None, ("no_baseline" if order(when) else when.fault,)
        days = (when.day - baseline.day).days if when.day and baseline.day else None
        if order(when) < order(baseline) or (days or 0) < 0:
            return None, days, ("before_baseline",)
        return places.index(order(when)), days, doubts + ("no_days",) * (days is None)

    return [one(when) for when in whens]


def _when(study: Known, dates: Mapping[str, set[date]]) -> _When:
    who, text = study.who, study.date_text
    rank = rank_of(who.listed_visit) if who.listed_visit and who.listed_visit != text else None
    days = {date.fromisoformat(who.study_date)} if who.study_date else set()
    if text:
        # The header may say which of two readings is meant.
        days = (dates[text] & days) or dates[text]
    if len(days) != 1:
        return _When(None, rank, "ambiguous_date" if days else "bad_date" if text else "no_date")
    (day,) = days
    plausible = _FIRST_YEAR <= day.year <= _LAST_YEAR and day != _DAY_ZERO
    plausible &= day.isoformat() >= (who.birth_date or "")
    return _When(day if plausible else None, rank, "bad_date")


def _stage(name: str | None) -> str:
    return "" if at_rest(name) else plain_name(name or "")


def _real(text: str | None) -> str | None:
    """A name or an ID as it is matched; None for what an anonymiser puts in every file."""
    return folded(text) if text and not _PLACEHOLDER.fullmatch(plain_name(text)) else None


def _sorted_into[K: Hashable](places: Sequence[int], key: Callable[[int], K]) -> dict[K, list[int]]:
    sets: dict[K, list[int]] = defaultdict(list)
    for at in places:
        sets[key(at)].append(at)
    return sets
