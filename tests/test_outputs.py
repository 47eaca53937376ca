"""What `analyze` writes for one clip."""

import json
import shutil
import subprocess

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK

import apical
from apical.web.report.tables import write_table
from tests import files
from tests.running import by_name, command, inline, only_clip, table

REQUIRED = (
    "source,status,reason,view,frames,beats,heart_rate_bpm,ef_percent,ef_area_percent,"
    "ef_annulus_percent,edv_ml,esv_ml,mapse_mm"
)


def test_the_files_agree_with_the_library(demo_results, demo_analysis):
    folder, (row,) = only_clip(demo_results), table(demo_results / "clips.csv")
    result = json.loads((folder / "result.json").read_text())
    assert set(REQUIRED.split(",")) <= row.keys()
    assert float(row["ef_percent"]) == pytest.approx(demo_analysis.ef_percent, abs=0.005)
    assert result["measurement"]["ef_percent"] == pytest.approx(demo_analysis.ef_percent)
    assert result["model_sha256"] == demo_analysis.anatomy.evidence.model_sha256
    assert (row["edv_ml"], result["format_version"]) == ("", 3)
    assert table(demo_results / "beats.csv")[0]["ef_percent"] == row["ef_percent"]
    for name, mask in (
        ("labels", demo_analysis.anatomy.labels),
        ("valve", demo_analysis.valve.mask),
    ):
        np.testing.assert_array_equal(
            np.asarray(nibabel.load(folder / f"{name}.nii.gz").dataobj).T, mask
        )


@pytest.mark.parametrize("name", ["a.nii.gz", "a.mha", "a.dcm"])
def test_labels_overlay_their_source(name, demo, tmp_path):
    source = tmp_path / name
    if name == "a.dcm":
        files.write_dicom(source, demo.frames)
    else:
        image = SimpleITK.GetImageFromArray(demo.frames)
        image.SetSpacing((0.8, 0.9, 1))
        image.SetOrigin((5, -7, 3))
        image.SetDirection((0, 1, 0, -1, 0, 0, 0, 0, 1))
        SimpleITK.WriteImage(image, str(source))
    inline("analyze", source, "-o", tmp_path / "out")
    theirs, ours = map(SimpleITK.ReadImage, (source, only_clip(tmp_path / "out") / "labels.nii.gz"))
    if name == "a.dcm":
        theirs.SetSpacing(
            (files.SPACING_MM, files.SPACING_MM, 1)
        )  # ITK ignores ultrasound regions.
    for part in ("GetSize", "GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(ours, part)() == pytest.approx(getattr(theirs, part)(), abs=1e-5), part


@pytest.mark.parametrize("mode", [[], ["--unsupervised"]])
def test_videos_are_written_on_request(mode, demo, tmp_path):
    source = files.write_dicom(tmp_path / "a", demo.frames)
    inline("analyze", source, "-o", tmp_path / "out", "--video", "--decomposition", *mode)
    folder = only_clip(tmp_path / "out")
    for name in ("cine.mp4", "overlay.mp4", "decomposition.mp4"):
        assert len(apical.read(folder / name).frames) == 30
    assert (folder / "labels.nii.gz").exists() != bool(mode)


def test_no_output_names_the_patient(demo, tmp_path):
    identity = {
        "PatientName": "Secretname^A",
        "PatientID": "ID778899",
        "PatientBirthDate": "19500607",
    }
    frames = demo.frames.copy()
    frames[:, :10] = 255
    source = files.write_dicom(tmp_path / "Secretfolder" / "Secretfile", frames, **identity)
    source.with_name("Secretbroken.dcm").write_bytes(source.read_bytes()[:5000])
    out = tmp_path / "out"
    done = command("analyze", source.parent, "-o", out, "--study-by", "folder", status=1)
    private = {out / "clips.csv", *(out / "private").iterdir()}
    written = [path for path in out.rglob("*") if path.is_file() and path not in private]
    cells = [cell for row in table(out / "clips.csv") for cell in list(row.values())[1:]]
    said = " ".join([done.stdout, done.stderr, *cells, *(path.name for path in out.rglob("*"))])
    for content in (said.encode(), *(path.read_bytes() for path in written)):
        assert not any(word in content for word in (b"Secret", b"ID778899", b"19500607"))
    assert apical.read(only_clip(out) / "cine.mp4").frames[:, :8].mean() < 40


def test_a_formula_stays_text(tmp_path):
    rows = [{"a": text} for text in ("=1+1", " @x", "+y", "-z", -2.5, "-18.5", "007", None)]
    write_table(tmp_path / "t.csv", ["a", "b"], rows)
    cells = [row["a"] for row in table(tmp_path / "t.csv")]
    assert cells == ["'=1+1", "' @x", "'+y", "'-z", "-2.5", "-18.5", "007", ""]


@pytest.mark.skipif(not shutil.which("dsrdump"), reason="needs dcmtk")
def test_the_structured_report_passes_dsrdump(demo, tmp_path):
    source = files.write_dicom(tmp_path / "a", demo.frames, PatientID="ID778899")
    out = tmp_path / "out"
    inline("analyze", source, "-o", out, "--dicom-sr")
    (report,) = (out / "dicom-sr").iterdir()
    dump = subprocess.run(["dsrdump", "+Pc", report], capture_output=True, text=True, check=True)
    row = by_name(out)["a"]
    for code, column in (("79999-9", "edv_ml"), ("80004-5", "esv_ml"), ("79993-2", "ef_percent")):
        assert any(code in line and row[column] in line for line in dump.stdout.splitlines())
    assert any(
        "strain" in line and row["strain_percent"] in line for line in dump.stdout.splitlines()
    )
    assert "E:" not in dump.stderr
    assert pydicom.dcmread(report).PatientID == "ID778899"


def test_a_structured_report_keeps_any_alphabet_and_survives_an_unknown_sex(demo, tmp_path):
    identity = {"PatientSex": "U", "PatientID": "1", "IssuerOfPatientID": "Больница"}
    source = files.write_dicom(
        tmp_path / "a", demo.frames, SpecificCharacterSet="ISO_IR 144", **identity
    )
    inline("analyze", source, "-o", tmp_path / "out", "--dicom-sr")
    (report,) = (tmp_path / "out" / "dicom-sr").iterdir()
    assert pydicom.dcmread(report).IssuerOfPatientID == "Больница"


def test_frames_csv_is_the_librarys_table(demo_results, demo_analysis):
    rows, columns = table(only_clip(demo_results) / "frames.csv"), demo_analysis.frame_table()
    assert list(rows[0]) == list(columns)
    assert [float(row["strain_percent"]) for row in rows] == pytest.approx(
        columns["strain_percent"], abs=0.006
    )
    assert {row["volume_ml"] for row in rows} == {""}
