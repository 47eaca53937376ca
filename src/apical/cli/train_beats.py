"""`apical train-beats`."""

from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Option

from apical.cli.progress import progress_bar
from apical.core.errors import ApicalError


def train_beats(
    out: Annotated[Path, Option("--out", "-o", help="The .npz file for the weights.")],
    curves: Annotated[int, Option(min=64, help="Generated clips to learn from.")] = 150_000,
    passes: Annotated[int, Option(min=1, help="How often to go through them.")] = 6,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Fit the network that finds ED and ES to generated curves, and score it on others."""
    if not find_spec("torch"):
        raise ApicalError("training needs an extra: pip install 'apical[train]'")
    if out.suffix != ".npz" or not out.parent.is_dir():
        raise ApicalError(f"expected the name of an .npz file in an existing folder, found {out}")

    from apical.training.beats import cases, fitting, scoring

    with progress_bar() as show:
        weights = fitting.fit(curves, passes, seed, show)
    fitting.save(weights, out)
    unseen = islice(cases.cases(seed + 1), 200 + curves // 30)
    print(f"A beat must reach a sureness of {weights['level']:.2f}. On other generated clips:")
    print(*scoring.summary(scoring.outcomes(unseen, weights)), sep="\n")
