"""A patient's page, and the list of patients. Both go by pseudonyms and days."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from apical.assess.change import THRESHOLDS, Change, Measured
from apical.assess.noise import FOLLOWED
from apical.core.errors import ApicalError
from apical.core.settings import MEASURED
from apical.core.views import VIEWS
from apical.results.cine import CINE_FPS
from apical.results.cohort import Patient
from apical.results.reproducibility import Pairing
from apical.results.results import Results
from apical.results.rows import Row
from apical.web.cohort.trend import Trend, trend
from apical.web.report import pages
from apical.web.report.payload import on_cine
from apical.web.report.sheet import SHORT_LABELS

WEB = Path(__file__).parent / "web"
STEM_LABELS = {each.stem: SHORT_LABELS[each.name] for each in FOLLOWED}


class _Column(NamedTuple):
    """One visit."""

    study: Measured
    row: Row
    """Its cells in `studies.csv`."""
    change: Change | None
    cines: dict[str, dict[str, Any]]


class _Series(NamedTuple):
    """A patient's visits at rest, or at one stress stage."""

    stage: str | None
    columns: list[_Column]
    trends: dict[str, Trend]


def rendered(template: str, **values: Any) -> bytes:
    """One of this package's templates."""
    named = {"FOLLOWED": FOLLOWED, "THRESHOLDS": THRESHOLDS, "STEM_LABELS": STEM_LABELS}
    return pages.templates(WEB).get_template(template).render(**named, **values).encode()


def has_page(patient: Patient) -> bool:
    """Whether there are visits to set side by side. A lone visit has its study's report."""
    visits = {study.visit.occasion for study in patient.studies}
    return len(visits) > 1 and any(study.status in MEASURED for study in patient.studies)


def patient_page(results: Results, patient: Patient) -> bytes:
    """The page. It plays the cines from their clips' folders, so it stays small."""
    return rendered("patient.html", patient=patient, all_series=list(_series(results, patient)))


def patients_index(results: Results, compared: Sequence[Pairing]) -> bytes:
    """`patients.html`: the changes, those beyond noise first, and the second reads."""
    rows = [row for each in results.cohort if has_page(each) for row in each.rows]
    rows.sort(key=lambda row: (not row["beyond_noise"], row["status"] == "refused"))
    return rendered("patients.html", rows=rows, compared=compared)


def _series(results: Results, patient: Patient) -> Iterator[_Series]:
    changes = {each.study.study_id: each for each in patient.changes}
    columns = [
        _Column(study, summary.row, changes.get(study.study_id), _cines(results, summary.row))
        for study, summary in zip(patient.studies, patient.summaries, strict=True)
    ]
    columns.sort(
        key=lambda it: (it.study.visit.place is None, it.study.visit.place, bool(it.change))
    )
    for series in sorted({study.visit.series for study in patient.studies}):
        alike = [each for each in columns if each.study.visit.series == series]
        later = [each.change for each in alike if each.change]
        trends = {each.name: trend(each.name, alike[0].study, later) for each in FOLLOWED}
        stage = next(filter(None, (each.row["stage"] for each in alike)), None)
        yield _Series(stage, alike, {name: each for name, each in trends.items() if each})


def _cines(results: Results, study: Row) -> dict[str, dict[str, Any]]:
    """For each view, what the player needs of its least doubtful clip."""
    cines: dict[str, dict[str, Any]] = {}
    for view in VIEWS:
        if not (clip_id := study[f"{view.lower()}_clip_id"]):
            continue
        try:
            clip = results.clip(clip_id, study["study_id"])
        except ApicalError:
            continue  # The study's report says why.
        if tracing := clip.assessment.tracing:
            stage, times_s = clip.result.stage, tracing.times_s
            points = on_cine(stage, tracing.outlines).round().reshape(len(tracing.outlines), -1)
            seconds = None if times_s is None else times_s[-1] - times_s[0]
            cines[view] = {
                "clip_id": clip_id,
                "size": (stage.cols, stage.rows),
                "outlines": [
                    " ".join(f"{at:.0f}" for at in each if at == at) for each in points.tolist()
                ],
                "first": tracing.kept[0].ed_frame if tracing.kept else 0,
                "cine_fps": CINE_FPS,
                "speed": float((len(points) - 1) / seconds / CINE_FPS) if seconds else 1,
            }
    return cines
