"""A cohort's folder: its changes, pages, second reads, flow chart and methods."""

import re
import shutil
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest

import apical
from tests import files
from tests.browsing import LOW_CONTRAST, SMALLEST_TYPE
from tests.reviewing import Tab, clip_id
from tests.running import inline, table

pytest_plugins = ["tests.review_fixtures"]
VISITS = {
    "a0": ("MRN4417", "20240105"),
    "a1": ("MRN4417", "20240409"),
    "a2": ("MRN4417", "20240720"),
    "b0": ("MRN5528", "20240211"),
    "c0": ("MRN6639", "20240301"),
    "c1": ("MRN6639", "20240615"),
}
PRIVATE = re.compile(rb"MRN\d{4}|Lindqvist|Okafor|2024-?0\d-?\d\d\b")


@pytest.fixture(scope="session")
def cohort_results(tmp_path_factory, demo):
    """Three patients from the demo clip. The third one's baseline holds only a still."""
    folder = tmp_path_factory.mktemp("cohort")
    for gain, (name, (patient, day)) in enumerate(VISITS.items()):
        frames = (demo.frames[: 1 if name == "c0" else None] * (1 - gain / 20)).astype(np.uint8)
        about = {"PatientID": patient, "PatientName": "Lindqvist^Maja", "StudyDate": day}
        files.write_dicom(folder / "scans" / f"{name}.dcm", frames, **about)
    (folder / "scans" / "notes.txt").write_text("no image")
    inline("analyze", folder / "scans", "-o", folder / "out", "--identify")
    return folder / "out"


@pytest.fixture
def cohort(cohort_results, tmp_path):
    return shutil.copytree(cohort_results, tmp_path / "cohort")


def weaken(out, name=None, factor=1.45, **more):
    tab = Tab(out, name, **more)
    tab.redraw(tab.beat["es_frame"], factor)
    tab.act("accept")
    tab.results.write()
    return tab


def texts(folder):
    wanted = (".csv", ".html", ".json", ".jsonl", ".md", ".svg")
    return {path: path.read_bytes() for path in folder.rglob("*") if path.suffix in wanted}


def flow(results):
    return Counter({(r["step"], r["unit"], r["code"]): r["count"] for r in results.flow()})


def test_the_changes_follow_a_correction(cohort):
    results = apical.open_results(cohort)
    efs = {row["study_id"]: row["ef_percent"] for row in results.studies()}
    first, second, lone, unmeasured = results.changes()
    assert (first["days"], second["days"], first["patient_id"]) == (95, 197, "MRN4417")
    assert (lone["findings"], unmeasured["findings"]) == ("one_visit", "baseline_unmeasured")
    expected = efs[first["study_id"]] - efs[first["baseline_study_id"]]
    assert first["ef_change_percent"] == pytest.approx(expected) and not first["beyond_noise"]
    page = cohort / "patients" / f"patient-{first['patient']}.html"
    assert "beyond noise" not in page.read_text()

    tab = weaken(cohort, "a2.dcm")
    listed = tab.studies(filter="changed")["studies"]
    assert [row["id"] for row in listed] == [second["baseline_study_id"], second["study_id"]]
    assert listed[1]["text"].startswith("Day 197: EF")
    assert listed[1]["text"] in tab.context["study"]["html"]
    written = table(cohort / "changes.csv")[1]
    assert float(written["ef_change_percent"]) < -float(written["ef_detectable_percent"])
    assert "ef_under_40" in written["thresholds_beyond_noise"]
    assert "ef" in results.changes()[1]["beyond_noise"].split()
    assert "beyond noise" in page.read_text()
    assert "accepted 1 and corrected 1" in (cohort / "methods.md").read_text()


def test_a_laboratorys_own_figure_is_kept_until_it_is_taken_back(cohort):
    usual = table(cohort / "changes.csv")
    assert "2 changes: 0 beyond" in inline("changes", cohort, "--detectable", "EF = 7,5").stdout
    results = apical.open_results(cohort)
    assert results.changes()[0]["ef_detectable_percent"] == 7.5
    assert "7.5 points for ejection fraction" in results.methods()
    for wrong in ("ef", "ef=0.08", "gls=3", "ef=nan"):
        inline("changes", cohort, "--detectable", wrong, status=2)
    inline("changes", cohort, "--detectable", "ef=default")
    assert table(cohort / "changes.csv") == usual


def test_a_users_own_file_is_not_overwritten(cohort):
    for name in ("changes.csv", "methods.md", "reads.csv"):
        (cohort / name).write_text(f"my {name}")
    for _ in range(2):
        apical.open_results(cohort).write()
    kept = {path.read_text() for path in cohort.glob("*-yours*")}
    assert kept == {"my changes.csv", "my methods.md", "my reads.csv"}
    assert len(table(cohort / "changes.csv")) == 4


def test_the_flow_accounts_for_everything(cohort):
    results = apical.open_results(cohort)
    results.correct(clip_id(cohort, "b0.dcm"), "reject", reason="rhythm")
    counts, units = flow(results), ("patients", "visits", "files")
    assert [counts["export", unit, None] for unit in units] == [3, 6, 7]
    assert [counts["analysed", unit, None] for unit in units] == [2, 4, 4]
    assert [counts["excluded", unit, "rejected_rhythm"] for unit in units] == [1, 1, 1]
    assert [counts["excluded", unit, "no_cine"] for unit in units] == [0, 1, 2]
    assert [counts["not_compared", unit, "baseline_unmeasured"] for unit in units] == [1, 1, 0]
    assert [counts["compared", unit, None] for unit in units] == [1, 3, 0]
    figure = list(ElementTree.parse(cohort / "flow.svg").getroot().itertext())
    assert {"3 patients", "7 files", "rejected: no usable beat"} <= set(figure)


def test_only_the_tables_name_anyone_and_a_shared_copy_keeps_the_changes(cohort, tmp_path):
    results = apical.open_results(cohort)
    results.set_detectable(ef=9)
    results.second_read(2, reader="Okafor")
    named = {path.name for path, text in texts(cohort).items() if PRIVATE.search(text)}
    assert named == {"studies.csv", "changes.csv", "ledger.jsonl", "read-1.json"}
    inline("share", cohort, "-o", copy := tmp_path / "copy")
    assert not [path for path, text in texts(copy).items() if PRIVATE.search(text)]
    shared = apical.open_results(copy)
    for ours, theirs in zip(results.changes(), shared.changes(), strict=True):
        assert {name for name in theirs if theirs[name] != ours[name]} <= {
            "study_id",
            "baseline_study_id",
        }
    assert shared.flow() == results.flow()


def test_a_second_read_is_blind_and_kept_apart(cohort):
    first = weaken(cohort, "a2.dcm", reader="Okafor").results
    before = first.studies()
    inline("reread", cohort, "--sample", 5, "--seed", 3, "--reader", "CD", "--no-serve")
    second = first.second_read(5, seed=3, reader="CD")
    assert second.folder.name == "read-1" and not first.reproducibility()
    assert not [path for path, text in texts(second.folder).items() if PRIVATE.search(text)]
    assert not {row["study_id"] for row in second.studies()} & {row["study_id"] for row in before}
    assert not any(row["decision"] or row["corrected"] for row in second.clips())
    order = [row["clip_id"] for row in second.clips()]
    assert order != [row["clip_id"] for row in first.clips() if row["clip_id"]]
    assert order[:2] == [row["clip_id"] for row in first.second_read(2, seed=3).clips()]
    assert [row["clip"] for row in Tab(second.folder, clip=order[0]).studies()["studies"]] == order

    automatic = {row["clip_id"]: row["ef_percent"] for row in second.clips()}
    for at, clip in enumerate(order[:4]):
        weaken(second.folder, factor=1 + at / 20, clip=clip)
    first.write()
    assert first.studies() == before
    reads = [{row["clip_id"]: row["ef_percent"] for row in it.clips()} for it in (second, first)]
    rows = table(cohort / "reproducibility.csv")
    for row, other in zip(rows, (reads[1], automatic), strict=False):
        apart = np.array([reads[0][clip] - other[clip] for clip in order[:4]])
        assert (row["quantity"], row["read"], row["pairs"]) == ("ef_percent", "read-1", "4")
        upper, sdc = apart.mean() + 1.96 * apart.std(ddof=1), 1.96 * np.mean(apart**2) ** 0.5
        found = [float(row[name]) for name in ("bias", "upper_limit", "sdc")]
        assert found == pytest.approx([apart.mean(), upper, sdc], abs=1e-3)
    decided = clip_id(cohort, "a2.dcm") in order[:4]
    assert (rows[0]["against"], rows[0]["undecided_first"]) == ("first", str(4 - decided))
    assert [row["pairs"] for row in rows if row["read"] == "first"][:1] == ["1"] * decided
    assert "Reread 1" in (cohort / "reads" / "plot-ef_percent-read-1-first.svg").read_text()
    assert "5 studies (seed 3)" in (cohort / "methods.md").read_text()
    with pytest.raises(apical.ApicalError, match="only 5 studies"):
        first.second_read(6)


def test_a_manifest_links_videos_by_patient_and_visit(demo, tmp_path):
    for at, name in enumerate(("one", "two", "three")):
        files.write_video(tmp_path / f"{name}.mp4", demo.frames // 8 * (8 - at))
    rows = "two.mp4;7;6 months;25/07/2024", "one.mp4;7;Baseline;05/01/2024", "three.mp4;7;baseline;"
    (manifest := tmp_path / "list.csv").write_text("\n".join(["File;Patient;Visit;Date", *rows]))
    inline("analyze", "--manifest", manifest, "-o", tmp_path / "out")
    results = apical.open_results(tmp_path / "out")
    (row,) = results.changes()
    assert len(results.studies()) == 2 and row["days"] == 202 and "patient_id" not in row
    assert abs(row["ef_change_percent"]) < 5 and row["edv_change_ml"] is None
    assert "not_in_both" in row["findings"]


def test_a_patients_page_plays_the_visits_side_by_side(cohort_results, page):
    page.goto((cohort_results / "patients.html").as_uri())
    page.locator(".listing a").first.click()
    page.wait_for_selector(".cine polyline[points]", state="attached")
    boxes = [each.bounding_box() for each in page.locator("video").all()]
    assert len(boxes) == 3 and len({box["y"] for box in boxes}) == 1
    assert page.locator(".trend").first.locator("circle").count() == 3
    assert page.evaluate(SMALLEST_TYPE) >= 11 and page.evaluate(LOW_CONTRAST) == []
    page.locator("video").first.scroll_into_view_if_needed()
    page.click("#play")
    page.wait_for_function("!document.querySelector('video').paused")
