"""OSA's parts against their equations, and the exported graph against PyTorch."""

import numpy as np
import pytest
import torch

from apical.observe.ventricle.card import BUNDLED
from apical.observe.ventricle.model import load_model
from apical.training.checkpoint import load_network
from apical.training.export import SCORE_STEPS, export_model
from apical.training.losses import fold_unknown
from apical.training.network import OSA
from apical.training.recipe import PRESETS
from apical.training.state import delta_rule, newton_schulz, update_state


def test_newton_schulz_gives_the_polar_factor():
    matrix = torch.randn(48, 32, generator=torch.manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    torch.testing.assert_close(newton_schulz(matrix), left @ right, atol=0.01, rtol=0)


def test_the_update_is_the_gated_delta_rule():
    torch.manual_seed(0)
    state, key, value = torch.randn(6, 4), torch.randn(4, 1), torch.randn(6, 1)
    keep, write = delta_rule(key @ key.T, value @ key.T, torch.tensor(0.9), torch.tensor(0.3))
    expected = 0.9 * (state - 0.3 * state @ key @ key.T) + 0.3 * value @ key.T
    torch.testing.assert_close(update_state(state, keep, write, osu=False), expected)


def test_the_state_stays_orthonormal_over_2000_frames(demo):
    model, state, worst = load_model(), None, 0
    images = np.ascontiguousarray(demo.frames[:20, 24:216, 110:238])
    for _ in range(100):
        state = model.run(images, state).state
        worst = max(worst, np.abs(state.T @ state - np.eye(state.shape[1])).max())
    assert worst < 1e-3


def test_a_structure_that_nobody_drew_is_not_background():
    as_atrium = torch.tensor([0.0, 0.2, 0, 0.8]).reshape(1, 4, 1, 1)
    folded = fold_unknown(as_atrium, torch.tensor([[1.0, 1, 0, 0]]))
    torch.testing.assert_close(folded.flatten(), torch.tensor([0.8, 0.2, 0, 0]))


@pytest.mark.parametrize(("precision", "steps_off"), [("float32", 0.3), ("int8", 3)])
def test_pytorch_and_onnx_agree(precision, steps_off, demo, tmp_path):
    network, images = load_network(), np.ascontiguousarray(demo.frames[:12, 24:216, 110:238])
    if precision == "float32":
        export_model(network, tmp_path, {})
    scores = load_model(tmp_path if precision == "float32" else None).run(images).scores
    with torch.no_grad():
        logits = network(torch.from_numpy(images)[None], torch.arange(8).flip(0)).logits
    expected = ((logits - logits.amax(1, keepdim=True)) * SCORE_STEPS + 255).clamp(min=0).numpy()
    assert (scores.argmax(1) == expected.argmax(1)).mean() > 0.99
    assert np.abs(scores - expected).mean() < steps_off


def test_the_bundled_model_is_sized_for_a_cpu():
    assert 1e6 < sum(each.numel() for each in load_network().parameters()) < 3e6
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) < 10e6


def test_the_papers_preset_runs_at_its_size():
    recipe = PRESETS["paper"]
    network = OSA(recipe.architecture, recipe.preprocessing).eval()
    with torch.no_grad():
        logits = network(torch.zeros(1, 2, 256, 256, dtype=torch.uint8), torch.arange(1)).logits
    assert logits.shape == (2, 4, 128, 128)
    assert sum(each.numel() for each in network.encoder.parameters()) == pytest.approx(
        23.5e6, rel=0.01
    )
