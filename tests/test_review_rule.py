"""An action changes what it names and nothing else: on made-up hearts, and in stored folders."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

import apical
from apical.assess.clip import assess
from apical.assess.edits import Editor
from apical.assess.grouping import Identity
from apical.assess.hinges import lie_apart
from apical.assess.study import combine
from apical.core.corrections import Corrections
from apical.core.errors import ApicalError
from apical.core.measurement import Span
from apical.results.columns import CLIP_COLUMNS, STUDY_COLUMNS
from apical.results.corrections import Log
from apical.results.exams import stress_exams
from apical.results.files import File
from apical.results.groups import Grouping
from apical.web.viewer.names import study_names
from tests import files, hearts
from tests.hearts import heart
from tests.reviewing import Tab, observe_otherwise, plain, published
from tests.running import by_name, inline, only_clip, table
from tests.test_findings import codes, three

pytest_plugins = ["tests.review_fixtures"]
BOUNDS = np.array([[0.0, 0], [239, 299]])
LEAFLETS = np.zeros((90, 2, 12, 2))


class Clip:
    """A made-up clip under review. Each method of `Editor` acts on it, and gives its assessment."""

    def __init__(self, seen):
        self.seen, self.corrections, self.now = seen, Corrections(), assess(seen)

    def __getattr__(self, action):
        def act(*fields):
            editor = Editor(self.seen, self.corrections, self.now)
            self.corrections = getattr(editor, action)(*fields)
            self.now = assess(self.seen, self.corrections)
            return self.now

        return act

    def pull(self, frame, index, by, chamber="ventricle"):
        """Drag one point, whose neighbours follow."""
        points = (self.now.tracing.outlines if chamber == "ventricle" else self.seen.atria)[frame]
        shares = np.cos(np.minimum(abs(np.arange(65) - index) / 7, 1) * np.pi / 2) ** 2
        return self.redraw(frame, points + np.outer(shares, by), BOUNDS, chamber)


FAULTS = {
    "poor_outline": {"confidence": np.full(90, 0.85)},
    "outline_doubt": {"self_agreement": 0.8},
    "unusual_shape": {"chambers": (0.5, 0.8, -0.3)},
    "frozen": {"rigid_likeness": 0.97},
    "walls_hidden": {"hidden": np.ones((90, 65))},
    "other_view": {"view_odds": np.array([0.1, 0, 0, 0.9, 0])},
}


@pytest.mark.parametrize("code", FAULTS)
def test_no_edit_answers_a_finding_and_an_accepted_one_stays_on_show(code):
    clip = Clip(heart(**FAULTS[code]))
    status, (first, *_) = clip.now.status, clip.now.tracing.spans
    edited = [clip.pull(at, 20, (0, -3)) for span in clip.now.tracing.kept for at in span.frames]
    edited += [clip.move_beat(first.id, "es_frame", first.es_frame - 1), clip.count_atrium(False)]
    assert all(each.status == status and code in codes(each) for each in edited)
    if status == "refused":
        assert clip.overrule().status == "review"
    cells = clip.accept().cells()
    assert (cells["status"], cells["reason"]) == ("ok", "") and code in cells["findings"].split()
    assert "accepted in review: " in cells["notes"]


def test_a_clip_that_was_cut_short_stays_so_when_es_is_moved(stage):
    tab = Tab(stage, "IM02")
    tab.act("move_beat", beat=tab.beat["id"], phase="es_frame", frame=tab.beat["es_frame"] - 1)
    assert tab.live["status"] == "review" and "not both surely seen" in " ".join(
        tab.live["reasons"]
    )


LOOPS = {
    (doubted, size): heart(self_agreement=0.8 if doubted else 0.98, pixel=(size, size))
    for doubted in (False, True)
    for size in (0.8, 0.95, 1.1)
}
LONGER = {at: heart().outlines[at] * (1.3, 1) for at in range(90)}
ACTIONS = [{"counts": True}, {"counts": False}, {"counts": None}]
ACTIONS += [{"decision": "accepted"}, {"outlines": LONGER}, {"view": "A4C"}]


@given(
    st.lists(st.sampled_from(sorted(LOOPS)), min_size=2, max_size=4),
    st.lists(st.tuples(st.integers(0, 3), st.sampled_from(ACTIONS)), min_size=1, max_size=4),
)
def test_acting_on_one_loop_moves_no_other_in_or_out(kinds, steps):
    automatic = [hearts.given(str(at), LOOPS[kind]) for at, kind in enumerate(kinds)]
    clips, corrections = list(automatic), [{} for _ in kinds]
    for at, action in steps:
        at, before = at % len(kinds), combine(clips, automatic=automatic).clips_used
        corrections[at] |= action
        clips[at] = hearts.given(str(at), LOOPS[kinds[at]], **corrections[at])
        after = combine(clips, automatic=automatic).clips_used
        assert {*before} ^ {*after} <= {str(at)}
        assert corrections[at].get("counts") in (None, str(at) in after)


def test_a_doubtful_third_view_stays_in_or_out_as_the_others_are_decided():
    third, doubtful = three(self_agreement=0.8), LOOPS[True, 0.95]
    for first, counted in ((doubtful, ("3",)), (heart(), ())):
        automatic = [hearts.given("4", first), hearts.given("3", third)]
        for change in ({}, {"decision": "accepted"}, {"beats": (Span(0, 5),)}):
            clips = [hearts.given("4", first, **change), automatic[1]]
            assert combine(clips, automatic=automatic).a3c_clips_used == counted
        clips = [automatic[0], hearts.given("3", third, counts=True)]
        assert combine(clips, automatic=automatic).a3c_clips_used == ("3",)


def test_a_spare_takes_a_rejected_loops_place_and_the_page_says_so(exams):
    observe_otherwise(exams, "second.dcm", chambers=(0.5, 0.8, -0.3))
    (tab := Tab(exams, "first.dcm")).act("reject", reason="foreshortened")
    assert "first.dcm no longer counts. second.dcm now counts. 1 clip is still" in tab.said


@pytest.mark.parametrize("ruling", [{"action": "reject"}, {"action": "count", "counts": False}])
def test_a_recording_that_was_ruled_out_stays_out_when_it_is_sent_again(demo, tmp_path, ruling):
    out, scans = tmp_path / "out", tmp_path / "scans"
    first = files.write_dicom(scans / "first", demo.frames, StudyInstanceUID="1.2")
    inline("analyze", scans, "-o", out)
    Tab(out).act(**ruling)
    dataset = pydicom.dcmread(first)
    dataset.compress(pydicom.uid.RLELossless, generate_instance_uid=True)
    dataset.save_as(scans / "lossless")
    lossy = [cv2.imdecode(cv2.imencode(".jpg", each, (1, 75))[1], 0) for each in demo.frames]
    files.write_dicom(scans / "lossy", np.stack(lossy), StudyInstanceUID="1.2")
    inline("analyze", scans, "-o", out)
    (row,) = table(out / "studies.csv")
    assert (row["status"], row["decision"]) == ("refused", "rejected")
    assert row["notes"].count("the same recording as file 1") == 2
    (tab := Tab(out, "lossy")).act("accept")
    assert published(out)[2][0]["clips_used"] == tab.clip_id


def test_a_foreshortened_clip_goes_by_its_file_number(exams):
    observe_otherwise(exams, "first.dcm", pixel=(1.1, 1.1))
    number, tab = by_name(exams)["second.dcm"]["file"], Tab(exams, "first.dcm")
    published(exams)
    report = exams / "studies" / f"study-{tab.context['study']['id']}.html"
    for page in (tab.context["study"]["html"], report.read_text()):
        assert f"file {number} is left out as foreshortened" in page


def test_a_false_beat_is_named_and_can_be_mended_or_removed():
    clip = Clip(heart())
    before = clip.now.measurement
    added = clip.add_beat(13, 28)
    assert added.reason.startswith("beat 2 is left out") and added.status == "review"
    assert added.measurement.ef_percent == before.ef_percent
    with pytest.raises(ApicalError, match="cannot count"):
        clip.count_beat(90, True)
    assert len(clip.move_beat(90, "ed_frame", 29).tracing.kept) == 4
    assert clip.remove_beat(90).measurement == before
    for span in clip.now.tracing.spans:
        clip.remove_beat(span.id)
    assert "no_beat" in codes(clip.pull(0, 20, (0, 3)))


@given(st.sampled_from([0, 64]), st.floats(-10, 10), st.floats(-4, 4), st.booleans())
def test_the_chambers_share_their_hinges(end, down, across, by_the_atrium):
    clip = Clip(heart(leaflets=LEAFLETS))
    before, es = clip.now.measurement, clip.now.tracing.spans[0].es_frame
    try:
        after = clip.pull(es, end, (down, across), "atrium" if by_the_atrium else "ventricle")
    except ApicalError as error:
        assert by_the_atrium and "overlap" in str(error)
        return
    ventricle, atrium = after.tracing.outlines[es], after.tracing.atria[es]
    if np.isfinite(atrium).all():
        gaps = (ventricle - atrium) - (clip.seen.outlines - clip.seen.atria)[es]
        assert np.abs(gaps[[0, -1]]).max() < 0.41 and lie_apart(ventricle, atrium)
    if np.hypot(down, across) > 2.5:
        assert np.isnan(after.tracing.leaflets[es]).all() and "leaflets_withheld" in codes(after)
    assert np.isfinite(np.delete(after.tracing.leaflets, es, 0)).all()
    clip.reset_outline(es)
    assert clip.reset_outline(es, "atrium").measurement == before


def test_each_chamber_is_redrawn_and_left_out_alone():
    clip = Clip(heart(efs=(55,)))
    before, es = clip.now.measurement, clip.now.tracing.spans[0].es_frame
    deeper = clip.seen.atria[es].copy()
    deeper[:, 0] += 0.2 * (deeper[:, 0] - deeper[0, 0])
    drawn = clip.redraw(es, deeper, BOUNDS, "atrium").measurement
    assert drawn.la_volume_ml == pytest.approx(1.2 * before.la_volume_ml)
    assert drawn.ef_percent == before.ef_percent and not clip.corrections.outlines
    assert clip.pull(es, 32, (-4, 0)).measurement.la_volume_ml == drawn.la_volume_ml
    signed = clip.accept().measurement
    other_model = replace(clip.seen, atria=clip.seen.atria * (1.05, 1))
    assert assess(other_model, clip.corrections).measurement.values == signed.values
    without = clip.count_atrium(False).measurement.values
    assert {name for name in without if without[name] != signed.values[name]} == {
        *("la_volume_ml", "la_emptying_percent", "la_strain_percent")
    }
    with pytest.raises(ApicalError, match="overlap"):
        clip.redraw(es, clip.now.tracing.outlines[es], BOUNDS, "atrium")


def test_an_atrium_that_is_unsure_counts_where_it_was_drawn_and_one_that_overlaps_never():
    clip = Clip(heart(atrial_confidence=np.full(90, 0.7)))
    ed, es = clip.now.tracing.spans[1].frames
    values = clip.pull(es, 32, (2, 0), "atrium").measurement
    assert values.la_volume_ml and values.la_strain_percent is None
    assert clip.pull(ed, 32, (2, 0), "atrium").measurement.la_strain_percent
    seen = heart(efs=(55,))
    stored_by_0_2 = Corrections(outlines={11: seen.outlines[11] + (10, 0)})
    assert "no longer fits" in " ".join(assess(seen, stored_by_0_2).notes)
    assert "over tissue" in " ".join(assess(heart(atrial_contrast=np.zeros(90))).notes)


@given(st.lists(st.sampled_from(["step", "undo", "redo"]), max_size=12))
def test_the_history_strikes_out_just_what_does_not_stand(actions):
    log, done, undone = Log(), [], []
    for at, action in enumerate(actions):
        if action == "step":
            log = log.after(f"s{at}", Corrections(seen=(str(at),)), None, "old", "new")
            done, undone = [*done, f"s{at}"], []
        elif source := done if action == "undo" else undone:
            log = log.undone(None) if action == "undo" else log.redone(None)
            (undone if action == "undo" else done).append(name := source.pop())
            assert log.history[-1].name == f"{action}: {name}"
            assert log.history[-1].change == ("new → old" if action == "undo" else "old → new")
        assert [e.name for e in log.history if e.stands and e.step is e.subject] == done
        assert (log.undoable and log.subject(log.undoable)) == (done[-1] if done else None)


def test_the_tables_say_who_did_what_and_a_shared_copy_names_nobody(exams, tmp_path):
    observe_otherwise(exams, "first.dcm", chambers=(0.5, 0.8, -0.3))
    before = {row["study"]: row for row in published(exams)[2]}["Visit 007"]
    assert before["automatic_ef_percent"] == before["ef_percent"] and not before["decision"]
    tab, other = Tab(exams, "first.dcm", reader="Ann"), Tab(exams, "second.dcm", reader="Bo")
    tab.act("count", counts=True)
    tab.redraw(tab.beat["es_frame"], 1.1)
    tab.act("accept")
    other.act("reject", 422, reason="no such code")
    other.act("reject", words="Mr Earlier")
    other.act("reject", reason="rhythm", words="=Mrs\nSecret")
    row = {row["study"]: row for row in published(exams)[2]}["Visit 007"]
    assert row | {
        "reader": "Ann; Bo", "decision": "accepted", "loops_chosen": "yes", "status": "ok",
        "rejection": "rhythm", "rejection_words": "'=Mrs Secret",
        "automatic_ef_percent": before["ef_percent"], "automatic_edv_ml": before["edv_ml"],
    } == row  # fmt: skip
    assert row["ef_percent"] != before["ef_percent"] and "unusual_shape" in row["findings"]
    clip = by_name(exams)["second.dcm"]
    assert (clip["reason"], clip["automatic_ef_percent"]) == (
        "rejected in review: no usable beat",
        "",
    )
    assert "Accepted in review: check the outline".lower() in plain(tab.html).lower()

    inline("share", exams, "-o", copy := tmp_path / "copy")
    shared = [path for path in copy.rglob("*") if path.suffix in (".json", ".jsonl", ".csv")]
    for path in (*shared, *copy.rglob("*.html"), *exams.rglob("*.html")):
        assert not any(word in path.read_text() for word in ("Mrs Secret", "Mr Earlier")), path
    assert {row["reader"] for row in table(copy / "studies.csv")} == {"", "Reader 1; Reader 2"}


def test_a_study_with_no_clip_left_gives_its_own_reason(stage):
    Tab(stage, "IM02").act("reject", reason="poor_window")
    (tab := Tab(stage, "IM03")).act("count", counts=False)
    ((listed,), (row,)) = tab.studies()["studies"], published(stage)[2]
    assert (
        listed["text"]
        == row["reason"]
        == "every clip was rejected or left out in review: poor picture"
    )
    assert (listed["status"], listed["progress"], row["decision"]) == (
        "refused",
        "decided",
        "rejected",
    )
    assert row["findings"] == "none_left"


def test_columns_come_in_a_readers_order():
    for columns in (CLIP_COLUMNS, STUDY_COLUMNS):
        at = columns.index("ef_percent")
        assert columns.index("study_id") < columns.index("status") < columns.index("reader") < at
        assert columns[at + 1 : at + 4] == (
            "ef_low_percent",
            "ef_high_percent",
            "automatic_ef_percent",
        )


def test_a_study_is_found_by_all_that_is_known_of_it_and_no_page_has_that(export, export_results):
    tab, path = (
        Tab(export, "IM10"),
        str(export_results.parent / "scans/PAT42/20240301/US/SE0001/IM10"),
    )
    for search in ("pat42", "ID-427", "2023-05-12", "20230512", "ACC429", path):
        assert [each["name"] for each in tab.studies(search=search)["studies"]] == ["PAT42"]
    for search in (path, f'"{path}"'.replace("/", "\\"), "im10", tab.clip_id[:5]):
        assert tab.studies(search=search)["studies"][0]["clip"] == tab.clip_id
    for page in export.rglob("*.html"):
        assert not any(each in plain(page.read_text()) for each in ("PAT4", "ID-4", "ACC4", "2023"))


def grouped(*listed):
    return Grouping(File(at, clip_id=f"{at:016x}", **each) for at, each in enumerate(listed, 1))


@given(st.lists(st.lists(st.sampled_from("ab"), min_size=1, max_size=3), min_size=1, max_size=6))
def test_no_two_studies_have_one_name(paths):
    listed = (
        {"source": "/".join(["/x", *path, "IM1"]), "study": str(at)}
        for at, path in enumerate(paths)
    )
    assert len({*study_names(grouped(*listed)).values()}) == len(paths)


@given(
    st.permutations(["Baseline", "10 mcg", "20 mcg", "PEAK DOSE", "Post_Peak", "Recovery"]),
    st.booleans(),
)
def test_stages_come_in_their_own_order_and_visits_stay_apart(names, numbered):
    listed = [
        {
            "folder": "one",
            "identity": Identity(
                study_date=date, stage=name, stage_number=numbered * (9 - at) or None
            ),
        }
        for date in ("2020-01-01", "2021-01-01")
        for at, name in enumerate(names)
    ]
    exams = {*stress_exams(grouped(*listed)).values()}
    usual = ["Baseline", "10 mcg", "20 mcg", "PEAK DOSE", "Post_Peak", "Recovery"]
    assert [[each.stage for each in exam] for exam in exams] == [
        names[::-1] if numbered else usual
    ] * 2


def test_a_stress_exams_page_follows_corrections_and_is_in_a_shared_copy(export, tmp_path):
    Tab(export, "IM02").act("reject", reason="poor_window")
    assert [row["stage"] for row in published(export)[2]][:3] == ["Rest", "Peak", "Recovery"]
    inline("share", export, "-o", tmp_path / "copy")
    for folder in (export, tmp_path / "copy"):
        (page,) = folder.glob("studies/stress-*")
        rest, peak, recovery = map(plain, page.read_text().split('<section class="card stage"')[1:])
        assert "Rest ✓ ok" in rest and "no adult" in peak and "poor picture" in recovery
        assert page.name in (folder / "index.html").read_text()


def test_a_video_shows_what_was_corrected_and_what_was_not_measured(out):
    observe_otherwise(out, faded=np.arange(30) == 29)
    (out / "private" / "choices.json").write_text(json.dumps({"video": True}))
    tab, video = Tab(out), only_clip(out) / "overlay.mp4"
    assert tab.live["unmeasured"] == [29]
    published(out)
    before, es = apical.read(video).frames.astype(int), tab.beat["es_frame"]
    points = np.reshape(tab.clip["atria"][es], (-1, 2))
    points[1:-1, 1] += 12 * np.sin(np.linspace(0, np.pi, 63))
    tab.act("redraw", frame=es, chamber="atrium", points=points.tolist())
    assert "The study: LA strain" in tab.said
    published(out)
    (x, y), after = points[32].round().astype(int), apical.read(video).frames
    assert (after[es] - before[es])[y - 1 : y + 2, x - 5 : x + 5].max() > 40
    assert after[29, 8:22, 8:110].max() > 150 > after[28, 8:22, 8:110].max()
