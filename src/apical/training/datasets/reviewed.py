"""An output folder's accepted and corrected frames, as sparse labels on its sector-only cines."""

from functools import partial
from pathlib import Path

from apical.assess.tracing import fits
from apical.cine.read import read
from apical.core.clip import Clip
from apical.core.errors import ApicalError
from apical.measure.outline import rasterise
from apical.results.clip import StoredClip, open_clip
from apical.results.layout import CINE, CORRECTIONS, holds_results
from apical.run.opening import open_results
from apical.training.datasets.cases import Annotation, Case, LabelledClip


def reviewed_cases(root: Path) -> list[Case]:
    """All are for training: results hold no patient's identity to split by."""
    if not holds_results(root):
        return []
    results = open_results(root)
    corrected = (
        each for each, _ in results.shown() if (root / f"clip-{each}" / CORRECTIONS).exists()
    )
    reviews = map(results.clip, sorted(corrected))
    cases = [
        Case(
            name,
            name,
            "training",
            partial(_load, root / name),
            review.assessment.view,
            upright=False,
        )
        for review in reviews
        if _frames(review) and (name := review.result.folder.name)
    ]
    if not cases:
        raise ApicalError("no outline has been accepted or corrected yet; use `apical view` first")
    return cases


def _frames(review: StoredClip) -> list[int]:
    corrections, tracing = review.log.corrections, review.assessment.tracing
    usable = tracing and tracing.has_walls and fits(corrections, review.result.observation)
    if corrections.decision == "rejected" or not usable:
        return []
    return sorted({*corrections.outlines, *corrections.vouched})


def _load(folder: Path) -> LabelledClip:
    review = open_clip(folder)
    tracing = review.assessment.tracing
    assert tracing is not None
    frames = read(folder / CINE).frames
    outlines = review.result.stage.place(tracing.outlines)
    annotations = {
        frame: Annotation.of_cavity(rasterise(outlines[frame], frames.shape[1:]))
        for frame in _frames(review)
    }
    beats = [span.frames for span in tracing.kept]
    labelled = [(ed, es) for ed, es in beats if {ed, es} <= annotations.keys()]
    return LabelledClip(Clip(frames), annotations, labelled[0] if labelled else None)
