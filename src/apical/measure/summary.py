"""From a tracing to each beat's and the clip's numbers."""

from typing import Any

import numpy as np

from apical.core.arrays import Array
from apical.core.measurement import Beat, Chamber, Measurement, Tracing
from apical.measure.annulus import ef_from_displacement, out_of_range
from apical.measure.beats import beat_rates
from apical.measure.disks import annular_excursion, ejection_fraction, fit_disks


def measure(tracing: Tracing) -> Measurement:
    """Measure every kept beat, and the clip from their mean volumes, areas and excursions."""
    rates, clip_rate = beat_rates(tracing.spans, tracing.times_s)
    beats, pairs = [], []
    for span, rate in zip(tracing.spans, rates, strict=True):
        values: dict[str, Any] = {}
        if not span.excluded:
            pairs.append(tracing.outlines[span.frames])
            values = _quantities(pairs[-1][None], tracing) | {"heart_rate_bpm": rate}
        beats.append(Beat(**vars(span), **values))
    if not pairs:
        return Measurement(beats=tuple(beats), notes=("every beat is left out",))

    values = _quantities(np.stack(pairs), tracing)
    kept = [beat for beat in beats if not beat.excluded]
    key = "ef_percent" if tracing.has_walls else "mapse_percent"
    spread = np.array([getattr(beat, key) for beat in kept])
    typical = kept[np.abs(spread - values[key]).argmin()]
    notes = [] if tracing.calibrated else ["no millilitres or millimetres: the scale is unknown"]
    if values["ef_annulus_percent"] is None:
        notes.append(out_of_range(values["mapse_percent"]))
    if clip_rate is None:
        lack = (
            "there is no usable timing"
            if tracing.times_s is None
            else "it takes two beats in a row"
        )
        notes.append(f"no heart rate: {lack}")
    return Measurement(
        beats=tuple(beats),
        ed_frame=typical.ed_frame,
        es_frame=typical.es_frame,
        ef_sd_percent=float(spread.std(ddof=1)) if len(kept) > 1 and tracing.has_walls else None,
        heart_rate_bpm=clip_rate,
        notes=tuple(notes),
        **values,
    )


def mean_chambers(tracing: Tracing) -> tuple[Chamber, Chamber] | None:
    """The ventricle's disks at ED and at ES, averaged over the kept beats."""
    frames = [span.frames for span in tracing.spans if not span.excluded]
    if not frames or not tracing.has_walls:
        return None
    ed, es = (mean_chamber(tracing.outlines[phase], tracing) for phase in np.transpose(frames))
    return ed, es


def mean_chamber(outlines: Array, tracing: Tracing) -> Chamber:
    """One set of disks with the mean length and the mean volume of several outlines."""
    disks = fit_disks(outlines, tracing.pixel)
    squares = np.average(disks.diameters**2, axis=0, weights=disks.length)
    return Chamber(float(disks.length.mean()), tuple(np.sqrt(squares).tolist()))


def _quantities(pairs: Array, tracing: Tracing) -> dict[str, Any]:
    """Values from outlines of shape (beat, phase, point, 2)."""
    disks = fit_disks(pairs, tracing.pixel)
    septal, lateral = np.mean(
        [annular_excursion(ed, es, tracing.pixel) for ed, es in pairs], axis=0
    )
    excursions = {"mapse": (septal + lateral) / 2, "mapse_septal": septal, "mapse_lateral": lateral}
    length = disks.length[:, 0].mean()
    values: dict[str, Any] = {
        f"{name}_percent": float(100 * moved / length) for name, moved in excursions.items()
    }
    values["ef_annulus_percent"] = ef_from_displacement(values["mapse_percent"])
    if tracing.calibrated:
        values |= {f"{name}_mm": float(moved) for name, moved in excursions.items()}
    if tracing.has_walls:
        edv, esv = (disks.volume.mean(0) / 1000).tolist()
        values["ef_percent"] = ejection_fraction(edv, esv)
        values["ef_area_percent"] = ejection_fraction(*disks.area.mean(0))
        if tracing.calibrated:
            values |= {"edv_ml": edv, "esv_ml": esv, "stroke_volume_ml": edv - esv}
    return values
