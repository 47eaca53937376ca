"""studies.csv joins to the user's own data, and no run loses what an earlier one knew."""

import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from apical.core.errors import UnwrittenError
from apical.results.ledger import open_ledger
from apical.web.report.publish import publish
from tests import files
from tests.running import by_name, command, only_clip, table, tables

MANIFEST = """file,study,reference_ef,EDV,Arm,status,change,sex,height,weight
Secret/visit 1,007,60,90,=A1,done,-1.5,f,1.8,80
Secret/visit 2,Secretstudy,55,95,B,,2,1,,
Elsewhere/visit 3,late,50,,C,,,,,
"""


@pytest.fixture(scope="module")
def analysed(demo, tmp_path_factory):
    """One visit holds two stress stages, and the other two patients."""
    root = tmp_path_factory.mktemp("visits")
    exam = {"StudyDate": "20000102", "AccessionNumber": "Secretnumber", "PatientID": "0071"}
    kinds = [
        ("visit 1", {"StageName": "Rest"}),
        ("visit 1", {"StageName": "Peak"}),
        ("visit 2", {}),
        ("visit 2", {"PatientID": "Secretid"}),
    ]
    for index, (visit, tags) in enumerate(kinds):
        frames = np.roll(demo.frames, index, 2)
        files.write_dicom(root / "Secret" / visit / f"IM{index}", frames, **exam | tags)
    (root / "list.csv").write_text(MANIFEST)
    words = ("analyze", root / "Secret", "-o", root / "out", "--manifest", root / "list.csv")
    return root, command(*words, "--identify", "--dicom-sr", status=1)


@pytest.fixture
def results(analysed, tmp_path):
    return shutil.copytree(analysed[0] / "out", tmp_path / "out")


def republish(out):
    with open_ledger(out) as ledger:
        publish(ledger)


def test_the_manifests_names_and_columns_come_back(analysed):
    root, done = analysed
    rows = table(root / "out" / "studies.csv")
    shown = ("study", "stage", "patient_id", "Arm", "manifest_status", "change", "sex", "status")
    assert sorted(tuple(row[name] for name in shown) for row in rows) == [
        ("007", "Peak", "0071", "'=A1", "done", "-1.5", "F", "ok"),
        ("007", "Rest", "0071", "'=A1", "done", "-1.5", "F", "ok"),
        ("Secretstudy", "", "0071", "B", "", "2", "", "ok"),
        ("Secretstudy", "", "Secretid", "B", "", "2", "", "ok"),
        ("late", "", "", "C", "", "", "", "refused"),
    ]
    rest = next(row for row in rows if row["stage"] == "Rest")
    assert (rest["study_date"], rest["accession"], rest["bsa_m2"]) == (
        "2000-01-02",
        "Secretnumber",
        "2.0",
    )
    assert "row 4 matches no input" in done.stderr and "row 3, column sex" in done.stderr


def test_names_are_in_the_two_tables_and_nowhere_else(analysed):
    root, done = analysed
    out = root / "out"
    allowed = {out / "clips.csv", out / "studies.csv", *(out / "dicom-sr").iterdir()}
    for path in set(filter(Path.is_file, out.rglob("*"))) - allowed:
        assert b"Secret" not in path.read_bytes(), path.name
    assert "Secret" not in done.stdout + done.stderr
    assert "Secretid" not in (out / "clips.csv").read_text()


def test_agreement_is_tabled_and_plotted(analysed):
    out = analysed[0] / "out"
    found = {(row["of"], row["statistic"]): row for row in table(out / "agreement.csv")}
    rows = [row for row in table(out / "studies.csv") if row["ef_percent"]]
    errors = [float(row["ef_percent"]) - float(row["reference_ef_percent"]) for row in rows]
    assert float(found["studies", "bias"]["value"]) == pytest.approx(np.mean(errors), abs=0.01)
    assert {("studies ok", "icc"), ("studies edv_ml", "upper_limit")} <= found.keys()
    plot = out / "agreement" / "studies-ef_percent-ok.svg"
    assert "+1.96 SD" in plot.read_text() and plot.with_suffix(".png").stat().st_size > 10_000


def test_the_folder_remembers_its_manifest_and_reports_until_told(analysed, results, demo):
    export, before = analysed[0] / "Secret", table(results / "studies.csv")
    done = command("analyze", export, "-o", results)
    after = table(results / "studies.csv")
    assert "0 analysed" in done.stdout and "patient_id" not in after[0]
    assert all(now.items() <= then.items() for now, then in zip(after, before, strict=True))
    assert len(list((results / "dicom-sr").glob("*.dcm"))) == 4
    command("analyze", export, "-o", results, "--no-manifest", "--no-dicom-sr")
    assert {row["study"] for row in table(results / "studies.csv")} == {""}
    assert not list(results.glob("dicom-sr/*")) + list(results.glob("agreement*/*"))
    assert not (results / "agreement.csv").exists()


@pytest.mark.parametrize(
    "lost",
    [
        "clips.csv",
        "studies.csv",
        "ledger.sqlite",
        "clip-*/report.html",
        "studies/*",
        "clip-*/frames.csv",
        "agreement/*.svg",
    ],
)
def test_what_is_deleted_comes_back(lost, results):
    before, paths = tables(results), list(results.glob(lost))
    for path in paths:
        path.unlink()
    republish(results)
    assert tables(results) == before and paths and all(path.exists() for path in paths)


def test_a_colleague_without_the_key_keeps_the_tables_names(results, demo, tmp_path):
    before = tables(results)
    source = files.write_dicom(tmp_path / "new", demo.frames[:1], StudyInstanceUID=None)
    elsewhere = os.environ | {"XDG_CONFIG_HOME": str(tmp_path / "settings")}
    command("analyze", source, "-o", results, "--identify", env=elsewhere, status=1)
    assert tables(results)[0].startswith(before[0]) and tables(results)[2] == before[2]


def test_a_table_that_is_open_elsewhere_holds_up_no_other(results, monkeypatch):
    replace = Path.replace

    def locked(path, target):
        if target.name == "clips.csv":
            raise PermissionError(13, "Permission denied")
        return replace(path, target)

    (results / "studies.csv").unlink()
    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(UnwrittenError, match=r"clips\.csv.*open in another program"):
        republish(results)
    assert (results / "studies.csv").exists()


def test_a_second_disc_at_the_same_path_adds_its_rows(demo, tmp_path):
    disc, out = tmp_path / "disc", tmp_path / "out"
    for number in (1, 2, 1):
        exam = {"StudyInstanceUID": f"1.{number}", "PatientID": str(number)}
        for name, frames in (("IM0", np.roll(demo.frames, number, 2)), ("IM1", demo.frames[:1])):
            files.write_dicom(disc / name, frames, SOPInstanceUID=f"1.{number}.{name[-1]}", **exam)
        command("analyze", disc, "-o", out)
    rows = table(out / "clips.csv")
    assert sorted(row["status"] for row in rows) == ["ok", "ok", "refused", "refused"]
    assert sum("file_replaced" in row["findings"] for row in rows) == 2
    assert [(row["status"], row["files"]) for row in table(out / "studies.csv")] == [
        ("ok", "2")
    ] * 2


def test_folders_are_found_again_with_no_ledger_at_all(out, demo, tmp_path):
    clip_id = only_clip(out).name.removeprefix("clip-")
    for path in out.glob("*ledger*"):
        path.unlink()
    command("analyze", files.write_dicom(tmp_path / "new", demo.frames), "-o", out)
    rows = {row["clip_id"]: row for row in table(out / "clips.csv")}
    assert len(rows) == 2 and rows[clip_id]["status"] == "ok"
    assert rows[clip_id]["source"].endswith("cine.dcm")


def test_a_zip_archive_is_analysed_in_place(demo, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(files.write_dicom(tmp_path / "a", demo.frames), "visit/IM0")
    (tmp_path / "list.csv").write_text("folder,study\nexport.zip/visit,V1\n")
    command("analyze", "-o", tmp_path / "out", "--manifest", tmp_path / "list.csv", "--dicom-sr")
    assert by_name(tmp_path / "out")["IM0"]["status"] == "ok"
    assert table(tmp_path / "out" / "studies.csv")[0]["study"] == "V1"
    assert len(list((tmp_path / "out" / "dicom-sr").glob("*.dcm"))) == 1


def test_a_copy_of_a_recording_is_not_the_second_plane(demo, tmp_path):
    files.write_video(tmp_path / "four.mp4", demo.frames)
    files.write_dicom(tmp_path / "two", demo.frames)
    (tmp_path / "list.csv").write_text("file,study,view\nfour.mp4,S,A4C\ntwo,S,A2C\n")
    command("analyze", "-o", tmp_path / "out", "--manifest", tmp_path / "list.csv")
    (row,) = table(tmp_path / "out" / "studies.csv")
    assert (row["status"], row["method"]) == ("review", "single-plane A4C")


def test_a_listed_folder_that_arrives_later_takes_its_rows_place(demo, tmp_path):
    files.write_dicom(tmp_path / "in" / "one" / "a", demo.frames[:1])
    (tmp_path / "list.csv").write_text("file,study,arm\nin/one,V1,x\nin/two,V2,y\n")
    words = ("analyze", tmp_path / "in", "-o", tmp_path / "out")
    command(*words, "--manifest", tmp_path / "list.csv", status=1)
    assert by_name(tmp_path / "out")["two"]["status"] == "failed"
    files.write_dicom(tmp_path / "in" / "two" / "b", demo.frames)
    command(*words)
    assert list(by_name(tmp_path / "out")) == ["a", "b"]
    rows = table(tmp_path / "out" / "studies.csv")
    assert [(row["study"], row["arm"], row["status"]) for row in rows] == [
        ("V1", "x", "refused"),
        ("V2", "y", "ok"),
    ]
