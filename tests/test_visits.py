"""Linking visits, the changes between them, and their noise."""

from datetime import date

import numpy as np
import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st

from apical.assess.change import Measured, changes
from apical.assess.dates import rank_of, read_dates
from apical.assess.noise import Loop, readings
from apical.assess.study import combine
from apical.assess.visits import Visit
from apical.measure.metrics.agreement import agreement, smallest_detectable_change
from tests.change_cases import APRIL, JANUARY, JULY, compared, visit
from tests.hearts import given, heart

DAYS = st.dates(date(1990, 1, 1), date(2060, 1, 1))
FORMS = (
    *("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%Y-%m-%d 00:00:00", "%Y-%m-%dT08:30", "%d.%m.%Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y 9:05 AM", "%d-%b-%y", "%d %B %Y", "%b %d, %Y"),
)


def codes(change):
    return [each.code for each in change.findings]


@pytest.mark.parametrize("form", FORMS)
@for_all(st.lists(DAYS, max_size=4))
def test_a_column_of_dates_is_read_in_any_usual_form(form, days):
    written = {day.strftime(form): {day} for day in (*days, date(2024, 3, 25))}
    assert read_dates(written) == written


def test_a_date_is_never_guessed():
    assert len(read_dates(["03/04/2024"])["03/04/2024"]) == 2
    assert len(read_dates(["03/04/2024", "25/03/2024", "03/25/2024"])["03/04/2024"]) == 2
    assert not any(read_dates(["2024-02-30", "March", "2024", "2024-03", "soon"]).values())
    assert read_dates(["45376"]) == {"45376": {date(2024, 3, 25)}}
    assert compared(visit(JANUARY), visit(APRIL, listed_date="09/04/2024"))[1].row()["days"] == 95
    for day, birth in (
        ("1900-01-01", None),
        ("1970-01-01", None),
        ("2099-12-31", None),
        ("1970-06-01", "1971-01-01"),
    ):
        assert codes(compared(visit(day, birth_date=birth))[0]) == ["bad_date"]


@pytest.mark.parametrize(
    "names",
    [
        "Screening|Baseline|Day 3|week 2|6 wks|M3|6-month follow-up|1y|18 months|End of study",
        "V1|v2|Visit 3|visit 10",
        "0|3|12",
        "pre-op|Follow-up|FU 2|final",
    ],
)
def test_visits_are_ordered_by_their_names(names):
    orders = [rank_of(name).order for name in names.split("|")]
    assert orders == sorted(set(orders))
    names = [name for name in names.split("|") if name != "Screening"][::-1]
    found = compared(*(visit(listed_visit=name) for name in names))
    assert list(found) == list(range(len(names) - 1))[::-1]
    assert {each.baseline.study_id for each in found.values()} == {str(len(names) - 1)}


@for_all(st.lists(st.tuples(st.sampled_from("ABC"), DAYS), unique=True, max_size=9))
def test_each_later_visit_is_set_against_its_own_patients_first(studies):
    found = compared(*(visit(str(day), patient_id=who) for who, day in studies))
    for at, (who, day) in enumerate(studies):
        own = sorted(each for each in studies if each[0] == who)
        if len(own) == 1:
            assert codes(found[at]) == ["one_visit"]
        elif own[0][1] == day:
            assert at not in found
        else:
            row = found[at].row()
            assert (row["status"], row["days"]) == ("ok", (day - own[0][1]).days)
            assert row["baseline_study_id"] == str(studies.index(own[0]))


def test_two_people_are_never_compared_in_silence():
    def second(one, other):
        return codes(compared(visit(JANUARY, **one), visit(APRIL, **other))[1])

    anna, born = {"patient_name": "Berg^Anna"}, {"birth_date": "1950-01-01"}
    assert second(anna, {"patient_name": "BERG^ANNA^"}) == []
    assert second(anna, {"patient_name": "Holm^Eva"}) == ["one_visit", "id_shared"]
    assert second(anna | born, {"patient_name": "Holm^Anna"} | born) == ["identity_doubt"]
    assert second(*[{"patient_id": "000000"} | anna | born] * 2) == ["identity_doubt"]
    assert second(*[{"patient_id": "ANON"}] * 2) == ["no_patient"]
    assert second({"listed_patient": "p 7"}, {"listed_patient": "P 7", "patient_id": "2"}) == []
    assert second({"listed_patient": "7"}, {"listed_patient": "8"}) == ["one_visit"]
    assert second({"listed_patient": "7"}, {}) == []


def test_a_patient_who_lacks_the_cohorts_first_visit_has_no_baseline():
    others = visit(JANUARY, patient_id="2", listed_visit="V1")
    late = visit(APRIL, listed_visit="V2"), visit(JULY, listed_visit="V3")
    assert [codes(compared(*late, others)[at]) for at in (0, 1)] == [["no_baseline"]] * 2


def test_a_stage_is_compared_only_with_its_like():
    found = compared(
        visit(JANUARY, stage="Rest", ef=55),
        visit(JANUARY, stage="Peak", ef=75),
        visit(APRIL, stage="PEAK", ef=72),
        visit(JULY, ef=54),
    )
    assert {at: it.row()["ef_change_percent"] for at, it in found.items()} == {2: -3, 3: -1}


def test_the_measured_study_of_a_day_is_the_baseline():
    found = compared(visit(JANUARY, status="refused"), visit(JANUARY), visit(APRIL))
    assert codes(found[0]) == ["baseline_day"] and found[2].status == "ok"


@pytest.mark.parametrize(
    ("before", "after", "crossed"),
    [
        ((41, -20), (39, -17), {"ef_under_40": False}),
        ((60, -20), (39.9, -16.9), {"ef_under_40": True, "strain_fall_15": False}),
        ((38, -20), (25, -8), {"strain_fall_15": True}),
        ((59, -20), (49, -24), {"ef_fall_10": False}),
        ((62, -20), (40, -20), {"ef_fall_10": True}),
        ((70, -20), (50, -20), {}),
        ((30, -10), (45, -20), {}),
    ],
)
def test_thresholds_are_marked_with_whether_noise_could_explain_them(before, after, crossed):
    pairs = ((JANUARY, before), (APRIL, after))
    visits = [visit(day, ef=ef, strain=strain) for day, (ef, strain) in pairs]
    assert compared(*visits)[1].thresholds == crossed
    assert all(compared(*visits, ef=1, strain=1)[1].thresholds.values())


def measured(place, *clips, beats=(), efs=None):
    study = combine([given(str(at), each) for at, each in enumerate(clips)])
    loops = {
        str(at): Loop({"ef_percent": efs and efs[at]}, [{"ef_percent": ef} for ef in beats])
        for at in range(len(clips))
    }
    return study, Measured(str(place), Visit("P", place=place), "ok", readings(study, loops))


def row(baseline, later):
    return next(changes([baseline[1], later[1]], {})).row()


def test_a_view_that_went_missing_is_no_decline():
    four, two = heart((50, 50, 50)), heart((66, 66, 66), view="A2C")
    both, one = measured(0, four, two), measured(1, four)
    assert one[0].ef_percent < both[0].ef_percent - 5
    lost = row(both, one)
    assert lost["method"] == lost["strain_method"] == lost["edv_method"] == "single-plane A4C"
    assert {round(lost[name], 9) for name in lost if "_change_" in name} == {0}
    kept = row(both, measured(1, four, two))
    assert kept["method"] == "biplane" and kept["ef_percent"] == both[0].ef_percent
    assert 10 <= kept["ef_detectable_percent"] < lost["ef_detectable_percent"]


def test_noise_has_a_floor_and_grows_with_poor_pictures_and_uneven_beats_or_loops():
    def noise(*clips, **more):
        return row(*(measured(at, *clips, **more) for at in (0, 1)))["ef_detectable_percent"]

    assert noise(heart()) == noise(heart(), heart()) == pytest.approx(2.77 * 4.2, abs=0.02)
    assert noise(heart(confidence=np.full(90, 0.92))) > 13
    assert noise(heart(), beats=(50, 60)) == pytest.approx(2.77 * np.hypot(4.2, 5), abs=0.02)
    assert noise(heart(), heart(), efs=(50, 60)) == pytest.approx(19.6)


def test_the_statistics_are_those_of_bland_and_altmans_worked_example():
    """Peak flow in 17 people (Lancet, 1986): a large meter's first and second readings, and a
    small one's first. The paper gives a bias of -2.1, an SD of 38.8 and a repeatability of 43.2,
    with 2 in place of 1.96. The ICC is from a two-way analysis of variance, written out."""
    large = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
    again = [490, 397, 512, 401, 470, 611, 415, 431, 638, 429, 420, 633, 275, 492, 165, 372, 421]
    small = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]
    found = agreement(large, small, intervals=False)
    assert (found.bias.value, found.sd.value) == pytest.approx((-2.1, 38.8), abs=0.05)
    assert smallest_detectable_change(large, again) * 2 / 1.96 == pytest.approx(43.2, abs=0.15)
    table = np.c_[large, np.add(small, 40)]
    rows, columns = 2 * table.mean(1).var(ddof=1), 17 * table.mean(0).var(ddof=1)
    rest = (34 * table.var() - 16 * rows - columns) / 16
    icc = (rows - rest) / (rows + rest + 2 * (columns - rest) / 17)
    assert agreement(*table.T, intervals=False).icc.value == pytest.approx(icc)
