"""The valve's opening and its events, on leaflets that swing as they are told to."""

import numpy as np
import pytest

from apical.measure.opening import tip_opening, valve_events

SQUARE = (1.0, 1.0)
SYSTOLE, DIASTOLE = [0] * 10, [40, 80, 60, 40, 40, 70, 70, 30]


def swinging(angles_deg, rise_px=0.0):
    """Straight leaflets, 30 and 20 long, on an annulus 50 wide that rises by `rise_px`."""
    turns = np.radians(angles_deg)[:, None]
    anterior = np.stack([-np.sin(turns), np.cos(turns)], -1) * np.linspace(0, 30, 5)[:, None]
    posterior = np.stack([-np.sin(turns), -np.cos(turns)], -1) * np.linspace(0, 20, 5)[:, None]
    leaflets = np.stack([anterior + np.array([100, 0]), posterior + np.array([100, 50])], 1)
    leaflets[..., 0] -= np.reshape(rise_px, (-1, 1, 1))
    return leaflets


def test_the_gap_is_in_the_pixels_units_and_unknown_without_both_tips():
    leaflets = swinging([0, 90, 90])
    leaflets[2, 1] = np.nan
    expected = [0, np.hypot(10 * 0.3, 50 * 0.5), np.nan]
    np.testing.assert_allclose(tip_opening(leaflets, (0.3, 0.5)), expected, atol=1e-9)


@pytest.mark.parametrize(
    "change",
    [lambda x: x, lambda x: x[:, ::-1], lambda x: x * (-1, 1), lambda x: x[..., ::-1]],
    ids=["as it is", "other order", "apex down", "on its side"],
)
def test_each_beat_opens_and_shuts_once(change):
    rise = np.tile(np.r_[np.linspace(0, 12, 10), np.linspace(12, 0, 8)], 3)
    leaflets = change(swinging((SYSTOLE + DIASTOLE) * 3, rise))
    assert valve_events(leaflets, SQUARE) == ((10, 28, 46), (18, 36))


def test_a_brief_touch_in_mid_diastole_is_no_closure():
    angles = [*SYSTOLE, 40, 80, 30, 0, 0, 50, 70, 30] * 2 + SYSTOLE
    assert valve_events(swinging(angles), SQUARE) == ((10, 28), (18, 36))


def test_nor_is_a_long_one_while_the_annulus_rests():
    angles = SYSTOLE + [40, 80, 30] + [0] * 10 + [50, 70, 30] + SYSTOLE
    rise = np.r_[np.linspace(0, 12, 10), 9, 6, [3] * 11, 2, 1, 0, np.linspace(0, 12, 10)]
    assert valve_events(swinging(angles, rise), SQUARE) == ((10,), (26,))


def test_one_stray_open_frame_does_not_split_a_systole():
    angles = DIASTOLE + [0] * 5 + [60] + [0] * 5 + DIASTOLE
    assert valve_events(swinging(angles), SQUARE) == ((19,), (8,))


def test_one_leaflet_is_enough_to_see_the_valve_open():
    leaflets = swinging(SYSTOLE + DIASTOLE + SYSTOLE)
    leaflets[10:18, 1] = np.nan
    assert valve_events(leaflets, SQUARE) == ((10,), (18,))


def test_a_closure_that_was_not_seen_is_left_out():
    leaflets = swinging(SYSTOLE + DIASTOLE + SYSTOLE)
    leaflets[16:21] = np.nan
    assert valve_events(leaflets, SQUARE) == ((10,), ())


@pytest.mark.parametrize(
    "leaflets", [swinging(SYSTOLE), swinging(DIASTOLE), swinging([0]), swinging(SYSTOLE) * np.nan]
)
@pytest.mark.filterwarnings("error")
def test_a_valve_that_does_not_change_has_no_events(leaflets):
    assert valve_events(leaflets, SQUARE) == ((), ())
