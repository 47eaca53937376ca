"""Each study's values as a DICOM Structured Report (TID 1500), with the patient's identity."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pydicom
from pydicom.dataset import Dataset
from pydicom.uid import generate_uid

from apical import __version__
from apical.core.errors import ApicalError
from apical.io.atomic import replacing
from apical.report.tables import write_table
from apical.store.layout import STRUCTURED_REPORTS

_LOINC = {
    "biplane": ("79996-5", "80001-1", "79991-6"),
    "single-plane A4C": ("79999-9", "80004-5", "79993-2"),
    "single-plane A2C": ("79998-1", "80003-7", "79992-4"),
}
_VALUES = {
    "edv_ml": ("end-diastolic volume", "ml"),
    "esv_ml": ("end-systolic volume", "ml"),
    "ef_percent": ("ejection fraction", "%"),
}
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")


def write_structured_reports(
    out: Path, studies: Iterable[Mapping[str, Any]], *, only_existing: bool
) -> None:
    """Write a report for each measured study that came as DICOM; remove any that is outdated."""
    folder = out / STRUCTURED_REPORTS
    folder.mkdir(exist_ok=True)
    outdated, missing = set(folder.glob("study-*.dcm")), []
    for study in studies:
        path = folder / f"study-{study['study_id']}.dcm"
        if study["ef_percent"] is None:
            continue
        if only_existing and path not in outdated:
            missing.append({"study_id": study["study_id"], "reason": "run again with --dicom-sr"})
            continue
        try:
            _write(study, path)
            outdated.discard(path)
        except ApicalError as error:
            missing.append({"study_id": study["study_id"], "reason": str(error)})
    for path in outdated:
        path.unlink()
    if missing:
        write_table(folder / "missing.csv", ("study_id", "reason"), missing)
    else:
        (folder / "missing.csv").unlink(missing_ok=True)


def _write(study: Mapping[str, Any], path: Path) -> None:
    """A report's UID comes from its content, which shows whether a stored one is still true."""
    told = ("study_id", "method", "reason", "corrected", "a4c_clip_id", "a2c_clip_id", *_VALUES)
    uid = generate_uid(entropy_srcs=[repr([study[name] for name in told])])
    if (stored := _header(path)) and uid == stored.SOPInstanceUID:
        return
    try:
        with warnings.catch_warnings(action="ignore"), replacing(path) as temporary:
            _report(study, _evidence(study["sources"]), uid).save_as(temporary)
    except (ValueError, TypeError, AttributeError, KeyError):
        raise ApicalError("the patient's or the study's attributes are not valid DICOM") from None


def _header(path: Path | str | None) -> Dataset | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            dataset = pydicom.dcmread(str(path), stop_before_pixels=True, force=True)
            return dataset if all(dataset.get(name) for name in _UIDS) else None
    except Exception:  # pydicom raises many types for a file that is not DICOM.
        return None


def _evidence(sources: Iterable[str | None]) -> list[Dataset]:
    """The clips' headers."""
    headers = [header for source in sources if (header := _header(source))]
    if len({(each.get("PatientID"), str(each.get("PatientName"))) for each in headers}) > 1:
        raise ApicalError("its clips belong to different patients")
    if not headers:
        raise ApicalError("its clips are not DICOM, or their files are gone")
    for header in headers:
        for name in _MAY_BE_EMPTY:
            header.setdefault(name, "")
    return headers


def _report(study: Mapping[str, Any], evidence: list[Dataset], uid: str) -> Dataset:
    try:
        from highdicom import sr
    except ImportError:
        raise ApicalError("structured reports need an extra: pip install 'apical[sr]'") from None
    measurements = [
        sr.Measurement(
            sr.CodedConcept(code, "LN", f"LV {meaning}, {study['method']} disks"),
            round(study[name], 2),
            sr.CodedConcept(unit, "UCUM", unit),
        )
        for code, (name, (meaning, unit)) in zip(
            _LOINC[study["method"]], _VALUES.items(), strict=True
        )
        if study[name] is not None
    ]
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(generate_uid(entropy_srcs=[study["study_id"]]), "Left ventricle"),
        finding_sites=[sr.FindingSite(sr.CodedConcept("87878005", "SCT", "Left ventricle"))],
        measurements=measurements,
        source_images=[sr.SourceImageForMeasurementGroup.from_source_image(e) for e in evidence],
    )
    remarks = ["For research only", study["reason"], study["corrected"] and "corrected in review"]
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
    identity = "".join(str(evidence[0].get(name)) for name in (*_MAY_BE_EMPTY, "StudyDescription"))
    return sr.ComprehensiveSR(
        evidence,
        content[0],
        series_instance_uid=generate_uid(entropy_srcs=[uid]),
        series_number=900,
        sop_instance_uid=uid,
        instance_number=1,
        manufacturer="Apical",
        software_versions=__version__,
        specific_character_set=None if identity.isascii() else "ISO_IR 192",
    )
