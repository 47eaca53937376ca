"""Volumes against ellipsoids, and beats against planted curves."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apical.core.measurement import Chamber, Span, Tracing
from apical.measure.annulus import ef_from_displacement
from apical.measure.beats import Rhythm, beat_rates, find_beats
from apical.measure.disks import biplane_volumes, fit_disks
from apical.measure.motion import picture_period
from apical.measure.outline import rasterise, trace
from apical.measure.quality import out_of_step
from apical.measure.summary import measure
from apical.pipeline.study import Plane, ase_band, combine


def half_ellipsoid(length, radius, tilt, pixel):
    """Labels: the cavity above the equator, and the atrium below it."""
    rows, cols = np.indices((round(170 / pixel[0]), round(170 / pixel[1])))
    down, right = rows * pixel[0] - 110.1, cols * pixel[1] - 85.2
    along = -down * np.cos(tilt) + right * np.sin(tilt)
    across = down * np.sin(tilt) + right * np.cos(tilt)
    inside = (along / np.where(along > 0, length, 40)) ** 2 + (across / radius) ** 2 < 1
    return (inside * np.where(along > 0, 1, 3)).astype(np.uint8)


def dome(length, radius, base=100.0):
    angles = np.linspace(0, np.pi, 65)
    return np.stack([base - length * np.sin(angles), 60 - radius * np.cos(angles)], 1)


@given(
    length=st.floats(60, 100),
    radius=st.floats(18, 32),
    tilt=st.floats(-0.6, 0.6),
    pixel=st.sampled_from([(0.3, 0.3), (0.154, 0.308), (0.35, 0.2)]),
)
def test_volumes_are_within_one_percent(length, radius, tilt, pixel):
    disks = fit_disks(trace(half_ellipsoid(length, radius, tilt, pixel), pixel), pixel)
    assert disks.volume == pytest.approx(2 / 3 * np.pi * radius**2 * length, rel=0.01)


def test_a_planted_beat_gives_its_values():
    outlines = np.stack([dome(90, 25), dome(78, 19, base=88)])
    found = measure(Tracing(outlines, (Span(0, 1),), None, (1, 1), True))
    assert found.edv_ml == pytest.approx(2 / 3 * np.pi * 25**2 * 90 / 1000, rel=0.005)
    assert found.ef_percent == pytest.approx(100 * (1 - 19**2 * 78 / (25**2 * 90)), abs=0.1)
    assert found.ef_area_percent == pytest.approx(100 * (1 - 19 * 78 / (25 * 90)), abs=0.1)
    assert (found.mapse_mm, found.mapse_percent) == pytest.approx((12, 100 * 12 / 90))
    unscaled = measure(Tracing(outlines, (Span(0, 1),), None, (1, 1), False))
    assert (unscaled.ef_percent, unscaled.edv_ml, unscaled.mapse_mm) == (
        found.ef_percent,
        None,
        None,
    )


def test_biplane_takes_the_longer_length_in_each_phase():
    diameters, lengths = np.full((2, 2, 20), 2.0), np.array([[10.0, 7], [9, 8]])
    np.testing.assert_allclose(biplane_volumes(diameters, lengths), np.pi * np.array([10, 8]))
    np.testing.assert_allclose(biplane_volumes(diameters, lengths, one_length=True), np.pi * 10)


@pytest.mark.parametrize(
    ("displacement", "ef"), [(11.91, 59.84), (18.18, 65.98), (17.31, 66.26), (10.97, 57.26)]
)
def test_table_3_of_the_rnmf_paper(displacement, ef):
    assert ef_from_displacement(displacement) == pytest.approx(ef, abs=0.02)


@pytest.mark.parametrize("displacement", [-3, 0.5, 22.1])
def test_equation_3_gives_no_number_outside_its_range(displacement):
    assert ef_from_displacement(displacement) is None


@given(
    bpm=st.floats(45, 150), fps=st.floats(22, 90), start=st.floats(0, 1), seed=st.integers(0, 99)
)
def test_beats_are_found_at_any_rate(bpm, fps, start, seed):
    times_s = np.arange(round(6 * 60 / bpm * fps)) / fps
    curve = 100 + 30 * np.cos(2 * np.pi * (times_s * bpm / 60 + start))
    curve += np.random.default_rng(seed).normal(0, 1, len(curve))
    spans = find_beats(curve, times_s).spans
    assert len(spans) in (5, 6)
    assert beat_rates(spans, times_s)[1] == pytest.approx(bpm, rel=0.04)
    assert all(curve[span.ed_frame] > 120 and curve[span.es_frame] < 80 for span in spans)


@pytest.mark.parametrize(("curve", "span"), [([100, 50], (0, 1)), ([50, 100], (1, 0))])
def test_one_ed_and_one_es_in_either_order_make_a_beat(curve, span):
    assert find_beats(np.array(curve, float), None).spans == (Span(*span),)


def test_ed_is_at_the_end_of_a_plateau():
    curve = np.interp(np.arange(60), [0, 4, 9, 14, 30, 50, 59], [90, 101, 97, 100, 45, 98, 99])
    assert find_beats(curve, None).spans[0].frames == pytest.approx([13, 30], abs=1)


@pytest.mark.parametrize(
    "curve",
    [
        [51, 39, 33, 37, 60, 87, 85, 78, 83, 102, 100, 97, 78, 61, 50],
        np.interp(np.arange(65), [0, 6, 28, 55, 64], [125, 145, 70, 170, 145]),
    ],
)
def test_a_lone_beat_is_the_same_played_backwards(curve):
    curve = np.array(curve, float)
    forth, back = (each[find_beats(each, None).spans[0].frames] for each in (curve, curve[::-1]))
    assert forth[1] == back[1] == curve.min()
    assert forth[0] == pytest.approx(back[0], rel=0.02)


def test_an_outline_must_keep_step_with_the_picture():
    pictures = np.tile(np.random.default_rng(0).integers(0, 255, (14, 8, 8), np.uint8), (10, 1, 1))
    beats, lost = [Span(at, at + 6) for at in range(0, 130, 14)], np.zeros(140, bool)
    assert picture_period(pictures) == 14
    assert out_of_step(pictures, Rhythm(tuple(beats)), lost) is None
    assert "does not follow" in out_of_step(pictures, Rhythm(tuple(beats[::4])), lost)


def test_a_beat_with_a_lost_outline_is_left_out():
    curve = 100 + 30 * np.cos(2 * np.pi * (np.arange(100) - 5) / 20)
    spans = find_beats(curve, None, np.isin(np.arange(100), [54, 55, 56])).spans
    assert [span.ed_frame for span in spans if span.excluded] == [45]


def test_rasterising_takes_the_pixels_whose_centres_are_inside():
    square = np.array([(1.5, 1.5), (1.5, 5.5), (4.5, 5.5), (4.5, 1.5)])
    np.testing.assert_array_equal(np.argwhere(rasterise(square, (8, 8)))[[0, -1]], [(2, 2), (4, 5)])
    assert rasterise(square, (8, 8)).sum() == 12


def plane(name, view, scale=1.0, **more):
    ventricle = tuple(Chamber(scale * size, (scale * size / 2,) * 20) for size in (80, 64))
    return Plane(name, view, ventricle, **more)


def test_a_study_uses_its_best_clips_and_says_how():
    study = combine([plane("a", "A4C", 1.1, doubt=1.2), plane("b", "A4C"), plane("c", "A2C")])
    assert (study.status, study.method, study.a4c_clip_id) == ("ok", "biplane", "b")
    assert study.edv_ml == pytest.approx(np.pi / 4 * 40**2 * 80 / 1000)
    assert study.ef_percent == pytest.approx(100 * (1 - 0.8**3))
    assert combine([plane("c", "A2C")]).method == "single-plane A2C"
    assert "foreshortened" in combine([plane("a", "A4C"), plane("c", "A2C", 0.7)]).reason


def test_a_study_with_no_scale_has_an_ef_and_no_volumes():
    study = combine([plane("a", "A4C", 3, calibrated=False), plane("c", "A2C")])
    assert (study.ef_percent, study.edv_ml) == (pytest.approx(100 * (1 - 0.8**3)), None)


@pytest.mark.parametrize(
    ("ef", "band"), [(29, "severely"), (30, "moderately"), (41, "mildly"), (53, "normal in men")]
)
def test_the_ase_bands(ef, band):
    assert ase_band(ef).startswith(band)
