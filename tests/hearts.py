"""Observations and contributions of made-up hearts, for testing `assess` with no pixels."""

from dataclasses import replace

import numpy as np

from apical.assess.clip import assess
from apical.assess.contribution import contribution
from apical.core.corrections import Corrections
from apical.core.levels import Levels
from apical.core.observation import Observation

LEVELS = Levels(patients=50, outflow_floor=0)
ANGLES = np.linspace(0, np.pi, 65)
ODDS = {
    "A4C": (0.995, 0.002, 0.001, 0.001, 0.001),
    "A2C": (0.002, 0.995, 0.001, 0.001, 0.001),
    "outflow": (0.2, 0.01, 0.788, 0.001, 0.001),
}


def emptiness(frames=30):
    """One beat from ED, as how far the ventricle has emptied."""
    phases = np.arange(frames) / frames
    points = ((0, 0.05, 0.36, 0.42, 0.6, 0.85, 1), (0, 0.05, 1, 0.98, 0.25, 0.18, 0))
    return np.interp(phases, *points)


def half_ellipses(lengths, widths, base, towards):
    rows = base[:, None] + towards * lengths[:, None] * np.sin(ANGLES)
    return np.stack([rows, 150 - widths[:, None] / 2 * np.cos(ANGLES)], axis=2)


def heart(efs=(55, 55, 55), frames=(30, 30, 30), view="A4C", **changes):
    """A sound clip of a half-ellipsoid 80 mm long, with one beat for each EF."""
    beats = [emptiness(count) for count in frames[: len(efs)]]
    emptied = np.concatenate([beat * ef / 100 for beat, ef in zip(beats, efs, strict=True)])
    left, phase = 1 - emptied, np.concatenate(beats)
    lengths, count = 80 * left**0.2, len(left)
    base = 40 + lengths
    seen = Observation(
        frames=count,
        shape=(240, 300),
        times_s=np.arange(count) / 30,
        calibrated=True,
        levels=LEVELS,
        outlines=half_ellipses(lengths, 45 * left**0.4, base, -1),
        atria=half_ellipses(165 - base, 45 * left**0.05, base, 1),
        fan=np.array([[0.0, 0], [0, 300], [240, 300], [240, 0]]),
        view_odds=np.array(ODDS[view]),
        mirrored=-8.0,
        in_view=np.ones(count, bool),
        confidence=np.full(count, 0.965),
        atrial_confidence=np.full(count, 0.95),
        hidden=np.zeros((count, 65)),
        faded=np.zeros(count, bool),
        appearance=np.column_stack([phase, 0.3 * np.gradient(phase), 0.002 * np.arange(count)]),
        self_agreement=0.98,
    )
    return replace(seen, **changes)


def given(name, seen, **corrections):
    """What a clip gives its study."""
    corrections = Corrections(**corrections)
    return contribution(name, seen, corrections, assess(seen, corrections))
