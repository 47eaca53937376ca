"""An output folder's accepted and corrected frames, as sparse labels on its sector-only cines."""

from functools import partial
from pathlib import Path

from apical.core.clip import Clip
from apical.core.errors import ApicalError
from apical.datasets.cases import Annotation, Case, LabelledClip
from apical.io.read import read
from apical.measure.outline import rasterise
from apical.store.layout import CINE, CORRECTIONS, LEDGER
from apical.store.review import Review, open_review


def reviewed_cases(root: Path) -> list[Case]:
    """All are for training: results hold no patient's identity to split by."""
    reviews = (open_review(path.parent) for path in sorted(root.glob(f"clip-*/{CORRECTIONS}")))
    cases = [
        Case(name, name, "training", partial(_load, root / name), review.view, upright=False)
        for review in reviews
        if _frames(review) and (name := review.result.folder.name)
    ]
    if not cases and (root / LEDGER).exists():
        raise ApicalError("no outline has been accepted or corrected yet; use `apical view` first")
    return cases


def _frames(review: Review) -> list[int]:
    if review.corrections.decision == "rejected" or not review.tracing.has_walls:
        return []
    return sorted(review.redrawn)


def _load(folder: Path) -> LabelledClip:
    review = open_review(folder)
    frames = read(folder / CINE).frames
    outlines = review.result.stage.place(review.tracing.outlines)
    annotations = {
        frame: Annotation.of_cavity(rasterise(outlines[frame], frames.shape[1:]))
        for frame in _frames(review)
    }
    beats = [span.frames for span in review.tracing.spans if not span.excluded]
    labelled = [(ed, es) for ed, es in beats if {ed, es} <= annotations.keys()]
    return LabelledClip(Clip(frames), annotations, labelled[0] if labelled else None)
