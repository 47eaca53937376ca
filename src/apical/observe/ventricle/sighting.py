"""Name the view along a clip, and find the frames that show its main one."""

from dataclasses import dataclass

import cv2
import numpy as np

from apical.cine.screen.layout import lies_on_its_side
from apical.core import views
from apical.core.arrays import Array, spread_indices
from apical.core.clip import Clip
from apical.core.turning import turned_clip
from apical.measure.appearance import longest_take
from apical.measure.paths import best_path
from apical.observe.ventricle.looks import Look, Survey, survey
from apical.observe.ventricle.model import Model

_FRAMES_A_SAMPLE, _FEWEST_SAMPLES, _MOST_SAMPLES = 16, 5, 96
_MOST_VOTE = 2.0
_CHANGE_COST, _MOST_EVIDENCE = 5.0, 3.0
"""In log-odds: a change of view must be paid for, and one sample cannot pay for it alone."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """Where the heart is and what the view is, before any frame has been outlined."""

    clip: Clip
    """The clip, with rows and columns swapped if it lay on its side."""
    on_its_side: bool
    survey: Survey
    in_view: Array
    """For each frame, whether it lies within the trim and shows the main view."""
    samples: Array
    """(sample, class): the log-probabilities of `VIEW_CLASSES` in some of those frames."""

    @property
    def view_odds(self) -> Array:
        """The probability of each class for the clip.

        Between A4C and A2C the segmenter has a vote too, but only enough to settle a close call.
        """
        odds = _normalised(self.samples.mean(0))
        vote = np.clip(self.survey.four_chamber_odds, -_MOST_VOTE, _MOST_VOTE)
        two = slice(views.OUTFLOW)
        odds[two] = odds[two].sum() * _normalised(self.samples.mean(0)[two] + (vote, 0))
        return odds

    @property
    def mirrored_odds(self) -> float:
        """The log-odds that the clip is mirrored, taking one on its side to have been turned.

        Swapping rows and columns mirrors a picture, and so does each flip after that.
        """
        again = self.on_its_side and not self.survey.crop.apex_down
        return -self.survey.mirrored_odds if again else self.survey.mirrored_odds

    @property
    def best_apical_odds(self) -> float:
        """The probability of an apical view in the sample that is most like one."""
        return float(_normalised(self.samples)[:, : views.OUTFLOW + 1].sum(1).max())


def sight(clip: Clip, model: Model) -> Sighting:
    """Look at a few frames. If the view or the recording changes, look again at the main part."""
    among = np.arange(*(clip.trim or (0, len(clip.frames))))
    found = survey(clip, among, model)
    if on_its_side := lies_on_its_side(found.sector, clip.pixel_size):
        clip = turned_clip(clip)
        found = survey(clip, among, model)
    _, samples = _sampled(clip, among, found, model, _FRAMES_A_SAMPLE)
    kept = among
    if len(among) > _FEWEST_SAMPLES + 1 and len(set(_grouped(samples).argmax(1))) > 1:
        places, samples = _sampled(clip, among, found, model, _FRAMES_A_SAMPLE // 4)
        path = steady_path(_grouped(samples))
        main = np.bincount(path, minlength=2)[:2].argmax()
        # A frame between two samples is in view only if both are.
        in_main = among[np.interp(among, places, path == main) == 1]
        kept = in_main if len(in_main) > 1 else among
    kept = kept[longest_take(_miniatures(clip, kept))]
    if len(kept) < len(among):
        found = survey(clip, kept, model)
        _, samples = _sampled(clip, kept, found, model, _FRAMES_A_SAMPLE)
    return Sighting(clip, on_its_side, found, np.isin(np.arange(len(clip.frames)), kept), samples)


def steady_path(scores: Array) -> Array:
    """The likeliest class of each sample, given that views seldom change (Viterbi's algorithm)."""
    scores = np.maximum(scores - scores.max(1, keepdims=True), -_MOST_EVIDENCE)
    return best_path(scores, _CHANGE_COST * (1 - np.eye(scores.shape[1])))


def _miniatures(clip: Clip, among: Array) -> Array:
    """Whole frames, much reduced, in which a cut from one recording to another can be told."""
    step = max(1, max(clip.frames.shape[1:]) // 64)
    thinned = (clip.frames[at, ::step, ::step] for at in among)
    return np.stack([cv2.resize(each, (16, 12), interpolation=cv2.INTER_AREA) for each in thinned])


def _sampled(
    clip: Clip, among: Array, found: Survey, model: Model, every: int
) -> tuple[Array, Array]:
    """Some evenly spread frames, and the view network's answer for each."""
    count = int(np.clip(len(among) // every, _FEWEST_SAMPLES, _MOST_SAMPLES))
    places = among[spread_indices(len(among), count)]
    frames, settings = [clip.frames[index] for index in places], model.card.views.preprocessing
    wide, close = (
        Look(frames, found.sector, crop, settings).images(frames)
        for crop in (found.wide(settings), found.close(settings))
    )
    return places, model.name_views(wide, close)


def _grouped(samples: Array) -> Array:
    """Log-probabilities of A4C, of A2C, and of what is not apical.

    The outflow comes and goes with the beat, so it counts for both and makes no change of view.
    """
    planes = np.logaddexp(samples[:, : views.OUTFLOW], samples[:, views.OUTFLOW, None])
    return np.column_stack([planes, np.logaddexp.reduce(samples[:, views.OTHER_HEART :], axis=1)])


def _normalised(logs: Array) -> Array:
    odds = np.exp(logs.astype(float))
    return np.asarray(odds / odds.sum(-1, keepdims=True))
