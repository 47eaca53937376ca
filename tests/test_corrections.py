"""Corrections are users' data, and the viewer's server guards them."""

import json
import shutil

import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

import apical
from apical.io.demo import demo_path
from apical.report.publish import publish
from apical.store.ledger import open_ledger
from apical.store.review import open_review
from tests import files
from tests.reviewing import Tab
from tests.running import command, only_clip, table


def published(out):
    with open_ledger(out) as ledger:
        publish(ledger)
    return [table(out / f"{name}.csv") for name in ("clips", "beats", "studies")]


def test_an_edit_reaches_every_table_and_not_the_automatic_result(out):
    tab, automatic = Tab(out), (only_clip(out) / "result.json").read_bytes()
    before = tab.live["measurement"]
    after = tab.save(outlines=tab.widened(before["es_frame"], 1.2))
    assert 100 - after["ef_percent"] == pytest.approx(1.44 * (100 - before["ef_percent"]), rel=0.03)
    (clip,), (beat,), (study,) = published(out)
    assert {clip["ef_percent"], beat["ef_percent"], study["ef_percent"]} == {
        str(round(after["ef_percent"], 2))
    }
    assert "ef_percent" in clip["corrected"].split() and "view" not in clip["corrected"]
    assert "ef_percent" in beat["corrected"] and study["corrected"] == "A4C"
    assert clip["source"].endswith("cine.dcm")
    assert (only_clip(out) / "result.json").read_bytes() == automatic
    stored = json.loads((only_clip(out) / "corrections.json").read_text())
    assert stored["format_version"] == 1 and stored["saved_at"].endswith("+00:00")


def test_two_points_set_the_scale(out, demo):
    tab = Tab(out)
    stage = open_review(only_clip(out)).result.stage
    distance_mm = 100 * 0.9 * (stage.box[2] - stage.box[0]) / stage.rows
    found = tab.save(ruler={"points": [[9, 10], [9, 110]], "distance_mm": distance_mm})
    assert found["edv_ml"] == pytest.approx(apical.analyze(demo, spacing_mm=(0.9, 0.9)).edv_ml)


def test_what_a_person_rules_out_has_no_numbers(out):
    tab = Tab(out)
    beat = {name: tab.live["measurement"][name] for name in ("ed_frame", "es_frame")}
    swapped = {"ed_frame": beat["es_frame"], "es_frame": beat["ed_frame"], "excluded": None}
    for edit in (
        {"beats": [beat | {"excluded": "=x"}]},
        {"beats": [swapped]},
        {"beats": None, "decision": "rejected"},
    ):
        assert tab.save(**edit)["ef_percent"] is None
        (clip,), beats, (study,) = published(out)
        assert (clip["status"], clip["ef_percent"], beats, study["ef_percent"]) == (
            "refused",
            "",
            [],
            "",
        )


def test_a_structured_report_never_holds_an_outdated_number(demo, tmp_path):
    source = files.write_dicom(
        tmp_path / "a", demo.frames, PatientName="Ünal", SpecificCharacterSet="ISO_IR 100"
    )
    out = tmp_path / "out"
    command("analyze", source, "-o", out, "--dicom-sr")
    (report,), tab = (out / "dicom-sr").iterdir(), Tab(out)
    tab.save(view="A2C")
    published(out)
    assert b"79992-4" in report.read_bytes() and pydicom.dcmread(report).PatientName == "Ünal"
    source.unlink()
    tab.save(view="A4C")
    published(out)
    assert not report.exists() and "gone" in table(out / "dicom-sr" / "missing.csv")[0]["reason"]


def test_a_second_tab_cannot_overwrite_the_first(out):
    first, second = Tab(out), Tab(out)
    first.save(view="A2C")
    second.save(409, decision="rejected")
    assert (Tab(out).live["view"], Tab(out).live["decision"]) == ("A2C", None)


def test_corrections_survive_another_analysis_and_a_lost_ledger(out, tmp_path):
    tab = Tab(out)
    corrected = tab.save(
        outlines=tab.widened(tab.live["measurement"]["es_frame"], 1.1), decision="accepted"
    )
    saved, source = (
        (only_clip(out) / "corrections.json").read_bytes(),
        shutil.copy(demo_path(), tmp_path),
    )
    command("analyze", source, "-o", out, "--unsupervised")
    (out / "ledger.sqlite").unlink()
    command("analyze", source, "-o", out, "--view", "A2C")
    assert (only_clip(out) / "corrections.json").read_bytes() == saved
    (row,) = table(out / "clips.csv")
    assert (float(row["ef_percent"]), row["decision"]) == (
        round(corrected["ef_percent"], 2),
        "accepted",
    )


@pytest.mark.parametrize("content", ["{", '{"format_version": 99}'])
def test_unreadable_corrections_withhold_the_numbers_and_are_kept(content, out):
    (only_clip(out) / "corrections.json").write_text(content)
    (clip,), _, _ = published(out)
    assert (clip["status"], clip["ef_percent"]) == ("failed", "")
    assert "corrections.json" in clip["reason"]
    assert (only_clip(out) / "corrections.json").read_text() == content


JSON = st.recursive(
    st.none() | st.integers(-5, 99) | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["3", "points", "distance_mm", "ed_frame", "es_frame", "excluded"]),
            inner,
        )
    ),
)


@given(
    name=st.sampled_from(["revision", "decision", "view", "ruler", "beats", "outlines"]), value=JSON
)
def test_no_request_leaves_a_clip_that_cannot_be_opened(out, name, value):
    tab = Tab(out)
    answer = tab.client.put(f"{tab.address}/corrections", json=tab.edits | {name: value})
    assert answer.status_code in (200, 409, 422)
    assert tab.client.get(tab.address).status_code == 200


@pytest.mark.parametrize(
    ("address", "headers", "status"),
    [
        ("/token/clips", {}, 200),
        ("/", {}, 403),
        ("/wrong/clips", {}, 403),
        ("/token/clips", {"Host": "elsewhere.example"}, 403),
        ("/token/clips", {"Origin": "http://elsewhere.example"}, 403),
        ("/token/clips", {"Origin": "http://localhost:1"}, 403),
        ("/token/clips.csv", {}, 404),
        ("/token/clips/..%2f..%2fclips.csv", {}, 404),
    ],
)
def test_only_the_viewers_own_page_is_answered(address, headers, status, demo_results):
    assert Tab(demo_results).client.get(address, headers=headers).status_code == status


def test_a_link_out_of_the_folder_is_not_followed(out, tmp_path):
    tab, cine = Tab(out), only_clip(out) / "cine.mp4"
    cine.rename(tmp_path / "outside.mp4")
    cine.symlink_to(tmp_path / "outside.mp4")
    assert tab.client.get(f"{tab.address}/cine").status_code == 404
