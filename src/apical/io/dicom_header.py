"""What a DICOM header says of a cine: its size, scale and timing, and whether it is one at all."""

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

from apical.core.arrays import Array, Box, Spacing
from apical.core.body import Body
from apical.core.errors import DOPPLER, STILL, ApicalError, RefusedError
from apical.io.limits import check_size

_TWO_D, _TISSUE, _COLOUR_FLOW, _CENTIMETRES = 1, 1, 2, 3
_TRACES = {2: "M-mode", 3: "spectral Doppler"}
_MAYBE_ULTRASOUND = ("US", "OT", "SC", "XC", "")
_EDGE_SLACK = 2
_SAME_SCALE = 1.005
_LABEL_LENGTH = 64
_QRS_HALF_MS = 40
_FRAME_TIME = 0x00181063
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
        if (value := self.get(keyword)) is None or not (values := _numbers(value)).size:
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

    def trim(self) -> tuple[int, int] | None:
        """The frames between Start Trim and Stop Trim, where those leave some out."""
        count = self.shape()[0]
        start, stop = self.number("StartTrim"), self.number("StopTrim")
        # Frames count from one, so a zero is a placeholder or a count that we cannot be sure of.
        start, stop = 1 if start is None else start, count if stop is None else stop
        sound = 1 <= start < stop <= count
        return (int(start) - 1, int(stop)) if sound and stop - start + 1 < count else None

    def r_wave_frames(self, times_s: Array | None) -> tuple[int, ...]:
        """The frames nearest the R waves, by the first of three elements that names any.

        R Wave Time Vector is in ms from the first frame, R Wave Pointer counts frames from one,
        and Trigger Time is the ms from an R wave to the first frame.
        """
        count, frames = self.shape()[0], np.zeros(0)
        waves_s = _numbers(self.get("RWaveTimeVector")) / 1000
        if times_s is not None and count > 1:
            step_s = times_s[-1] / (count - 1)
            waves_s = waves_s[(waves_s >= -step_s) & (waves_s <= times_s[-1] + step_s)]
            frames = np.interp(waves_s, times_s, np.arange(count)).round()
        if not frames.size:
            frames = _numbers(self.get("RWavePointer")) - 1
            frames = frames[(frames >= 0) & (frames < count)]
        if frames.size:
            return tuple(sorted(set(map(int, frames))))
        trigger_ms = self.number("TriggerTime")
        # With no ECG leads on, a scanner may still write a zero, beside a heart rate of zero.
        triggered = trigger_ms is not None and self.number("HeartRate") != 0
        return (0,) if triggered and abs(trigger_ms or 0) <= _QRS_HALF_MS else ()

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

    def scale(self) -> Scale:
        """The pixel spacing: that of the largest 2-D region, or else the whole image's."""
        _, rows, cols = self.shape()
        planes = [each for each in self._regions() if each.form == _TWO_D]
        scaled = [each for each in planes if each.spacing_mm]
        tissue = [each for each in scaled if each.data_type == _TISSUE] or [
            each for each in scaled if not each.data_type
        ]
        if not tissue:
            # A 2-D region that has no scale says that there is none. An ECG's says nothing of it.
            spacing = _positive_pair(self.get("PixelSpacing"))
            return Scale(None if planes or spacing == (1, 1) else spacing)
        main = max(tissue, key=lambda each: each.area)
        top, left, bottom, right = main.box
        if bottom > rows + _EDGE_SLACK or right > cols + _EDGE_SLACK:
            return Scale(
                note="the file's scale is stale: the image was resized after it was calibrated"
            )
        large = np.array([each.spacing_mm for each in tissue if each.area >= main.area / 2])
        if large.size and (large.max(0) > large.min(0) * _SAME_SCALE).any():
            return Scale(note="the file gives two different scales for the image")
        box = max(top, 0), max(left, 0), min(bottom, rows), min(right, cols)
        return Scale(main.spacing_mm, box if min(box[2] - box[0], box[3] - box[1]) > 1 else None)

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


def read_header(file: BinaryIO) -> DicomHeader:
    """Read a DICOM file up to its pixels. Large elements stay in it, so it must stay open."""
    file.seek(0)
    return DicomHeader(pydicom.dcmread(file, defer_size=2**16, stop_before_pixels=True, force=True))


def _apart(one: Region, other: Region) -> bool:
    shared = np.minimum(one.box[2:], other.box[2:]) - np.maximum(one.box[:2], other.box[:2])
    return bool(shared.clip(min=0).prod() < other.area / 4)


def _value(dataset: Dataset, keyword: str) -> Any:
    # Looking up by tag, and only what is there, sorts an export's stills faster.
    if (tag := _tag(keyword)) not in dataset.keys():  # noqa: SIM118
        return None
    try:
        value = dataset[tag].value
    except Exception:  # pydicom raises many types for a malformed element.
        return None
    return None if value == "" else value


def _text(dataset: Dataset, keyword: str) -> str | None:
    value = _value(dataset, keyword)
    if value is None or isinstance(value, bytes):
        return None
    text = "\\".join(map(str, value)) if isinstance(value, MultiValue) else str(value)
    return text.strip(" \0") or None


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
