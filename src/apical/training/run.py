"""From a data set's folder to a model folder."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from apical.core.arrays import Array, spread_indices
from apical.core.atomic import write_bytes
from apical.core.errors import ApicalError
from apical.observe.ventricle.card import CARD, VIEW_GRAPH, Card, read_card
from apical.observe.ventricle.model import load_model
from apical.training.calibration import FEWEST_PATIENTS, calibrate
from apical.training.checkpoint import CHECKPOINT, load_network
from apical.training.datasets.check import checked_map
from apical.training.datasets.layouts import open_dataset
from apical.training.examples import Example, prepare_example
from apical.training.export import export_model, update_card
from apical.training.network import OSA
from apical.training.recipe import Recipe
from apical.training.sampling import Sampler
from apical.training.trainer import Trainer, training_device

_CALIBRATION_BATCHES, _MOST_VALIDATION_CLIPS = 24, 400


def train(
    dataset: Path,
    folder: Path,
    recipe: Recipe,
    *,
    device: str = "auto",
    workers: int = 0,
    snapshots: bool = False,
    int8: bool = True,
    progress: Callable[[str, int, int], None] = lambda *_: None,
) -> Trainer:
    """Check the training patients' data, train on them or resume, export, and set the levels."""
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
        trainer.fit(
            examples,
            workers=workers,
            snapshots=snapshots,
            progress=lambda step, loss: progress(f"Training, loss {loss:.3f}", step, recipe.steps),
        )
    if trainer.rank == 0:
        record = {
            **{key: value for key, value in asdict(recipe).items() if not isinstance(value, dict)},
            "loss": asdict(recipe.loss),
            "start_from": read_card(recipe.start_from).sha256 if recipe.start_from else None,
            "teacher": read_card(recipe.teacher).sha256 if recipe.teacher else None,
            "blend_with": read_card(recipe.blend_with).sha256 if recipe.blend_with else None,
            "layout": layout,
            "patients": len({case.patient for case in cases}),
            "clips": len(cases),
        }
        calibration = _calibration(examples, recipe) if int8 else None
        export_model(_blended(trainer.average, recipe), folder, record, calibration)
        _inherit(read_card(recipe.start_from), folder)
        set_levels(dataset, folder, progress)
    return trainer


def set_levels(dataset: Path, folder: Path, progress: Callable[[str, int, int], None]) -> None:
    """Calibrate a model on the data set's validation patients, if it has enough of them."""
    cases = [case for case in open_dataset(dataset, "all")[1] if case.split == "validation"]
    if len({case.patient for case in cases}) >= FEWEST_PATIENTS:
        some = [cases[index] for index in spread_indices(len(cases), _MOST_VALIDATION_CLIPS)]
        update_card(folder, levels=asdict(calibrate(load_model(folder), some, progress)))


def _blended(network: OSA, recipe: Recipe) -> OSA:
    if recipe.blend_with is None:
        return network
    blended, ancestor = deepcopy(network).cpu(), load_network(recipe.blend_with).state_dict()
    for name, values in blended.state_dict().items():
        if name in ancestor and values.shape != ancestor[name].shape:
            raise ApicalError("blend_with names a model of another shape; give an ancestor")
        if name in ancestor and values.is_floating_point():
            values.lerp_(ancestor[name], recipe.blend)
    return blended


def _inherit(start: Card, folder: Path) -> None:
    """Give a new model the view network of the one that it started from, and its levels for now."""
    write_bytes(folder / VIEW_GRAPH, start.views.path.read_bytes())
    update_card(folder, views=start.views.stored, levels=asdict(replace(start.levels, patients=0)))


def _digest(examples: Sequence[Example]) -> str:
    """A checksum of the labels, so that a run is only resumed on its own data."""
    digest = hashlib.sha256()
    for example in examples:
        for labels in example.soft_labels:
            digest.update(b"" if labels is None else labels.tobytes())
    return digest.hexdigest()


def _calibration(examples: Sequence[Example], recipe: Recipe) -> Iterator[Array]:
    sampler = Sampler(examples, recipe.preprocessing, 16, (recipe.seed,))
    for step in range(_CALIBRATION_BATCHES):
        yield np.concatenate(list(sampler[step][0].images))
