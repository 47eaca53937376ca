"""`apical train`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from apical.cli.options import Dataset
from apical.cli.progress import progress_bar
from apical.core.errors import ApicalError


def train(
    dataset: Dataset,
    out: Annotated[Path, Option("--out", "-o", help="The folder for the model.")],
    preset: Annotated[
        Literal["default", "paper"], Option(help="paper is ResNet-50 at 256x256.")
    ] = "default",
    fine_tune: Annotated[
        str | None,
        Option(help="A model folder to start from, or `bundled`, as reviewed results do."),
    ] = None,
    steps: Annotated[int | None, Option(min=1, help="Batches to train on.")] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    change: Annotated[
        list[str] | None,
        Option("--set", help="Any field of the recipe, as in architecture.osu=false."),
    ] = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    workers: Annotated[int, Option(min=0, help="Processes that make batches, for a GPU.")] = 0,
    snapshots: Annotated[
        bool, Option("--snapshots", help="Save masks and feature maps along the way.")
    ] = False,
    int8: Annotated[bool, Option(help="Quantise the exported model, for speed on a CPU.")] = True,
) -> None:
    """Train or fine-tune the network on a data set. Run it again to resume."""
    check_extra()

    from apical.results.layout import holds_results
    from apical.training import run
    from apical.training.recipe import PRESETS, changed, fine_tuning

    start = fine_tune or ("bundled" if holds_results(dataset) else None)
    if start and preset != "default":
        raise ApicalError("a fine-tuned model keeps its size, so --preset does not apply")
    recipe = fine_tuning(start) if start else PRESETS[preset]
    for each in [f"steps={steps or recipe.steps}", f"seed={seed}", *(change or [])]:
        recipe = changed(recipe, each)
    with progress_bar() as show:
        trainer = run.train(
            dataset,
            out,
            recipe,
            device=device,
            workers=workers,
            snapshots=snapshots,
            int8=int8,
            progress=show,
        )
    if trainer.rank == 0:
        print(f"Trained for {recipe.steps:,} steps. Use the model with: --model {out}")


def train_views(
    dataset: Dataset,
    tables: Annotated[
        list[Path],
        Argument(help="CSVs with each clip's file, view, licence, and origin or patient."),
    ],
    model: Annotated[Path, Option(help="The folder of the model that is to learn them.")],
    pictures: Annotated[int, Option(min=64, help="Restyled pictures to learn from.")] = 32_000,
) -> None:
    """Teach a model to recognise views, and score that on each source when it is left out."""
    check_extra()

    from apical.training import view_run

    with progress_bar() as show:
        scores = view_run.train_views(dataset, tables, model, pictures=pictures, progress=show)
    print("Clips that the view network alone takes for apical, when their source is left out:")
    for score in scores:
        apical = score["apical"]
        odds = ", ".join(f"{each['view']} {each['outflow']}" for each in apical)
        parts = [f"{sum(each['passed'] for each in apical)} of {len(apical)} apical"] * bool(apical)
        parts += [f"{score['others_passed']} of {score['others']} others"] * bool(score["others"])
        print(
            f"{score['source']}: {', '.join(parts)}"
            + f"; log-odds of an outflow: {odds}" * bool(odds)
        )


def check_extra() -> None:
    if not all(find_spec(name) for name in ("torch", "onnxscript", "safetensors")):
        raise ApicalError("training needs an extra: pip install 'apical[train]'")
