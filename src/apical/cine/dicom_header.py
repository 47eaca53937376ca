"""What a DICOM header says of a cine: its size, scale and patient, and whether it is one at all."""

import math
import re
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property, partial
from typing import Any, BinaryIO, NamedTuple, cast

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.multival import MultiValue
from pydicom.tag import Tag

from apical.cine.axis import NOT_TIME
from apical.cine.dicom_data import PixelData, Span
from apical.cine.length import Length, raw_length
from apical.cine.limits import check_size
from apical.core.arrays import Array, Box, Spacing
from apical.core.body import Body
from apical.core.errors import DOPPLER, STILL, ApicalError, RefusedError

_TWO_D, _TISSUE, _COLOUR_FLOW, _CENTIMETRES = 1, 1, 2, 3
_TRACES = {2: "M-mode", 3: "spectral Doppler"}
_MAYBE_ULTRASOUND = ("US", "EC", "CD", "DD", "OT", "SC", "XC", "")
"""EC, CD and DD are retired codes for echocardiography and Doppler."""
_OTHER_MODALITY = re.compile(r"CT|MR|XA|CR|DX|MG|NM|PT|RF|ES|IVUS|IVOCT|OCT|ECG")
_STEPS_IN_SPACE = {0x00182003, 0x00182004, 0x00182005, 0x00540080, 0x3004000C}
"""Frame Increment Pointers that name angles, slice locations, slices and grid offsets."""
_PLACES = (
    ("PlanePositionVolumeSequence", "ImagePositionVolume"),
    ("PlanePositionSequence", "ImagePositionPatient"),
    ("PlaneOrientationVolumeSequence", "ImageOrientationVolume"),
)
_TIMING = ("FrameTime", "FrameTimeVector", "CineRate")
ENCAPSULATED_UNCOMPRESSED = "1.2.840.10008.1.2.1.98"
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


class Storage(NamedTuple):
    """How the frames lie in the pixel data."""

    length: Length
    frame_bytes: int = 0
    padding: int = 0
    """An uncompressed frame's length, and the bytes that follow each."""
    frames: list[list[Span]] | None = None
    """The fragments of each encapsulated frame."""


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
    data: PixelData
    found: int | None = None
    """The number of frames, once a reader has counted them."""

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
        """An element of an enhanced image's functional groups: for each frame, or once for all."""
        for groups in "PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence":
            items = [_value(each, group) for each in self.get(groups) or []]
            values = [_value(item[0], keyword) if item else None for item in items]
            if values and None not in values:
                return values
        return []

    @cached_property
    def counted(self) -> int | None:
        """The frames that the header counts. A timed cine may have lost its count."""
        count = int(self.dataset.get("NumberOfFrames") or 0)
        if count < 0:
            raise ApicalError(f"the DICOM header claims {count} frames; export the file again")
        return count or (None if any(map(self.get, _TIMING)) else 1)

    @cached_property
    def holds_video(self) -> bool:
        """Whether the pixel data is one MPEG-2, H.264 or HEVC stream."""
        return _value(self.dataset.file_meta, "TransferSyntaxUID") in uid.MPEGTransferSyntaxes

    @cached_property
    def storage(self) -> Storage:
        """The frames that the pixel data really holds, unless it is a video stream."""
        data, counted = self.data, self.counted
        if data.encapsulated:
            plain = _value(self.dataset.file_meta, "TransferSyntaxUID") == ENCAPSULATED_UNCOMPRESSED
            frames = data.frames(len(data.fragments) if plain else counted)
            return Storage(Length(counted, len(frames)), frames=frames)
        size, *others = self.frame_sizes(data.size // (counted or 1))
        for other in others:
            # Where the count is wrong too, the length misleads. A frame is much like the next.
            unlike = partial(data.unlikeness, 0, size=min(size, other))
            if data.size >= size + other and 2 * unlike(other) < unlike(size):
                size = other
        length, step = raw_length(counted, data.size, size, partial(data.unlikeness, size=size))
        return Storage(length, size, step - size)

    def frame_sizes(self, stored_bytes: int) -> list[int]:
        """The lengths that an uncompressed frame may have, the nearest to `stored_bytes` first.

        Programs that decompress a JPEG file often leave its label, which says that two pixels
        share their colour.
        """
        plane = max(1, self.get("Rows") * self.get("Columns") * self.get("BitsAllocated") // 8)
        samples = self.get("SamplesPerPixel") or 1
        if samples == 3 and str(self.get("PhotometricInterpretation")).endswith("_422"):
            return sorted([3 * plane, 2 * plane], key=lambda size: abs(size - stored_bytes))
        return [samples * plane]

    def shape(self) -> tuple[int, int, int]:
        """(time, row, column), once it is known to be an image within the limits."""
        return self._shape

    @cached_property
    def _shape(self) -> tuple[int, int, int]:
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
        count = self.found or self.counted or 1
        # A still is refused unread, so its pixel data must agree that it is one.
        if count == 1 and not self.found and self.data.size and not self._other_modality():
            # A video stream is no still, and only its reader can count its frames.
            count = 2 if self.holds_video else max(1, self.storage.length.found)
        check_size(count, rows, cols)
        return count, int(rows), int(cols)

    def refusal(self) -> str | None:
        """Why the header rules the file out, if it does."""
        frames = self.shape()[0]
        if modality := self._other_modality():
            return f"not ultrasound: its modality is {modality}"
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
        shown = set(map(str, self.per_frame("ImageDataTypeSequence", "DataType")))
        if any(re.search("FLOW|VELOCITY|POWER", each) for each in shown):
            return DOPPLER
        if shown - {"TISSUE_INTENSITY"}:
            return "a map of elasticity, perfusion or the like, not a plain 2-D cine"
        if self._steps_in_space():
            return NOT_TIME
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
        large = [main, *(each for each in tissue if each.area > main.area / 2)]
        if not same_scale([each.spacing_mm for each in large]):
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

    def _other_modality(self) -> str | None:
        """The modality, if it is not ultrasound. Beside an unknown one, the SOP class decides."""
        modality = (self.text("Modality") or "").upper()
        if modality in _MAYBE_ULTRASOUND or (
            not _OTHER_MODALITY.fullmatch(modality)
            and re.search("Ultrasound|US Volume", uid.UID(self.text("SOPClassUID") or "").name)
        ):
            return None
        return modality[:8] if modality.isalpha() else "another"

    def _steps_in_space(self) -> bool:
        """Whether the header puts the frames in different places."""
        places = [self.per_frame(*each) for each in _PLACES]
        return (
            any(len({tuple(numbers(place).round(3)) for place in each}) > 1 for each in places)
            or not _STEPS_IN_SPACE.isdisjoint(numbers(self.get("FrameIncrementPointer")))
            or (
                self.number("SpacingBetweenSlices") not in (None, 0, 1)
                and not any(map(self.get, (*_TIMING, "PerFrameFunctionalGroupsSequence")))
            )
        )

    def _image_scale(self) -> Scale:
        """Pixel Spacing, of the functional groups or the image. Exactly 1 is a placeholder."""
        stated = self.per_frame("PixelMeasuresSequence", "PixelSpacing")
        spacings = [_positive_pair(each) for each in stated or [self.get("PixelSpacing")]]
        if None in spacings or spacings[0] == (1, 1):
            return Scale()
        return Scale(spacings[0]) if same_scale(spacings) else Scale(note=_TWO_SCALES)

    def _regions(self) -> list[Region]:
        return [Region(item) for item in self.get("SequenceOfUltrasoundRegions") or []]


def read_header(file: BinaryIO) -> DicomHeader:
    """Read a DICOM file up to its pixels. Large elements stay in it, so it must stay open."""
    file.seek(0)
    dataset = pydicom.dcmread(file, defer_size=2**16, stop_before_pixels=True, force=True)
    # A deflated file has been inflated into a buffer, and its pixels lie there.
    return DicomHeader(dataset, PixelData(cast(BinaryIO, dataset.buffer or file)))


def same_scale(spacings: list[Any]) -> bool:
    """Whether scales differ by no more than rounding explains."""
    return bool((np.max(spacings, 0) <= np.min(spacings, 0) * _SAME_SCALE).all())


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
