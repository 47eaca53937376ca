"""One picture of a measured clip: ED and ES side by side, over the volume curve."""

import numpy as np

from apical.core.measurement import Measurement, Tracing
from apical.draw.paint import COLOURS, GREY, WHITE, overlay, plot, png, write
from apical.draw.scene import Scene
from apical.measure.curves import main_curve

_HEADLINE = {
    "ef_percent": "EF {:.0f} %",
    "edv_ml": "EDV {:.0f} mL",
    "esv_ml": "ESV {:.0f} mL",
    "heart_rate_bpm": "{:.0f} bpm",
    "ef_annulus_percent": "EF from the annulus {:.0f} %",
}


def headline(values: dict[str, object]) -> str:
    """The main values that are known, on one line."""
    known = {name: form for name, form in _HEADLINE.items() if values.get(name) is not None}
    return ", ".join(form.format(values[name]) for name, form in known.items())


def preview_png(scene: Scene, tracing: Tracing, measurement: Measurement) -> bytes:
    """The typical beat's outlines, the curve with every beat marked, and the main values."""
    typical = (measurement.ed_frame, measurement.es_frame)
    stills = []
    for name, frame, first in zip(("ED", "ES"), typical, tracing.spans[0].frames, strict=True):
        shown = first if frame is None else frame
        stills.append(overlay(scene, shown, tracing.outlines[shown]))
        write(stills[-1], f"{name}, frame {shown}", 20, 8)
    pair = np.hstack(stills)
    pair = np.pad(pair, ((34, 0), (max(0, 640 - pair.shape[1]) // 2,) * 2, (0, 0)))
    write(pair, headline(vars(measurement)), 22, 8)
    marks = [
        (frame, name if len(tracing.spans) < 16 else "", GREY if span.excluded else WHITE)
        for span in tracing.spans
        for name, frame in zip(("ED", "ES"), span.frames, strict=True)
    ]
    curve = main_curve(tracing)
    chart = plot((190, pair.shape[1]), curve.title, [(curve.values, COLOURS["cavity"])], marks)
    return png(np.vstack([pair, chart]))
