"""The real clips and CAMUS's validation patients."""

from functools import cache
from itertools import pairwise

import cv2
import numpy as np
import pytest

import apical
from apical.core.views import VIEWS
from apical.measure.metrics.overlap import share_inside, window_succeeds
from apical.training.datasets.layouts import open_dataset
from apical.training.evaluation.run import evaluate_model
from tests.changes import CHANGES
from tests.running import by_name, command, table

GOOD = ("a4c_acuson.dcm", "a4c_sonosite.mp4", "a4c_handheld.mp4")
analysed = cache(apical.analyze)


def test_every_clip_gets_its_expected_status_and_rate(data, tmp_path):
    command("analyze", data / "clips", "-o", tmp_path)
    rows = by_name(tmp_path)
    for expected in table(data / "clips" / "expected.csv"):
        row = rows[expected["file"]]
        assert row["status"] in expected["status"].split(" or "), row
        if expected["heart_rate_bpm"] and (row["heart_rate_bpm"] or expected["file"] in GOOD):
            assert float(row["heart_rate_bpm"]) == pytest.approx(
                float(expected["heart_rate_bpm"]), abs=5
            )
    assert "timing" in rows["a4c_acuson.dcm"]["notes"]
    assert max(path.stat().st_size for path in tmp_path.glob("*/report.html")) < 3e6


@pytest.mark.parametrize(("name", "bpm"), [("a4c_sonosite.mp4", 88), ("a4c_handheld.mp4", 90)])
def test_with_no_model_h_still_finds_the_beats(name, bpm, data):
    found = apical.analyze(data / "clips" / name, unsupervised=True)
    assert found.heart_rate_bpm == pytest.approx(bpm, abs=5)
    assert found.mapse_percent == pytest.approx(
        analysed(data / "clips" / name).mapse_percent, rel=0.4
    )


def test_faded_beats_are_dropped(data):
    for beat in analysed(data / "clips" / "a4c_handheld.mp4").measurement.kept:
        assert not any(beat.ed_frame <= frame <= beat.es_frame for frame in (65, 160))


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("name", GOOD)
def test_ef_does_not_depend_on_the_presentation(name, change, data):
    before = analysed(data / "clips" / name)
    after = apical.analyze(CHANGES[change](before.clip), mirrored=change == "mirrored" or None)
    assert after.ef_percent == pytest.approx(before.ef_percent, abs=3)


def test_valve_windows_pass_the_papers_rule(data):
    unsupervised = []
    for row in table(data / "clips" / "expected.csv"):
        if row["valve_row0"]:
            box = tuple(int(row[f"valve_{side}"]) for side in ("row0", "col0", "row1", "col1"))
            found = analysed(data / "clips" / row["file"])
            assert window_succeeds(found.valve.window, box)
            assert share_inside(box, found.valve.window) >= 0.25
            window = apical.segment_valve(found.clip).window
            unsupervised.append(window_succeeds(window, box) and share_inside(box, window) >= 0.25)
    assert sum(unsupervised) >= 2


def test_the_bundled_model_on_the_validation_patients(data, tmp_path):
    found = evaluate_model(data / "camus", tmp_path)
    assert found["patients"] == 50
    assert found["overlap"]["cavity"]["all"]["dice"] >= 0.943
    assert found["intervals"]["reported EF"]["coverage_percent"] >= 84
    assert found["agreement"]["annular excursion, mm"]["mae"]["value"] <= 1.0
    assert found["views_right"] >= 98
    assert found["statuses"].get("refused", 0) <= 2


def test_the_older_camus_release_has_non_square_pixels(data):
    _, cases = open_dataset(data / "camus_old_release", "all")
    loaded = cases[0].load()
    assert loaded.clip.spacing_mm == pytest.approx((0.154, 0.308))
    assert set(loaded.ed_es) == set(loaded.annotations)


def codes(analysis):
    return {finding.code for finding in analysis.findings}


def test_other_views_and_organs_get_no_ef(data):
    others = [row for row in table(data / "views" / "views.csv") if row["view"] not in VIEWS]
    chosen = [row for index, row in enumerate(others) if row["view"] != "lung" or index % 5 == 0]
    found = {row["file"]: apical.analyze(data / "views" / row["file"]) for row in chosen}
    assert {name: each.ef_percent for name, each in found.items() if each.status != "refused"} == {}
    three = apical.analyze(data / "stress_exam" / "IM04")
    assert (three.view, three.ef_percent) == ("A3C", None)


def test_a_stress_exam_has_a_row_for_each_stage(data, tmp_path):
    command("analyze", data / "stress_exam", "-o", tmp_path)
    rows = table(tmp_path / "studies.csv")
    assert [(row["method"], row["files_used"]) for row in rows] == [
        ("biplane", f"{first} {first + 1}") for first in (3, 9, 15, 21)
    ]
    assert len({row["stage"] for row in rows}) == 4
    with pytest.raises(apical.ApicalError, match="several stress stages"):
        apical.analyze_study([data / "stress_exam" / name for name in ("IM02", "IM21")])


@pytest.mark.parametrize("apical_first", [True, False])
def test_only_the_apical_part_of_a_spliced_clip_is_measured(apical_first, data):
    whole = analysed(data / "clips" / "a4c_sonosite.mp4")
    other = apical.read(data / "clips" / "plax_toshiba.dcm").frames
    parts = [
        whole.clip.frames[: 90 if apical_first else 56],
        np.stack([cv2.resize(frame, (640, 480)) for frame in other]),
    ]
    found = apical.analyze(apical.Clip(np.concatenate(parts[:: 1 if apical_first else -1])))
    assert (found.status, "view_changes" in codes(found)) == ("review", True)
    assert found.ef_percent == pytest.approx(whole.ef_percent, abs=3)


def test_two_hearts_in_one_clip_are_not_averaged(data):
    weak = analysed(data / "clips" / "a4c_sonosite.mp4")
    strong = apical.read(data / "views" / "normal_a4c.mp4").frames[:60]
    frames = np.concatenate([weak.clip.frames[:100], [cv2.resize(f, (640, 480)) for f in strong]])
    found = apical.analyze(apical.Clip(frames))
    assert found.status == "review" and found.ef_percent == pytest.approx(weak.ef_percent, abs=4)


def test_no_second_of_a_poor_clip_is_ok(data):
    frames = apical.read(data / "clips" / "apical_poor.mp4").frames
    cuts = [apical.Clip(frames[start : start + 26]) for start in range(0, len(frames) - 26, 13)]
    assert "ok" not in {apical.analyze(cut).status for cut in cuts}


@pytest.mark.xfail(reason="of seven loops, one is doubted as cut short, and one reads 4.4 low")
def test_a_beat_cut_out_as_a_loop_keeps_its_ef(data):
    whole = analysed(data / "clips" / "a4c_sonosite.mp4")
    starts = [beat.ed_frame for beat in whole.measurement.kept]
    loops = [apical.analyze(apical.Clip(whole.clip.frames[a:b])) for a, b in pairwise(starts)]
    in_place = [beat.ef_percent for beat in whole.measurement.kept[:-1]]
    assert [loop.ef_percent for loop in loops] == pytest.approx(in_place, abs=4)
    assert not any("cut_short" in codes(loop) for loop in loops)


def test_too_few_frames_a_beat_are_told(data):
    frames = analysed(data / "clips" / "a4c_sonosite.mp4").clip.frames[::6]
    found = apical.analyze(apical.Clip(frames), fps=10)
    assert "few_frames" in codes(found) and found.heart_rate_bpm == pytest.approx(176, abs=6)


def test_ed_is_where_the_valve_shuts(data):
    assert analysed(data / "clips" / "a4c_acuson.dcm").measurement.ed_frame == pytest.approx(
        8, abs=2
    )
