"""A folder's patients, and the changes between their visits."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from apical.assess.change import Change, Measured, changes
from apical.assess.noise import FOLLOWED
from apical.results.groups import Group, Grouping
from apical.results.layout import opaque_id
from apical.results.ledger import Summary
from apical.results.rows import Row

CHANGE_COLUMNS = tuple(
    dict.fromkeys(
        [
            *("patient", "study_id", "baseline_study_id", "days", "stage", "status", "reason"),
            *("method", "ef_change_percent", "ef_detectable_percent"),
            *("strain_change_relative_percent", "strain_detectable_relative_percent"),
            *("beyond_noise", "thresholds", "thresholds_beyond_noise", "findings", "notes"),
            *(
                column
                for each in FOLLOWED
                for column in (
                    *(each.column("baseline"), each.name),
                    *(each.column("change"), each.column("detectable")),
                    "method" if each.stem == "ef" else f"{each.stem}_method",
                )
            ),
        ]
    )
)
IDENTIFYING_COLUMNS = ("patient_id", "study_date", "baseline_date", "study", "baseline_study")


@dataclass(frozen=True, eq=False)
class Patient:
    """One patient's studies as they now stand. A study of nobody known is a patient of its own."""

    id: str | None
    groups: list[Group]
    summaries: list[Summary]
    studies: list[Measured]
    own: Mapping[str, float]
    """The laboratory's own detectable changes."""

    @cached_property
    def changes(self) -> list[Change]:
        """The later visits, and each other study that has a reason for being no later visit."""
        return list(changes(self.studies, self.own))

    @cached_property
    def rows(self) -> list[Row]:
        """Their cells, which name nobody."""
        stages = {group.id: group.shown_stage for group in self.groups}
        return [each.row() | {"stage": stages[each.study.study_id]} for each in self.changes]

    @cached_property
    def stamp(self) -> str:
        """Changes when anything that the patient's page shows does."""
        visits = [repr(study.visit) for study in self.studies]
        return opaque_id([each.stamp for each in self.summaries], visits, self.own)


class Cohort:
    """Follows the studies' summaries, and works out again only the patients that have changed."""

    def __init__(
        self, grouping: Grouping, summary: Callable[[Group], Summary], own: Mapping[str, float]
    ) -> None:
        self.grouping, self.summary, self.own = grouping, summary, own
        self._members: dict[str, list[Group]] = defaultdict(list)
        for group, visit in grouping.visits.items():
            self._members[visit.patient or group.id].append(group)
        self._patients: dict[str, Patient] = {}

    def __iter__(self) -> Iterator[Patient]:
        """The patients, in the order of their first files. A lone video counts once measured."""
        for key in self._members:
            if (patient := self._patient(key)).id or patient.summaries[0].row["listed"]:
                yield patient

    def patient_of(self, group: Group) -> Patient | None:
        """A study's patient; None if the study is of an earlier list of files."""
        visit = self.grouping.visits.get(group)
        return self._patient(visit.patient or group.id) if visit else None

    def rows(self, *, identify: bool) -> Iterator[Row]:
        """The rows of `changes.csv`."""
        for patient in self:
            for row in patient.rows:
                yield row | self._names(row) if identify else row

    def _names(self, row: Row) -> Row:
        names: Row = {}
        for prefix, date in (("baseline_", "baseline_date"), ("", "study_date")):
            if group := self.grouping.by_id.get(row[f"{prefix}study_id"]):
                who, said = group.known.who, next((f.said for f in group.files if f.said), None)
                names["patient_id"] = who.patient_id or who.listed_patient
                names[date] = group.known.date_text or who.study_date
                names[f"{prefix}study"] = said and said.study
        return names

    def _patient(self, key: str) -> Patient:
        groups, known = self._members[key], self._patients.get(key)
        summaries = [self.summary(group) for group in groups]
        if not known or known.summaries != summaries:
            studies = [
                Measured(group.id, self.grouping.visits[group], each.row["status"], each.readings)
                for group, each in zip(groups, summaries, strict=True)
            ]
            known = Patient(studies[0].visit.patient, groups, summaries, studies, self.own)
            self._patients[key] = known
        return known
