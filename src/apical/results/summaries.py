"""A study's result, from the records of its clips and without opening them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from apical.assess.contribution import Contribution
from apical.assess.study import Study, combine
from apical.core.findings import found
from apical.core.settings import MEASURED
from apical.results.files import File
from apical.results.groups import Group
from apical.results.layout import opaque_id
from apical.results.ledger import Record, Summary
from apical.results.stored import as_json, from_json

type Records = Mapping[str, Record]
"""By `clip_id`, the records of a study's clips as each is assessed alone."""
_CLIP_CELLS = (
    *("view", "ef_percent", "ef_low_percent", "ef_high_percent", "ef_annulus_percent"),
    *("strain_percent", "decision"),
)


def summary_stamp(group: Group, records: Records) -> str:
    """A hash of all that a study's summary is made from."""
    files = [(f.number, f.current, f.instance, f.clip_id, f.status) for f in group.files]
    about = (group.id, group.shown_stage, group.differences, bool(group.files[0].exam))
    return opaque_id(about, vars(group.body), files, [each.stamp for each in records.values()])


def combined(group: Group, records: Records) -> Study:
    """A study's values, with its planes and each clip's contribution to them."""
    clips = []
    for file in _originals(group, records):
        record = records.get(file.clip_id or "")
        if record and (gives := msgspec.json.decode(record.contribution)):
            counts = _counts(file, group, record)
            clips.append(replace(from_json(gives, Contribution), counts=counts))
    notes = [found(code) for code in group.differences]
    return combine(clips, group.body, notes, stage=group.shown_stage)


def summarise(
    group: Group, records: Records, renamed: Callable[[str, dict[str, Any]], Record]
) -> Summary:
    """A study's summary. `renamed` gives a clip's record under the exam's naming of its view."""
    study, originals = combined(group, records), _originals(group, records)
    namings = {
        clip_id: naming
        for clip_id, naming in as_json(study.namings).items()
        if naming != records[clip_id].naming
    }
    shown = {**records, **{clip_id: renamed(clip_id, each) for clip_id, each in namings.items()}}
    clips, corrected = [], set()
    for file in originals:
        if (record := shown.get(file.clip_id or "")) and record.stamp:
            used = file.clip_id in (*study.clips_used, *study.a3c_clips_used)
            corrected |= {record.row["view"]} if used and record.row["corrected"] else set()
            about = {"clip_id": file.clip_id, "file": file.number, "used": used}
            clips.append(
                about
                | {name: record.row.get(name) for name in _CLIP_CELLS}
                | {name: getattr(record, name) for name in ("status", "reason", "uncertainty")}
                | {"counts": _counts(file, group, record), "stamp": record.stamp}
            )
    measured = sum(clip["status"] in MEASURED for clip in clips)
    row = study.row() | {
        "study_id": group.id,
        "stage": group.shown_stage,
        "files": len(originals),
        "measured_clips": measured,
        "files_used": " ".join(str(c["file"]) for c in clips if c["clip_id"] in study.clips_used),
        "corrected": " ".join(sorted(corrected)),
        "clips": clips,
        # A lone video is a study only once it has been measured.
        "listed": bool(group.files[0].exam or measured or any(c["decision"] for c in clips)),
    }
    duplicates = {file.number for file in group.files} - {file.number for file in originals}
    return Summary(summary_stamp(group, records), as_json(row), sorted(duplicates), namings)


def _originals(group: Group, records: Records) -> list[File]:
    """One file for each recording, which goes by its content and by its SOPInstanceUID.

    A copy that a person has acted on stands for the others, so that no decision lapses.
    """

    def preference(file: File) -> tuple[bool, bool, bool, float]:
        record = records.get(file.clip_id or "") or Record("refused", "")
        unmeasured = record.status not in MEASURED
        return not record.acted_at, not file.current, unmeasured, record.uncertainty

    seen: set[str] = set()
    originals = []
    for file in sorted(group.files, key=preference):
        keys = {key for key in (file.instance, file.clip_id) if key}
        originals += [] if keys & seen else [file]
        seen |= keys
    return sorted(originals, key=lambda file: file.number)


def _counts(file: File, group: Group, record: Record) -> bool | None:
    """A person's word on whether a clip counts in this study."""
    copies = (each.number for each in group.files if each.clip_id == file.clip_id)
    own = (record.counts_by_file[number] for number in copies if number in record.counts_by_file)
    return next(own, record.row.get("counts"))
