"""A patient's later visits against the baseline, each on the views that both have."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from apical.assess.noise import EF, FOLLOWED, STRAIN, Readings, detectable
from apical.assess.visits import Visit
from apical.core.findings import Verdict, found
from apical.core.settings import MEASURED

THRESHOLDS = {
    "ef_under_40": "a new EF under 40 %",
    "ef_fall_10": "a fall in EF of 10 points or more, to 40\u201349 %",
    "strain_fall_15": "a relative fall in strain of over 15 %",
}
"""Those by which IC-OS (2021) and ESC (2022) grade a decline without symptoms."""


class Measured(NamedTuple):
    """One study of a patient."""

    study_id: str
    visit: Visit
    status: str
    readings: Readings


class Difference(NamedTuple):
    """One quantity at two visits, on the same views."""

    views: str
    baseline: float
    value: float
    detectable: float

    @property
    def change(self) -> float:
        """The later value less the baseline's."""
        return self.value - self.baseline

    @property
    def relative_percent(self) -> float | None:
        """The change over the baseline. It is negative where a strain has weakened."""
        return 100 * self.change / self.baseline if self.baseline else None

    @property
    def beyond_noise(self) -> bool:
        """Whether the change is larger than the smallest that can be detected."""
        return abs(self.change) > self.detectable

    @property
    def method(self) -> str:
        """The views, as `studies.csv` names them."""
        views = self.views.split()
        return (f"single-plane {views[0]}", "biplane", "three-view")[len(views) - 1]


@dataclass(frozen=True)
class Change(Verdict):
    """What a row of `changes.csv` holds. One that is refused has no differences."""

    study: Measured
    baseline: Measured | None = None
    differences: Mapping[str, Difference] = field(default_factory=dict)
    """By the quantity's name."""

    @property
    def thresholds(self) -> dict[str, bool]:
        """Each of `THRESHOLDS` that was crossed, and whether by a change beyond noise."""
        crossed = {}
        if ef := self.differences.get(EF.name):
            if ef.value < 40 <= ef.baseline:
                crossed["ef_under_40"] = ef.beyond_noise
            if 40 <= ef.value < 50 and ef.change <= -10:
                crossed["ef_fall_10"] = ef.beyond_noise
        if (strain := self.differences.get(STRAIN.name)) and (strain.relative_percent or 0) < -15:
            crossed["strain_fall_15"] = strain.beyond_noise
        return crossed

    def row(self) -> dict[str, Any]:
        """Its cells in the table."""
        row: dict[str, Any] = self.cells() | {
            "patient": self.study.visit.patient,
            "study_id": self.study.study_id,
            "baseline_study_id": self.baseline and self.baseline.study_id,
            "days": self.study.visit.days,
            "thresholds": " ".join(crossed := self.thresholds),
            "thresholds_beyond_noise": " ".join(filter(crossed.get, crossed)),
        }
        beyond = []
        for quantity in FOLLOWED:
            if not (each := self.differences.get(quantity.name)):
                continue
            beyond += [quantity.stem] * each.beyond_noise
            row["method" if quantity is EF else f"{quantity.stem}_method"] = each.method
            row[quantity.name] = each.value
            for what in ("baseline", "change", "detectable"):
                row[quantity.column(what)] = getattr(each, what)
            if quantity is STRAIN and each.baseline:
                row["strain_change_relative_percent"] = each.relative_percent
                row["strain_detectable_relative_percent"] = abs(
                    100 * each.detectable / each.baseline
                )
        return row | {"beyond_noise": " ".join(beyond)}


def changes(studies: Sequence[Measured], own: Mapping[str, float]) -> Iterator[Change]:
    """A change, or why there is none, for each of a patient's studies but the baselines.

    `own` gives a laboratory's own detectable changes, by the quantities' stems.
    """
    for series in sorted({study.visit.series for study in studies}):
        alike = [study for study in studies if study.visit.series == series]
        first = (study for study in alike if study.visit.place == 0)
        baseline = min(first, key=_preference, default=None)
        rivals = Counter(study.visit.place for study in alike if study.status in MEASURED)
        has_later = any(study.visit.place for study in alike)
        for study in sorted(alike, key=lambda study: study.visit.place or 0):
            if study is baseline:
                if not has_later:
                    unlike = {it.visit.occasion for it in studies if it.visit.series != series}
                    elsewhen = unlike - {study.visit.occasion}
                    yield _refused(study, None, "no_like_stage" if elsewhen else "one_visit")
            elif study.visit.place is None or baseline is None:
                yield _refused(study, baseline)
            elif study.visit.place == 0:
                yield _refused(study, baseline, "baseline_day")
            else:
                doubts = ["two_baselines"] * (rivals[0] > 1)
                doubts += ["same_day"] * (rivals[study.visit.place] > 1)
                yield _compared(study, baseline, doubts, own)


def _preference(study: Measured) -> tuple[bool, bool, int]:
    """Of one day's studies, the baseline is a measured one, a sound one, and has most views."""
    return study.status not in MEASURED, study.status != "ok", -len(study.readings.get(EF.name, ()))


def _refused(study: Measured, baseline: Measured | None, *codes: str) -> Change:
    own = (code for code in study.visit.codes if code != "no_days")
    return Change(tuple(map(found, (*codes, *own))), study, baseline)


def _compared(
    study: Measured, baseline: Measured, codes: list[str], own: Mapping[str, float]
) -> Change:
    both = (("baseline", baseline), ("visit", study))
    if unmeasured := [f"{which}_unmeasured" for which, it in both if it.status not in MEASURED]:
        return _refused(study, baseline, *unmeasured)
    differences, narrowed = {}, False
    for quantity in FOLLOWED:
        before, after = baseline.readings[quantity.name], study.readings[quantity.name]
        if views := next((each for each in before if each in after), None):
            (was, was_sd), (now, now_sd) = before[views], after[views]
            noise = own.get(quantity.stem) or detectable(was_sd, now_sd)
            differences[quantity.name] = Difference(views, was, now, noise)
            narrowed |= quantity in (EF, STRAIN) and before.keys() != after.keys()
    if not differences:
        return _refused(study, baseline, "no_common_view")
    codes += [f"{which}_doubt" for which, it in both if it.status == "review"]
    findings = [*map(found, (*codes, *study.visit.codes, *["fewer_views"] * narrowed))]
    if lacking := [each.name for each in FOLLOWED if each.name not in differences]:
        findings.append(found("not_in_both", names=", ".join(lacking)))
    return Change(tuple(findings), study, baseline, differences)
