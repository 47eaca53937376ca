"""`apical changes` and `apical reread`."""

from typing import Annotated

from typer import BadParameter, Option

from apical.cli.options import Browser, Port, Reader, Results
from apical.cli.progress import progress_bar, say
from apical.cli.view import view
from apical.core.errors import ApicalError


def changes(
    results: Results,
    detectable: Annotated[
        list[str] | None,
        Option(
            metavar="QUANTITY=SIZE",
            help="Your laboratory's own smallest detectable change, such as ef=8. It is "
            "remembered, until ef=default. Give it again for strain, edv, esv or la_volume.",
        ),
    ] = None,
) -> None:
    """Bring changes.csv, the flow chart and the methods up to date, and sum them up."""
    from apical.core.table import number
    from apical.results.methods import counted
    from apical.run.opening import open_results

    figures = {}
    for text in detectable or ():
        name, _, size = (part.strip() for part in text.lower().partition("="))
        try:
            figures[name] = None if size == "default" else number(size)
        except ApicalError:
            raise BadParameter("expected a form like ef=8", param_hint="--detectable") from None
    with progress_bar() as progress:
        opened = open_results(results, say=say, progress=progress)
    opened.set_detectable(**figures)
    rows = opened.changes()
    compared = [row for row in rows if row["status"] != "refused"]
    print(
        f"{counted(len(compared), 'changes')}: "
        f"{sum(bool(row['beyond_noise']) for row in compared):,} beyond noise, "
        f"{sum(row['status'] == 'review' for row in compared):,} for review. "
        f"{counted(len(rows) - len(compared), 'other studies')} could not be compared.\n"
        "See changes.csv, patients.html, flow.svg and methods.md."
    )


def reread(
    results: Results,
    sample: Annotated[int, Option(min=1, help="How many studies to draw.")],
    seed: Annotated[int, Option(help="The same seed draws the same studies.")] = 0,
    reader: Reader = None,
    serve: Annotated[bool, Option(help="Open the viewer on the sample.")] = True,
    port: Port = 0,
    browser: Browser = True,
) -> None:
    """Read a random sample again, blinded. Run the same command again to resume.

    The first read stays the result. reproducibility.csv follows when the viewer is stopped.
    """
    from apical.run.opening import open_results

    with progress_bar() as progress:
        first = open_results(results, say=say, progress=progress)
    second = first.second_read(sample, seed=seed, reader=reader)
    print(f"The blinded sample is in {second.folder.relative_to(first.folder).as_posix()}.")
    try:
        if serve:
            view(second.folder, port, browser, reader)
    finally:
        first.write()
