"""`apical share`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from apical.cli.options import Results
from apical.cli.progress import progress_bar, say


def share(
    results: Results,
    out: Annotated[Path, Option("--out", "-o", help="A new folder for the copy.")],
) -> None:
    """Write a copy of the results that names nobody, and opens in the viewer."""
    from apical.run.opening import open_results
    from apical.run.share import share

    with progress_bar() as progress:
        share(open_results(results, say=say, progress=progress), out, progress)
    print(
        "The copy has no paths, names, IDs, dates of exams or manifest text. Its `file` and "
        "`clip_id` match yours.\nPictures are blanked automatically, so look at them first."
    )
