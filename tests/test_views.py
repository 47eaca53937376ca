"""Naming an exam's views together, and what a three-chamber view gives."""

from functools import cache
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st

import apical
from apical.assess.clip import assess
from apical.assess.study import combine
from apical.assess.views import ViewEvidence, name_views
from apical.core.corrections import Corrections
from apical.core.values import ClipValues, StudyValues
from apical.core.views import view_named
from apical.measure.curves import frame_table, main_curve
from apical.measure.quantities import CLIP_QUANTITIES, STUDY_QUANTITIES
from tests.hearts import given, heart

PLAIN, UNSURE, OUTFLOW = 0.15, 1.0, 10.0


def look(kind, outflow=PLAIN, **more):
    """`4` and `2` look like those views, and `m4` and `m2` like their mirror images."""
    return ViewEvidence(0.999 if "4" in kind else 0.001, outflow, "m" in kind, **more)


def named(*clips):
    return [f"{each.view}{'?' * each.doubted}" for each in name_views(clips)]


@pytest.mark.parametrize(
    ("clips", "views"),
    [
        ([look("4")], "A4C"),
        ([look("2")], "A2C"),
        ([look("m4")], "A4C?"),
        ([look("m4", UNSURE * 2)], "A3C"),
        ([look("m2", OUTFLOW)], "A3C"),
        ([look("2", OUTFLOW * 3)], "A3C"),
        ([look("4", OUTFLOW * 9)], "None?"),
        ([look("4"), look("2"), look("m4")], "A4C A2C A3C"),
        ([look("m4"), look("2")], "A4C? A2C"),
        ([look("m4", UNSURE), look("m2")], "A4C? A2C?"),
        ([look("m4"), look("m2"), look("4", OUTFLOW)], "A4C? A2C? A3C"),
        ([look("m4"), look("2"), look("m4", OUTFLOW)], "A4C? A2C A3C"),
        ([look("m4", mirroring=False)], "A3C"),
        ([look("m4", UNSURE, mirroring=True)], "A4C"),
        ([look(k, mirroring=True) for k in ("m4", "m2", "4")], "A4C A2C A3C"),
        ([look("4"), look("m4", named="A4C")], "A4C A4C?"),
        ([look("4", named="A2C")], "A2C"),
    ],
)
def test_an_exams_views(clips, views):
    for order in permutations(range(len(clips))):
        assert named(*(clips[at] for at in order)) == [views.split()[at] for at in order]


RATIOS = st.floats(PLAIN, 100)


@for_all(RATIOS, st.lists(RATIOS, min_size=1, max_size=40), st.lists(RATIOS, max_size=5))
def test_a_mirrored_look_beside_a_plain_one_is_never_a_plane(plain, mirrored, twos):
    clips = [look("4", plain), *(look("2", each) for each in twos)]
    found = name_views([*clips, *(look("m4", each) for each in mirrored)])
    assert {each.view for each in found[len(clips) :]} == {"A3C"}


@for_all(st.lists(st.builds(look, st.sampled_from(["4", "2", "m4", "m2"]), RATIOS), max_size=6))
def test_a_mirrored_a4c_is_never_beyond_doubt_unless_the_laboratory_says_so(clips):
    for clip, naming in zip(clips, name_views(clips), strict=True):
        assert naming.doubted or not (clip.mirrored and naming.view == "A4C")


def three(**changes):
    return heart(**{"efs": (40, 40, 40), "view": "outflow", "mirrored": 8.0} | changes)


def test_a_three_chamber_view_has_strain_and_no_ef_or_volume():
    found = assess(three())
    assert (found.status, found.view) == ("ok", "A3C")
    for values in (found.measurement, *found.measurement.beats):
        assert values.strain_percent < -10 and values.mapse_mm > 5 and values.heart_rate_bpm
        told = {name for name, value in values.as_dict().items() if value is not None}
        assert not [name for name in told if name.startswith(("ef_", "la_")) or "_ml" in name]
    table = frame_table(found.tracing)
    assert np.isnan([table["volume_ml"], table["volume_percent"]]).all()
    assert main_curve(found.tracing).title == "Area, cm²"


@pytest.mark.parametrize(("mirrored", "first"), [(8.0, "anteroseptal"), (-8.0, "inferolateral")])
def test_its_walls_are_named_by_the_side_of_the_screen(mirrored, first):
    seen = three(mirrored=mirrored, view="A4C" if mirrored > 0 else "A2C")
    seen.outlines[8:16, 0, 0] -= 4
    found = assess(seen, Corrections(view="A3C"))
    assert next(iter(found.wall_seen)) == f"basal {first}"
    values = found.measurement
    assert (values.mapse_septal_mm > values.mapse_lateral_mm) == (first == "anteroseptal")


@cache
def planes():
    return given("a", heart()), given("b", heart(view="A2C"))


def test_a_study_has_each_views_strain_and_its_ef_from_two():
    two, study = combine(planes()), combine([*planes(), given("c", three(view="A4C"))])
    assert (study.status, study.clips_used, study.a3c_clips_used) == ("ok", ("a", "b"), ("c",))
    assert study.values == two.values and two.strain_three_view_percent is None
    each = study.a4c_strain_percent, study.a2c_strain_percent, study.a3c_strain_percent
    assert study.strain_percent == pytest.approx(np.mean(each[:2]))
    assert study.strain_three_view_percent == pytest.approx(np.mean(each))
    assert assess(three(view="A4C"), None, study.namings["c"]).view == "A3C"


def test_a_rejected_a4c_still_says_what_its_neighbour_is():
    study = combine([given("a", heart(), decision="rejected"), given("c", three(view="A4C"))])
    assert (study.ef_percent, study.a3c_clip_id) == (None, "c")


def test_a_readers_choice_of_view_stands():
    study = combine([*planes(), given("c", three(efs=(55, 55, 55)), view="A4C")])
    assert (study.status, study.clips_used) == ("ok", ("a", "c", "b"))


@pytest.mark.parametrize(
    "stage", ["Peak", "Low dose", "2", "Post-exercise", "Pre-peak", "Recovery"]
)
def test_there_is_no_band_under_stress(stage):
    assert combine(planes(), stage=stage).ase_band is None


@pytest.mark.parametrize(
    "stage", [None, "Baseline", "REST", "Resting state", "Pre-exercise", "pre"]
)
def test_there_is_a_band_at_rest(stage):
    assert combine(planes(), stage=stage).ase_band == "normal"


@pytest.mark.parametrize(
    "name", ["A3C", "3ch", "apical three-chamber", "APLAX", "Apical long axis"]
)
def test_the_three_chamber_view_is_known_by_its_usual_names(name):
    assert view_named(name) == "A3C"


@pytest.mark.parametrize("name", ["PLAX", "A5C", "long axis"])
def test_other_views_are_not_taken_for_it(name):
    with pytest.raises(apical.ApicalError, match="expected"):
        view_named(name)


@pytest.mark.parametrize(
    ("holder", "quantities"), [(ClipValues, CLIP_QUANTITIES), (StudyValues, STUDY_QUANTITIES)]
)
def test_every_quantity_is_a_typed_attribute(holder, quantities):
    assert {name for name in dir(holder) if name[0] != "_"} == {each.name for each in quantities}


@cache
def rest_clip(data, name):
    return apical.read(data / "rest_exam" / f"{name}.mp4").supplied(spacing_mm=(0.309, 0.309))


def rest_exam(data, flipped, **settings):
    clips = [rest_clip(data, name) for name in ("a4c", "a2c", "a3c")]
    for at in flipped:
        clips[at] = apical.Clip(clips[at].frames[:, :, ::-1], spacing_mm=clips[at].spacing_mm)
    return apical.analyze_study(clips, **settings)


@pytest.mark.parametrize(
    ("mirrored", "setting", "status"),
    [
        ((), None, "ok"),
        ((0,), None, "review"),
        ((0, 1, 2), None, "review"),
        ((0, 1, 2), True, "ok"),
    ],
)
def test_a_real_exam_gets_its_ef_from_the_two_planes(mirrored, setting, status, data):
    study = rest_exam(data, mirrored, mirrored=setting)
    assert (study.status, study.method) == (status, "biplane")
    assert (study.clips_used, study.a3c_clips_used) == (("0", "1"), ("2",))
    assert -30 < study.strain_three_view_percent < -12


def test_a_real_three_chamber_loop_alone_has_its_leaflets_and_no_ef(data):
    found = apical.analyze(rest_clip(data, "a3c"))
    assert (found.view, found.ef_percent, found.edv_ml) == ("A3C", None, None)
    assert found.strain_percent < -12 and found.tracing.walls[0] == "anteroseptal"
    anterior, posterior = np.nanmedian(found.valve.leaflets[:, :, 0, 1], axis=0)
    assert anterior > posterior


@pytest.mark.parametrize("turns", [1, 3])
def test_a_clip_that_was_turned_on_its_side_is_not_mirrored(turns, demo):
    found = apical.analyze(apical.Clip(np.rot90(demo.frames, turns, (1, 2))))
    assert (found.view, found.observation.mirrored < 0) == ("A4C", True)


def test_an_atrium_that_passes_in_the_odd_beat_gives_no_emptying(data):
    found = apical.analyze(data / "views" / "normal_a4c.mp4")
    assert found.status == "ok" and found.la_emptying_percent is None
    assert any("no atrial" in note for note in found.notes)
