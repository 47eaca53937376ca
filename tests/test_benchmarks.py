"""The baselines are the networks that they claim to be."""

import pytest

from benchmarks.networks import BATCH, echonet_segmenter, light_unet


@pytest.mark.parametrize(
    ("build", "parameters", "output"),
    [(light_unet, 1.98e6, (4, 256, 256)), (echonet_segmenter, 39.6e6, (1, 112, 112))],
)
def test_a_baseline_has_its_published_size(build, parameters, output):
    network = build()
    assert network.parameters == pytest.approx(parameters, rel=0.005)
    assert network.runner(1)()[0].shape == (BATCH, *output)
