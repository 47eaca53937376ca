"""Follow both leaflets through a few beats of patches, on which the anterior one is on the left.

Each frame is explained twice: as a shut valve, whose leaflets end at one point, and as an open
one, whose tips are apart. The better explanation is kept. Scores and costs are all in the unit of
`poses.tip_gains`, and each choice is made for all frames at once, so that one bad frame is
outvoted by its neighbours.
"""

from functools import cache

import cv2
import numpy as np

from apical.core.arrays import Array
from apical.measure.paths import best_path
from apical.observe.valve.continuity import steadied
from apical.observe.valve.evidence import Evidence
from apical.observe.valve.patches import CENTRE, as_one_image, mirrored
from apical.observe.valve.poses import ALONG, ANGLES_DEG, LENGTHS_PX, TIPS, best_curves, tip_gains

_USUAL_LENGTHS_PX = np.array([31.0, 18.0])
_USUAL_LENGTHS_WEIGHT = 10.0
"""What the usual lengths count for against the clip's own: about one plain frame."""
_SPREAD_BETWEEN_HEARTS_PX, _SPREAD_IN_A_CLIP_PX = 5.0, 3.5
_SHUT_SPAN_PX = 53.0
"""What the two lengths add up to when shut. Any more lies folded where the leaflets touch."""
_TENTING_PX = 11.0
"""A shut valve's tips seldom stand higher above the annulus than this."""
_LEAST_OPEN_GAP_PX = 7.0
_SHUT_BONUS, _SWITCH_COST, _HOLE_COST = 1.5, 1.5, 8.0
_TURN_COSTS = np.minimum(np.abs(ANGLES_DEG[:, None] - ANGLES_DEG) / 38, 1.2)
"""Capped, since a leaflet can cross its whole range between two frames."""
_PLAIN_VALVE_GAIN = 14.0
"""What a tenth of the frames must reach. Speckle alone stays under 11; real valves pass 20."""
_LEAST_SHUT_GAIN, _PLAIN_LEAFLET_GAIN = 4.0, 4.0
_LEAST_OPEN_GAINS = np.interp(ANGLES_DEG, (-15, -5, 15), (16, 5, 0))
"""An open leaflet needs more evidence the flatter it lies: the annulus has echoes of its own."""
_FLAT_TIPS = TIPS.reshape(-1, 2)


def follow_leaflets(evidence: Evidence) -> Array:
    """(time, 2, point, 2): the left leaflet and the right one on the patches; NaN where unseen."""
    sides = evidence, evidence._replace(strength=np.ascontiguousarray(evidence.strength[..., ::-1]))
    gains = np.stack([tip_gains(side) for side in sides])
    lengths = _lengths(gains)
    open_tips, open_scores = _open_valve(gains - _length_costs(lengths, _SPREAD_IN_A_CLIP_PX))
    shut_tips, shut_scores = _shut_valve(
        gains - _length_costs(lengths * _SHUT_SPAN_PX / lengths.sum(), _SPREAD_IN_A_CLIP_PX),
        evidence,
    )
    rivals = np.c_[open_scores.clip(0).sum(0), shut_scores + _SHUT_BONUS]
    if np.percentile(rivals.max(1), 90) < _PLAIN_VALVE_GAIN:
        return np.full((len(rivals), 2, len(ALONG), 2), np.nan)
    shut = best_path(rivals, _SWITCH_COST * (1 - np.eye(2))) == 1
    tips = np.where(shut, shut_tips, open_tips)

    left, right = (best_curves(side.strength, tip) for side, tip in zip(sides, tips, strict=True))
    curves = np.stack([left, mirrored(right)], 1)
    hinges, ends = curves[:, :, :1], curves[shut, :, -1:]
    curves += (steadied(hinges, 5) - hinges) * (1 - ALONG) ** 4
    curves[shut] += (ends.mean(1, keepdims=True) - ends) * ALONG

    seen_open = _seen_open(gains, open_tips, evidence)
    curves[~np.where(shut, shut_scores > _LEAST_SHUT_GAIN, seen_open).T] = np.nan
    return curves


def leaflet_masks(curves: Array, evidence: Evidence) -> Array:
    """Soft masks on the patches, from 0 to 255: each curve, and the echo that lies along it."""
    lines = np.zeros_like(evidence.ridges)
    frames, sides = np.nonzero(np.isfinite(curves[:, :, 0, 0]))
    points = curves[frames, sides, :, ::-1] + frames[:, None, None] * (0, lines.shape[1])
    drawn, ridges = as_one_image(lines), as_one_image(evidence.ridges)
    cv2.polylines(drawn, list(np.rint(points * 16).astype(np.int32)), False, 255, shift=4)
    near = cv2.dilate(drawn, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))
    # A blurred edge lies at about half of the nearby peak.
    edges = cv2.convertScaleAbs(cv2.dilate(ridges & near, np.ones((7, 7), np.uint8)), alpha=0.56)
    bodies = near * ((ridges > edges) & (as_one_image(evidence.strength) > int(evidence.floor)))
    return np.maximum(cv2.GaussianBlur(bodies | drawn, (3, 3), 0), drawn).reshape(lines.shape)


def _seen_open(gains: Array, tips: Array, evidence: Evidence) -> Array:
    """(2, time): whether each open leaflet has enough evidence to be drawn.

    Beside a plain anterior leaflet the posterior's place is nearly known, so a fainter echo will
    do there, as long as it stands out from the speckle.
    """
    angles, lengths = np.divmod(tips, len(LENGTHS_PX))
    spare = np.take_along_axis(gains.reshape(*tips.shape, -1), tips[..., None], 2)[..., 0]
    spare -= _LEAST_OPEN_GAINS[angles]
    allowance = (evidence.floor - max(evidence.speckle, evidence.floor / 2)) / 255
    spare[1] += allowance * LENGTHS_PX[lengths[1]] * (spare[0] > _PLAIN_LEAFLET_GAIN)
    return np.asarray(spare > 0)


def _lengths(gains: Array) -> Array:
    """Each leaflet's length, from the frames in which it stands free and so shows where it ends."""
    tips, scores = _open_valve(gains - _length_costs(_USUAL_LENGTHS_PX, _SPREAD_BETWEEN_HEARTS_PX))
    angles, lengths = np.divmod(tips, len(LENGTHS_PX))
    weights = scores.clip(0) * (ANGLES_DEG[angles] >= 30)
    total = (weights * LENGTHS_PX[lengths]).sum(1) + _USUAL_LENGTHS_WEIGHT * _USUAL_LENGTHS_PX
    return np.asarray(total / (weights.sum(1) + _USUAL_LENGTHS_WEIGHT))


def _length_costs(lengths_px: Array, spread_px: float) -> Array:
    misfits = (LENGTHS_PX - lengths_px[:, None, None, None]) / spread_px
    return np.asarray(misfits**2 / 2, np.float32)


def _open_valve(scores: Array) -> tuple[Array, Array]:
    """Both leaflets' tips and their scores, each (2, time), with the tips apart.

    The anterior leaflet is the plainer one and goes first. As far as it is seen, the posterior
    keeps clear of it and opens about as wide.
    """
    anterior, anterior_scores = _swing(scores[0])
    trust = np.clip(anterior_scores / 2, 0, 1)[:, None, None]
    posterior, posterior_scores = _swing(scores[1] - trust * _partner_costs()[anterior])
    return np.stack([anterior, posterior]), np.stack([anterior_scores, posterior_scores])


def _swing(scores: Array) -> tuple[Array, Array]:
    """One leaflet's tip in each frame, and its score."""
    by_angle = scores.transpose(2, 0, 1).copy().max(0)
    frames, angles = np.arange(len(scores)), best_path(by_angle, _TURN_COSTS)
    return angles * len(LENGTHS_PX) + scores[frames, angles].argmax(1), by_angle[frames, angles]


@cache
def _partner_costs() -> Array:
    """(anterior tip, angle, length): what each posterior tip costs beside it in an open valve."""
    apart = _tip_offsets()
    clash = (apart[..., 1] < 0) | (np.hypot(apart[..., 0], apart[..., 1]) < _LEAST_OPEN_GAP_PX)
    angles = ANGLES_DEG.repeat(len(LENGTHS_PX))
    unlike = ((angles - angles[:, None] - 9) / 29) ** 2
    return np.asarray(10 * clash + unlike, np.float32).reshape(-1, *TIPS.shape[:2])


def _shut_valve(scores: Array, evidence: Evidence) -> tuple[Array, Array]:
    """Both leaflets' tips, (2, time), at one point; and their joint score, (time,)."""
    pairs, tenting_costs, move_costs = _meeting_points()
    left, right = scores.reshape(*scores.shape[:2], -1)
    # Bright roots alone must not pass for a shut valve, so darkness where the tips meet costs more.
    rows, cols = np.rint(_FLAT_TIPS[pairs[0]]).astype(int).T
    around = cv2.blur(as_one_image(evidence.strength), (11, 3)).reshape(evidence.strength.shape)
    hole_costs = _HOLE_COST * np.maximum(1 - around[:, rows, cols] / evidence.floor, 0)
    joint = left[:, pairs[0]] + right[:, pairs[1]] - tenting_costs - hole_costs
    path = best_path(joint, move_costs)
    return pairs[:, path], joint[np.arange(len(path)), path]


@cache
def _meeting_points() -> tuple[Array, Array, Array]:
    """The (2, point) left and right tips that coincide, each point's cost, and each move's."""
    gaps = np.linalg.norm(_tip_offsets(), axis=-1)
    heights = CENTRE[0] - _FLAT_TIPS[:, 0]
    left = np.flatnonzero((gaps.min(1) < 2) & (heights < 1.75 * _TENTING_PX))
    moves = np.linalg.norm(_FLAT_TIPS[left, None] - _FLAT_TIPS[left], axis=-1)
    tenting_costs = ((heights[left] - _TENTING_PX).clip(0) / 2.5) ** 2 / 2
    return np.stack([left, gaps[left].argmin(1)]), tenting_costs, np.minimum(moves / 5, 2)


def _tip_offsets() -> Array:
    """(left tip, right tip, 2): the way from one to the other."""
    return np.asarray(mirrored(_FLAT_TIPS) - _FLAT_TIPS[:, None], np.float32)
