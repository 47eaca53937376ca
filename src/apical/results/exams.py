"""The stages of a stress exam, which are studies of their own, together and in their order."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from msgspec import structs

from apical.assess.grouping import split_exam
from apical.results.groups import Group, Grouping, identity_of

_PROTOCOL = (
    r"base|basal|\brest|repos|ruhe|riposo|\bpre\b(?!\W*peak)|\bpre\W?(ex|stress|dob)",
    r"\blow",
    r"\bmid|intermediate",
    r"\bhigh|\bpre\W*peak",
    r"(?<!post )(?<!post-)peak|\bmax",
    r"\bpost|immediate|\bimpost",
    r"recover",
)
"""What stages are called, in the order in which they are taken."""
_UNNAMED = 3.5
"""A stage that is called anything else, such as a dose, comes between rest and the peak."""


@lru_cache(2)
def stress_exams(grouping: Grouping) -> dict[Group, tuple[Group, ...]]:
    """For each stage of an exam that has several, all of that exam's stages in order."""
    staged: dict[str, list[Group]] = defaultdict(list)
    for group in grouping:
        if group.stage and group.clip_ids and (exam := group.files[0].exam):
            staged[exam].append(group)
    exams: dict[Group, tuple[Group, ...]] = {}
    for groups in staged.values():
        unstaged = {"stage": None, "stage_number": None, "listed_stage": None}
        whose = [structs.replace(identity_of(each.files[0]), **unstaged) for each in groups]
        for visit in split_exam(whose):
            if len(stages := _in_order([groups[at] for at in visit.members])) > 1:
                exams |= dict.fromkeys(stages, stages)
    return exams


def in_exam_order(grouping: Grouping) -> list[Group]:
    """Every study, with each stress exam's stages together where the first of them stood."""
    exams = stress_exams(grouping)
    return list(dict.fromkeys(each for group in grouping for each in exams.get(group, (group,))))


def _in_order(stages: Sequence[Group]) -> tuple[Group, ...]:
    """By the scanner's numbers if every stage has its own, and otherwise by their names."""
    numbers = {stage: stage.files[0].identity.stage_number for stage in stages}
    if len({*numbers.values()} - {None}) == len(stages):
        return tuple(sorted(stages, key=lambda stage: numbers[stage] or 0))
    return tuple(sorted(stages, key=lambda stage: _place(stage.stage or "")))


def _place(name: str) -> tuple[float, list[int]]:
    words = name.replace("_", " ")
    places = (at for at, pattern in enumerate(_PROTOCOL) if re.search(pattern, words, re.I))
    return next(places, _UNNAMED), [int(each) for each in re.findall(r"\d{1,9}", name)]
