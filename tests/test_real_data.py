"""The real clips and CAMUS's validation patients."""

from functools import cache

import pytest

import apical
from apical.datasets.layouts import open_dataset
from apical.evaluation.run import evaluate_model
from apical.metrics.overlap import share_inside, window_succeeds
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
    assert "timing" in rows["a4c_acuson.dcm"]["reason"]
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
    after = apical.analyze(CHANGES[change](before.clip))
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
    assert found["overlap"]["cavity"]["all"]["dice"] >= 0.935
    assert found["agreement"]["annular excursion, mm"]["mae"]["value"] <= 1.0
    assert found["views_right"] >= 98
    assert found["statuses"].get("refused", 0) <= 2


def test_the_older_camus_release_has_non_square_pixels(data):
    _, cases = open_dataset(data / "camus_old_release", "all")
    loaded = cases[0].load()
    assert loaded.clip.spacing_mm == pytest.approx((0.154, 0.308))
    assert set(loaded.ed_es) == set(loaded.annotations)
