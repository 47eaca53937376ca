"""From a data set's folder to a model folder."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from apical.core.arrays import Array
from apical.core.errors import ApicalError
from apical.datasets.check import checked_map
from apical.datasets.layouts import open_dataset
from apical.training.checkpoint import CHECKPOINT
from apical.training.examples import Example, prepare_example
from apical.training.export import export_model
from apical.training.recipe import Recipe
from apical.training.sampling import Sampler
from apical.training.trainer import Trainer, training_device
from apical.ventricle.card import CARD, read_card

_CALIBRATION_BATCHES = 24


def train(
    dataset: Path,
    folder: Path,
    recipe: Recipe,
    *,
    device: str = "auto",
    workers: int = 0,
    snapshots: bool = False,
    int8: bool = True,
    progress: Callable[[int, float], None] | None = None,
) -> Trainer:
    """Check the training patients' data, train on them or resume, and export the model."""
    if (folder / CARD).exists() and not (folder / CHECKPOINT).exists():
        raise ApicalError("the output folder already holds a model; choose another folder")
    with training_device(device) as chosen:
        layout, cases = open_dataset(dataset, "training")
        left_out = {name.strip() for name in (recipe.left_out or "").split(",")} - {""}
        if unknown := left_out - {case.patient for case in cases}:
            raise ApicalError(f"cannot leave out {min(unknown)}: it is no training patient")
        cases = [case for case in cases if case.patient not in left_out]
        examples = list(checked_map(prepare_example, cases))
        folder.mkdir(parents=True, exist_ok=True)
        trainer = Trainer(recipe, folder, _digest(examples), chosen)
        trainer.fit(examples, workers=workers, snapshots=snapshots, progress=progress)
    if trainer.rank == 0:
        record = {
            **{key: value for key, value in asdict(recipe).items() if not isinstance(value, dict)},
            "loss": asdict(recipe.loss),
            "start_from": read_card(recipe.start_from).sha256 if recipe.start_from else None,
            "teacher": read_card(recipe.teacher).sha256 if recipe.teacher else None,
            "layout": layout,
            "patients": len({case.patient for case in cases}),
            "clips": len(cases),
        }
        calibration = _calibration(examples, recipe) if int8 else None
        export_model(trainer.average, folder, record, calibration)
    return trainer


def _digest(examples: Sequence[Example]) -> str:
    """Changes when a label or the set of clips does, so that a run is resumed on its own data."""
    digest = hashlib.sha256()
    for example in examples:
        for labels in example.soft_labels:
            digest.update(b"" if labels is None else labels.tobytes())
    return digest.hexdigest()


def _calibration(examples: Sequence[Example], recipe: Recipe) -> Iterator[Array]:
    sampler = Sampler(examples, recipe.preprocessing, 16, (recipe.seed,))
    for step in range(_CALIBRATION_BATCHES):
        yield np.concatenate(list(sampler[step][0].images))
