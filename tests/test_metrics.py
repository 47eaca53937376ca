"""Metrics against values worked out by hand or the naive way."""

import numpy as np
import pytest

from apical.measure.metrics import overlap
from apical.measure.metrics.agreement import agreement
from apical.measure.metrics.distance import border_distances


def disc(radius):
    return np.hypot(*(np.indices((200, 200)) - 100)) <= radius


def test_overlap_of_nested_discs():
    assert overlap.dice(disc(30), disc(60)) == pytest.approx(0.4, abs=0.005)
    assert overlap.precision(disc(30), disc(60)) == 1
    assert overlap.recall(disc(30), disc(60)) == pytest.approx(0.25, abs=0.005)


def test_distances_are_in_millimetres():
    assert border_distances(disc(50), disc(60), (0.5, 0.5)) == pytest.approx((5, 5), abs=0.3)


def test_distances_match_the_naive_way():
    # No two pixels of a row touch, so every pixel is on the border.
    masks = np.random.default_rng(0).random((2, 90, 90)) < np.reshape([0.2, 0.1], (2, 1, 1))
    masks[..., ::2] = False
    ours, theirs = (np.argwhere(mask) * (0.3, 0.7) for mask in masks)
    pairs = np.linalg.norm(ours[:, None] - theirs, axis=-1)
    there, back = pairs.min(1), pairs.min(0)
    expected = np.percentile(np.r_[there, back], 95), (there.mean() + back.mean()) / 2
    assert border_distances(*masks, (0.3, 0.7)) == pytest.approx(expected)


def test_an_empty_prediction_gets_the_worst_score():
    assert overlap.dice(disc(-1), disc(60)) == 0
    assert border_distances(disc(-1), disc(60), (0.3, 0.4)).hd95 == pytest.approx(100)


def test_temporal_matching_error_sees_flicker_and_not_bias():
    truth = np.stack([disc(40)] * 3)
    assert overlap.temporal_matching_error(np.stack([disc(20)] * 3), truth) == 0
    flicker = np.stack([disc(30), disc(60), disc(30)])
    assert overlap.temporal_matching_error(flicker, truth) == pytest.approx(0.6, abs=0.005)


def test_the_window_rule_needs_more_than_65_percent():
    assert overlap.window_succeeds((0, 0, 10, 100), (0, 34, 50, 200))
    assert not overlap.window_succeeds((0, 0, 10, 100), (0, 35, 50, 200))


def test_agreement_matches_numpy_and_its_intervals_hold_the_value():
    rng = np.random.default_rng(0)
    reference = rng.normal(55, 10, 60)
    errors = rng.normal(2, 4, 60)
    found = agreement(reference + errors, reference)
    expected = np.corrcoef(reference + errors, reference)[0, 1], errors.mean(), errors.std(ddof=1)
    assert (found.r.value, found.bias.value, found.sd.value) == pytest.approx(expected)
    assert found.mae.low < np.abs(errors).mean() < found.mae.high
    assert agreement([50], [55]).r.value is None


def test_icc_and_limits_against_a_plain_analysis_of_variance():
    rng = np.random.default_rng(0)
    reference = rng.normal(55, 10, 40)
    both = np.stack([reference + rng.normal(3, 5, 40), reference], 1)
    rows, cols = 2 * both.mean(1).var(ddof=1), 40 * both.mean(0).var(ddof=1)
    rest = np.square(both - both.mean(0) - both.mean(1, keepdims=True) + both.mean()).sum() / 39
    found, errors = agreement(*both.T), both[:, 0] - both[:, 1]
    assert found.icc.value == pytest.approx((rows - rest) / (rows + rest + (cols - rest) / 20))
    assert found.upper_limit.value == pytest.approx(errors.mean() + 1.96 * errors.std(ddof=1))
    assert found.icc.low < found.icc.value < found.icc.high
