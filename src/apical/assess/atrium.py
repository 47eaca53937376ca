"""Which of the atrium's outlines can be trusted, and why a value is missing."""

from dataclasses import replace

import numpy as np

from apical.assess.hinges import lie_apart
from apical.core.arrays import Array
from apical.core.corrections import Corrections
from apical.core.findings import Finding, found
from apical.core.measurement import Tracing
from apical.core.observation import Observation
from apical.measure.disks import fit_disks

_GREATEST_EMPTYING, _LEAST_CONTRAST = 0.85, 0.5


def corrected_atria(seen: Observation, corrections: Corrections) -> Array | None:
    """The atrium in every frame, with a person's outlines in place, and before any check."""
    if seen.atria is None or not (replaced := corrections.replaced("atrium")):
        return seen.atria
    atria = seen.atria.astype(float)
    for frame, points in replaced.items():
        if 0 <= frame < len(atria):
            atria[frame] = points if points.shape == atria.shape[1:] else np.nan
    return atria


def with_sound_atrium(
    seen: Observation, tracing: Tracing, corrections: Corrections
) -> tuple[Tracing, list[Finding]]:
    """The tracing with the atrial outlines that pass every check, and why each value is lost.

    Volume needs the atrium at ES; emptying and strain need it at ED too. A value is given only if
    it is there in half of the beats, since an atrium that passes in the odd beat passed by chance.
    Failing that, it comes from the beats in which a person drew the atrium.
    """
    if corrections.atrium_left_out:
        return replace(tracing, atria=None), [found("atrium_left_out")]
    atria = corrected_atria(seen, corrections)
    if atria is None or not tracing.kept or not tracing.gives_ef:
        return replace(tracing, atria=atria), []
    drawn = np.isin(np.arange(seen.frames), list(corrections.atria))
    whole, apart = np.isfinite(atria).all((1, 2)), np.ones(seen.frames, bool)
    for frame in np.flatnonzero(whole & np.isin(np.arange(seen.frames), [*corrections.outlines])):
        apart[frame] = lie_apart(tracing.outlines[frame], atria[frame])
    confidence = np.ones(seen.frames) if seen.atrial_confidence is None else seen.atrial_confidence
    sure = drawn | (confidence >= seen.levels.atrium)
    contrast = np.ones(seen.frames) if seen.atrial_contrast is None else seen.atrial_contrast
    on_blood = drawn | (contrast > _LEAST_CONTRAST)

    frames = np.array([span.frames for span in tracing.kept])
    volumes = fit_disks(atria[frames], tracing.pixel).volume
    emptying = 1 - volumes[:, 0] / np.maximum(volumes[:, 1], 1e-9)
    possible = (emptying > 0) & (emptying < _GREATEST_EMPTYING)
    passes = {
        "is not wholly in view": whole[frames],
        "no longer fits the redrawn ventricle": apart[frames],
        "cannot be outlined with confidence": sure[frames],
        "is drawn over tissue": on_blood[frames],
        "does not fill as an atrium does": np.column_stack([possible, np.ones_like(possible)]),
    }
    sound, findings, by_hand = np.ones(frames.shape, bool), [], drawn[frames]
    for why, passed in passes.items():
        sound &= passed
        if sound[:, 1].mean() < 0.5:
            sound &= by_hand[:, 1:]
        if not sound[:, 1].any():
            sound[:], findings = False, [found("atrium_unsure", why=why)]
            break
        if sound.all(1).mean() < 0.5:
            sound[:, 0] &= by_hand.any(1)
        if not findings and not sound.all(1).any():
            sound[:, 0], findings = False, [found("atrium_unsure_at_ed", why=why)]
    usable = sure & apart & on_blood
    usable[frames] = sound
    return replace(tracing, atria=np.where(usable[:, None, None], atria, np.nan)), findings
