"""`apical train-screen`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from apical.cli.options import Dataset
from apical.cli.progress import progress_bar
from apical.cli.train import check_extra


def train_screen(
    dataset: Dataset,
    fonts: Annotated[Path, Option(help="A folder of .ttf or .otf fonts, at any depth.")],
    out: Annotated[Path, Option("--out", "-o", help="The folder for the weights.")],
    table: Annotated[
        Path | None, Option(help="More tissue: a CSV of clips, as for train-views.")
    ] = None,
    clip: Annotated[
        list[Path] | None, Option(help="More tissue: a clip with no lettering in its fan.")
    ] = None,
    only: Annotated[Literal["fan", "ink"] | None, Option(help="Train one of the two.")] = None,
    steps: Annotated[int, Option(min=1, help="Batches to train each on.")] = 16_000,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Train the networks that find the fan and the lettering. They go on from any in the folder."""
    check_extra()

    from apical.cine.screen.networks import WEIGHTS
    from apical.training.screen import run

    with progress_bar() as show:
        names = [only] if only else list(run.LESSONS)
        run.train_screen(
            dataset,
            fonts,
            out,
            names,
            table=table,
            clips=clip or [],
            steps=steps,
            seed=seed,
            progress=show,
        )
    print(f"Trained for {steps:,} steps. To use the weights, copy them into {WEIGHTS}")
