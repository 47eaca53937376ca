"""Turn a request from the page into an action, and say what a step did."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from apical.core.corrections import check_points
from apical.core.errors import ApicalError
from apical.results.actions import Action, action_of
from apical.results.clip import StoredClip
from apical.results.columns import QUANTITIES
from apical.results.corrections import REDO, UNDO
from apical.results.draw.scene import Stage
from apical.results.groups import Group
from apical.web.report.sheet import SHORT_LABELS, number
from apical.web.viewer.names import file_name
from apical.web.viewer.worklist import undecided_clips

type _Study = Mapping[str, Any]
_BESIDE_EF = ("edv_ml", "la_volume_ml", "la_strain_percent", "heart_rate_bpm", "a3c_strain_percent")
_WITH_EF = ("esv_ml", "strain_percent", "la_emptying_percent")
_TOLD = ("beat_left_out", "no_smaller", "leaflets_withheld", "atrium_unsure", "atrium_unsure_at_ed")
"""The findings that say what an edit has taken away."""


def asked_action(request: Mapping[str, Any], stage: Stage) -> Action:
    """The page gives points as (x, y) on the cine, and a distance in centimetres."""
    fields = dict(request)
    try:
        if "points" in fields:
            check_points(points := np.array(fields["points"], float))
            fields["points"] = stage.unplace(points[:, ::-1])
        if "distance_cm" in fields:
            fields["distance_mm"] = 10 * float(fields["distance_cm"])
    except ValueError, TypeError, OverflowError:
        raise ApicalError("the request is not in the expected form; reload the page") from None
    return action_of(fields)


def clip_remarks(name: str, before: StoredClip, after: StoredClip) -> Iterator[str]:
    """What a step was, and what it did in its clip beyond what it names."""
    entry = after.log.history[-1]
    what = {UNDO: "Undone", REDO: "Redone"}.get(entry.step.action, "Saved")
    yield f"{what}: {entry.subject.action} ({name}){entry.change and ': '}{entry.change}."
    was, now = before.log.corrections, after.log.corrections
    counted, counts = _measured_frames(before), _measured_frames(after)
    for old, new in ((was.outlines, now.outlines), (was.atria, now.atria)):
        for frame in new.keys() - counts:
            if frame in counted:
                yield f"Frame {frame} was redrawn, and is now no ED or ES, so it is not measured."
            elif not np.array_equal(old.get(frame, ()), new[frame]):
                yield f"Frame {frame} is no ED or ES, so its outline changes only the curves."
    known = {finding.sentence for finding in before.assessment.findings}
    for finding in after.assessment.findings:
        if finding.code in _TOLD and finding.sentence not in known:
            yield f"{finding.sentence[0].upper()}{finding.sentence[1:]}."


def study_remarks(group: Group, before: _Study, after: _Study) -> Iterator[str]:
    """What a step did to its study: the result, the clips that count, and what is still due."""
    was, now = _outcome(before), _outcome(after)
    # A change in EF speaks for the ventricle's other values.
    others = [
        f"{SHORT_LABELS.get(each.name, each.label)} {old} → {new} {each.unit}"
        for each in map(QUANTITIES.__getitem__, _BESIDE_EF + _WITH_EF * (was == now))
        if (old := number(before[each.name], each.decimals))
        != (new := number(after[each.name], each.decimals))
        and "refused" not in (before["status"], after["status"])
    ]
    if was != now:
        yield f"The study: {'; '.join([f'{was} → {now}', *others])}."
    else:
        yield (
            f"The study: {'; '.join(others)}; still {now}."
            if others
            else f"The study is unchanged: {now}."
        )
    names = {file.number: file_name(file) for file in group.files}
    earlier = {clip["clip_id"]: clip for clip in before["clips"]}
    for clip in after["clips"]:
        old_clip, name = earlier.get(clip["clip_id"], clip), names[clip["file"]]
        if clip["stamp"] == old_clip["stamp"] and clip["view"] != old_clip["view"]:
            view = f"an {clip['view']}" if clip["view"] else "another view"
            yield f"{name} is now taken for {view}."
        if clip["used"] != old_clip["used"]:
            yield f"{name} {'now counts' if clip['used'] else 'no longer counts'}."
    if after["decision"] == "partial":
        due = len(undecided_clips(after))
        yield f"{due} {'clip is' if due == 1 else 'clips are'} still to be decided."


def _outcome(study: _Study) -> str:
    if study["ef_percent"] is not None:
        return f"EF {number(study['ef_percent'], 1)} % ({study['method']}, {study['status']})"
    if study["a3c_strain_percent"] is not None:
        return f"A3C strain {number(study['a3c_strain_percent'], 1)} % and no EF"
    return "no EF by disks"


def _measured_frames(clip: StoredClip) -> set[int]:
    tracing = clip.assessment.tracing
    return {frame for span in (tracing.kept if tracing else ()) for frame in span.frames}
