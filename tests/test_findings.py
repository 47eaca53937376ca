"""Every finding is raised by some case here, and a sound clip or study raises none."""

from dataclasses import replace

import numpy as np
import pytest

from apical.assess.clip import assess
from apical.assess.study import combine
from apical.core.corrections import Corrections
from apical.core.findings import KINDS
from apical.core.measurement import Span
from tests import change_cases, folder_cases
from tests.hearts import LEVELS, given, heart

FRAMES = np.arange(90)
BEATS = Span(0, 11), Span(30, 41), Span(60, 71)


def during(*runs):
    return np.any([(first <= FRAMES) & (last >= FRAMES) for first, last in runs], axis=0)


def odds(*values):
    return np.array(values, float)


def hidden(*segments):
    return np.tile(np.isin(np.arange(65) * 6 // 65, segments).astype(float), (90, 1))


def part(frames):
    """Some frames of a sound clip."""
    seen = heart()
    arrays = {k: v[frames] for k, v in vars(seen).items() if np.shape(v)[:1] == (90,)}
    return replace(seen, frames=len(FRAMES[frames]), **arrays)


def landmarks(moves):
    """Hinges and apex alone, as with no model, whose annulus rises by so many pixels a beat."""
    points = np.tile([[120.0, 130], [40, 150], [120, 170]], (90, 1, 1))
    for span, move in zip(BEATS, moves, strict=True):
        points[span.es_frame, ::2, 0] -= move
    return heart(outlines=points, spans=BEATS, confidence=None, atria=None, hidden=None)


def clip(seen=None, **corrections):
    return assess(seen or heart(), Corrections(**corrections))


def study(*clips, **more):
    return combine([given(str(number), seen) for number, seen in enumerate(clips)], **more)


def two(**changes):
    return heart(view="A2C", **changes)


def three(**changes):
    return heart(view="outflow", mirrored=8.0, **changes)


def sure(level):
    return np.full(90, level)


SHORT, WEAK, STRONG = (0.75, 0.75), (25, 25, 25), (70, 70, 70)
NARROW = replace(LEVELS, interval_weights=(1.5, 0, 0))
CASES = {
    **change_cases.CASES,
    **folder_cases.CASES,
    "rejected": lambda: clip(decision="rejected"),
    "no_ventricle": lambda: clip(
        heart(outlines=np.where(FRAMES < 40, heart().outlines.T, np.nan).T)
    ),
    "no_beat": lambda: clip(heart(efs=(0, 0, 0))),
    "no_beat_left": lambda: clip(beats=(Span(0, 11, "left out"),)),
    "beats_lost": lambda: clip(heart(faded=during((5, 5), (35, 35), (65, 65)))),
    "no_smaller": lambda: clip(beats=(Span(11, 29),)),
    "beat_left_out": lambda: clip(beats=(BEATS[0], Span(41, 59))),
    "atrium_left_out": lambda: clip(atrium_left_out=True),
    "leaflets_withheld": lambda: clip(
        heart(leaflets=np.zeros((90, 2, 12, 2))), outlines={0: heart().outlines[0] + (8, 0)}
    ),
    "other_view": lambda: clip(heart(view_odds=odds(0.1, 0, 0, 0.9, 0))),
    "five_chamber": lambda: clip(heart(view="outflow")),
    "unsure_view": lambda: clip(heart(view_odds=odds(0.85, 0, 0, 0.15, 0), self_agreement=0.8)),
    "view_doubt": lambda: clip(heart(view_odds=odds(0.85, 0, 0, 0.15, 0))),
    "which_view": lambda: clip(heart(view_odds=odds(0.45, 0.55, 0, 0, 0))),
    "mirrored_view": lambda: clip(heart(mirrored=8.0)),
    "no_motion": lambda: clip(heart(change=(0.01, 0.01, 0.06))),
    "frozen": lambda: clip(heart(rigid_likeness=0.97)),
    "two_pictures": lambda: clip(heart(two_pictures=True)),
    "walls_hidden": lambda: clip(heart(hidden=hidden(0, 1, 2, 3, 4))),
    "walls_guessed": lambda: clip(heart(hidden=hidden(3, 4))),
    "no_contraction": lambda: clip(heart(efs=(3, 3, 3))),
    "out_of_step": lambda: clip(heart(picture_period=9)),
    "erratic_annulus": lambda: clip(landmarks((12, 1, 2))),
    "poor_outline": lambda: clip(heart(confidence=sure(0.85))),
    "outline_doubt": lambda: clip(heart(self_agreement=0.8)),
    "unusual_shape": lambda: clip(heart(chambers=(0.5, 0.8, -0.3))),
    "wide_interval": lambda: clip(heart(confidence=sure(0.931), efs=WEAK)),
    "hinge_covered": lambda: clip(heart(lettered=sure(0.6))),
    "cut_off": lambda: clip(heart(fan=np.array([[42.0, 0], [42, 300], [240, 300], [240, 0]]))),
    "view_changes": lambda: clip(heart(in_view=FRAMES < 60)),
    "beats_dropped": lambda: clip(heart(faded=during((35, 35), (65, 65)))),
    "some_beats_dropped": lambda: clip(heart(faded=during((35, 35)))),
    "irregular": lambda: clip(heart(efs=(55,) * 4, frames=(24, 44, 22, 30))),
    "few_frames": lambda: clip(part(slice(None, None, 6))),
    "unconfirmed": lambda: clip(
        heart(appearance=np.cos(FRAMES / 11 * 2 * np.pi)[:, None]), beats=BEATS
    ),
    "cut_short": lambda: clip(part(slice(3, 9))),
    "off_extreme": lambda: clip(beats=(Span(0, 5),)),
    "beats_disagree": lambda: clip(heart(efs=(45, 65, 55))),
    "high_ef": lambda: clip(heart(efs=(90, 90, 90))),
    "low_ef": lambda: clip(heart(efs=(8, 8, 8))),
    "not_adult": lambda: clip(heart(pixel=(0.5, 0.5))),
    "bad_scale": lambda: clip(heart(pixel=(5, 5))),
    "corrections_unused": lambda: clip(landmarks((9, 9, 9)), outlines={0: heart().outlines[0]}),
    "trimmed": lambda: clip(heart(trim=(0, 60), in_view=FRAMES < 60)),
    "no_scale": lambda: clip(heart(calibrated=False)),
    "bad_timing": lambda: clip(heart(times_s=FRAMES / 1000)),
    "no_timing": lambda: clip(heart(times_s=None)),
    "one_beat": lambda: clip(beats=BEATS[:1]),
    "one_interval": lambda: clip(part(slice(60))),
    "annulus_range": lambda: clip(landmarks((30, 30, 30))),
    "no_interval": lambda: clip(heart(self_agreement=None)),
    "borrowed_levels": lambda: clip(heart(levels=replace(LEVELS, patients=0))),
    "no_ef_in_view": lambda: clip(three()),
    "atrium_unsure": lambda: clip(heart(atrial_confidence=sure(0.7))),
    "atrium_unsure_at_ed": lambda: clip(
        heart(atrial_confidence=0.7 + 0.25 * (abs(FRAMES % 30 - 12) < 5))
    ),
    "no_clip": lambda: study(heart(two_pictures=True)),
    "no_plane": lambda: study(three()),
    "clip_doubt": lambda: study(heart(self_agreement=0.8)),
    "clips_disagree": lambda: study(heart(WEAK, levels=NARROW), heart(STRONG, levels=NARROW)),
    "views_disagree": lambda: study(heart(WEAK, levels=NARROW), two(efs=STRONG, levels=NARROW)),
    "strains_disagree": lambda: study(three(efs=WEAK, levels=NARROW), three(levels=NARROW)),
    "lengths_differ": lambda: study(heart(), two(pixel=SHORT)),
    "one_view_twice": lambda: study(heart(signature=np.ones(1)), two(signature=np.ones(1))),
    "foreshortened": lambda: study(heart(), heart(pixel=SHORT)),
    "no_volumes": lambda: study(heart(), two(calibrated=False)),
    "no_atrium": lambda: study(heart(atria=None)),
    "no_atrial_function": lambda: study(heart(atria=None, calibrated=False)),
    "a3c_doubt": lambda: study(heart(), three(self_agreement=0.8)),
    "three_lengths": lambda: study(heart(), two(), three(pixel=SHORT)),
    "no_band": lambda: study(heart(), stage="Peak"),
}


def codes(verdict):
    return {finding.code for finding in verdict.findings}


def test_a_sound_clip_and_a_sound_study_have_no_finding():
    assert not codes(clip()) and not codes(study(heart(), two(), three()))


@pytest.mark.parametrize("code", CASES)
def test_each_case_raises_its_finding(code):
    verdict = CASES[code]()
    (finding, *_) = (each for each in verdict.findings if each.code == code)
    gravest = {"refuse": ["refused"], "review": ["review", "refused"], "note": ["ok", "review"]}
    assert verdict.status in gravest[finding.severity]
    assert "{" not in finding.sentence


def test_every_finding_has_a_case():
    assert KINDS.keys() - CASES.keys() == set()
