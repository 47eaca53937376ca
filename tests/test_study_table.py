"""studies.csv joins to the user's own data, and no run loses what an earlier one knew."""

import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import apical
from apical.cine.demo import demo_path
from apical.core.errors import UnwrittenError
from tests import files
from tests.reviewing import Tab, published
from tests.running import by_name, inline, only_clip, table, tables

MANIFEST = """file,study,reference_ef,EDV,Arm,status,change,sex,height,weight,Stage
Secret/visit 1,007,,,=A1,done,-1.5,f,1.8,80,
Secret/visit 1,007,60,90,,,,,,,rest
Secret/visit 1,007,70,80,,,,,,,PEAK
Secret/visit 2,Secretstudy,,,B,,2,1,,,
Secret/visit 2/IM2,,55,95,,,,,,,
Secret/visit 2/IM3,,52,85,,,,,,,Secretstage
Elsewhere/visit 3,late,50,,C,,,,,,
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
    return root, inline(*words, "--identify", "--dicom-sr", status=1)


@pytest.fixture
def results(analysed, tmp_path):
    return shutil.copytree(analysed[0] / "out", tmp_path / "out")


def republish(out):
    apical.open_results(out).write()


def test_the_manifests_names_and_columns_come_back(analysed):
    root, done = analysed
    rows = table(root / "out" / "studies.csv")
    shown = ("study", "stage", "patient_id", "Arm", "manifest_status", "change", "sex", "status")
    assert sorted(tuple(row[name] for name in shown) for row in rows) == [
        ("007", "Peak", "0071", "'=A1", "done", "-1.5", "F", "ok"),
        ("007", "Rest", "0071", "'=A1", "done", "-1.5", "F", "ok"),
        ("Secretstudy", "", "0071", "B", "", "2", "", "ok"),
        ("Secretstudy", "Secretstage", "Secretid", "B", "", "2", "", "ok"),
        ("late", "", "", "C", "", "", "", "refused"),
    ]
    rest = next(row for row in rows if row["stage"] == "Rest")
    assert (rest["study_date"], rest["accession"], rest["bsa_m2"]) == (
        "2000-01-02",
        "Secretnumber",
        "2.0",
    )
    assert [row["reference_ef_percent"] for row in rows] == ["60.0", "70.0", "55.0", "52.0", "50.0"]
    assert "row 8 matches no input" in done.stderr and "row 5, column sex" in done.stderr


def test_names_are_in_the_tables_and_private_and_nowhere_else(analysed):
    root, done = analysed
    out = root / "out"
    allowed = {
        out / "clips.csv",
        out / "studies.csv",
        *out.glob("dicom-sr/*"),
        *out.glob("private/*"),
    }
    allowed.add(out / "changes.csv")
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
    done = inline("analyze", export, "-o", results)
    after = table(results / "studies.csv")
    assert "0 analysed" in done.stdout and "patient_id" not in after[0]
    assert all(now.items() <= then.items() for now, then in zip(after, before, strict=True))
    assert len(list((results / "dicom-sr").glob("*.dcm"))) == 4
    inline("analyze", export, "-o", results, "--no-manifest", "--no-dicom-sr")
    assert {row["study"] for row in table(results / "studies.csv")} == {""}
    assert not list(results.glob("dicom-sr/*")) + list(results.glob("agreement*/*"))
    assert not (results / "agreement.csv").exists()


@pytest.mark.parametrize(
    "lost",
    [
        "clips.csv",
        "studies.csv",
        "ledger.jsonl",
        ".cache/*.jsonl",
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


def test_a_colleague_needs_nothing_but_the_folder(results, demo, tmp_path, monkeypatch):
    before = tables(results)
    for name in ("clips.csv", "studies.csv"):
        (results / name).unlink()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    source = files.write_dicom(tmp_path / "new", demo.frames[:1], StudyInstanceUID=None)
    inline("analyze", source, "-o", results, "--identify", status=1)
    assert tables(results)[0].startswith(before[0]) and tables(results)[2] == before[2]
    assert not (tmp_path / "settings").exists()


def test_without_private_the_studies_stay_whole_and_nameless(results):
    before = table(results / "studies.csv")
    shutil.rmtree(results / "private")
    republish(results)
    kept = ("study_id", "ef_percent", "edv_ml_m2", "files", "reference_ef_percent", "ase_band")
    for then, now in zip(before, table(results / "studies.csv"), strict=True):
        assert [then[name] for name in kept] == [now[name] for name in kept]
    assert not any("Secret" in text for text in tables(results))


@pytest.mark.parametrize("folder", ["private", ".cache"])
def test_a_damaged_list_is_reported_and_a_damaged_cache_made_again(folder, results):
    before = tables(results)
    for path in results.glob(f"{folder}/*.jsonl"):
        lines = path.read_bytes().split(b"\n")
        path.write_bytes(b"\n".join([*lines[:2], lines[2][:20], *lines[3:]]))
    if folder == "private":
        with pytest.raises(apical.ApicalError, match=r"line 3 of private/ledger\.jsonl"):
            republish(results)
    else:
        republish(results)
    assert tables(results) == before


def test_a_shared_copy_names_nobody_and_can_be_reviewed(analysed, results, tmp_path):
    clip_id, copy = by_name(results)["IM0"]["clip_id"], tmp_path / "copy"
    apical.open_results(results).correct(clip_id, "accept", reader="Secretreader")
    (results / f"clip-{clip_id}" / "Secret notes.txt").write_text("Secret")
    inline("share", results, "-o", copy)
    hashed = re.findall(r'"(?:study|instance|group|stamp|row)":"(\w{16})"', private_list(results))
    words = [*hashed, *(row["study_id"] for row in table(results / "studies.csv"))]
    words += ["Secret", "2000-01-02", "=A1", str(analysed[0])]
    for path in copy.rglob("*"):
        content = str(path).encode() + (path.read_bytes() if path.is_file() else b"")
        assert not [word for word in words if word.encode() in content], path.name
    assert len(hashed) > 12 and not list(copy.glob("private")) + list(copy.glob("dicom-sr"))
    private = {"source", "study", "study_id", "stage", "reader", "notes", "findings"}
    for name in ("clips.csv", "beats.csv", "studies.csv"):
        for ours, theirs in zip(table(results / name), table(copy / name), strict=True):
            assert all(theirs[column] == ours[column] for column in theirs.keys() - private)
    stages = [row["stage"] for row in table(copy / "studies.csv")]
    assert stages == ["Rest", "Peak", "", "Stage 2", ""]
    assert table(copy / "clips.csv")[0]["reader"] == "Reader 1"
    tab = Tab(copy, clip=clip_id)
    tab.act("reject")
    assert len(tab.studies()["studies"]) == 4 and published(copy)[2][0]["status"] == "refused"
    for taken, cause in ((copy, "already"), (results / "copy", "inside")):
        assert cause in inline("share", results, "-o", taken, status=2).stderr


def private_list(out):
    return (out / "private" / "ledger.jsonl").read_text()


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
        inline("analyze", disc, "-o", out)
    rows = table(out / "clips.csv")
    assert sorted(row["status"] for row in rows) == ["ok", "ok", "refused", "refused"]
    assert sum("file_replaced" in row["findings"] for row in rows) == 2
    assert [(row["status"], row["files"]) for row in table(out / "studies.csv")] == [
        ("ok", "2")
    ] * 2


def test_folders_are_found_again_with_no_ledger_at_all(out, demo, tmp_path):
    clip_id = only_clip(out).name.removeprefix("clip-")
    for path in out.rglob("ledger.jsonl"):
        path.unlink()
    inline("analyze", files.write_dicom(tmp_path / "new", demo.frames), "-o", out)
    rows = {row["clip_id"]: row for row in table(out / "clips.csv")}
    assert len(rows) == 2 and rows[clip_id]["status"] == "ok"
    inline("analyze", demo_path(), "-o", out)
    assert by_name(out)[demo_path().name]["file"] == rows[clip_id]["file"]


def test_a_zip_archive_is_analysed_in_place(demo, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(files.write_dicom(tmp_path / "a", demo.frames), "visit/IM0")
    (tmp_path / "list.csv").write_text("folder,study\nexport.zip/visit,V1\n")
    inline("analyze", "-o", tmp_path / "out", "--manifest", tmp_path / "list.csv", "--dicom-sr")
    assert by_name(tmp_path / "out")["IM0"]["status"] == "ok"
    assert table(tmp_path / "out" / "studies.csv")[0]["study"] == "V1"
    assert len(list((tmp_path / "out" / "dicom-sr").glob("*.dcm"))) == 1


def test_a_copy_of_a_recording_is_not_the_second_plane(demo, tmp_path):
    files.write_video(tmp_path / "four.mp4", demo.frames)
    files.write_dicom(tmp_path / "two", demo.frames)
    (tmp_path / "list.csv").write_text("file,study,view\nfour.mp4,S,A4C\ntwo,S,A2C\n")
    inline("analyze", "-o", tmp_path / "out", "--manifest", tmp_path / "list.csv")
    (row,) = table(tmp_path / "out" / "studies.csv")
    assert (row["status"], row["method"]) == ("review", "single-plane A4C")


def test_a_listed_folder_that_arrives_later_takes_its_rows_place(demo, tmp_path):
    files.write_dicom(tmp_path / "in" / "one" / "a", demo.frames[:1])
    (tmp_path / "list.csv").write_text("file,study,arm\nin/one,V1,x\nin/two,V2,y\n")
    words = ("analyze", tmp_path / "in", "-o", tmp_path / "out")
    inline(*words, "--manifest", tmp_path / "list.csv", status=1)
    assert by_name(tmp_path / "out")["two"]["status"] == "failed"
    files.write_dicom(tmp_path / "in" / "two" / "b", demo.frames)
    inline(*words)
    assert list(by_name(tmp_path / "out")) == ["a", "b"]
    rows = table(tmp_path / "out" / "studies.csv")
    assert [(row["study"], row["arm"], row["status"]) for row in rows] == [
        ("V1", "x", "refused"),
        ("V2", "y", "ok"),
    ]
