"""What the viewer says of the changes between visits."""

from apical.assess.change import Change
from apical.assess.noise import FOLLOWED
from apical.results.groups import Group
from apical.results.results import Results
from apical.results.rows import Row
from apical.web.cohort.patient import STEM_LABELS
from apical.web.report.sheet import number


def changed_studies(results: Results) -> dict[str, Row]:
    """By `study_id`, the worklist's rank and text for both sides of each change beyond noise.

    A patient's studies stand together, and the patient whose change is most times the noise first.
    """
    listed: dict[str, Row] = {}
    for place, patient in enumerate(results.cohort):
        if not (changed := [each for each in patient.changes if _times_noise(each) > 1]):
            continue
        first = -max(map(_times_noise, changed)), place
        for each in changed:
            assert each.baseline
            for study, text in ((each.baseline, "The baseline"), (each.study, _line(each))):
                rank = (*first, study.visit.series, study.visit.place, 0)
                listed[study.study_id] = {"rank": rank, "text": text, "exam": study.study_id}
    return listed


def change_line(results: Results, group: Group) -> str | None:
    """A study's change from its baseline in a few words; None if it has none."""
    patient = results.cohort.patient_of(group)
    own = (c for c in (patient.changes if patient else ()) if c.study.study_id == group.id)
    return next((_line(each) for each in own if each.differences), None)


def _times_noise(change: Change) -> float:
    return max((abs(it.change) / it.detectable for it in change.differences.values()), default=0)


def _line(change: Change) -> str:
    """EF, and whatever else is beyond noise."""
    parts = [
        f"{STEM_LABELS[each.stem]} {number(it.baseline)} → {number(it.value)}, "
        f"{'beyond' if it.beyond_noise else 'within'} noise of ±{number(it.detectable)}"
        for each in FOLLOWED
        if (it := change.differences.get(each.name)) and (it.beyond_noise or each.stem == "ef")
    ]
    days = change.study.visit.days
    when = "Since baseline" if days is None else f"Day {days}"
    return f"{when}: {'; '.join(parts) or 'no change beyond noise'}"
