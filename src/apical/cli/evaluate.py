"""`apical evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from apical.cli.options import Dataset, Device, Model
from apical.cli.progress import progress_bar


def evaluate(
    dataset: Dataset,
    split: Annotated[str, Option(help="training, validation, testing or all.")] = "validation",
    patient: Annotated[list[str] | None, Option(help="Only this patient; may be repeated.")] = None,
    out: Annotated[Path, Option("--out", "-o", help="The folder for the tables and plots.")] = Path(
        "apical-evaluation"
    ),
    degrade: Annotated[
        Literal["clutter", "shadow", "haze", "dropout"] | None,
        Option(help="Simulate this in every clip."),
    ] = None,
    model: Model = None,
    device: Device = "cpu",
) -> None:
    """Score a model against a data set's labels."""
    from apical.training.evaluation.run import evaluate_model
    from apical.training.evaluation.text import as_text

    with progress_bar() as progress:
        summary = evaluate_model(
            dataset,
            out,
            split=split,
            patients=patient,
            model=model,
            device=device,
            degradation=degrade,
            progress=progress,
        )
    print(as_text(summary))
