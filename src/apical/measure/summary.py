"""From a tracing to each beat's and the clip's numbers."""

from dataclasses import replace

import numpy as np

from apical.core.measurement import Beat, Measurement, Tracing
from apical.measure.quantities import CLIP_QUANTITIES, Heart, values_of
from apical.measure.rhythm import beat_rates
from apical.measure.sizes import Sizes, beat_sizes, mean_sizes


def measure(tracing: Tracing, rate_bpm: float | None = None) -> tuple[Measurement, Sizes | None]:
    """Measure every kept beat, and the clip from their mean dimensions, which are returned too.

    `rate_bpm` serves where the beats themselves give no heart rate.
    """
    rates, clip_rate = beat_rates(tracing.spans, tracing.times_s, tracing.breaks)
    sizes = {span: beat_sizes(tracing, span) for span in tracing.kept}
    beats = tuple(
        Beat(
            **vars(span),
            values=values_of(
                None
                if span.excluded
                else Heart((sizes[span],), tracing.calibrated, rate or rate_bpm)
            ),
        )
        for span, rate in zip(tracing.spans, rates, strict=True)
    )
    if not sizes:
        return Measurement(beats=beats, values=values_of(None)), None
    mean = mean_sizes(list(sizes.values()))
    values = values_of(Heart((mean,), tracing.calibrated, clip_rate or rate_bpm))
    kept = [beat for beat in beats if not beat.excluded]
    key = "ef_percent" if tracing.has_walls else "mapse_percent"
    each = np.array([beat.values[key] or 0.0 for beat in kept])
    typical = kept[np.abs(each - (values[key] or 0.0)).argmin()]
    measurement = Measurement(
        values=values,
        beats=beats,
        ed_frame=typical.ed_frame,
        es_frame=typical.es_frame,
        ef_sd_percent=float(each.std(ddof=1)) if len(kept) > 1 and tracing.has_walls else None,
    )
    return measurement, mean


def without_volumes(measurement: Measurement) -> Measurement:
    """The measurement with no EF or volume, for a view that the method of disks does not use."""
    blank = dict.fromkeys(each.name for each in CLIP_QUANTITIES if not each.any_view)
    return replace(
        measurement,
        values={**measurement.values, **blank},
        beats=tuple(replace(beat, values={**beat.values, **blank}) for beat in measurement.beats),
        ef_sd_percent=None,
        ef_low_percent=None,
        ef_high_percent=None,
    )
