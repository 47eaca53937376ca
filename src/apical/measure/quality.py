"""When not to answer, and when to ask a person to look.

The evidence is general: the network's confidence, its agreement with itself, the shape and order
of the chambers, and periodic motion. No rule knows what another view or organ looks like.
"""

import cv2
import numpy as np

from apical.core.arrays import Array, spread_indices
from apical.core.labels import ATRIUM, CAVITY, MYOCARDIUM
from apical.core.measurement import Measurement, Tracing
from apical.core.segmentation import Evidence
from apical.measure.beats import Rhythm
from apical.measure.disks import Disks, fit_disks
from apical.measure.motion import faded, lasting_change, picture_period, spatial_coherence

NO_HEARTBEAT = "no heartbeat"
_APICAL = (0.5, 0.95)
_CONFIDENCE = (0.9, 0.94)
_AGREEMENT = (0.6, 0.9)
"""For each kind of evidence: the level that refuses a clip alone, and the level of doubt."""
_DOUBTS_TO_REFUSE = 3
_LEAST_EF, _GREATEST_EF, _BEATS_SD = 5.0, 85.0, 6.0


def stillness(thumbnails: Array) -> str | None:
    """A refusal if nothing moves, or if what changes is only noise.

    A weak heart's change is as fine-grained as noise that compression has smeared, but larger.
    """
    share, size = lasting_change(thumbnails) or (1.0, 0.0)
    if share < 0.05 or (size < 0.07 and spatial_coherence(thumbnails) < 0.16):
        return f"{NO_HEARTBEAT}: the picture does not move, apart from noise"
    return None


def judge_view(evidence: Evidence, disks: Disks, rhythm: Rhythm) -> tuple[str | None, list[str]]:
    """A refusal if this is no apical view, and otherwise the doubts about it."""
    levels = {
        "it does not resemble a four- or two-chamber view": (evidence.apical_probability, _APICAL),
        "the outline's confidence is low": (float(np.median(evidence.confidence)), _CONFIDENCE),
        "two looks gave different outlines": (evidence.self_agreement, _AGREEMENT),
    }
    doubts = [doubt for doubt, (value, (_, doubtful)) in levels.items() if value < doubtful]
    if not _chambers_in_order(evidence.scores, disks):
        doubts.append("the chambers' shape or order is unusual")
    if rhythm.wandering and len(rhythm.spans) > 2:
        doubts.append("the motion is not periodic")
    hopeless = any(value < least for value, (least, _) in levels.values())
    if hopeless or len(doubts) >= _DOUBTS_TO_REFUSE:
        return f"not a measurable apical view: {', '.join(doubts)}", []
    return None, doubts


def lost_frames(evidence: Evidence, disks: Disks) -> Array:
    """The frames in which the picture faded or the outline let go of the ventricle."""
    usual = np.median(evidence.confidence)
    unsure = 1 - evidence.confidence > max(1.9 * (1 - usual), 0.09)
    collapsed = ~(disks.length > 0.6 * np.nanmedian(disks.length))
    return np.asarray(unsure | collapsed | faded(evidence.thumbnails))


def out_of_step(thumbnails: Array, rhythm: Rhythm, lost: Array) -> str | None:
    """A refusal if the picture beats steadily and the outline misses most of those beats."""
    period = picture_period(thumbnails)
    if period and len(rhythm.spans) < ((~lost).sum() / period - 1) / 2:
        return "the tracing does not follow the heartbeat that the picture shows"
    return None


def no_contraction(measurement: Measurement, rhythm: Rhythm) -> str | None:
    """A refusal if the outline's changes are too small and too irregular to be a beat."""
    ef = measurement.ef_percent or 0.0
    if ef < _LEAST_EF or (rhythm.wandering and ef < 2 * _LEAST_EF):
        return f"{NO_HEARTBEAT}: the ventricle does not contract"
    return None


def erratic_annulus(measurement: Measurement) -> str | None:
    """A refusal if the tracked points move so unlike from beat to beat that they hold no hinge."""
    moves = [beat.mapse_percent or 0.0 for beat in measurement.kept]
    if np.std(moves) > 0.5 * np.mean(moves):
        return "the annulus could not be tracked: it does not rise alike in each beat"
    return None


def beat_doubts(measurement: Measurement, rhythm: Rhythm) -> list[str]:
    """What is doubtful about the beats and their EF."""
    dropped, count = len(measurement.beats) - len(measurement.kept), len(measurement.beats)
    spread = measurement.ef_sd_percent or 0.0
    checks = {
        "no whole contraction was seen, so EF may read low": rhythm.cut_short,
        f"the outline was lost in {dropped} of {count} beats, which are left out": dropped > 0,
        f"the beats disagree: EF has an SD of {spread:.0f} points": spread > _BEATS_SD,
        "EF is implausibly high": (measurement.ef_percent or 0.0) > _GREATEST_EF,
    }
    return [doubt for doubt, holds in checks.items() if holds]


def cut_off(tracing: Tracing, sector: Array) -> list[str]:
    """A doubt if the diastolic outline reaches the sector's edge, or nearly the picture's.

    Where the apex is missing, the network closes the outline a wall's thickness short of the cut.
    """
    outlines = tracing.outlines[[span.ed_frame for span in tracing.spans if not span.excluded]]
    room = np.minimum(outlines, sector.shape - outlines) * tracing.pixel
    cramped = np.median(room.min((1, 2)) / fit_disks(outlines, tracing.pixel).length) < 0.065
    if cramped or share_outside(outlines.reshape(-1, 2), sector) > 0.03:
        return ["the ventricle is cut off by the edge of the image"]
    return []


def share_outside(points: Array, sector: Array) -> float:
    """The share of (row, column) points that are not clear of the sector's edge."""
    reach = max(1, round(len(sector) / 200))
    kernel = np.ones((2 * reach + 1,) * 2, np.uint8)
    clear = cv2.erode(np.pad(sector, 1).view(np.uint8), kernel)
    rows, cols = np.rint(points + 1).astype(int).clip(0, np.subtract(clear.shape, 1)).T
    return float(1 - clear[rows, cols].mean())


def _chambers_in_order(scores: Array, disks: Disks) -> bool:
    """A ventricle is longer than it is wide, has a wall, and lies above its atrium."""
    width = np.nanmedian(disks.diameters.max(-1) / disks.length)
    by_row = (scores[spread_indices(len(scores), 16)] == 255).sum((0, 3))
    areas = by_row.sum(1)
    depths = by_row @ np.arange(by_row.shape[1]) / np.maximum(areas, 1)
    atrium_below = not areas[ATRIUM] or depths[ATRIUM] > depths[CAVITY]
    return bool(0.2 < width < 1.0 and areas[MYOCARDIUM] > 0.25 * areas[CAVITY] and atrium_below)
