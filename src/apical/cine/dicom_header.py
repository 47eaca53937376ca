"""What a DICOM header says of a cine: its size, scale and patient, and whether it is one at all."""

import math
import re
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pydicom
from pydicom.dataset import Dataset
from pydicom.multival import MultiValue
from pydicom.tag import Tag

from apical.cine.limits import check_size
from apical.core.arrays import Array, Box, Spacing
from apical.core.body import Body
from apical.core.errors import DOPPLER, STILL, ApicalError, RefusedError

_TWO_D, _TISSUE, _COLOUR_FLOW, _CENTIMETRES = 1, 1, 2, 3
_TRACES = {2: "M-mode", 3: "spectral Doppler"}
_MAYBE_ULTRASOUND = ("US", "OT", "SC", "XC", "")
_EDGE_SLACK = 2
_SAME_SCALE = 1.005
_TWO_SCALES = "the file gives two different scales for the image"
_LABEL_LENGTH = 64
_tag = cache(Tag)


class Scale(NamedTuple):
    """A pixel's size, the region for which it was stated, and why a stated one was set aside."""

    spacing_mm: Spacing | None = None
    region: Box | None = None
    note: str | None = None


@dataclass(frozen=True)
class Region:
    """An item of the Sequence of Ultrasound Regions. Most files need little of it parsed."""

    item: Dataset

    @cached_property
    def form(self) -> Any:
        """2-D, M-mode, spectral and so on."""
        return _value(self.item, "RegionSpatialFormat")

    @cached_property
    def data_type(self) -> Any:
        """Tissue, colour flow and so on."""
        return _value(self.item, "RegionDataType")

    @cached_property
    def box(self) -> Box:
        """Its place in the image."""
        top, left, bottom, right = (
            int(_value(self.item, f"RegionLocation{corner}") or 0)
            for corner in ("MinY0", "MinX0", "MaxY1", "MaxX1")
        )
        return top, left, bottom + 1, right + 1

    @cached_property
    def spacing_mm(self) -> Spacing | None:
        """Its scale, if both axes are lengths."""
        if any(_value(self.item, f"PhysicalUnits{axis}Direction") != _CENTIMETRES for axis in "XY"):
            return None
        return _positive_pair([abs(_value(self.item, f"PhysicalDelta{a}") or 0) * 10 for a in "YX"])

    @property
    def area(self) -> int:
        """In pixels."""
        return (self.box[2] - self.box[0]) * (self.box[3] - self.box[1])


@dataclass(frozen=True)
class DicomHeader:
    """An image's header. Each part is parsed only when it is asked for."""

    dataset: Dataset

    def get(self, keyword: str) -> Any:
        """An element's value; None where it is absent, empty or malformed."""
        return _value(self.dataset, keyword)

    def text(self, keyword: str) -> str | None:
        """An element as the text that was stored, without its padding."""
        return _text(self.dataset, keyword)

    def number(self, keyword: str) -> float | None:
        """An element's first value, if that is a finite number."""
        if (value := self.get(keyword)) is None or not (values := numbers(value)).size:
            return None
        return float(values[0]) if np.isfinite(values[0]) else None

    def iso_date(self, keyword: str) -> str | None:
        """A date element as YYYY-MM-DD, if it is a real date."""
        try:
            return date.fromisoformat(re.sub(r"[./]", "", self.text(keyword) or "")).isoformat()
        except ValueError:
            return None

    def stage(self) -> tuple[str | None, int | None]:
        """The stage of a stress exam, as a short label and a number."""
        stated = self.number("StageNumber")
        number = int(stated) if stated and 1 <= stated < 1000 else None
        codes = self.get("StageCodeSequence") or []
        name = self.text("StageName") or (_text(codes[0], "CodeMeaning") if codes else None)
        # Some scanners put "stage 1 of 1" in every file of an ordinary exam.
        if not name and number and (number > 1 or self.number("NumberOfStages") not in (0, 1)):
            name = f"Stage {number}"
        return (" ".join(name.split())[:_LABEL_LENGTH], number) if name else (None, None)

    def body(self) -> Body:
        """The patient's sex, height and weight."""
        size = self.number("PatientSize") or 0
        # The standard asks for metres, and some writers give centimetres.
        height_cm = size if size >= 100 else round(size * 100, 2)
        return Body.plausible(self.text("PatientSex"), height_cm, self.number("PatientWeight"))

    def per_frame(self, group: str, keyword: str) -> list[Any]:
        """An element of an enhanced image's functional groups, once for each frame; or nothing."""
        shared = [_value(each, group) for each in self.get("SharedFunctionalGroupsSequence") or []]
        own = [_value(each, group) for each in self.get("PerFrameFunctionalGroupsSequence") or []]
        if not shared and not own:
            return []
        count = self.shape()[0]
        for items in own, shared * count:
            values = [_value(item[0], keyword) for item in items if item]
            if len(values) == len(items) == count and None not in values:
                return values
        return []

    def shape(self) -> tuple[int, int, int]:
        """(time, row, column), once it is known to be an image within the limits."""
        rows, cols = self.get("Rows"), self.get("Columns")
        if not rows or not cols:
            sop_class = self.get("SOPClassUID") or _value(
                self.dataset.file_meta, "MediaStorageSOPClassUID"
            )
            if sop_class is None or "Image Storage" in sop_class.name:
                raise ApicalError("the DICOM header is cut short or damaged; export the file again")
            raise RefusedError(
                "not an image: DICOM with no pixels, such as a report or a directory"
            )
        shape = (int(self.dataset.get("NumberOfFrames") or 1), int(rows), int(cols))
        if shape[0] < 1:
            raise ApicalError(f"the DICOM header claims {shape[0]} frames; export the file again")
        check_size(*shape)
        return shape

    def refusal(self) -> str | None:
        """Why the header rules the file out, if it does."""
        frames = self.shape()[0]
        modality = str(self.get("Modality") or "").upper()
        if modality not in _MAYBE_ULTRASOUND:
            named = modality[:8] if modality.isalpha() else "another"
            return f"not ultrasound: its modality is {named}"
        regions = self._regions()
        planes = [each for each in regions if each.form == _TWO_D]
        if len(planes) > 1:
            planes.sort(key=lambda each: -each.area)
        for region in regions:
            if region.form in _TRACES and (not planes or region.area > planes[0].area / 2):
                return f"{_TRACES[region.form]}, not a plain 2-D cine"
        if any(plane.data_type == _COLOUR_FLOW for plane in planes):
            return DOPPLER
        if frames == 1:
            return STILL
        if any("FLOW" in str(each) for each in self.per_frame("ImageDataTypeSequence", "DataType")):
            return DOPPLER
        places = numbers(self.per_frame("PlanePositionVolumeSequence", "ImagePositionVolume"))
        if places.size and np.ptp(places.reshape(frames, -1), axis=0).any():
            return "a 3-D volume, not a 2-D cine"
        if len(planes) > 1 and planes[1].area > planes[0].area / 2 and _apart(*planes[:2]):
            return "two images side by side, not one 2-D cine"
        return None

    def scale(self) -> Scale:
        """The pixel spacing: that of the largest 2-D region, or else the whole image's."""
        _, rows, cols = self.shape()
        regions = self._regions()
        # Some writers calibrate a region and leave its format or its data type unstated.
        scaled = [each for each in regions if each.form in (_TWO_D, 0, None) and each.spacing_mm]
        tissue = [each for each in scaled if each.data_type == _TISSUE]
        tissue = tissue or [each for each in scaled if not each.data_type]
        if not tissue:
            # A 2-D region without a scale says that there is none. An ECG's says nothing of it.
            return Scale() if any(each.form == _TWO_D for each in regions) else self._image_scale()
        main = max(tissue, key=lambda each: each.area)
        top, left, bottom, right = main.box
        if bottom > rows + _EDGE_SLACK or right > cols + _EDGE_SLACK:
            return Scale(
                note="the file's scale is stale: the image was resized after it was calibrated"
            )
        if _differ([each.spacing_mm for each in tissue if each.area > main.area / 2]):
            return Scale(note=_TWO_SCALES)
        box = max(top, 0), max(left, 0), min(bottom, rows), min(right, cols)
        return Scale(main.spacing_mm, box if min(box[2] - box[0], box[3] - box[1]) > 1 else None)

    def pixel_aspect(self) -> float | None:
        """Pixel height over width."""
        pair = _positive_pair(self.get("PixelAspectRatio"))
        return pair and pair[0] / pair[1]

    def heart_rate_bpm(self) -> float | None:
        """The rate that the scanner showed."""
        rate = self.number("HeartRate")
        return rate if rate and 20 <= rate <= 300 else None

    def _image_scale(self) -> Scale:
        """Pixel Spacing, of the functional groups or the image. Exactly 1 is a placeholder."""
        stated = self.per_frame("PixelMeasuresSequence", "PixelSpacing")
        spacings = [_positive_pair(each) for each in stated or [self.get("PixelSpacing")]]
        if None in spacings or spacings[0] == (1, 1):
            return Scale()
        return Scale(note=_TWO_SCALES) if _differ(spacings) else Scale(spacings[0])

    def _regions(self) -> list[Region]:
        return [Region(item) for item in self.get("SequenceOfUltrasoundRegions") or []]


def read_header(file: BinaryIO) -> DicomHeader:
    """Read a DICOM file up to its pixels. Large elements stay in it, so it must stay open."""
    file.seek(0)
    return DicomHeader(pydicom.dcmread(file, defer_size=2**16, stop_before_pixels=True, force=True))


def _differ(spacings: list[Any]) -> bool:
    """Whether scales differ by more than rounding explains."""
    return bool(spacings) and bool((np.max(spacings, 0) > np.min(spacings, 0) * _SAME_SCALE).any())


def _apart(one: Region, other: Region) -> bool:
    shared = np.minimum(one.box[2:], other.box[2:]) - np.maximum(one.box[:2], other.box[:2])
    return bool(shared.clip(min=0).prod() < other.area / 4)


def _value(dataset: Dataset, keyword: str) -> Any:
    try:
        # Looking up by tag, and only what is there, is much quicker than `dataset.get`.
        tag = _tag(keyword)
        value = dataset[tag].value if tag in dataset.keys() else None  # noqa: SIM118
    except Exception:  # pydicom raises many types for a malformed element.
        return None
    return None if value == "" else value


def _text(dataset: Dataset, keyword: str) -> str | None:
    value = _value(dataset, keyword)
    if value is None or isinstance(value, bytes):
        return None
    text = "\\".join(map(str, value)) if isinstance(value, MultiValue) else str(value)
    return text.strip(" \0") or None


def numbers(value: Any) -> Array:
    """An element's values as floats; empty where it is absent or holds no numbers."""
    try:
        return np.array([] if value is None else value, float).ravel()
    except TypeError, ValueError:
        return np.zeros(0)


def _positive_pair(value: Any) -> Spacing | None:
    pair = numbers(value)
    if len(pair) == 2 and all(0 < each < math.inf for each in pair):
        return float(pair[0]), float(pair[1])
    return None
