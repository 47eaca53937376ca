"""Is this a picture of a beating heart, and can its walls be seen?"""

from collections.abc import Iterator

import numpy as np

from apical.assess.tracing import Automatic
from apical.core.arrays import Array
from apical.core.findings import Finding, found
from apical.core.levels import Levels
from apical.core.measurement import Tracing
from apical.core.observation import Observation
from apical.measure.disks import fit_disks
from apical.measure.walls import GUESSED, room_in_fan, segment_names, worst_neighbours

_RIGID = 0.9
_CUT_SHARE = 0.15
_APEX_WALL = 0.05
"""The least thickness of the apical wall, over the ventricle's length."""


def check_outline(seen: Observation, confidence: float | None) -> Iterator[Finding]:
    """What the network's confidence, and its agreement with itself, say of the outline."""
    if confidence is None or seen.self_agreement is None:
        return
    pairs = ((confidence, seen.levels.confidence), (seen.self_agreement, seen.levels.agreement))
    if any(value < refusal for value, (refusal, _) in pairs):
        yield found("poor_outline")
    elif any(value < doubt for value, (_, doubt) in pairs):
        yield found("outline_doubt")
    width, wall, atrium_below = seen.chambers or (0.5, 1.0, 1.0)
    if not (0.2 < width < 1.0 and wall > 0.25 and atrium_below > 0):
        yield found("unusual_shape")


def check_screen(seen: Observation, automatic: Automatic) -> Iterator[Finding]:
    """What is wrong with the recording as a whole."""
    assert seen.outlines is not None
    outlined = np.isfinite(seen.outlines[automatic.in_view, 0, 0]).mean()
    if seen.confidence is not None and outlined < 0.5:
        yield found("no_ventricle")
    lasting, size, coherence = seen.change or (1.0, 1.0, 1.0)
    # A weak heart's change is as fine-grained as noise that compression has smeared, but larger.
    if lasting < 0.05 or (size < 0.07 and coherence < 0.16):
        yield found("no_motion")
    elif seen.rigid_likeness > _RIGID:
        yield found("frozen")
    if seen.two_pictures:
        yield found("two_pictures")
    start, stop = seen.trim or (0, seen.frames)
    if seen.trim:
        yield found("trimmed", first=start, last=stop - 1)
    # A faded frame looks like no view at all, and is dealt with beat by beat.
    elsewhere = ~automatic.in_view & (True if seen.faded is None else ~seen.faded)
    if elsewhere[start:stop].sum() > 2:
        runs = np.ma.clump_unmasked(np.ma.masked_array(automatic.in_view, ~automatic.in_view))
        yield found("view_changes", frames=", ".join(f"{r.start} to {r.stop - 1}" for r in runs))


def check_walls(hidden: Array | None, levels: Levels, walls: tuple[str, str]) -> Iterator[Finding]:
    """The ASE guideline asks for contrast where two neighbouring segments cannot be seen."""
    if hidden is None:
        return
    if worst_neighbours(hidden) > levels.guessed or hidden.mean() > levels.dim:
        guessed = hidden > min(GUESSED, levels.guessed, levels.dim)
        names = [name for name, each in zip(segment_names(walls), guessed, strict=True) if each]
        yield found("walls_guessed", segments=", ".join(names))


def check_lettering(seen: Observation, tracing: Tracing) -> Iterator[Finding]:
    """A doubt if lettering lies over a hinge, from which every length and volume is measured."""
    frames = np.array([span.frames for span in tracing.kept])
    if seen.lettered is not None and frames.size and seen.lettered[frames].mean(0).max() > 1 / 3:
        yield found("hinge_covered")


def check_edges(seen: Observation, tracing: Tracing) -> Iterator[Finding]:
    """A doubt if the diastolic wall runs out of the fan.

    A wall that merely lies near the fan's side is normal in a view that is focused on the
    ventricle. Where the apex is missing, the network closes the outline a little short of the cut,
    which leaves no room for a wall beyond it.
    """
    if seen.fan is None or not tracing.kept:
        return
    frames = [span.ed_frame for span in tracing.kept][:5]
    outlines, pixel = tracing.outlines[frames], tracing.pixel
    disks, fan = fit_disks(outlines, pixel), seen.fan * pixel
    beyond_apex = disks.apex + _APEX_WALL * (disks.apex - disks.base)
    no_room = ((beyond_apex < fan.min(0)) | (beyond_apex > fan.max(0))).any(1)
    if no_room.mean() > 0.5 or (room_in_fan(outlines * pixel, fan) < 0).mean() > _CUT_SHARE:
        yield found("cut_off")
