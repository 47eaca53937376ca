"""Which of the atrium's outlines can be trusted, and why a value is missing."""

from dataclasses import replace

import numpy as np

from apical.core.findings import Finding, found
from apical.core.measurement import Tracing
from apical.core.observation import Observation
from apical.measure.disks import fit_disks

_GREATEST_EMPTYING = 0.85


def with_sound_atrium(
    seen: Observation, tracing: Tracing, drawn: frozenset[int] = frozenset()
) -> tuple[Tracing, list[Finding]]:
    """The tracing without the atrial outlines that fail a check, and why each value is lost.

    Volume needs the atrium at ES; emptying and strain need it at ED too. A value is given only if
    it is there in half of the beats: an atrium that passes in the odd beat passed by chance. The
    frames that a person has `drawn` need no check.
    """
    if tracing.atria is None or not tracing.kept or not tracing.gives_ef:
        return tracing, []
    frames = np.array([span.frames for span in tracing.kept])
    volumes = fit_disks(tracing.atria[frames], tracing.pixel).volume
    confidence = np.ones(seen.frames) if seen.atrial_confidence is None else seen.atrial_confidence
    passes = {
        "is not wholly in view": np.isfinite(tracing.atria[frames]).all((2, 3)),
        "cannot be outlined with confidence": np.isin(frames, list(drawn))
        | (confidence[frames] >= seen.levels.atrium),
    }
    emptying = 1 - volumes[:, 0] / np.maximum(volumes[:, 1], 1e-9)
    possible = (emptying > 0) & (emptying < _GREATEST_EMPTYING)
    passes["does not fill as an atrium does"] = np.column_stack([possible, np.ones_like(possible)])

    sound, findings = np.ones(frames.shape, bool), []
    for why, passed in passes.items():
        sound &= passed
        if sound[:, 1].mean() < 0.5:
            sound[:], findings = False, [found("atrium_unsure", why=why)]
            break
        if not findings and sound.all(1).mean() < 0.5:
            sound[:, 0], findings = False, [found("atrium_unsure_at_ed", why=why)]
    atria = np.where((confidence >= seen.levels.atrium)[:, None, None], tracing.atria, np.nan)
    atria[frames] = np.where(sound[..., None, None], tracing.atria[frames], np.nan)
    return replace(tracing, atria=atria), findings
