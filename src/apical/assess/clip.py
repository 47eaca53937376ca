"""The one place where a clip's values and status are decided."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from apical.assess import beat_checks, picture_checks, plausibility
from apical.assess.assessment import Assessment
from apical.assess.atrium import with_sound_atrium
from apical.assess.tracing import automatic_beats, corrected_tracing, fits
from apical.assess.views import Naming, ViewEvidence, check_view, name_views
from apical.core.corrections import Corrections
from apical.core.findings import Finding, found
from apical.core.measurement import Measurement, Tracing
from apical.core.observation import Observation
from apical.measure import interval
from apical.measure.quantities import Heart, values_of
from apical.measure.rhythm import beat_gaps
from apical.measure.sizes import Sizes
from apical.measure.summary import measure, without_volumes
from apical.measure.walls import GUESSED, hidden_by_segment


def assess(
    seen: Observation, corrections: Corrections | None = None, naming: Naming | None = None
) -> Assessment:
    """Find the beats, measure them and check everything, with a person's corrections applied.

    `naming` is the view as the clip's exam settled it. Without it, the clip is judged alone.
    """
    corrections, findings = corrections or Corrections(), list(seen.findings)
    if not fits(corrections, seen):
        findings.append(found("corrections_unused"))
        rejected = corrections.decision if corrections.decision == "rejected" else None
        corrections = replace(corrections, decision=rejected, beats=None, outlines={}, vouched={})
    if corrections.decision == "rejected":
        findings.insert(0, found("rejected"))
    if seen.outlines is None:
        findings += [found("two_pictures")] if seen.two_pictures else []
        return Assessment((*findings, *check_view(seen, None, False)))
    if naming is None and (evidence := ViewEvidence.of(seen, corrections)):
        (naming,) = name_views([evidence])

    automatic = automatic_beats(seen)
    tracing = corrected_tracing(seen, automatic, corrections)
    if naming:
        # Whoever overrules the refusal of a five-chamber view takes it for a four-chamber one.
        tracing = replace(tracing, view=naming.view or "A4C", reversed=naming.reversed)
    rate = plausibility.header_rate(seen, automatic.rhythm)
    tracing, timing = plausibility.with_plausible_timing(
        tracing, rate, seen.recorded_heart_rate_bpm
    )
    tracing, scale = plausibility.with_plausible_scale(tracing)
    tracing, atrium = with_sound_atrium(seen, tracing)
    measurement, sizes = measure(tracing, None if timing else rate)
    if seen.from_format_1 and sizes:
        measurement, sizes = _as_in_format_1(seen, tracing, measurement, sizes)
    confidence = None
    if seen.confidence is not None:
        confidence = float(np.median(seen.confidence[automatic.in_view]))
    found_so_far = Assessment(
        (), tracing.view, tracing, measurement, sizes, confidence, naming=naming
    )
    result = _with_uncertainty(seen, found_so_far)
    assert result.measurement is not None

    outline = list(picture_checks.check_outline(seen, confidence))
    findings += [
        *picture_checks.check_screen(seen, automatic),
        *check_view(seen, naming, bool(outline)),
        *outline,
        *beat_checks.check_contraction(tracing, measurement),
        *picture_checks.check_walls(result.hidden_segments, seen.levels, tracing.walls),
        *picture_checks.check_edges(seen, tracing),
        *result.findings,
        *beat_checks.check_rhythm(seen, automatic, tracing),
        *beat_checks.check_frames(seen, automatic, tracing),
        *scale,
        *timing,
        *atrium,
        *beat_checks.check_values(measurement, tracing),
    ]
    if not tracing.gives_ef:
        result = replace(result, measurement=without_volumes(result.measurement))
        findings = [*filter(None, map(_without_ef, findings)), found("no_ef_in_view")]
    once = {finding.sentence: finding for finding in findings}.values()
    result = replace(result, findings=tuple(_unsettled(once, corrections, tracing)))
    return replace(
        result, measurement=replace(result.measurement or measurement, notes=result.notes)
    )


def _without_ef(finding: Finding) -> Finding | None:
    """What a finding about EF comes to in a view that reports none."""
    if finding.code in ("wide_interval", "high_ef", "low_ef"):
        return found("outline_doubt")
    return None if finding.code in ("annulus_range", "no_interval", "borrowed_levels") else finding


def _with_uncertainty(seen: Observation, result: Assessment) -> Assessment:
    """Add the guessed segments and the interval, from the kept beats' ED and ES frames."""
    assert result.tracing is not None and result.measurement is not None
    measurement, levels = result.measurement, seen.levels
    frames = [frame for span in result.tracing.kept for frame in span.frames]
    if (ef := measurement.ef_percent) is None:
        return result
    if seen.confidence is None or seen.self_agreement is None:
        return replace(result, findings=(found("no_interval"),))
    hidden = 0.0
    if seen.hidden is not None:
        segments = hidden_by_segment(seen.hidden[frames])
        guessed, hidden = tuple((segments > GUESSED).tolist()), float(segments.mean())
        result = replace(result, hidden_segments=segments, guessed=guessed)
    confidence = float(seen.confidence[frames[1::2]].mean())
    features = interval.interval_features(confidence, ef)
    half = interval.half_width(features, levels, measurement.ef_sd_percent)
    low, high = interval.interval(ef, half)
    # The picture is judged on its own part of the interval. Beats that differ have their finding.
    own = interval.half_width(features, levels, None)
    findings = [found("wide_interval", width=high - low)] if 2 * own > levels.wide_interval else []
    if own > levels.wide_interval:
        findings = [found("poor_outline")]
    if hidden > levels.unseen:
        findings = [found("walls_hidden", share=100 * hidden)]
    return replace(
        result,
        findings=(*findings, *([] if levels.patients else [found("borrowed_levels")])),
        measurement=replace(measurement, ef_low_percent=low, ef_high_percent=high),
        error_features=features,
        half_width=half,
    )


def _as_in_format_1(
    seen: Observation, tracing: Tracing, measurement: Measurement, sizes: Sizes
) -> tuple[Measurement, Sizes]:
    """Keep the two values that a result of format 1 got by other means.

    It stored the atrium's disks at ES and no outlines. Its beat finder could miss a beat, so its
    heart rate leaves out gaps of about double the usual one.
    """
    if seen.earlier_atrium is not None:
        at_es = seen.earlier_atrium * tracing.pixel[0] / seen.pixel[0]
        sizes = replace(sizes, atrium=np.stack([at_es * np.nan, at_es]))
    rate = measurement.heart_rate_bpm
    if rate and tracing.times_s is not None:
        gaps = beat_gaps(tracing.spans, tracing.times_s)
        rate = float(60 / gaps[gaps < 1.7 * np.nanmedian(gaps)].mean())
    return replace(measurement, values=values_of(Heart((sizes,), tracing.calibrated, rate))), sizes


def _unsettled(
    findings: Iterable[Finding], corrections: Corrections, tracing: Tracing
) -> Iterator[Finding]:
    """The findings that the person has not answered.

    Naming the view settles doubts about the view, and redrawing every ED and ES those about the
    outline. Accepting settles all doubts, except one about a value that was changed afterwards.
    """
    frames = {frame for span in tracing.kept for frame in span.frames}
    answered = {
        "view": corrections.view is not None,
        "outline": bool(frames) and frames <= corrections.outlines.keys(),
    }
    accepted = corrections.decision == "accepted"
    # Whoever accepts or redraws a clip has seen that there is a heart to measure.
    overruled = corrections.overruled or accepted or bool(corrections.outlines)
    for finding in findings:
        if finding.code in ("file_note", "stale_scale") and corrections.scale:
            continue
        if finding.subject == "fact":
            yield finding
            continue
        unseen = corrections.seen is not None and finding.code not in corrections.seen
        if answered.get(finding.subject) or (
            accepted
            and not (unseen and (finding.subject == "values" or finding.code == "no_contraction"))
        ):
            continue
        yield replace(finding, overruled=overruled and finding.severity == "refuse")
