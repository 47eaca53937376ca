"""RNMF against planted factors and the textbook loop."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import apical
from apical.observe.valve import any_rank, rank_two
from apical.observe.valve.rnmf import objective
from benchmarks.textbook import sector_matrix, textbook_rnmf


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


@pytest.mark.parametrize("shape", [(3, 5), (1001, 37), (13, 2500), (45, 12_001)])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_the_compiled_passes_agree_with_numpys(shape, kind):
    """The shapes leave part tiles, and the last is split between threads."""
    rng = np.random.default_rng(0)
    H = rng.random((2, shape[1])).astype(kind)
    # Some rows are best fitted with a negative weight, which both must hold at zero.
    X = np.maximum(rng.normal(0.4, 0.4, (shape[0], 2)) @ H + rng.normal(0, 0.1, shape), 0)
    X, W = X.astype(kind), rng.random((shape[0], 2)).astype(kind)
    expected_W, found_W = W.copy(), W.copy()
    expected, found = any_rank.sweep(X, expected_W, H, 0.1), rank_two.sweep(X, found_W, H, 0.1)
    S = any_rank.sparse_term(X, W, H, 0.1)
    assert found[0] == pytest.approx(objective(X, W, H, S, 0.2), rel=1e-4)
    assert expected[0] == pytest.approx(found[0], rel=1e-4)
    np.testing.assert_allclose(found_W, expected_W, atol=2e-4)
    np.testing.assert_allclose(found[1], expected[1], rtol=2e-3)
    np.testing.assert_allclose(rank_two.sparse_term(X, W, H, 0.1), S, atol=1e-5)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_matrix_large_enough_to_compile_for_is_recovered_in_either_layout(order):
    low_rank, spikes = planted(0, 2, (16_000, 100))
    found = apical.rnmf(np.asarray(low_rank + spikes, np.float32, order=order), 2, 0.05)
    assert np.abs(found.W @ found.H - low_rank).mean() < 0.005
    assert ((found.S > 0.3) == (spikes > 0)).mean() > 0.999


def test_a_real_clip_settles_in_a_few_passes_from_any_seed(data):
    """This clip has two rival second end-members, and the worse one is slow to leave."""
    X = sector_matrix(apical.read(data / "clips" / "a4c_sonosite.mp4"))
    found = [apical.rnmf(X, seed=seed) for seed in range(3)]
    reached = [objective(X, each.W, each.H, each.S, 0.2) for each in found]
    assert max(each.iterations for each in found) <= 5
    assert max(reached) < 1.01 * min(reached)
