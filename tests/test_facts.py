"""What a header says of the patient, the exam and the ECG."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from pydicom.dataset import Dataset

import apical
from apical.cine.facts import FileFacts, file_facts
from apical.core.body import Body
from tests import files

FRAMES = np.zeros((10, 40, 60), np.uint8)
PATIENT = {
    "PatientID": "007",
    "PatientName": "DOE^JANE",
    "PatientBirthDate": "19500102",
    "StudyDate": "20000304",
    "AccessionNumber": "0012",
    "PatientSex": "F",
    "PatientSize": 1.63,
    "PatientWeight": 58,
    "SOPInstanceUID": "1.2.3",
    "StudyInstanceUID": "1.2",
}


def coded(meaning):
    item = Dataset()
    item.CodeMeaning = meaning
    return [item]


def test_a_cines_facts_are_as_stored_and_never_printed(tmp_path):
    facts = file_facts(files.write_dicom(tmp_path / "a", FRAMES, **PATIENT))
    who = ("1.2.3", "1.2", "007", "DOE^JANE", "1950-01-02", "2000-03-04", "0012")
    assert facts == FileFacts(10, None, *who, body=Body("F", 163, 58))
    assert not any(each in repr(facts) for each in who)


def test_a_still_keeps_what_joins_it_to_its_study(tmp_path):
    facts = file_facts(files.write_dicom(tmp_path / "a", FRAMES[:1], **PATIENT))
    assert "single frame" in facts.refusal
    assert (facts.patient_id, facts.study_date, facts.patient_name) == ("007", "2000-03-04", None)


@pytest.mark.parametrize(
    ("elements", "stage"),
    [
        ({"StageName": "Peak ", "StageNumber": 4}, ("Peak", 4)),
        ({"StageCodeSequence": coded("Resting state")}, ("Resting state", None)),
        ({"StageNumber": 2}, ("Stage 2", 2)),
        ({"StageNumber": 1, "NumberOfStages": 1}, (None, None)),
        ({"StageNumber": 0, "StageName": ""}, (None, None)),
    ],
)
def test_the_stage(elements, stage, tmp_path):
    facts = file_facts(files.write_dicom(tmp_path / "a", FRAMES, **elements))
    assert (facts.stage, facts.stage_number) == stage


@pytest.mark.parametrize(
    ("stored", "body"),
    [
        (("M", 178, 72), Body("M", 178, 72)),
        (("O", 0, 0), Body()),
        (("F", 17.8, 60), Body("F", None, 60)),
        (("F", 1.8, 3), Body("F")),
        (("", 0.5, 3.4), Body(None, 50, 3.4)),
    ],
)
def test_only_a_plausible_body_is_kept(stored, body, tmp_path):
    elements = dict(zip(("PatientSex", "PatientSize", "PatientWeight"), stored, strict=True))
    assert apical.read(files.write_dicom(tmp_path / "a", FRAMES, **elements)).body == body


@pytest.mark.parametrize(
    ("elements", "frames"),
    [
        ({"RWaveTimeVector": [-700.0, 60.0, 320.0, 900.0], "TriggerTime": 0}, (2, 9)),
        ({"RWavePointer": [1, 8, 30]}, (0, 7)),
        ({"TriggerTime": 0}, (0,)),
        ({"TriggerTime": 300}, ()),
        ({"TriggerTime": 0, "HeartRate": 0}, ()),
        ({}, ()),
    ],
)
def test_r_waves(elements, frames, tmp_path):
    assert (
        apical.read(files.write_dicom(tmp_path / "a", FRAMES, **elements)).r_wave_frames == frames
    )


@pytest.mark.parametrize(
    ("start", "stop", "trim"),
    [
        (3, 8, (2, 8)),
        (None, 8, (0, 8)),
        (1, 10, None),
        (0, 0, None),
        (8, 3, None),
        (2, 11, None),
        (0, 9, None),
    ],
)
def test_trims(start, stop, trim, tmp_path):
    clip = apical.read(files.write_dicom(tmp_path / "a", FRAMES, StartTrim=start, StopTrim=stop))
    assert (clip.trim, len(clip.frames)) == (trim, 10)


def test_the_region_is_the_one_that_gave_the_scale(tmp_path):
    regions = [files.region((34, 0, 40, 60), form=4, units=4), files.region((4, 6, 41, 50))]
    path = files.write_dicom(tmp_path / "a", FRAMES, SequenceOfUltrasoundRegions=regions)
    assert apical.read(path).region == (4, 6, 40, 50)


def test_a_real_stress_exam(data):
    paths = sorted((data / "stress_exam").iterdir())
    stages = Counter((each.stage_number, each.stage) for each in map(file_facts, paths))
    assert stages == dict.fromkeys(enumerate(("Baseline", "Low Dose", "Pre Peak", "Peak"), 1), 6)
    clip = apical.read(paths[0])
    assert (clip.r_wave_frames, clip.trim, clip.body) == ((0,), None, Body("M", 178, 72))


def test_facts_of_other_files_need_no_numpy():
    script = "import sys, apical.cine.facts as f; f.file_facts(f.__file__); print(*sys.modules)"
    assert b"numpy" not in subprocess.check_output([sys.executable, "-c", script]).split()
