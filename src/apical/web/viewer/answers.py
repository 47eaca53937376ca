"""What the page is sent: a clip, and the study and the history round it."""

from pathlib import Path
from typing import Any

from apical.core.errors import ApicalError
from apical.results import layout
from apical.results.clip import StoredClip
from apical.results.corrections import read_log
from apical.results.ledger import Ledger
from apical.results.listing import Listing
from apical.results.worklist import file_names
from apical.web.report import pages
from apical.web.report.sheet import Sheet
from apical.web.viewer.worklist import file_name, study_name, undecided_clips

WEB = Path(__file__).parent / "web"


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


def study_of(ledger: Ledger, clip_id: str, preferred: object) -> dict[str, Any] | None:
    """The summary of a clip's study. Copies of one clip may lie in several."""
    listing = Listing(ledger)
    ids = listing.studies_of(clip_id)
    return listing.study(next((each for each in ids if each == preferred), ids[0])) if ids else None


def context(ledger: Ledger, clip_id: str, preferred: object, reader: str | None) -> dict[str, Any]:
    """What surrounds the open clip: its present stamp, its study, and what Undo would undo."""
    study = study_of(ledger, clip_id, preferred)
    return {
        "stamp": _stamp(ledger, clip_id),
        "study": study and _study_answer(ledger, study, clip_id),
        "undo": _undo_answer(ledger, reader),
    }


def clip_name(ledger: Ledger, clip_id: str) -> str:
    """The name of a file that holds the clip, or else the start of its id."""
    names = (file_name(Listing(ledger).private(e._asdict())) for e in ledger.entries_of(clip_id))
    return next(filter(None, names), f"clip {clip_id[:8]}")


def _stamp(ledger: Ledger, clip_id: str) -> str:
    return layout.folder_stamp(layout.clip_folder(ledger.out, clip_id))


def _study_answer(ledger: Ledger, study: dict[str, Any], clip_id: str) -> dict[str, Any]:
    listing = Listing(ledger)
    privates = {row["file"]: listing.private(row) for row in file_names(ledger, study["study_id"])}
    clips = []
    for clip in study["clips"]:
        private, known = privates.get(clip["file"], {"source": None}), ledger.clip(clip["clip_id"])
        name = file_name(private) or f"File {clip['file']}"
        clips.append(clip | {"name": name, "stamp": known and known.stamp})
    opened: dict[str, Any] = next((clip for clip in clips if clip["clip_id"] == clip_id), {})
    other_view = "A4C" if opened.get("view") == "A2C" else "A2C"
    best = study[f"{other_view.lower()}_clip_id"] if opened.get("view") else None
    partner = next((clip for clip in clips if clip["clip_id"] == best), None)
    name = study_name(study, privates[min(privates)] if privates else {"source": None})
    return {
        "id": study["study_id"],
        "clip_name": opened.get("name") or clip_name(ledger, clip_id),
        "html": rendered("study_card.html", study=study, name=name, clips=clips, open=clip_id),
        "clips": [clip["clip_id"] for clip in sorted(clips, key=_listed_order)],
        "undecided": undecided_clips(study),
        "partner": partner and {key: partner[key] for key in ("clip_id", "view", "name", "stamp")},
    }


def _listed_order(clip: dict[str, Any]) -> int:
    return ("A4C", "A2C", None).index(clip["view"])


def _undo_answer(ledger: Ledger, reader: str | None) -> dict[str, Any] | None:
    """This reader's latest action, in whichever clip."""
    if (clip_id := ledger.last_acted_on(reader)) is None:
        return None
    stamp = _stamp(ledger, clip_id)
    try:
        step = read_log(layout.clip_folder(ledger.out, clip_id)).undoable
    except ApicalError:
        return None
    if step is None or step.reader != reader:
        return None
    return {"clip_id": clip_id, "stamp": stamp, "action": step.action} | {
        "name": clip_name(ledger, clip_id)
    }
