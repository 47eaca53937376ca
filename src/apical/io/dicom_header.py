"""What a DICOM header says of a cine: its size, scale and timing, and whether it is one at all."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.dataset import Dataset

from apical.core.arrays import Array, Box, Spacing
from apical.core.errors import DOPPLER, STILL, ApicalError, RefusedError
from apical.io.limits import check_size

_TWO_D, _TISSUE, _COLOUR_FLOW, _CENTIMETRES = 1, 1, 2, 3
_TRACES = {2: "M-mode", 3: "spectral Doppler"}
_MAYBE_ULTRASOUND = ("US", "OT", "SC", "XC", "")
_EDGE_SLACK = 2
_FRAME_TIME = 0x00181063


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
        if len(planes) > 1 and planes[1].area > planes[0].area / 2 and _apart(*planes[:2]):
            return "two images side by side, not one 2-D cine"
        return None

    def scale(self) -> tuple[Spacing | None, str | None]:
        """The pixel spacing in mm, and a note where the file's own was set aside."""
        _, rows, cols = self.shape()
        regions = self._regions()
        tissue = [
            each
            for each in regions
            if (each.form, each.data_type) == (_TWO_D, _TISSUE) and each.spacing_mm
        ]
        if not tissue:
            spacing = _positive_pair(self.get("PixelSpacing"))
            return (None if regions or spacing == (1, 1) else spacing), None
        main = max(tissue, key=lambda each: each.area)
        if main.box[2] > rows + _EDGE_SLACK or main.box[3] > cols + _EDGE_SLACK:
            return None, "the file's scale is stale: the image was resized after it was calibrated"
        if any(each.area > main.area / 2 and each.spacing_mm != main.spacing_mm for each in tissue):
            return None, "the file gives two different scales for the image"
        return main.spacing_mm, None

    def pixel_aspect(self) -> float:
        """Pixel height over width."""
        height, width = _positive_pair(self.get("PixelAspectRatio")) or (1, 1)
        return height / width

    def times_s(self) -> Array | None:
        """Frame times. RecommendedDisplayFrameRate is only a playback hint, and is not used."""
        count = self.shape()[0]
        vector = _numbers(self.get("FrameTimeVector"))
        # The first increment should be zero and is not always; some writers leave it out.
        varying = vector[-(count - 1) :] if len(vector) in (count, count - 1) else np.zeros(1)
        steady = _numbers(self.get("FrameTime"))[:1]
        steps_ms = (
            [steady, varying]
            if self.get("FrameIncrementPointer") == _FRAME_TIME
            else [varying, steady]
        )
        rate = _numbers(self.get("CineRate"))[:1]
        for step in (*steps_ms, 1000 / rate[rate > 0]):
            if count > 1 and step.size and np.isfinite(step).all() and (step > 0).all():
                return np.asarray(np.r_[0, np.broadcast_to(step, count - 1).cumsum()] / 1000)
        return None

    def heart_rate_bpm(self) -> float | None:
        """The rate that the scanner showed."""
        rate = _numbers(self.get("HeartRate"))
        return float(rate[0]) if rate.size and 20 <= rate[0] <= 300 else None

    def _regions(self) -> list[Region]:
        return [Region(item) for item in self.get("SequenceOfUltrasoundRegions") or []]


def read_header(path: Path) -> DicomHeader:
    """Read a DICOM file up to its pixels, leaving large private elements on disk."""
    return DicomHeader(pydicom.dcmread(path, defer_size=2**16, stop_before_pixels=True, force=True))


def _apart(one: Region, other: Region) -> bool:
    shared = np.minimum(one.box[2:], other.box[2:]) - np.maximum(one.box[:2], other.box[:2])
    return bool(shared.clip(min=0).prod() < other.area / 4)


def _value(dataset: Dataset, keyword: str) -> Any:
    try:
        value = dataset.get(keyword)
    except Exception:  # pydicom raises many types for a malformed element.
        return None
    return None if value == "" else value


def _numbers(value: Any) -> Array:
    try:
        return np.array([] if value is None else value, float).ravel()
    except (TypeError, ValueError):
        return np.zeros(0)


def _positive_pair(value: Any) -> Spacing | None:
    pair = _numbers(value)
    if len(pair) == 2 and all(0 < each < math.inf for each in pair):
        return float(pair[0]), float(pair[1])
    return None
