"""Volumes, strain and excursion against analytic shapes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apical.core.measurement import Span, Tracing
from apical.measure.annulus import ef_from_displacement
from apical.measure.curves import frame_table
from apical.measure.disks import biplane_volumes, fit_disks
from apical.measure.outline import crosses_itself, rasterise, trace
from apical.measure.summary import measure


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
    found = measure(Tracing(outlines, (Span(0, 1),), None, (1, 1), True))[0]
    assert found.edv_ml == pytest.approx(2 / 3 * np.pi * 25**2 * 90 / 1000, rel=0.005)
    assert found.ef_percent == pytest.approx(100 * (1 - 19**2 * 78 / (25**2 * 90)), abs=0.1)
    assert found.ef_area_percent == pytest.approx(100 * (1 - 19 * 78 / (25 * 90)), abs=0.1)
    assert (found.mapse_mm, found.mapse_percent) == pytest.approx((12, 100 * 12 / 90))
    unscaled = measure(Tracing(outlines, (Span(0, 1),), None, (1, 1), False))[0]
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


def test_rasterising_takes_the_pixels_whose_centres_are_inside():
    square = np.array([(1.5, 1.5), (1.5, 5.5), (4.5, 5.5), (4.5, 1.5)])
    np.testing.assert_array_equal(np.argwhere(rasterise(square, (8, 8)))[[0, -1]], [(2, 2), (4, 5)])
    assert rasterise(square, (8, 8)).sum() == 12


def test_strain_annulus_and_atrium_of_planted_shapes():
    # Half circles have lengths, areas and volumes that are known exactly.
    outlines = np.stack([dome(40, 40), dome(32, 32)])
    atria = np.stack([dome(-32, 8), dome(-40, 10)])
    tracing = Tracing(outlines, (Span(0, 1),), np.array([0, 0.3]), (1, 1), True, atria)
    found, table = measure(tracing)[0], frame_table(tracing)
    assert found.strain_percent == pytest.approx(-20)
    assert (found.annulus_ed_mm, found.annulus_es_mm) == pytest.approx((80, 64))
    assert found.la_emptying_percent == pytest.approx(100 * (1 - 0.8**3), abs=1)
    assert table["strain_percent"] == pytest.approx([0, -20])
    assert table["area_cm2"] == pytest.approx(np.pi / 2 * np.array([16, 10.24]), rel=0.002)
    assert table["atrial_area_cm2"] == pytest.approx(np.pi / 2 * np.array([2.56, 4]), rel=0.002)
    assert table["phase"].tolist() == ["ED", "ES"]
    unscaled = frame_table(replace(tracing, calibrated=False))
    assert np.isnan(unscaled["volume_ml"]).all()
    assert unscaled["area_percent"] == pytest.approx([100, 64])


@given(st.lists(st.tuples(st.floats(60, 100), st.floats(15, 30)), min_size=1, max_size=5))
def test_the_mean_of_several_beats_has_their_mean_volume(shapes):
    outlines = np.stack([dome(*shape) for shape in shapes for _ in range(2)])
    spans = tuple(Span(2 * at, 2 * at + 1) for at in range(len(shapes)))
    found = measure(Tracing(outlines, spans, None, (1, 1), True))[0]
    assert found.edv_ml == pytest.approx(np.mean([beat.edv_ml for beat in found.beats]))


def test_an_outline_that_crosses_itself_is_told():
    outline = dome(90, 25)
    assert not crosses_itself(outline)
    outline[8:14, 1] += 70
    assert crosses_itself(outline)
