"""Where a training step's time goes."""

from collections.abc import Iterator

from apical.training.datasets.layouts import open_dataset
from benchmarks.bench import Bench


def step(bench: Bench) -> Iterator[str]:
    """A hundred steps of the default recipe, on the CPU."""
    import torch

    from apical.training.examples import prepare_example
    from apical.training.recipe import Recipe
    from apical.training.trainer import Trainer

    cases = open_dataset(bench.data / "camus", "training")[1][:100]
    trainer = Trainer(Recipe(steps=100), bench.folder(), "", torch.device("cpu"))
    trainer.fit([prepare_example(case) for case in cases])
    yield f"{100 * trainer.network_share:.0f} % of a step is in the network"
