"""Name the views of an exam together, from each clip's picture and from which way round it lies.

A three-chamber view has its right ventricle on the right, so it looks much like a four-chamber
view in a mirror. Which of the two a clip is depends on whether its laboratory mirrors pictures,
and the exam's other clips show that. So each habit of a laboratory is weighed against all the
clips at once, by Bayes's rule.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from apical.core import views
from apical.core.arrays import Array
from apical.core.corrections import Corrections
from apical.core.findings import Finding, found
from apical.core.observation import Observation
from apical.core.views import VIEW_CLASSES, VIEWS, View

_NAMES: tuple[View | None, ...] = (*VIEWS, None)
"""The views that an apical clip may show. None is the five-chamber view, which is not measured."""
_TITLES = (*(kind.title for kind in VIEWS.values()), "an apical five-chamber view")
_SHARES = np.array([0.4, 0.3, 0.27, 0.03])
"""Each view's share of an export's apical clips."""
_HAS_OUTFLOW = np.array([False, False, True, True])
_LOOKS = np.array(
    [  # Like an A4C or an A2C as it lies; like an A4C or an A2C in a mirror.
        [[0.995, 0.0], [0.005, 0.0]],
        [[0.0, 0.94], [0.0, 0.06]],
        [[0.03, 0.2], [0.65, 0.12]],
        [[0.95, 0.04], [0.01, 0.0]],
    ]
)
"""How often each view looks each way where nothing is mirrored, as hospital loops do. An A2C is
nearly symmetrical, so a zoomed or hazy one is at times taken for its mirror image."""
_HABITS = np.array([[0, 0, 0, 0], [1, 0, 0, 1], [1, 1, 1, 1]], bool)
"""Which views a laboratory mirrors: none, those that show both ventricles side by side, or all."""
_HABIT_SHARES = {None: (0.8, 0.1, 0.1), False: (1.0, 0.0, 0.0), True: (0.0, 0.3, 0.7)}
_LACKING = 0.4
"""How much less likely an exam of several clips is if it lacks an A4C, or an A2C."""
_LEAST_OUTFLOW = 0.15
"""No picture rules the outflow out by more than this, since a plane can miss most of it."""
_SURE = 0.7
NAMING_CODES = ("five_chamber", "mirrored_view", "which_view")
"""The findings that follow from a clip's `Naming`, and so may change with its exam."""


@dataclass(frozen=True)
class ViewEvidence:
    """What one clip says of its view."""

    four_chamber: float
    """The probability that it is more like an A4C than an A2C."""
    outflow: float = _LEAST_OUTFLOW
    """The likelihood ratio for its showing the aortic outflow."""
    mirrored: bool = False
    """It looks like one of those two only in a mirror."""
    named: View | None = None
    """The view that the user or a reader gave it."""
    mirroring: bool | None = None
    """Whether the user said that the laboratory mirrors its pictures."""

    @classmethod
    def of(cls, seen: Observation, corrections: Corrections) -> Self | None:
        """A clip's evidence; None if it has neither a name nor a picture that was judged."""
        named, mirrored = corrections.view or seen.given_view, seen.mirrored > 0
        if seen.view_odds is None:
            four = float(named != "A2C")
            return named and cls(four, float(named == "A3C"), mirrored, named, seen.given_mirrored)
        four, two, outflow = (seen.view_odds[: views.OUTFLOW + 1] + 1e-9).tolist()
        like_four, levels = four / (four + two), seen.levels
        least = max(_LEAST_OUTFLOW, levels.outflow_floor * like_four)
        ratio = max(least, levels.outflow_weight * outflow / (four + two))
        return cls(like_four, ratio, mirrored, named, seen.given_mirrored)


@dataclass(frozen=True)
class Naming:
    """A clip's view, as its exam settles it."""

    view: View | None
    """None for a five-chamber view."""
    rival: str | None = None
    """What else it may well be, in words."""
    mirror_doubt: bool = False
    """It is this view only if the laboratory mirrors its pictures, and nobody has said so."""
    reversed: bool = False
    """The outline runs round the view's walls from the second to the first."""

    @property
    def doubted(self) -> bool:
        """Whether a reader should check the view."""
        return self.mirror_doubt or self.rival is not None


def name_views(clips: Sequence[ViewEvidence]) -> list[Naming]:
    """The likeliest view of each of one exam's clips, and the doubts about it."""
    if not clips:
        return []
    pictured = np.array([_likelihoods(clip) for clip in clips])
    allowed = np.array([[clip.named in (None, name) for name in _NAMES] for clip in clips])
    habits = _habit_shares(clips)
    joint = _posterior(pictured * (allowed[:, None] + 1e-12), habits)
    namings = []
    for clip, by_habit, alone in zip(clips, joint, pictured, strict=True):
        best = int(by_habit.sum(0).argmax())
        # A name that was given stands, and is doubted only if the picture itself speaks against it.
        odds = _normalised(habits @ alone) if clip.named else by_habit.sum(0)
        if clip.named and clip.named in views.PLANES:
            odds[best] = odds[~_HAS_OUTFLOW].sum()
        rival = int(np.where(np.arange(len(odds)) == best, 0, odds).argmax())
        view = _NAMES[best]
        mirrored = bool(by_habit[_HABITS[:, best], best].sum() > by_habit[:, best].sum() / 2)
        # Only an A4C shows plainly which way round it lies. For the others the exam knows better.
        mirrored = clip.mirrored if view == "A4C" else mirrored
        namings.append(
            Naming(
                view,
                _TITLES[rival] if odds[best] < (1 - _SURE if clip.named else _SURE) else None,
                view in views.PLANES and mirrored and not clip.mirroring,
                view is not None and clip.mirrored != mirrored,
            )
        )
    return namings


def check_view(seen: Observation, naming: Naming | None, outline_doubt: bool) -> Iterator[Finding]:
    """Refuse what may not be an apical view that is measured, and say what it looks like."""
    if seen.view_odds is not None:
        odds, levels = seen.view_odds, seen.levels
        apical = odds[: views.OUTFLOW + 1].sum()
        other = list(VIEW_CLASSES.values())[views.OTHER_HEART + odds[views.OTHER_HEART :].argmax()]
        if apical < levels.apical[1] or seen.outlines is None:
            yield found("other_view", looks=other)
            return
        if apical < levels.apical[2]:
            yield found("unsure_view" if outline_doubt else "view_doubt", looks=other)
    if naming is None:
        return
    if naming.view is None:
        yield found("five_chamber")
    elif naming.mirror_doubt:
        yield found("mirrored_view", looks=VIEWS[naming.view].title)
    elif naming.rival:
        yield found("which_view", looks=naming.rival)


def _likelihoods(clip: ViewEvidence) -> Array:
    """(habit, view): how likely it is that the clip shows the view, and looks as it does."""
    looks = _LOOKS @ (clip.four_chamber, 1 - clip.four_chamber) + 1e-6
    as_it_lies = np.where(_HABITS ^ clip.mirrored, looks[:, 1], looks[:, 0])
    return as_it_lies * _SHARES * np.where(_HAS_OUTFLOW, clip.outflow, 1)


def _habit_shares(clips: Sequence[ViewEvidence]) -> Array:
    """How likely each habit is, before the pictures are weighed.

    An A4C and an A3C that are both mirrored look like the same pair with their names swapped. So
    beside a plain A4C, only a mirrored A2C can speak for mirroring.
    """
    said = next((clip.mirroring for clip in clips if clip.mirroring is not None), None)
    looks = {(clip.four_chamber > 0.5, clip.mirrored) for clip in clips if clip.named != "A3C"}
    if said is None and (True, False) in looks and (False, True) not in looks:
        said = False
    return np.array(_HABIT_SHARES[said])


def _posterior(likelihoods: Array, habits: Array) -> Array:
    """(clip, habit, view): the probability of each, given all the clips."""
    totals = likelihoods.sum(2)
    within = likelihoods / totals[..., None]
    logs = np.log(totals).sum(0)
    weights = habits * np.exp(logs - logs[habits > 0].max(), where=habits > 0, out=0 * logs)
    factors = np.ones_like(within)
    for plane in range(len(views.PLANES)) if len(likelihoods) > 1 else ():
        others = np.arange(len(_NAMES)) != plane
        is_not = np.log(within[..., others].sum(2))
        the_rest_lack_it = np.exp(is_not.sum(0) - is_not)
        factors[..., others] *= (1 - (1 - _LACKING) * the_rest_lack_it)[..., None]
    within *= factors
    joint = weights[:, None] * within
    return np.asarray(joint / joint.sum((1, 2), keepdims=True))


def _normalised(odds: Array) -> Array:
    return np.asarray(odds / odds.sum())
