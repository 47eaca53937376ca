"""Split an exam's files into studies, so that no two patients, dates or stages are combined."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from msgspec import Struct

from apical.cine.facts import FileFacts
from apical.core.table import folded

_TIME_OF_DAY = re.compile(r"[ t]\d\d?:\d\d.*")
_STROKED = str.maketrans("øłđħı", "oldhi")
type _Marks = tuple[Hashable | None, ...]


class Identity(Struct, frozen=True, omit_defaults=True):
    """Whose a file is and when it was taken, as it was written. A part that it lacks is None."""

    patient_id: str | None = None
    patient_name: str | None = None
    birth_date: str | None = None
    sex: str | None = None
    study_date: str | None = None
    accession: str | None = None
    stage: str | None = None
    stage_number: int | None = None
    listed_patient: str | None = None
    listed_visit: str | None = None
    listed_stage: str | None = None
    """These three are what a manifest calls them."""
    apart: str | None = None
    """Stands for a patient who is known to be another, where the header is not at hand."""

    @classmethod
    def of(cls, facts: FileFacts) -> Self:
        """What a file's header says."""
        return cls(**{name: getattr(facts, name, None) for name in cls.__struct_fields__})


class Part(NamedTuple):
    """One study's share of an exam's files."""

    members: list[int]
    """Their places in the list that was split."""
    stage: str | None
    """Its stage's name, with its number where two stages have one name."""
    differences: tuple[str, ...]
    """The codes of the findings for what else the exam mixes: patients, dates."""


def split_exam(identities: Sequence[Identity]) -> list[Part]:
    """The studies among some files, in the order of their first files.

    A file that says less, such as a video beside DICOM files, joins the only patient and date that
    it could have. If it could have several, or has no stage where others do, it stands apart.
    """
    marks = [_marks(each) for each in identities]
    everyone = range(len(identities))
    differences = tuple(
        code
        for code, part in (("mixed_patients", 0), ("mixed_dates", 1))
        if len(_alike({at: marks[at][part] for at in everyone})) > 1
    )
    parts = []
    for visit in _alike({at: marks[at][0] + marks[at][1] for at in everyone}):
        stages = _alike({at: marks[at][2] for at in visit})
        names = [_first(_stage_name(identities[at]) for at in members) for members in stages]
        repeats = Counter(folded(name or "") for name in names)
        for members, name in zip(stages, names, strict=True):
            number = _first(identities[at].stage_number for at in members)
            told_apart = f"{name} {number}" if number and repeats[folded(name or "")] > 1 else name
            parts.append(Part(members, told_apart, differences))
    return sorted(parts)


def is_stage(text: str, identity: Identity) -> bool:
    """Whether a text names the stage that a header gives: by its name, its number, or both."""
    name, number = identity.stage or "", identity.stage_number
    numbered = (f"{name} {number}", f"stage {number}", str(number)) if number else ()
    return _letters(text) in map(_letters, (name, *numbered))


def _alike(marks: dict[int, _Marks]) -> list[list[int]]:
    """The files in sets whose marks agree wherever two of them have one.

    Each distinct tuple of marks is a bit. Two tuples are joined if all that fit the one also fit
    each other, so that a file which could belong to either of two others links neither.
    """
    distinct = list(dict.fromkeys(marks.values()))
    holders: dict[tuple[int, Hashable], int] = defaultdict(int)
    for bit, each in enumerate(distinct):
        for pair in enumerate(each):
            holders[pair] |= 1 << bit
    fitting = []
    for each in distinct:
        fits = (1 << len(distinct)) - 1
        for place, mark in enumerate(each):
            fits &= -1 if mark is None else holders[place, mark] | holders[place, None]
        fitting.append(fits)
    keys: dict[_Marks, Hashable] = {}
    for each, fits in zip(distinct, fitting, strict=True):
        agreed = all(fitting[bit] & fits == fits for bit in _bits(fits))
        keys[each] = fits if agreed else each
    sets = defaultdict(list)
    for at, each in marks.items():
        sets[keys[each]].append(at)
    return list(sets.values())


def _bits(number: int) -> Iterable[int]:
    while number:
        yield (bit := number.bit_length() - 1)
        number ^= 1 << bit


@lru_cache(4096)
def _marks(who: Identity) -> tuple[_Marks, _Marks, _Marks]:
    """The marks of the patient, of the visit and of the stage, whatever their spelling."""
    ids = (each and folded(each) for each in (who.patient_id, who.listed_patient))
    # An ideographic form of the name follows "=", and some systems leave it out.
    form = next((each for each in (who.patient_name or "").split("=") if each.strip("^ ")), "")
    family, given, middle, *_ = *form.split("^"), "", ""
    name = " ".join(sorted(map(_letters, re.split(r"[\s,]+", f"{family} {given}")))).strip()
    label = _stage_name(who)
    return (
        (*ids, name or None, _letters(middle)[:1] or None, who.birth_date, who.sex, who.apart),
        (who.study_date, who.listed_visit and _TIME_OF_DAY.sub("", folded(who.listed_visit))),
        (who.stage and folded(who.stage), who.stage_number, folded(label or "")),
    )


def _stage_name(who: Identity) -> str | None:
    return who.listed_stage or who.stage


def _letters(text: str) -> str:
    """A text without its case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", folded(text).translate(_STROKED)))


def _first[T](values: Iterable[T | None]) -> T | None:
    return next(filter(None, values), None)
