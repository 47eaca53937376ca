"""Is this an apical view of a beating heart, and can its walls be seen?"""

from collections.abc import Iterator

import numpy as np

from apical.assess.tracing import Automatic
from apical.core import views
from apical.core.findings import Finding, found
from apical.core.measurement import Tracing
from apical.core.observation import Observation
from apical.core.settings import View
from apical.measure.disks import fit_disks
from apical.measure.walls import room_in_fan, segment_names

_NAMES = list(views.VIEW_CLASSES.values())
_CUT_SHARE = 0.15
_APEX_WALL = 0.05
"""The least thickness of the apical wall, over the ventricle's length."""


def check_view(seen: Observation, outline_doubted: bool) -> Iterator[Finding]:
    """Refuse what may not be a four- or two-chamber view, and say what it looks like."""
    if seen.view_odds is None:
        return
    odds, levels = seen.view_odds, seen.levels
    apical = odds[: views.OUTFLOW + 1].sum()
    outflow = odds[views.OUTFLOW] / max(apical, 1e-9)
    other = _NAMES[views.OTHER_HEART + int(odds[views.OTHER_HEART :].argmax())]
    if apical < levels.apical[1] or seen.outlines is None:
        yield found("other_view", looks=other)
    elif outflow > levels.outflow[1]:
        yield found("other_view", looks=_NAMES[views.OUTFLOW])
    elif apical < levels.apical[2]:
        yield found("unsure_view" if outline_doubted else "view_doubt", looks=other)
    elif outflow > levels.outflow[0]:
        yield found("view_doubt", looks=_NAMES[views.OUTFLOW])
    elif seen.given_view is None and odds[: views.OUTFLOW].min() > 0.3 * apical:
        yield found("view_doubt", looks=_NAMES[int(odds[: views.OUTFLOW].argmin())])


def check_outline(seen: Observation, confidence: float | None) -> Iterator[Finding]:
    """What the network's confidence, and its agreement with itself, say of the outline."""
    if confidence is None or seen.self_agreement is None:
        return
    pairs = ((confidence, seen.levels.confidence), (seen.self_agreement, seen.levels.agreement))
    if any(value < refusal for value, (refusal, _) in pairs):
        yield found("poor_outline")
    elif any(value < doubt for value, (_, doubt) in pairs):
        yield found("outline_doubt")
    if not seen.chambers_in_order:
        yield found("unusual_shape")


def check_screen(seen: Observation, automatic: Automatic) -> Iterator[Finding]:
    """What is wrong with the recording as a whole."""
    if seen.still or seen.rigid:
        yield found("no_motion" if seen.still else "frozen")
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


def check_walls(guessed: tuple[bool, ...] | None, view: View | None) -> Iterator[Finding]:
    """The ASE guideline asks for contrast where two neighbouring segments cannot be seen."""
    if guessed and view and any(np.logical_and(guessed[:-1], guessed[1:])):
        names = [name for name, each in zip(segment_names(view), guessed, strict=True) if each]
        yield found("walls_guessed", segments=", ".join(names))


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
