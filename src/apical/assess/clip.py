"""The one place where a clip's values and status are decided."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from apical.assess import beat_checks, picture_checks, plausibility
from apical.assess.assessment import Accepted, Assessment
from apical.assess.atrium import with_sound_atrium
from apical.assess.hinges import without_stale_leaflets
from apical.assess.tracing import Automatic, automatic_beats, corrected_tracing, fits
from apical.assess.views import Naming, ViewEvidence, check_view, name_views
from apical.core.corrections import REJECTIONS, Corrections
from apical.core.findings import Finding, found
from apical.core.measurement import Tracing
from apical.core.observation import Observation
from apical.measure import interval
from apical.measure.disks import fit_disks
from apical.measure.summary import measure, without_volumes
from apical.measure.walls import GUESSED, hidden_by_segment

NO_SMALLER = "the ventricle is no smaller at ES than at ED"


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
        corrections = replace(corrections, atria={}, held_atria={})
    if corrections.decision == "rejected":
        why = f": {REJECTIONS[corrections.rejection]}" if corrections.rejection else ""
        findings.insert(0, found("rejected", why=why))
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
    tracing, not_beats = _without_false_beats(tracing)
    tracing, valveless = without_stale_leaflets(seen, tracing, corrections)
    rate = plausibility.header_rate(seen, automatic.rhythm)
    tracing, timing = plausibility.with_plausible_timing(
        tracing, rate, seen.recorded_heart_rate_bpm
    )
    tracing, scale = plausibility.with_plausible_scale(tracing)
    tracing, atrium = with_sound_atrium(seen, tracing, corrections)
    measurement, sizes = measure(tracing, None if timing else rate)
    confidence = None
    if seen.confidence is not None:
        confidence = float(np.median(seen.confidence[automatic.in_view]))
    found_so_far = Assessment(
        (),
        tracing.view,
        tracing,
        measurement,
        sizes,
        confidence,
        naming=naming,
        valveless=valveless,
        unmeasured=_unmeasured(automatic, tracing),
    )
    result = _with_uncertainty(seen, found_so_far)
    assert result.measurement is not None

    outline = list(picture_checks.check_outline(seen, confidence))
    findings += [
        *picture_checks.check_screen(seen, automatic),
        *check_view(seen, naming, bool(outline)),
        *outline,
        *not_beats,
        *(
            ()
            if not_beats and not tracing.kept
            else beat_checks.check_contraction(tracing, measurement)
        ),
        *picture_checks.check_walls(result.hidden_segments, seen.levels, tracing.walls),
        *picture_checks.check_lettering(seen, tracing),
        *picture_checks.check_edges(seen, tracing),
        *result.findings,
        *beat_checks.check_rhythm(seen, automatic, tracing),
        *beat_checks.check_frames(seen, automatic, tracing),
        *scale,
        *timing,
        *atrium,
        *([found("leaflets_withheld", frames=", ".join(map(str, valveless)))] if valveless else []),
        *beat_checks.check_values(measurement, tracing),
    ]
    if not tracing.gives_ef:
        result = replace(result, measurement=without_volumes(result.measurement))
        findings = [*filter(None, map(_without_ef, findings)), found("no_ef_in_view")]
    once = {finding.sentence: finding for finding in findings}.values()
    result = replace(result, findings=tuple(_answered(once, corrections)))
    return replace(
        result, measurement=replace(result.measurement or measurement, notes=result.notes)
    )


def _without_false_beats(tracing: Tracing) -> tuple[Tracing, list[Finding]]:
    """The tracing with any beat left out that is no contraction, and a finding that names them."""
    if not tracing.has_walls or not tracing.kept:
        return tracing, []
    frames = np.array([span.frames for span in tracing.kept])
    volumes = fit_disks(tracing.outlines[frames], tracing.pixel).volume
    false = [span for span, (ed, es) in zip(tracing.kept, volumes, strict=True) if es >= ed]
    if not false:
        return tracing, []
    beats = ", ".join(str(tracing.spans.index(span) + 1) for span in false)
    code = "beat_left_out" if len(false) < len(tracing.kept) else "no_smaller"
    spans = (replace(s, excluded=NO_SMALLER) if s in false else s for s in tracing.spans)
    return replace(tracing, spans=tuple(spans)), [found(code, beats=beats)]


def _unmeasured(automatic: Automatic, tracing: Tracing) -> tuple[int, ...]:
    """The lost frames and those of beats that are left out, less each ED and ES that counts."""
    out = np.zeros(len(automatic.lost), bool)
    for span in sorted(tracing.spans, key=lambda span: not span.excluded):
        out[min(span.frames) : max(span.frames) + 1] = bool(span.excluded)
    out |= automatic.lost
    out[[frame for span in tracing.kept for frame in span.frames]] = False
    return tuple(np.flatnonzero(out).tolist())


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
    # Beats that differ widen the interval, and must not get the picture refused.
    own = interval.half_width(features, levels, None)
    findings = [found("wide_interval", width=high - low)] if 2 * half > levels.wide_interval else []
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


def _answered(findings: Iterable[Finding], corrections: Corrections) -> Iterator[Finding]:
    """The findings as they stand after a person's word. No edit counts as such a word.

    Naming the view does away with those about the view, and overruling makes a refusal a doubt.
    Accepting makes each doubt a note, except one about a value that was changed afterwards.
    """
    accepted = corrections.decision == "accepted"
    for finding in findings:
        if finding.code in ("file_note", "stale_scale") and corrections.scale:
            continue
        if finding.subject == "view" and corrections.view:
            continue
        unseen = corrections.seen is not None and finding.code not in corrections.seen
        if finding.subject == "fact":
            yield finding
        elif accepted and not (
            unseen and (finding.subject == "values" or finding.code == "no_contraction")
        ):
            yield Accepted(finding.code, finding.numbers)
        else:
            overruled = (corrections.overruled or accepted) and finding.severity == "refuse"
            yield replace(finding, overruled=overruled)
