"""`apical analyze` and `apical demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Exit, Option

from apical.cli.options import Device, Model
from apical.cli.progress import progress_bar, say
from apical.core.errors import ApicalError
from apical.core.headline import headline
from apical.core.settings import MEASURED
from apical.core.views import view_named

if TYPE_CHECKING:
    from apical.run.batch import Summary
    from apical.run.options import Options

Out = Annotated[Path, Option("--out", "-o", help="The folder for the results.")]


def analyze(
    out: Out,
    inputs: Annotated[
        list[Path] | None,
        Argument(
            help="Files, folders, zip archives or a DICOMDIR.", metavar="INPUT...", readable=False
        ),
    ] = None,
    view: Annotated[
        str | None, Option(help="A4C, A2C or A3C, in place of the model's choice.")
    ] = None,
    mirrored: Annotated[
        bool | None, Option(help="Whether this laboratory shows the left ventricle on the left.")
    ] = None,
    spacing: Annotated[
        str | None, Option(help="Millimetres a pixel, or ROWxCOLUMN, for files with no scale.")
    ] = None,
    fps: Annotated[float | None, Option(help="Frames a second, for files with no timing.")] = None,
    manifest: Annotated[
        Path | None, Option(help="A CSV with file, study, view, spacing, fps and reference EF.")
    ] = None,
    no_manifest: Annotated[
        bool, Option("--no-manifest", help="Forget what an earlier manifest said of these inputs.")
    ] = False,
    study_by: Annotated[
        Literal["dicom", "folder"] | None,
        Option(help="folder makes one study of each folder's clips."),
    ] = None,
    frames: Annotated[
        bool | None,
        Option(
            help="Read a folder of numbered pictures, or of one-frame DICOM files, as one clip."
        ),
    ] = None,
    unsupervised: Annotated[
        bool | None, Option(help="Use robust NMF alone, and no trained model.")
    ] = None,
    forget_settings: Annotated[
        bool,
        Option(
            "--forget-settings",
            help="Forget the model, and the view, scale and other settings given for these inputs.",
        ),
    ] = False,
    video: Annotated[bool | None, Option(help="Also write an MP4 with the overlays.")] = None,
    decomposition: Annotated[
        bool | None, Option(help="Also write an MP4 of myocardium, valve and noise.")
    ] = None,
    dicom_sr: Annotated[
        bool | None, Option(help="Also write DICOM reports, with the patient's identity.")
    ] = None,
    identify: Annotated[
        bool, Option("--identify", help="Add patient ID, date and accession to the tables.")
    ] = False,
    model: Model = None,
    device: Device = "cpu",
    workers: Annotated[int | None, Option(min=1, help="Cores to use. [default: all]")] = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
    timeout: Annotated[float, Option(min=1, help="Seconds allowed for one clip.")] = 900,
) -> None:
    """Measure every apical cine in some files and folders. Run it again to resume.

    The output folder remembers settings and outputs, but not --identify, until told otherwise.
    """
    from importlib.util import find_spec

    from apical.results.files import Given
    from apical.results.ledger import Choices
    from apical.run.manifest import parse_spacing
    from apical.run.options import Options

    if not inputs and not manifest:
        raise BadParameter("give a file or a folder to analyse")
    if manifest and no_manifest:
        raise BadParameter("give --manifest or --no-manifest, not both")
    if fps is not None and not 0 < fps < 10_000:
        raise BadParameter("expected a positive frame rate", param_hint="--fps")
    if dicom_sr and not find_spec("highdicom"):
        raise ApicalError("--dicom-sr needs an extra: pip install 'apical[sr]'")
    try:
        spacing_mm = None if spacing is None else parse_spacing(spacing)
    except ApicalError as error:
        raise BadParameter(str(error), param_hint="--spacing") from None
    named = None if view is None else view_named(view)
    choices = Choices(
        study_by_folder=None if study_by is None else study_by == "folder",
        numbered_frames=frames,
        model=str(model.resolve()) if model else None,
        identify=identify,
        dicom_sr=dicom_sr,
        video=video,
        decomposition=decomposition,
    )
    options = Options(
        Given(named, spacing_mm, fps, mirrored, unsupervised),
        choices,
        forget_settings=forget_settings,
        manifest=manifest,
        forget_manifest=no_manifest,
        device=device,
        workers=workers,
        scheduler=scheduler,
        timeout_s=timeout,
    )
    _run(inputs or [], out, options)


def demo(out: Out = Path("apical-demo")) -> None:
    """Analyse the real four-chamber cine that pydicom ships."""
    from apical.cine.demo import demo_path
    from apical.run.options import Options

    _run([demo_path()], out, Options())
    print(f"Open {out / 'index.html'}, or review it with: apical view {out}")


def _run(inputs: list[Path], out: Path, options: Options) -> None:
    from apical.run.batch import analyze_files

    with progress_bar() as progress:
        summary = analyze_files(inputs, out, options, progress)
    _print(summary)
    measured = any(summary.counts[status] for status in MEASURED)
    if summary.counts["failed"] or summary.faults or not measured:
        raise Exit(1)


def _print(summary: Summary) -> None:
    """Print a run's summary. Files go by their numbers, since a path may hold a patient's name."""
    for row in summary.rows:
        parts = (row.get("view"), headline(row), row["reason"], row.get("notes"))
        print(f"file {row['file']}, {row['status']}: {'; '.join(str(p) for p in parts if p)}")
    for remark in (*summary.remarks, *summary.faults):
        say(remark)
    counts = ", ".join(f"{count:,} {status}" for status, count in sorted(summary.counts.items()))
    print(f"{counts or 'No files'}; {summary.analysed:,} analysed in this run. See clips.csv.")
