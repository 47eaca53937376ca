"""Run the whole pipeline on one labelled clip, as it is or under a simulated degradation."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from apical.assess.assessment import Assessment
from apical.assess.clip import assess
from apical.assess.contribution import Contribution, contribution
from apical.cine.screen.fan import find_sector
from apical.core.arrays import Array
from apical.core.corrections import Corrections
from apical.core.labels import ATRIUM, CAVITY
from apical.core.segmentation import Segmentation
from apical.measure.outline import trace_clip
from apical.observe.clip import Observed, observe
from apical.observe.ventricle.model import Model
from apical.training.datasets.cases import Case, LabelledClip
from apical.training.datasets.degrade import degrade, fade

_DROPOUT_FRAMES, _EXTENT = 3, 1.6


@dataclass(frozen=True, eq=False)
class Trial:
    """What the pipeline made of a clip, beside its labels."""

    case: Case
    loaded: LabelledClip
    observed: Observed
    assessment: Assessment

    @property
    def anatomy(self) -> Segmentation:
        """The model's labels."""
        assert self.observed.anatomy is not None
        return self.observed.anatomy

    @property
    def contribution(self) -> Contribution | None:
        """What the clip would give its study."""
        seen = self.observed.observation
        return contribution(self.case.name, seen, Corrections(), self.assessment)

    @property
    def hinged(self) -> bool:
        """Whether the labels at ED and ES have an atrium, and so show the hinges."""
        frames = self.loaded.ed_es or ()
        return all(ATRIUM in self.loaded.annotations[frame].structures for frame in frames)

    def labelled_outlines(self, *, atrium: bool = False) -> Array | None:
        """The labels' outlines at ED and ES, traced by the same rule as the model's."""
        if self.loaded.ed_es is None:
            return None
        labels = np.stack([self.loaded.annotations[frame].labels for frame in self.loaded.ed_es])
        labels = labels if self.hinged else (labels == CAVITY).view(np.uint8)
        theirs = (
            Segmentation(labels)
            if self.case.upright
            else replace(self.anatomy, labels=labels, evidence=None)
        )
        outlines = trace_clip(theirs, self.loaded.clip.pixel_size, atrium=atrium)
        return None if np.isnan(outlines).any() else outlines


def run_trial(case: Case, model: Model, degradation: str | None = None, seed: int = 0) -> Trial:
    """Every clip is outlined, also one that is then refused."""
    loaded = case.load()
    if degradation:
        rng = np.random.default_rng([seed, zlib.crc32(case.name.encode(errors="replace"))])
        loaded = replace(
            loaded, clip=replace(loaded.clip, frames=_degraded(loaded, degradation, rng))
        )
    observed = observe(loaded.clip, model, in_full=True)
    return Trial(case, loaded, observed, assess(observed.observation))


def middle_third(first: int, last: int) -> range:
    """The frames of mid-systole, given ED and ES."""
    low, high = sorted((first, last))
    return range(low + round((high - low) / 3), high - round((high - low) / 3) + 1)


def _degraded(loaded: LabelledClip, kind: str, rng: np.random.Generator) -> Array:
    frames = loaded.clip.frames
    images = frames.astype(np.float32)
    if kind != "dropout":
        largest = loaded.ed_es[0] if loaded.ed_es else min(loaded.annotations)
        degrade(images, loaded.annotations[largest].labels == CAVITY, kind, rng, _EXTENT)
    elif len(frames) > 2 * _DROPOUT_FRAMES:
        for image in images[(len(frames) - _DROPOUT_FRAMES) // 2 :][:_DROPOUT_FRAMES]:
            fade(image, rng)
    return np.where(find_sector(frames), images.clip(0, 255).round().astype(np.uint8), frames)
