"""Made-up visits, and a case for each finding of a change between them."""

from collections import defaultdict

from apical.assess.change import Measured, changes
from apical.assess.grouping import Identity
from apical.assess.noise import FOLLOWED
from apical.assess.visits import Known, link

JANUARY, APRIL, JULY = "2024-01-05", "2024-04-09", "2024-07-20"


def visit(day=None, *, status="ok", ef=60, strain=-20, views=("A4C",), volumes=True, **about):
    """A study of patient 1 whose SDs are 4. `about` has fields of `Identity` and of `Known`."""
    known = {name: about.pop(name) for name in Known._fields if name in about}
    values = {"ef_percent": ef, "strain_percent": strain}
    readings = {
        each.name: dict.fromkeys(views, (values.get(each.name, 100), 4))
        if volumes or each.name in values
        else {}
        for each in FOLLOWED
    }
    return Identity(**{"patient_id": "1", "study_date": day} | about), known, status, readings


def compared(*visits, **own):
    """Each change by its study's place in the list."""
    linked = link([Known(each[0], f"P{at}", **each[1]) for at, each in enumerate(visits)])
    patients = defaultdict(list)
    for at, (placed, each) in enumerate(zip(linked, visits, strict=True)):
        patients[placed.patient or at].append(Measured(str(at), placed, *each[2:]))
    return {int(c.study.study_id): c for each in patients.values() for c in changes(each, own)}


def _last(*visits):
    return lambda: compared(*visits)[len(visits) - 1]


_FIRST, _LATER = visit(JANUARY), visit(APRIL)
CASES = {
    "no_patient": _last(_FIRST, visit(APRIL, patient_id="Anonymous")),
    "no_date": _last(_FIRST, visit()),
    "bad_date": _last(_FIRST, visit(APRIL, listed_date="31/02/2024")),
    "ambiguous_date": _last(_FIRST, visit(listed_date="03/04/2024")),
    "one_visit": _last(_FIRST),
    "no_like_stage": _last(_FIRST, _LATER, visit(APRIL, stage="Peak")),
    "no_baseline": _last(visit(listed_visit="3 months"), visit(listed_visit="6 months")),
    "before_baseline": _last(visit(APRIL, listed_visit="baseline"), _FIRST),
    "baseline_day": _last(_FIRST, _LATER, _FIRST),
    "baseline_unmeasured": _last(visit(JANUARY, status="refused"), _LATER),
    "visit_unmeasured": _last(_FIRST, visit(APRIL, status="refused")),
    "no_common_view": _last(_FIRST, visit(APRIL, views=["A2C"])),
    "baseline_doubt": _last(visit(JANUARY, status="review"), _LATER),
    "visit_doubt": _last(_FIRST, visit(APRIL, status="review")),
    "two_baselines": _last(_FIRST, _FIRST, _LATER),
    "same_day": _last(_FIRST, _LATER, _LATER),
    "identity_doubt": _last(visit(JANUARY, sex="F"), visit(APRIL, sex="M")),
    "undated_visit": _last(_FIRST, visit(), _LATER),
    "fewer_views": _last(visit(JANUARY, views=["A4C A2C", "A4C", "A2C"]), _LATER),
    "no_days": _last(visit(listed_visit="V1"), visit(listed_visit="V2")),
    "not_in_both": _last(_FIRST, visit(APRIL, volumes=False)),
    "id_shared": _last(
        visit(JANUARY, birth_date="1950-01-01"),
        *(visit(day, birth_date="1961-02-03") for day in (APRIL, JULY)),
    ),
}
