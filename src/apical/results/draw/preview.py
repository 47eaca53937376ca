"""One picture of a clip: its status, ED and ES side by side, and the volume curve."""

import textwrap

import cv2
import numpy as np

from apical.assess.assessment import Assessment
from apical.core.arrays import Array
from apical.core.headline import headline
from apical.measure.curves import main_curve
from apical.results.draw.paint import COLOURS, GREY, WHITE, overlay, plot, png, write
from apical.results.draw.scene import Scene

_LEAST_WIDTH, _LINE_HEIGHT, _LETTER_WIDTH = 640, 22, 8.5
_STATUS_COLOURS = {"ok": (0, 200, 145), "review": (240, 180, 40), "refused": (255, 130, 80)}


def preview_png(scene: Scene, assessment: Assessment) -> bytes:
    """The typical beat's outlines and the curve; of a refused clip, one small plain frame."""
    tracing, measurement = assessment.tracing, assessment.reported
    if (
        not (tracing and measurement)
        or measurement.ed_frame is None
        or measurement.es_frame is None
    ):
        frame = cv2.resize(scene.frame(0), None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)
        return png(_headed(cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB), assessment, ""))
    stills = []
    for name, at in (("ED", measurement.ed_frame), ("ES", measurement.es_frame)):
        stills.append(overlay(scene, at, tracing.outlines[at], assessment.guessed))
        write(stills[-1], f"{name}, frame {at}", 20, 8)
    pair = _headed(np.hstack(stills), assessment, headline(measurement.as_dict()))
    marks = [
        (frame, name if len(tracing.spans) < 16 else "", GREY if span.excluded else WHITE)
        for span in tracing.spans
        for name, frame in zip(("ED", "ES"), span.frames, strict=True)
    ]
    curve = main_curve(tracing)
    chart = plot((190, pair.shape[1]), curve.title, [(curve.values, COLOURS["cavity"])], marks)
    return png(np.vstack([pair, chart]))


def _headed(picture: Array, assessment: Assessment, values: str) -> Array:
    """The picture under its values, its status and the reasons for that."""
    side = max(0, _LEAST_WIDTH - picture.shape[1]) // 2
    letters = int((picture.shape[1] + 2 * side) / _LETTER_WIDTH)
    verdict = ": ".join(filter(None, (assessment.status.upper(), assessment.reason)))
    lines = [(line, WHITE) for line in textwrap.wrap(values, letters)]
    lines += [
        (line, _STATUS_COLOURS[assessment.status]) for line in textwrap.wrap(verdict, letters)
    ]
    headed = np.pad(picture, ((10 + _LINE_HEIGHT * len(lines), 0), (side, side), (0, 0)))
    for number, (line, colour) in enumerate(lines, 1):
        write(headed, line, _LINE_HEIGHT * number, 8, colour)
    return headed
