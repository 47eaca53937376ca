"""What a file's first bytes and header say of it, without decoding a pixel."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from apical.cine.dicomdir import DIRECTORY_CLASS, listed_names
from apical.cine.kinds import checked_path, file_kind, plain_errors
from apical.cine.sources import open_source
from apical.core.body import Body
from apical.core.errors import STILL, RefusedError

_DATES = ("StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate")
"""The first of these that a file has is the date of its study."""


@dataclass(frozen=True)
class FileFacts:
    """Each is None where the file does not say. What identifies a patient is never printed."""

    frames: int | None = None
    refusal: str | None = None
    """Why the file holds nothing to measure. None means only that it may be a cine."""
    instance_uid: str | None = field(default=None, repr=False)
    study_uid: str | None = field(default=None, repr=False)
    patient_id: str | None = field(default=None, repr=False)
    patient_name: str | None = field(default=None, repr=False)
    """This, `birth_date` and `body` are not read from a refused file."""
    birth_date: str | None = field(default=None, repr=False)
    """YYYY-MM-DD, as `study_date` is."""
    study_date: str | None = field(default=None, repr=False)
    accession: str | None = field(default=None, repr=False)
    stage: str | None = None
    """The stage of a stress exam, such as "Peak"."""
    stage_number: int | None = None
    body: Body = field(default=Body(), repr=False)

    @property
    def sex(self) -> str | None:
        """The patient's, as "F" or "M"."""
        return self.body.sex


def file_facts(path: str | os.PathLike[str]) -> FileFacts:
    """The facts of a file, or of a folder of pictures. Raises `ApicalError` if it is damaged."""
    path = checked_path(path)
    try:
        kind = file_kind(path)
        with plain_errors(kind):
            if kind == "dicom":
                return _from_header(path)
            if kind == "folder" and (frames := _dicom_frames(path)):
                return replace(_from_header(frames[0], of_a_cine=True), frames=len(frames))
    except RefusedError as refusal:
        return FileFacts(refusal=str(refusal))
    return FileFacts(frames=1, refusal=STILL) if kind == "still" else FileFacts()


def _dicom_frames(path: Path) -> list[Path]:
    from apical.cine.parts import frame_files

    files = frame_files(path)
    return files if files and file_kind(files[0]) == "dicom" else []


def _from_header(path: Path, *, of_a_cine: bool = False) -> FileFacts:
    from apical.cine.dicom_header import read_header

    with open_source(path) as file:
        header, frames = read_header(file), None
        try:
            frames = header.shape()[0]
            refusal = header.refusal()
        except RefusedError as error:
            refusal = str(error)
            if header.dataset.file_meta.get("MediaStorageSOPClassUID") == DIRECTORY_CLASS:
                listed_names(path)  # A damaged index hides files, and must not pass in silence.
        refusal = None if of_a_cine and refusal == STILL else refusal
        stage, stage_number = header.stage()
        facts = FileFacts(
            frames=frames,
            refusal=refusal,
            instance_uid=header.text("SOPInstanceUID"),
            study_uid=header.text("StudyInstanceUID"),
            patient_id=header.text("PatientID"),
            study_date=next(filter(None, map(header.iso_date, _DATES)), None),
            accession=header.text("AccessionNumber"),
            stage=stage,
            stage_number=stage_number,
        )
        if refusal:
            return facts
        return replace(
            facts,
            patient_name=header.text("PatientName"),
            birth_date=header.iso_date("PatientBirthDate"),
            body=header.body(),
        )
