"""No two patients, dates or stages are combined, and no spelling splits one."""

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apical.assess.grouping import Identity, split_exam
from apical.cine.facts import file_facts
from apical.run.manifest import Manifest
from tests import files

FIELDS = ("patient_id", "patient_name", "birth_date", "study_date", "stage", "stage_number")
VALUES = (("P063", "P144"), ("ROE^ANNA", "ROE^BEN"), ("1950-01-01", "1960-01-01"))
VALUES += (("2024-01-10", "2024-04-12"), ("Rest", "Peak"), (2, 4))
FILES = st.builds(
    Identity, **{k: st.sampled_from((None, *v)) for k, v in zip(FIELDS, VALUES, strict=True)}
)


@settings(max_examples=300)
@given(st.lists(FILES, max_size=7), st.randoms())
def test_no_study_holds_files_that_differ_whatever_their_order(identities, random):
    def studies(files):
        return {frozenset(files[at] for at in part.members) for part in split_exam(files)}

    members = [at for part in split_exam(identities) for at in part.members]
    assert sorted(members) == list(range(len(identities)))
    for study in studies(identities):
        for name in FIELDS:
            assert len({getattr(file, name) for file in study} - {None}) <= 1
    assert studies(random.sample(identities, len(identities))) == studies(identities)
    assert sum(map(len, studies(identities))) == len(set(identities))


def test_every_one_of_many_patients_has_a_study():
    assert len(split_exam([Identity(f"P{number:04}") for number in range(2000)])) == 2000


NAMES = (
    "ROE^ANNA",
    "ROE^ANNA^^^",
    "Roe, Anna",
    "anna  roe",
    "RÖE^ANNA^M",
    "ROE^ANNA=ロー^アンナ",
    None,
)


@pytest.mark.parametrize("names", list(combinations(NAMES, 2)))
def test_two_spellings_are_one_patient(names):
    one, other = Identity("p7", names[0], "1950-01-01"), Identity("P7 ", names[1])
    assert len(split_exam([one, other])) == 1


def test_a_file_that_says_less_joins_only_where_there_is_no_doubt():
    first, second, video = Identity("1", study_date="2024-01-10"), Identity("1"), Identity()
    assert len(split_exam([first, second, video])) == 1
    parts = split_exam([first, Identity("1", study_date="2024-04-12"), video])
    assert [(part.members, part.differences) for part in parts] == [
        ([at], ("mixed_dates",)) for at in range(3)
    ]


def test_a_manifests_dates_part_visits_and_its_times_do_not():
    times = ("2024-01-10 9:31", "2024-01-10T10:02:00", "2024-04-12 9:31")
    parts = split_exam([Identity(listed_visit=each) for each in times])
    assert [part.members for part in parts] == [[0, 1], [2]]


def test_stages_of_one_name_go_by_their_numbers():
    stages = [Identity(stage="Dobutamine", stage_number=number) for number in (2, 4, 2)]
    assert [part[:2] for part in split_exam(stages)] == [
        ([0, 2], "Dobutamine 2"),
        ([1], "Dobutamine 4"),
    ]


@pytest.mark.parametrize("stage", ["Baseline", "base line", "1", "Stage 1"])
def test_a_row_with_a_stage_speaks_of_that_stage(stage, tmp_path):
    rows = f"file,study,stage,ef,reference strain,sex\nexam,S,{stage},60,18,F\nexam,S,Post,1.5,,F"
    (tmp_path / "list.csv").write_text(rows)
    manifest, path = Manifest.read(tmp_path / "list.csv"), str(tmp_path / "exam" / "IM0")
    rest = manifest.said_of(path, Identity(stage="Baseline", stage_number=1))
    peak = manifest.said_of(path, Identity(stage="Peak", stage_number=4))
    values = {name: each.value for name, each in rest.references.items()}
    assert values == {"ef_percent": 60, "strain_percent": -18} and not peak.references
    assert {(said.study, said.sex, said.stage) for said in (rest, peak)} == {("S", "F", None)}
    manifest.unused()
    assert manifest.remarks == ["the manifest, row 3 names a stage that none of its files has"]


@pytest.mark.parametrize(
    ("tag", "values"),
    [
        ("AcquisitionDate", ("20240110", "20240601")),
        ("ContentDate", ("20240110", "20240601")),
        ("PatientSex", "MF"),
    ],
)
def test_nameless_files_of_two_days_or_sexes_are_apart(tag, values, demo, tmp_path):
    blank = {"PatientName": "ANON", "PatientID": "", "StudyDate": ""}
    paths = [
        files.write_dicom(tmp_path / each, demo.frames[:3], **blank | {tag: each})
        for each in values
    ]
    assert len(split_exam([Identity.of(file_facts(path)) for path in paths])) == 2


def test_a_stroke_through_a_letter_is_no_other_patient():
    names = "SØRENSEN^ŁUKASZ", "Sorensen^Lukasz"
    assert len(split_exam([Identity("1", name) for name in names])) == 1
