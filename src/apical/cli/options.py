"""Options that several subcommands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Model = Annotated[
    Path | None, Option(help="A folder that `apical train` wrote. [default: the bundled model]")
]
Device = Annotated[Literal["cpu", "cuda"], Option(help="cuda needs onnxruntime-gpu.")]
Results = Annotated[Path, Argument(help="A folder that `apical analyze` or `apical share` wrote.")]
Dataset = Annotated[
    Path,
    Argument(help="CAMUS, EchoNet-Dynamic, a folder of labelled clips, or reviewed results."),
]
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")]
Browser = Annotated[bool, Option(help="Open the page at once.")]
Reader = Annotated[str | None, Option(help="The name to record with each change.")]
