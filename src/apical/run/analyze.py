"""From a file or a clip to its analysis: observe it, then assess what was seen."""

import os
from dataclasses import replace
from pathlib import Path

from apical.assess.clip import assess
from apical.cine.read import check_measurable, open_cine
from apical.core.arrays import Spacing
from apical.core.clip import Clip, given_spacing
from apical.core.errors import ApicalError, RefusedError
from apical.core.findings import found
from apical.core.settings import Settings
from apical.core.views import view_named
from apical.observe.clip import Observed, glanced, observe, observe_without_model
from apical.observe.ventricle.model import load_model
from apical.run.analysis import Analysis

type Source = Clip | str | os.PathLike[str]


def analyze(
    source: Source,
    *,
    view: str | None = None,
    mirrored: bool | None = None,
    spacing_mm: Spacing | float | None = None,
    fps: float | None = None,
    unsupervised: bool = False,
    model: str | Path | None = None,
    device: str = "cpu",
) -> Analysis:
    """Analyse a clip or a file, and write nothing.

    What cannot be measured comes back with the status `refused` and a reason. A file that cannot
    be read raises `ApicalError`. `view` overrides the choice among A4C, A2C and A3C. `mirrored`
    says that this laboratory shows the left ventricle on the left, or with False that it does not.
    `spacing_mm` and `fps` supply what the clip lacks. `unsupervised` uses robust NMF alone and no
    trained model.
    """
    if mirrored not in (None, True, False):
        raise ApicalError(f"expected mirrored as True or False, found {type(mirrored).__name__}")
    settings = Settings(
        view=None if view in (None, "") else view_named(view),
        spacing_mm=None if spacing_mm is None else given_spacing(spacing_mm),
        fps=fps,
        unsupervised=unsupervised,
        mirrored=None if mirrored is None else bool(mirrored),
    )
    try:
        observed = observe_source(source, settings, model, device)
    except RefusedError as refusal:
        clip = source if isinstance(source, Clip) else None
        return Analysis((found("unsuitable", text=str(refusal)),), clip=clip)
    return Analysis.of(observed, assess(observed.observation))


def observe_source(
    source: Source,
    settings: Settings,
    model: str | Path | None = None,
    device: str = "cpu",
    *,
    in_full: bool = False,
    scratch: Path | None = None,
) -> Observed:
    """Read and observe a clip; raise `RefusedError` if it is no plain 2-D cine.

    Most clips of an export show another view. Unless `in_full` is set, those are told from a few
    frames, and the rest of the file is never decoded. `scratch` is as for `read`.
    """
    if not isinstance(source, Clip | str | os.PathLike):
        raise ApicalError(f"expected a Clip or a path, found {type(source).__name__}")
    if isinstance(source, Clip):
        clip = source
    else:
        with open_cine(source, scratch=scratch) as cine:
            check_measurable(cine.header)
            if not (in_full or settings.unsupervised) and (few := cine.few()):
                check_measurable(few)
                if early := glanced(few, load_model(model, device)):
                    return replace(early, observation=replace(early.observation, frames=0))
            clip = cine.all()
    clip = clip.supplied(spacing_mm=settings.spacing_mm, fps=settings.fps)
    check_measurable(clip)
    if settings.unsupervised:
        return observe_without_model(clip, view=settings.view)
    return observe(
        clip,
        load_model(model, device),
        view=settings.view,
        mirrored=settings.mirrored,
        in_full=in_full,
        scratch=scratch,
    )
