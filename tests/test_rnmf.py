"""RNMF against planted factors and the textbook loop."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import apical
from apical.valve.rnmf import objective
from benchmarks.textbook import textbook_rnmf


def planted(seed, rank, shape=(400, 40)):
    rng = np.random.default_rng(seed)
    low_rank = rng.random((shape[0], rank)) @ rng.random((rank, shape[1])) / rank
    spikes = (rng.random(shape) < 0.02) * 0.9
    return low_rank, spikes


@pytest.mark.parametrize("init", ["nmf", "random"])
@pytest.mark.parametrize("rank", [1, 2, 4])
def test_planted_factors_and_spikes_are_recovered(rank, init):
    low_rank, spikes = planted(rank, rank)
    found = apical.rnmf(
        low_rank + spikes, rank, 0.05, init=init, tolerance=1e-6, max_iterations=500
    )
    assert np.abs(found.W @ found.H - low_rank).mean() < 0.01
    assert ((found.S > 0.3) == (spikes > 0)).mean() > 0.999


@given(
    seed=st.integers(0, 999),
    rank=st.integers(1, 3),
    sparsity=st.sampled_from([0.05, 0.2, 1.0]),
    kind=st.sampled_from([np.float32, np.float64]),
)
def test_the_objective_is_no_higher_than_the_textbooks(seed, rank, sparsity, kind):
    X = sum(planted(seed, 5)).astype(kind)
    found = apical.rnmf(X, rank, sparsity, tolerance=1e-5)
    assert min(found.W.min(), found.H.min(), found.S.min()) >= 0
    textbook = objective(X, *textbook_rnmf(X, rank, sparsity), sparsity)
    assert objective(X, found.W, found.H, found.S, sparsity) <= textbook * 1.001


def test_it_is_repeatable_and_leaves_its_input_alone():
    X = sum(planted(0, 2)).astype(np.float32)
    before = X.copy()
    one, other = (apical.rnmf(X, init="random") for _ in range(2))
    np.testing.assert_array_equal(one.H, other.H)
    np.testing.assert_array_equal(X, before)


def test_a_black_clip_gives_zeros():
    found = apical.rnmf(np.zeros((30, 8), np.float32))
    assert not (found.W @ found.H).any() and not found.S.any()


@pytest.mark.parametrize(
    ("value", "cause"), [(-1, "negative"), (np.nan, "finite"), (np.inf, "finite")]
)
def test_bad_values_are_named(value, cause):
    X = np.ones((20, 10), np.float32)
    X[7, 3] = value
    with pytest.raises(apical.ApicalError, match=cause):
        apical.rnmf(X)
