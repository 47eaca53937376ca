"""Each study's values as a DICOM Structured Report (TID 1500), with the patient's identity."""

import math
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydicom.dataset import Dataset
from pydicom.uid import generate_uid
from pydicom.valuerep import CUSTOMIZABLE_CHARSET_VR

from apical import __version__
from apical.cine.dicom_header import DicomHeader, read_header
from apical.cine.sources import open_source
from apical.core.atomic import replacing
from apical.core.errors import ApicalError
from apical.core.settings import MEASURED
from apical.measure.quantities import STUDY_QUANTITIES, Quantity
from apical.results.columns import STUDY_VALUES
from apical.results.files import File
from apical.results.groups import Group
from apical.results.layout import STRUCTURED_REPORTS, opaque_id
from apical.results.results import Results
from apical.web.report.tables import write_table

_UNITS = {"mL": "ml", "mL/m²": "ml/m2", "bpm": "/min"}
"""Units whose UCUM code is not their usual spelling."""
_OWN_SCHEME = "99APICAL"
_TEXTS = (
    *("PatientID", "IssuerOfPatientID", "PatientName", "AccessionNumber", "StudyID"),
    *("StudyDescription", "ReferringPhysicianName", "Modality"),
)
_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")


def write_structured_reports(results: Results, *, wanted: bool) -> None:
    """Write a report for each measured study that came as DICOM; remove any that is outdated."""
    folder = results.folder / STRUCTURED_REPORTS
    folder.mkdir(exist_ok=True)
    outdated, missing = set(folder.glob("study-*.dcm")), []
    for group in results.grouping if wanted else ():
        study = results.summary(group).row | {"stage": group.stage}
        path = folder / f"study-{study['study_id']}.dcm"
        if study["status"] not in MEASURED:
            continue
        try:
            _write(study, group, path)
            outdated.discard(path)
        except ApicalError as error:
            missing.append({"study_id": study["study_id"], "reason": str(error)})
    for path in outdated:
        path.unlink()
    if missing:
        write_table(folder / "missing.csv", ("study_id", "reason"), missing)
    else:
        (folder / "missing.csv").unlink(missing_ok=True)


def _write(study: Mapping[str, Any], group: Group, path: Path) -> None:
    """Write a study's report, unless the stored one is up to date.

    A report's UID is made from its content, so comparing UIDs shows that.
    """
    told = ("study_id", "stage", "method", "reason", "corrected", "clips_used", "ef_low_percent")
    content = [study[name] for name in (*told, *(each.name for each in STUDY_VALUES))]
    uid = generate_uid(entropy_srcs=[repr(content)])
    if (stored := _header(path)) and uid == stored.text("SOPInstanceUID"):
        return
    used = {clip["clip_id"] for clip in study["clips"] if clip["used"]}
    try:
        evidence = _evidence(f for f in group.files if f.clip_id in used and f.current)
    except ApicalError:
        # With its source gone a report cannot be made again, so it stays while it is true.
        if stored and _still_true(stored.dataset, study):
            return
        raise
    try:
        with warnings.catch_warnings(action="ignore"), replacing(path) as temporary:
            _report(study, evidence, uid).save_as(temporary)
    except ValueError, TypeError, AttributeError, KeyError:
        raise ApicalError("the patient's or the study's attributes are not valid DICOM") from None


def _still_true(report: Dataset, study: Mapping[str, Any]) -> bool:
    """Whether every number in a report is the study's own, under the code of its method."""
    values = {_code(each, study): study[each.name] for each in STUDY_VALUES}
    items = [item for e in report.iterall() if e.keyword == "ContentSequence" for item in e.value]
    numbers = {
        item.ConceptNameCodeSequence[0].CodeValue: float(item.MeasuredValueSequence[0].NumericValue)
        for item in items
        if item.get("ValueType") == "NUM"
    }
    return all(
        abs((values.get(code) or math.inf) - value) < 0.01 for code, value in numbers.items()
    )


def _code(quantity: Quantity, study: Mapping[str, Any]) -> str:
    """A quantity's LOINC code, or its name cut to the 16 letters that a code may have."""
    return quantity.loinc.get(_method(quantity, study)) or quantity.name[:16]


def _method(quantity: Quantity, study: Mapping[str, Any]) -> str:
    """The planes that a value is from; empty where its own name says so."""
    if quantity not in STUDY_QUANTITIES:
        return ""
    return str(study["la_method" if quantity.name.startswith("la_") else "method"] or "")


def _header(path: Path) -> DicomHeader | None:
    try:
        with warnings.catch_warnings(action="ignore"), open_source(path) as file:
            header = read_header(file)
            return header if all(map(header.text, _UIDS)) else None
    except Exception:  # pydicom raises many types for a file that is not DICOM.
        return None


def _evidence(files: Iterable[File]) -> list[Dataset]:
    """Each clip's header, cut down to what a report copies from it, in today's DICOM."""
    headers = {
        file.instance: header
        for file in files
        if file.source and (header := _header(Path(file.source)))
        if opaque_id(header.text("SOPInstanceUID")) == file.instance
    }
    if not headers:
        raise ApicalError("its clips are not DICOM, or their files are gone")
    with warnings.catch_warnings(action="ignore"):
        return [_cleaned(header) for header in headers.values()]


def _cleaned(header: DicomHeader) -> Dataset:
    """Texts are decoded, and a date, time or sex that is not valid is left empty."""
    clean = Dataset()
    for name in (*_UIDS, *_TEXTS):
        setattr(clean, name, header.text(name) or "")
    for name in ("PatientBirthDate", "StudyDate"):
        setattr(clean, name, (header.iso_date(name) or "").replace("-", ""))
    time = (header.text("StudyTime") or "").replace(":", "")
    clean.StudyTime = time if re.fullmatch(r"([01]\d|2[0-3])([0-5]\d){0,2}(\.\d+)?", time) else ""
    clean.PatientSex = sex if (sex := header.text("PatientSex")) in ("M", "F", "O") else ""
    clean.Rows, clean.Columns = header.get("Rows"), header.get("Columns")
    return clean


def _report(study: Mapping[str, Any], evidence: list[Dataset], uid: str) -> Dataset:
    try:
        from highdicom import sr
    except ImportError:
        raise ApicalError("structured reports need an extra: pip install 'apical[sr]'") from None
    measurements = [
        sr.Measurement(
            sr.CodedConcept(
                _code(each, study),
                "LN" if _method(each, study) in each.loinc else _OWN_SCHEME,
                ", ".join(filter(None, (each.label, _method(each, study))))[:64],
            ),
            round(study[each.name], 2),
            sr.CodedConcept(
                _UNITS.get(each.unit, each.unit), "UCUM", _UNITS.get(each.unit, each.unit)
            ),
        )
        for each in STUDY_VALUES
        if study[each.name] is not None
    ]
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(generate_uid(entropy_srcs=[study["study_id"]]), "Left ventricle"),
        finding_sites=[sr.FindingSite(sr.CodedConcept("87878005", "SCT", "Left ventricle"))],
        measurements=measurements,
        source_images=[sr.SourceImageForMeasurementGroup.from_source_image(e) for e in evidence],
    )
    remarks = ["For research only", study["reason"], study["corrected"] and "corrected in review"]
    if study["ef_low_percent"] is not None:
        remarks.append(
            "90 % interval of EF {ef_low_percent:.0f} to {ef_high_percent:.0f}".format(**study)
        )
    remarks.append("strain is from the endocardial outline's length, not by speckle tracking")
    if study["stage"]:
        stage = sr.CodedConcept("18139-6", "LN", "Stage")
        group[0].ContentSequence.append(
            sr.TextContentItem(stage, study["stage"], "HAS ACQ CONTEXT")
        )
    comment = sr.CodedConcept("121106", "DCM", "Comment")
    group[0].ContentSequence.append(
        sr.TextContentItem(comment, "; ".join(filter(None, remarks)), "CONTAINS")
    )
    device = sr.DeviceObserverIdentifyingAttributes(generate_uid(entropy_srcs=["Apical"]), "Apical")
    observer = sr.ObserverContext(sr.CodedConcept("121007", "DCM", "Device"), device)
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=observer),
        sr.CodedConcept("40701008", "SCT", "Echocardiography"),
        imaging_measurements=[group],
    )
    report = sr.ComprehensiveSR(
        evidence,
        content[0],
        series_instance_uid=generate_uid(entropy_srcs=[uid]),
        series_number=900,
        sop_instance_uid=uid,
        instance_number=1,
        manufacturer="Apical",
        software_versions=__version__,
        series_description=", ".join(filter(None, ("Apical", study["stage"])))[:64],
    )
    # Text is copied from the source, in whatever alphabet that has.
    texts = (str(each.value) for each in report.iterall() if each.VR in CUSTOMIZABLE_CHARSET_VR)
    report.pop("SpecificCharacterSet", None)
    if not all(text.isascii() for text in texts):
        report.SpecificCharacterSet = "ISO_IR 192"
    return report
