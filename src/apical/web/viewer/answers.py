"""What the page is sent: a clip, and the study and the history round it."""

from pathlib import Path
from typing import Any

from apical.core.errors import ApicalError
from apical.core.views import VIEWS
from apical.results import layout
from apical.results.clip import StoredClip, folder_stamp
from apical.results.corrections import read_log
from apical.results.exams import stress_exams
from apical.results.groups import Group
from apical.results.results import Results
from apical.web.report import pages
from apical.web.report.sheet import Sheet
from apical.web.viewer.changes import change_line
from apical.web.viewer.names import file_name, whose
from apical.web.viewer.worklist import study_name, undecided_clips

WEB = Path(__file__).parent / "web"
type Answer = dict[str, Any]


def rendered(template: str, **values: Any) -> str:
    """One of the viewer's templates, or of the reports'."""
    return pages.templates(WEB).get_template(template).render(**values)


def clip_answer(clip: StoredClip) -> dict[str, Any]:
    """All of a clip that follows its corrections. `live.can` lists the controls that apply."""
    sheet, now, log = Sheet(clip, reviewing=True), clip.assessment, clip.log
    corrections, outlined = log.corrections, now.tracing is not None
    can = {
        "edit": outlined,
        "accept": bool(sheet.values),
        "overrule": now.can_overrule,
        "reset": log.undoable is not None,
        "atrium": sheet.has_atrium and not corrections.atrium_left_out,
        "reset_scale": corrections.scale is not None,
    }
    verdict = {
        "status": now.status,
        "reasons": sheet.reasons,
        "decision": corrections.decision,
        "view": now.view if sheet.values else corrections.view,
        "measurement": sheet.values,
        "can": [name for name, applies in can.items() if applies],
    }
    return {
        "stamp": clip.stamp,
        "live": sheet.live | verdict,
        "html": rendered("clip.html", sheet=sheet),
    }


def context(results: Results, clip_id: str, preferred: object, reader: str | None) -> Answer:
    """What surrounds the open clip: its present stamp, its study, and what Undo would undo."""
    group = results.group_of(clip_id, preferred)
    return {
        "stamp": _stamp(results, clip_id),
        "study": group and _study_answer(results, group, clip_id),
        "undo": _undo_answer(results, reader),
    }


def clip_name(results: Results, clip_id: str, preferred: object = None) -> str:
    """The name of a file that holds the clip, or else its number."""
    group = results.group_of(clip_id, preferred)
    files = (file for file in (group.files if group else ()) if file.clip_id == clip_id)
    return next(map(file_name, files), f"clip {clip_id[:8]}")


def _stamp(results: Results, clip_id: str) -> str:
    return folder_stamp(layout.clip_folder(results.folder, clip_id))


def _study_answer(results: Results, group: Group, clip_id: str) -> Answer:
    study, files = results.summary(group).row, {file.number: file for file in group.files}
    clips = [clip | {"name": file_name(files[clip["file"]])} for clip in study["clips"]]
    opened: Answer = next((clip for clip in clips if clip["clip_id"] == clip_id), {})
    others = [view for view in VIEWS if opened.get("view") not in (None, view)]
    best = next(filter(None, (study[f"{view.lower()}_clip_id"] for view in others)), None)
    partner = next((clip for clip in clips if clip["clip_id"] == best), None)
    stages = stress_exams(results.grouping).get(group, ())
    card: Answer = {"study": study, "name": study_name(results, group), "whose": whose(group)}
    card["stages"] = [(stage.stage, results.summary(stage).row) for stage in stages]
    card["change"] = change_line(results, group)
    order = [*VIEWS, None]
    return {
        "id": group.id,
        "clip_name": opened.get("name") or clip_name(results, clip_id, group.id),
        "html": rendered(
            "study_card.html", **card, clips=clips, open=clip_id, view=opened.get("view")
        ),
        "clips": [clip["clip_id"] for clip in sorted(clips, key=lambda c: order.index(c["view"]))],
        "undecided": undecided_clips(study),
        "partner": partner and {key: partner[key] for key in ("clip_id", "view", "name", "stamp")},
    }


def _undo_answer(results: Results, reader: str | None) -> Answer | None:
    """This reader's latest action, in whichever clip."""
    if (clip_id := results.last_acted_on(reader)) is None:
        return None
    stamp = _stamp(results, clip_id)
    try:
        log = read_log(layout.clip_folder(results.folder, clip_id))
    except ApicalError:
        return None
    if (step := log.undoable) is None or step.reader != reader:
        return None
    name = clip_name(results, clip_id)
    return {"clip_id": clip_id, "stamp": stamp, "action": log.subject(step), "name": name}
