"""A study's result, from the records of its clips and without opening them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from apical.assess.assessment import Accepted
from apical.assess.contribution import Contribution
from apical.assess.noise import Loop, readings
from apical.assess.study import Study, combine
from apical.core.corrections import REJECTIONS
from apical.core.findings import Finding, found
from apical.core.settings import MEASURED
from apical.results.columns import automatic_cells
from apical.results.files import File
from apical.results.groups import Group
from apical.results.layout import opaque_id
from apical.results.ledger import Record, Summary
from apical.results.stored import as_json, from_json

type Records = Mapping[str, Record]
"""By `clip_id`, the records of a study's clips as each is assessed alone."""
_SAME_RECORDING = 0.9
"""The least cosine between two encodings' signatures. JPEG copies of real clips gave 0.96 or more,
and different loops 0.84 at most."""
_CLIP_CELLS = (
    *("view", "ef_percent", "ef_low_percent", "ef_high_percent", "ef_annulus_percent"),
    *("strain_percent", "decision", "rejection", "findings"),
)


def summary_stamp(group: Group, records: Records) -> str:
    """A hash of all that a study's summary is made from."""
    files = [(f.number, f.current, f.instance, f.clip_id, f.status) for f in group.files]
    about = (group.id, group.shown_stage, group.differences, bool(group.files[0].exam))
    return opaque_id(about, vars(group.body), files, [each.stamp for each in records.values()])


def combined(group: Group, records: Records, *, automatic: bool = False) -> Study:
    """A study's values, with its planes and each clip's contribution to them.

    With `automatic`, it is the study as it was before any correction.
    """
    now, before, notes = [], [], [found(code) for code in group.differences]
    held = [(f, r) for f in _originals(group, records) if (r := records.get(f.clip_id or ""))]
    copies = _sent_again(group, records)
    held = [(file, record) for file, record in held if file.number not in copies]
    for file, record in held:
        states = _states(record)
        if states[0]:
            counts = _counts(file, group, record)
            now.append(replace(from_json(states[0], Contribution), counts=counts, file=file.number))
        if states[-1]:
            before.append(replace(from_json(states[-1], Contribution), file=file.number))
    if automatic:
        return combine(before, group.body, notes, stage=group.shown_stage)
    notes += [found("sent_again", file=copy, first=first) for copy, first in copies.items()]
    notes += _none_left([(record, _counts(file, group, record)) for file, record in held])
    changed = before if any(record.acted_at for _, record in held) else None
    return combine(now, group.body, notes, stage=group.shown_stage, automatic=changed)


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
    clips, corrected, copies = list[dict[str, Any]](), set(), _sent_again(group, records)
    for file in originals:
        if (record := shown.get(file.clip_id or "")) and record.stamp:
            used = file.clip_id in (*study.clips_used, *study.a3c_clips_used)
            corrected |= {record.row["view"]} if used and record.row["corrected"] else set()
            about = {"clip_id": file.clip_id, "file": file.number, "used": used}
            counts = False if file.number in copies else _counts(file, group, record)
            clips.append(
                about
                | {name: record.row.get(name) for name in _CLIP_CELLS}
                | {name: getattr(record, name) for name in ("status", "reason", "uncertainty")}
                | {"counts": counts, "stamp": record.stamp}
            )
    acted = any(record.acted_at for record in records.values())
    before = combined(group, records, automatic=True) if acted else study
    doubts = (each for c in clips if c["used"] for each in shown[c["clip_id"]].row["accepted"])
    accepted = {each.sentence: each for each in from_json(list(doubts), list[Accepted])}
    study = replace(study, findings=(*study.findings, *accepted.values()))
    measured = sum(clip["status"] in MEASURED for clip in clips)
    row = study.row() | {
        "study_id": group.id,
        "stage": group.shown_stage,
        "files": len(originals),
        "measured_clips": measured,
        "files_used": " ".join(str(c["file"]) for c in clips if c["clip_id"] in study.clips_used),
        "corrected": " ".join(sorted(corrected)),
        "clips": clips,
        "decision": _decision(clips),
        "loops_chosen": any(c["counts"] is not None and c["file"] not in copies for c in clips),
        "rejection": " ".join(dict.fromkeys(filter(None, (c["rejection"] for c in clips)))),
        **(automatic_cells(before.row()) if study.status in MEASURED else {}),
        # A lone video is a study only once it has been measured.
        "listed": bool(group.files[0].exam or measured or any(c["decision"] for c in clips)),
    }
    duplicates = {file.number for file in group.files} - {file.number for file in originals}
    loops = {key: Loop(it.row, msgspec.json.decode(it.beats)) for key, it in shown.items()}
    stamp = summary_stamp(group, records)
    return Summary(stamp, as_json(row), sorted(duplicates), namings, readings(study, loops))


def deciding_clips(clips: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Of a summary's clips, those that its result rests on; with no result, those that might."""
    measured = [each for each in clips if each["status"] in MEASURED]
    return [c for c in measured if c["used"]] or [c for c in measured if c["counts"] is not False]


def all_of(texts: Iterable[str | None]) -> str | None:
    """Each text once, in one cell."""
    return "; ".join(dict.fromkeys(filter(None, texts))) or None


def _decision(clips: list[dict[str, Any]]) -> str | None:
    """`accepted` or `rejected` once no clip is due, and `partial` while some are."""
    deciding = deciding_clips(clips)
    if not deciding:
        return "rejected" if any(c["decision"] or c["counts"] is False for c in clips) else None
    if all(clip["decision"] for clip in deciding):
        return "accepted"
    return "partial" if any(clip["decision"] for clip in clips) else None


def _none_left(clips: list[tuple[Record, bool | None]]) -> Iterator[Finding]:
    """The refusal of a study whose every measured clip a person has ruled out."""
    counts = [each for record, each in clips if record.status in MEASURED]
    rejected = [record.row for record, _ in clips if record.row.get("decision") == "rejected"]
    if (rejected or counts) and all(each is False for each in counts):
        how = " or ".join(["rejected"] * bool(rejected) + ["left out"] * bool(counts))
        why = all_of(REJECTIONS.get(row["rejection"]) for row in rejected)
        yield found("none_left", how=how, why=f": {why.replace(';', ',')}" if why else "")


def _sent_again(group: Group, records: Records) -> dict[int, int]:
    """For each file that repeats a recording which a person had ruled out, that one's number.

    An archive may send an image again in another encoding, under a new UID. Such a copy stays out
    until a person accepts or ticks it. A file that was there at the time is a clip of its own.
    """
    if not any(record.row.get("last_file") for record in records.values()):
        return {}
    ruled_out, undecided = [], []
    for file in _originals(group, records):
        record = records.get(file.clip_id or "")
        if record and (signature := (_states(record)[-1] or {}).get("signature")):
            word = record.row["decision"], _counts(file, group, record)
            clip = file.number, record.row, np.divide(signature, np.linalg.norm(signature) + 1e-9)
            ruled_out += [clip] * (word[0] == "rejected" or word[1] is False)
            undecided += [clip] * (word == (None, None))
    return {
        copy: first
        for copy, row, signature in undecided
        for first, first_row, first_signature in ruled_out
        if copy > (first_row["last_file"] or copy)
        and row["frames"] == first_row["frames"]
        and signature @ first_signature > _SAME_RECORDING
    }


def _states(record: Record) -> list[Any]:
    """What a clip gives its study now, and last of all what it gave before any correction."""
    return msgspec.json.decode(record.contribution, type=list[Any] | None) or [None]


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
