"""Corrections are users' data, and the viewer's server guards them."""

import json
import re
import shutil

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

import apical
from apical.cine.demo import demo_path
from apical.observe.ventricle.card import BUNDLED
from apical.results.clip import open_clip
from tests import files
from tests.reviewing import Tab, ask, clip_id, plain, published, serving
from tests.running import arguments, background, by_name, inline, only_clip, table, wait_for

pytest_plugins = ["tests.review_fixtures"]


def scaled(tab, out, spacing_mm):
    """The fields of a scale that gives the source's pixels this size."""
    stage = open_clip(out / f"clip-{tab.clip_id}").result.stage
    distance_cm = 10 * spacing_mm * (stage.box[2] - stage.box[0]) / stage.rows
    return {"points": [[9, 10], [9, 110]], "distance_cm": distance_cm}


def test_an_edit_reaches_every_table_and_not_the_automatic_result(out):
    tab, automatic = Tab(out, reader="A. Reader"), (only_clip(out) / "result.json").read_bytes()
    before = tab.live["measurement"]
    after = tab.redraw(before["es_frame"], 1.2)
    assert 100 - after["ef_percent"] == pytest.approx(1.44 * (100 - before["ef_percent"]), rel=0.03)
    assert f"EF {before['ef_percent']:.1f} %" in tab.said.split("→")[0]
    assert f"EF {after['ef_percent']:.1f} %" in tab.said.split("→")[1]
    (clip,), (beat,), (study,) = published(out)
    assert {clip["ef_percent"], beat["ef_percent"], study["ef_percent"]} == {
        str(round(after["ef_percent"], 2))
    }
    assert "ef_percent" in clip["corrected"].split() and "view" not in clip["corrected"]
    assert "ef_percent" in beat["corrected"] and study["corrected"] == "A4C"
    assert clip["source"].endswith("cine.dcm") and clip["reader"] == "A. Reader"
    assert (only_clip(out) / "result.json").read_bytes() == automatic
    (step,) = json.loads((only_clip(out) / "corrections.json").read_text())["history"]
    assert step["reader"] == "A. Reader" and step["at"].endswith("+00:00")
    for page in (only_clip(out) / "report.html", *out.glob("studies/*"), out / "index.html"):
        assert f"{after['ef_percent']:.1f}" in plain(page.read_text())


def test_status_reasons_and_interval_follow_a_correction(out):
    tab = Tab(out)
    before = tab.act("accept")
    assert tab.live["status"] == "ok"
    after = tab.redraw(before["es_frame"], (4 / (100 - before["ef_percent"])) ** 0.5)
    assert after["ef_percent"] == pytest.approx(96, abs=1)
    assert before["ef_high_percent"] < after["ef_percent"] <= after["ef_high_percent"] <= 100
    assert after["ef_low_percent"] > before["ef_low_percent"] + 15
    (clip,), _, (study,) = published(out)
    assert clip["status"] == study["status"] == "review" and "high_ef" in clip["findings"]
    tab.act("reset_outline", frame=before["es_frame"])
    assert (tab.live["status"], tab.live["measurement"]) == ("ok", before)


def test_the_atrium_is_measured_at_the_corrected_es(exams):
    tab = Tab(exams, "first.dcm")
    before, beat = tab.live["measurement"], tab.beat
    halfway = (beat["ed_frame"] + 2 * beat["es_frame"]) // 3
    after = tab.act("move_beat", beat=beat["id"], phase="es_frame", frame=halfway)
    assert abs(after["la_volume_ml"] / before["la_volume_ml"] - 1) > 0.02
    larger = tab.act("set_scale", **scaled(tab, exams, 1.1 * files.SPACING_MM))
    assert larger["la_volume_ml"] == pytest.approx(1.1**3 * after["la_volume_ml"])


def test_two_points_set_the_scale_and_the_files_own_comes_back(exams):
    tab = Tab(exams, "small.dcm")
    own = tab.live["measurement"]
    assert "no adult's" in " ".join(tab.live["reasons"])
    found = tab.act("set_scale", **scaled(tab, exams, 0.9))
    assert found["edv_ml"] == pytest.approx(8 * own["edv_ml"])
    assert "no adult's" not in " ".join(tab.live["reasons"])
    assert tab.act("reset_scale") == own


def test_a_scale_is_tried_before_it_is_saved(out):
    tab, box = Tab(out), open_clip(only_clip(out)).result.stage.box
    tried = {
        mm: tab.client.post(f"{tab.address}/scale", json=scaled(tab, out, mm)).json
        for mm in (0.1, 0.45, 0.9)
    }
    assert not (only_clip(out) / "corrections.json").exists()
    assert "implausible" in tried[0.1]["doubts"][0] and "no adult's" in tried[0.45]["doubts"][0]
    saved = tab.act("set_scale", **scaled(tab, out, 0.9))
    assert not tried[0.9]["doubts"]
    assert [value for _, value in tried[0.9]["values"]] == [
        f"{0.09 * (box[2] - box[0]):.1f} cm",
        f"{saved['length_mm'] / 10:.1f} cm",
        f"{saved['edv_ml']:.0f} mL",
    ]


@pytest.mark.parametrize(("name", "spacing_mm"), [("a4c_handheld", 0.44), ("a4c_sonosite", 0.51)])
def test_five_gaps_of_a_real_ruler_give_its_true_scale(data, tmp_path, name, spacing_mm):
    inline("analyze", data / "clips" / f"{name}.mp4", "-o", tmp_path)
    tab = Tab(tmp_path)
    tab.act("set_scale", points=[mark[:2] for mark in tab.clip["ruler"][1:7:5]], distance_cm=5)
    pixel = open_clip(only_clip(tmp_path)).assessment.tracing.pixel
    assert pixel == pytest.approx((spacing_mm, spacing_mm), rel=0.02)


def test_impossible_corrections_are_turned_down_with_the_cause(exams):
    tab = Tab(exams, "long.dcm")
    first, second = tab.live["beats"][:2]
    frame, last = first["ed_frame"], len(tab.clip["outlines"]) - 1
    points = np.array(tab.widened(frame, 1))
    crossed = points.copy()
    crossed[10:16, 0] = points[:, 0].max() + 5
    move = {"beat": first["id"], "phase": "es_frame"}
    for action, fields, cause in (
        ("redraw", {"frame": frame, "points": crossed.tolist()}, "crosses itself"),
        ("redraw", {"frame": frame, "points": (points + 400).tolist()}, "leaves the picture"),
        ("redraw", {"frame": frame, "points": points[:9].tolist()}, "expected an outline of"),
        ("move_beat", move | {"frame": second["ed_frame"]}, "overlap"),
        ("move_beat", move | {"frame": frame}, "different frames"),
        ("move_beat", move | {"frame": last + 1}, "expected frames"),
        ("add_beat", {name: second[name] for name in ("ed_frame", "es_frame")}, "overlap"),
        ("set_scale", {"points": [[5, 5], [5, 5]], "distance_cm": 1}, "lie apart"),
        ("overrule", {}, "not refused"),
        ("undo", {}, "nothing to undo"),
    ):
        tab.act(action, 422, **fields)
        assert cause in tab.said
    assert not list(exams.glob("*/corrections.json"))
    for beat in tab.live["beats"][1:]:
        tab.act("count_beat", beat=beat["id"], counts=False)
    tab.act("move_beat", 422, **move, frame=second["es_frame"] + 20)
    assert "several cycles" in tab.said


def test_a_missed_beat_can_be_added(exams):
    tab = Tab(exams, "long.dcm")
    beats = tab.live["measurement"]["beats"]
    first, second = beats[:2]
    tab.act("move_beat", beat=second["id"], phase="ed_frame", frame=second["es_frame"] - 1)
    tab.act("count_beat", beat=second["id"], counts=False)
    again = tab.act("add_beat", ed_frame=second["ed_frame"], es_frame=second["es_frame"])["beats"]
    (added,) = [beat for beat in again if beat["id"] not in {each["id"] for each in beats}]
    assert added["ef_percent"] == second["ef_percent"] and again[0]["id"] == first["id"]


def test_leaving_a_redrawn_frame_says_so(out):
    tab = Tab(out)
    beat = tab.beat
    frame = beat["es_frame"]
    tab.redraw(frame, 1.05)
    assert "no ED or ES" not in tab.said and tab.live["redrawn"] == [frame]
    tab.act("move_beat", beat=beat["id"], phase="es_frame", frame=frame + 1)
    assert f"Frame {frame} was redrawn, and is now no ED or ES" in tab.said
    tab.redraw(frame + 2, 1.05)
    assert f"Frame {frame + 2} is no ED or ES" in tab.said and f"Frame {frame} " not in tab.said


def test_what_a_person_rules_out_has_no_numbers_in_any_table(out):
    tab = Tab(out)
    before = tab.live["measurement"]
    for action, fields in (
        ("count_beat", {"beat": tab.beat["id"], "counts": False}),
        ("reject", {}),
    ):
        tab.act(action, **fields)
        (clip,), beats, (study,) = published(out)
        assert (clip["status"], clip["ef_percent"], beats) == ("refused", "", [])
        assert study["ef_percent"] == "" and not list(out.glob("studies/*"))
        assert f"{before['ef_percent']:.1f}" not in plain(
            (only_clip(out) / "report.html").read_text()
        )
        assert tab.act("undo") == before


def test_a_rejected_clip_still_shows_its_numbers_and_reasons(exams):
    tab = Tab(exams, "small.dcm")
    before, reasons = tab.live["measurement"], tab.live["reasons"]
    assert tab.act("reject") == before
    assert tab.live["reasons"] == ["rejected in review", *reasons]
    assert f"{before['ef_percent']:.1f}" in plain(tab.html) and "in no table" in tab.html


def test_every_step_can_be_undone_and_redone_after_a_restart(exams):
    tab = Tab(exams, "first.dcm")
    beat, states = tab.beat, [tab.live]
    for action, fields in (
        ("redraw", {"frame": beat["ed_frame"], "points": tab.widened(beat["ed_frame"], 1.1)}),
        ("move_beat", {"beat": beat["id"], "phase": "es_frame", "frame": beat["es_frame"] + 1}),
        ("set_scale", scaled(tab, exams, 1)),
        ("set_view", {"view": "A2C"}),
        ("accept", {}),
        ("reject", {}),
        ("reset", {}),
    ):
        tab.act(action, **fields)
        states.append(tab.live)
    assert states[-1]["measurement"] == states[0]["measurement"]
    for action, expected in (("undo", states[-2::-1]), ("redo", states[1:])):
        for state in expected:
            tab = Tab(exams, "first.dcm")
            tab.act(action)
            assert tab.live == state
        tab.act(action, 422)
    tab.act("undo")
    tab.act("set_view", view="A4C")
    tab.act("redo", 422)


def test_undo_follows_each_reader_across_clips(exams):
    Tab(exams, "small.dcm", reader="one").act("reject")
    Tab(exams, "long.dcm", reader="one").act("accept")
    Tab(exams, "first.dcm", reader="other").act("accept")
    for name, action in (("long.dcm", "accept"), ("small.dcm", "reject")):
        undo = Tab(exams, "second.dcm", reader="one").context["undo"]
        assert (undo["name"], undo["action"]) == (name, action)
        Tab(exams, name, reader="one").act("undo", stamp=undo["stamp"])
    assert Tab(exams, "second.dcm", reader="one").context["undo"] is None
    published(exams)
    assert {name for name, row in by_name(exams).items() if row["decision"]} == {
        "first.dcm",
        "twin.dcm",
    }


def test_an_action_that_changes_nothing_is_no_step(out):
    tab = Tab(out)
    for _ in range(2):
        tab.act("reject")
    tab.act("undo")
    assert tab.live["decision"] is None


def test_a_refused_clip_is_overruled_without_its_overlays(out):
    result = only_clip(out) / "result.json"
    stored = json.loads(result.read_text())
    stored["observation"]["two_pictures"] = True
    result.write_text(json.dumps(stored))
    (only_clip(out) / "overlays.json").unlink()
    tab = Tab(out)
    assert (tab.live["status"], tab.live["measurement"]) == ("refused", {})
    tab.act("accept", 422)
    assert "overrule that first" in tab.said
    ef = tab.act("overrule")["ef_percent"]
    assert ef == stored["measurement"]["ef_percent"]
    (clip,), _, _ = published(out)
    assert clip["status"] == "review" and clip["reason"].startswith("overruled in review")
    assert f"{ef:.1f}" in plain((only_clip(out) / "report.html").read_text())


def test_a_clip_that_a_glance_refused_is_outlined_from_its_source(stage, stage_results, tmp_path):
    tab, source = Tab(stage, "IM00"), stage_results.parent / "IM00"
    assert not tab.clip["outlines"] and "Outline in full" in tab.html
    assert tab.client.get(f"{tab.address}/preview.png").data.startswith(b"\x89PNG")
    other = shutil.copytree(BUNDLED, tmp_path / "model")
    card = json.loads((other / "model.json").read_text())
    (other / "model.json").write_text(json.dumps(card | {"sha256": "0" * 64}))
    assert "--model" in Tab(stage, "IM00", model=other).client.post(f"{tab.address}/outline").text
    content = source.read_bytes()
    try:
        changed = content[:-5000] + bytes(100) + content[-4900:]
        for spoil in (lambda: source.write_bytes(changed), source.unlink):
            spoil()
            answer = tab.client.post(f"{tab.address}/outline")
            assert answer.status_code == 422 and "gone or has changed" in answer.text
    finally:
        source.write_bytes(content)
    assert tab.client.post(f"{tab.address}/outline").status_code == 200
    tab.reload()
    assert tab.live["status"] == "refused" and len(tab.clip["outlines"]) > 1
    assert tab.client.get(f"{tab.address}/cine.mp4").status_code == 200


def test_the_reader_chooses_which_clips_count(stage):
    tab = Tab(stage, "IM03")
    assert tab.context["study"]["partner"]["name"] == "IM02"
    tab.act("count", counts=False)
    assert re.search(r"\(biplane, \w+\) → .*\(single-plane A4C", tab.said)
    assert published(stage)[2][0]["clips_used"] == clip_id(stage, "IM02")
    tab.act("count", counts=None)
    assert published(stage)[2][0]["method"] == "biplane"


def test_the_worklist_is_ordered_searched_filtered_and_counted(exams):
    tab, rows = Tab(exams, "small.dcm"), by_name(exams)

    def names(**query):
        return [study["name"] for study in tab.studies(**query)["studies"]]

    statuses = [study["status"] for study in tab.studies()["studies"]]
    assert statuses[0] == "review" and statuses == sorted(statuses, reverse=True)
    twin = rows["twin.dcm"]
    for search in (
        "visit 007",
        "TWIN.dcm",
        twin["clip_id"][:6],
        twin["study_id"],
        f"#{twin['file']}",
    ):
        assert names(search=search) == ["Visit 007"]
    assert names(search="visit small") == [] and names(search="%") == []
    before = tab.studies()
    assert (before["decided"], before["total"]) == (0, 3)
    assert "studies" not in tab.studies(version=before["version"])
    tab.act("reject")
    Tab(exams, "first.dcm").act("accept")
    after = tab.studies(version=before["version"])
    assert (after["decided"], after["total"]) == (1, 3)
    assert names(filter="decided") == names(filter="rejected") == ["Small heart"] == names()[-1:]
    assert "Small heart" in names(filter="undecided", keep=rows["small.dcm"]["study_id"])


def test_a_structured_report_never_holds_an_outdated_number(demo, tmp_path):
    source = files.write_dicom(
        tmp_path / "a", demo.frames, PatientName="Ünal", SpecificCharacterSet="ISO_IR 100"
    )
    out = tmp_path / "out"
    inline("analyze", source, "-o", out, "--dicom-sr")
    (report,), tab = (out / "dicom-sr").iterdir(), Tab(out)
    tab.act("set_view", view="A2C")
    published(out)
    assert b"79992-4" in report.read_bytes() and pydicom.dcmread(report).PatientName == "Ünal"
    source.unlink()
    tab.act("set_view", view="A4C")
    published(out)
    assert not report.exists() and "gone" in table(out / "dicom-sr" / "missing.csv")[0]["reason"]


def test_a_second_tab_cannot_overwrite_the_first(out):
    first, second = Tab(out), Tab(out)
    first.act("set_view", view="A2C")
    second.act("reject", 409)
    second.act("reject", 409, stamp=None)
    assert (Tab(out).live["view"], Tab(out).live["decision"]) == ("A2C", None)


def test_corrections_stand_under_a_model_that_draws_other_outlines(out, tmp_path):
    model, source = shutil.copytree(BUNDLED, tmp_path / "model"), shutil.copy(demo_path(), tmp_path)
    card = json.loads((model / "model.json").read_text())
    card["preprocessing"] |= {"heart_margin": 1.45, "median_grey": 0.5}
    (model / "model.json").write_text(json.dumps(card))
    tab = Tab(out)
    tab.redraw(tab.beat["es_frame"], 1.1)
    signed, old = tab.act("accept"), np.array(tab.clip["outlines"])
    saved = (only_clip(out) / "corrections.json").read_bytes()

    inline("analyze", source, "-o", out, "--model", model)
    tab.act("reject", 409)
    tab.reload()
    assert np.abs(tab.clip["outlines"] - old).mean() > 0.5
    assert (only_clip(out) / "corrections.json").read_bytes() == saved
    (row,) = table(out / "clips.csv")
    assert (row["ef_percent"], row["decision"]) == (str(round(signed["ef_percent"], 2)), "accepted")
    assert tab.act("reset")["ef_percent"] == apical.analyze(source, model=model).ef_percent
    assert tab.act("undo")["ef_percent"] == signed["ef_percent"]


def test_corrections_that_an_analysis_cannot_use_are_kept_and_reported(out, tmp_path):
    tab, source = Tab(out), shutil.copy(demo_path(), tmp_path)
    tab.redraw(tab.beat["es_frame"], 1.1)
    signed, saved = tab.act("accept"), (only_clip(out) / "corrections.json").read_bytes()
    inline("analyze", source, "-o", out, "--unsupervised")
    (row,) = table(out / "clips.csv")
    assert row["status"] == "review" and "corrections_unused" in row["findings"]
    assert f"{float(row['ef_annulus_percent']):.0f} by annulus" in plain(
        (out / "index.html").read_text()
    )
    tab.reload()
    assert "cannot use the corrected outlines" in tab.html and not tab.live["redrawn"]
    for action, fields in (
        ("accept", {}),
        ("count_beat", {"beat": tab.beat["id"], "counts": False}),
    ):
        tab.act(action, 422, **fields)
        assert "would overwrite" in tab.said
    shutil.rmtree(out / ".cache")
    inline("analyze", source, "-o", out, "--view", "A2C", "--no-unsupervised")
    assert (only_clip(out) / "corrections.json").read_bytes() == saved
    (row,) = table(out / "clips.csv")
    assert (row["ef_percent"], row["decision"]) == (str(round(signed["ef_percent"], 2)), "accepted")


def test_clips_are_decided_in_the_viewer_during_a_real_run(out, demo, tmp_path):
    for at in range(6):
        files.write_dicom(tmp_path / "scans" / f"{at}.dcm", demo.frames[:, at:])
    words, accepted, meanwhile = ("analyze", tmp_path / "scans", "-o", out, "--workers=1"), set(), 0
    with serving(out) as address, background(arguments(*words)) as run:

        def decide_what_is_listed():
            nonlocal meanwhile
            for study in ask(f"{address}studies?filter=undecided")[1]["studies"]:
                clip = f"{address}clips/{study['clip']}"
                body = {"action": "accept", "stamp": ask(clip)[1]["stamp"]}
                assert ask(f"{clip}/actions", body)[0] == 200
                accepted.add(study["clip"])
                meanwhile += run.poll() is None
            return run.poll() is not None and len(accepted) == 7

        wait_for(decide_what_is_listed, 300)
        assert run.returncode == 0 and meanwhile > 2
        wait_for(lambda: [row["decision"] for row in table(out / "clips.csv")] == ["accepted"] * 7)


def test_a_table_that_cannot_be_written_is_reported_and_caught_up(out):
    (out / "studies.csv").unlink()
    (out / "studies.csv").mkdir()
    with serving(out) as address:
        clip = f"{address}clips/{clip_id(out)}"
        ask(f"{clip}/actions", {"action": "accept", "stamp": ask(clip)[1]["stamp"]})
        assert "studies.csv" in wait_for(lambda: ask(f"{address}studies")[1]["unwritten"])
        wait_for(lambda: table(out / "clips.csv")[0]["decision"] == "accepted")
        (out / "studies.csv").rmdir()
        wait_for(lambda: not ask(f"{address}studies")[1]["unwritten"])
        assert table(out / "studies.csv")[0]["status"] == "ok"


@pytest.mark.parametrize("content", ["{", '{"format_version": 99}'])
def test_unreadable_corrections_withhold_the_numbers_and_are_kept(content, out):
    tab = Tab(out)
    (only_clip(out) / "corrections.json").write_text(content)
    (clip,), _, _ = published(out)
    assert (clip["status"], clip["ef_percent"]) == ("failed", "")
    assert "corrections.json" in clip["reason"]
    tab.act("reset", 422)
    assert "corrections.json" in tab.studies()["studies"][0]["text"]
    assert tab.client.get(f"{tab.address}/context").status_code == 200
    assert (only_clip(out) / "corrections.json").read_text() == content


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 40) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=1), inner),
)
SOUND = {
    "count": {"counts": False},
    "set_view": {"view": "A2C"},
    "set_scale": {"points": [[9, 10], [9, 110]], "distance_cm": 6},
    "redraw": {"frame": 3, "points": [[0, 0]]},
    "reset_outline": {"frame": 3},
    "move_beat": {"beat": 4, "phase": "es_frame", "frame": 3},
    "count_beat": {"beat": 4, "counts": False},
    "add_beat": {"ed_frame": 22, "es_frame": 29},
}


@pytest.mark.parametrize("action", SOUND)
@given(data=st.data())
def test_no_request_leaves_a_clip_that_cannot_be_opened(out, action, data):
    tab = Tab(out)
    body = SOUND[action] | {"action": action, "stamp": tab.stamp, "study": None}
    body[data.draw(st.sampled_from(sorted(body)))] = data.draw(JSON)
    assert tab.client.post(f"{tab.address}/actions", json=body).status_code in (200, 409, 422)
    assert tab.client.get(tab.address).status_code == 200


@pytest.mark.parametrize(
    ("address", "headers", "status"),
    [
        ("/token/studies", {}, 200),
        ("/", {}, 403),
        ("/wrong/studies", {}, 403),
        ("/token/studies", {"Host": "elsewhere.example"}, 403),
        ("/token/studies", {"Origin": "http://elsewhere.example"}, 403),
        ("/token/studies", {"Origin": "http://localhost:1"}, 403),
        ("/token/clips.csv", {}, 404),
        ("/token/clips/..%2f..%2fclips.csv", {}, 404),
    ],
)
def test_only_the_viewers_own_page_is_answered(address, headers, status, demo_results):
    assert Tab(demo_results).client.get(address, headers=headers).status_code == status


def test_only_pictures_are_served_and_no_link_out_of_the_folder_is_followed(out, tmp_path):
    tab, cine = Tab(out), only_clip(out) / "cine.mp4"
    assert tab.client.get(f"{tab.address}/cine.mp4").data == cine.read_bytes()
    assert tab.client.get(f"{tab.address}/result.json").status_code == 404
    cine.rename(tmp_path / "outside.mp4")
    cine.symlink_to(tmp_path / "outside.mp4")
    assert tab.client.get(f"{tab.address}/cine.mp4").status_code == 404
