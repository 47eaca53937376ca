"""Count patients, visits and files from the export to the analysed set, by what became of each."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from apical.core.corrections import REJECTIONS
from apical.core.findings import KINDS
from apical.core.settings import MEASURED
from apical.results.cohort import Cohort, Patient
from apical.results.files import File
from apical.results.groups import Group
from apical.results.ledger import Summary
from apical.results.rows import Row

FLOW_COLUMNS = ("step", "unit", "code", "count", "description")
UNITS = ("patients", "visits", "files")
CAUSES = {
    **{f"rejected_{code}": f"rejected: {words.lower()}" for code, words in REJECTIONS.items()},
    "rejected": "rejected, with no reason given",
    "not_chosen": "measured, but left out of its study's result",
    "poor_window": "poor acoustic window",
    "no_heartbeat": "no heartbeat to measure",
    "unreadable": "unreadable, or not yet analysed",
    "no_apical_view": "no apical view",
    "no_cine": "no plain 2-D cine (still, Doppler, other file)",
    "duplicate": "a copy of another file",
}
"""Why something gave no result. A visit or a patient has the first that any of its files has."""
_WORDS = CAUSES | {
    "no_later_result": "no later visit has a result",
    "ok": "passed all checks, or accepted",
    "review": "still marked for review",
    "later_ok": "compared with the baseline",
    "later_review": "compared, and marked for review",
    "baseline": "at baseline",
}
_NO_HEARTBEAT = (
    *("no_beat", "no_beat_left", "no_smaller", "no_motion", "frozen", "no_contraction"),
    "out_of_step",
)
_ORDER = {code: place for place, code in enumerate(_WORDS)}
_USED = ""


class _Fate(NamedTuple):
    """How far a study came. The least of several is that of their visit or their patient."""

    steps_short: int
    """0 if it is part of a change, 1 if it only has a result, and 2 if it has none."""
    order: int
    code: str
    status: str


_tallies: WeakKeyDictionary[Patient, Counter[tuple[str, str, str]]] = WeakKeyDictionary()
"""Each patient's counts by step, unit and code, so that a correction recounts one patient."""


def flow_rows(cohort: Cohort) -> list[Row]:
    """For each step and unit, a row with its total and no code, and then a row for each code."""
    counts, counted = Counter[tuple[str, str, str]](), set[Group]()
    for patient in cohort:
        if patient not in _tallies:
            _tallies[patient] = Counter(_steps_of(patient))
        counts.update(_tallies[patient])
        counted.update(patient.groups)
    grouping = cohort.grouping
    for file in grouping.files:
        if (group := grouping.of_file.get(file.number)) not in counted:
            clips = cohort.summary(group).row["clips"] if group else []
            cause = _clip_cause(clips[0]) if clips and clips[0]["file"] == file.number else None
            cause = cause or ("duplicate" if clips else _file_cause(file))
            counts.update([("export", "files", ""), ("excluded", "files", cause)])
    rows = []
    for step in ("export", "excluded", "analysed", "not_compared", "compared"):
        for unit in UNITS[: 2 if step.endswith("compared") else 3]:
            codes = Counter({key[2]: n for key, n in counts.items() if key[:2] == (step, unit)})
            parts = sorted(codes.items(), key=lambda part: (-part[1], part[0]))
            for code, count in [("", codes.total()), *(part for part in parts if part[0])]:
                words = _WORDS.get(code) or (KINDS[code].sentence if code else "")
                rows.append(dict(zip(FLOW_COLUMNS, (step, unit, code, count, words), strict=True)))
    return rows


def _steps_of(patient: Patient) -> Iterator[tuple[str, str, str]]:
    """A step, a unit and a code for each thing of a patient's that is to be counted."""
    visits: dict[Hashable, _Fate] = {}
    for group, summary, study in zip(
        patient.groups, patient.summaries, patient.studies, strict=True
    ):
        causes = _causes(group, summary)
        for cause in causes:
            yield "export", "files", ""
            yield "excluded" if cause else "analysed", "files", cause
        fate = _fate(patient, group.id, study.status, causes)
        # The stages of a stress exam are one visit, as are all studies of one day.
        visit = study.visit.occasion if patient.id else group.files[0].exam or group
        visits[visit] = min(fate, visits.get(visit, fate))
    fates = [("visits", fate) for fate in visits.values()]
    for unit, fate in fates + [("patients", min(visits.values()))] * bool(patient.id):
        yield "export", unit, ""
        if fate.steps_short == 2:
            yield "excluded", unit, fate.code
            continue
        yield "analysed", unit, fate.status if unit == "visits" else ""
        if fate.steps_short:
            yield "not_compared", unit, fate.code
        else:
            yield "compared", unit, fate.code if unit == "visits" else ""


def _fate(patient: Patient, study_id: str, status: str, causes: list[str]) -> _Fate:
    if status not in MEASURED:
        code = min(causes, key=_ORDER.__getitem__)
        return _Fate(2, _ORDER[code], code, status)
    code = "no_later_result"
    for change in patient.changes:
        if change.study.study_id == study_id:
            if change.differences:
                code = f"later_{change.status}"
                return _Fate(0, _ORDER[code], code, status)
            code = next(each.code for each in change.findings if each.severity == "refuse")
        elif change.differences and change.baseline and change.baseline.study_id == study_id:
            return _Fate(0, _ORDER["baseline"], "baseline", status)
    return _Fate(1, 0, code, status)


def _causes(group: Group, summary: Summary) -> list[str]:
    """Why each of a study's files is not in its result; empty for one that is."""
    known = {clip["file"]: _clip_cause(clip) for clip in summary.row["clips"]}
    known |= dict.fromkeys(summary.duplicates, "duplicate")
    return [known.get(file.number, _file_cause(file)) for file in group.files]


def _file_cause(file: File) -> str:
    return "no_cine" if file.status == "refused" else "unreadable"


def _clip_cause(clip: Row) -> str:
    if clip["decision"] == "rejected":
        return f"rejected_{clip['rejection']}" if clip.get("rejection") else "rejected"
    if clip["status"] in MEASURED:
        return _USED if clip["used"] else "not_chosen"
    codes = [c for c in (clip["findings"] or "").split() if KINDS[c].severity == "refuse"]
    if not codes:
        return "unreadable"
    if any(KINDS[code].subject == "view" or code == "no_ventricle" for code in codes):
        return "no_apical_view"
    if "unsuitable" in codes:
        return "no_cine"
    return "no_heartbeat" if set(codes) <= set(_NO_HEARTBEAT) else "poor_window"
