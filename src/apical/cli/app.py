"""The `apical` command. Each subcommand imports its work when it runs, so `--help` is quick."""

from typing import Annotated

import typer

from apical import __version__
from apical.cli.analyze import analyze, demo
from apical.cli.cohort import changes, reread
from apical.cli.evaluate import evaluate
from apical.cli.share import share
from apical.cli.train import train, train_views
from apical.cli.train_beats import train_beats
from apical.cli.train_screen import train_screen
from apical.cli.view import view

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo,
    analyze,
    view,
    changes,
    reread,
    share,
    train,
    train_views,
    train_beats,
    train_screen,
    evaluate,
):
    app.command()(command)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"apical {__version__}")
        raise typer.Exit


@app.callback()
def _apical(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    """Outline the left ventricle and mitral valve in apical echo cine, and measure EF.

    Research software, not a medical device.
    """
