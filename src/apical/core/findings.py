"""Findings: what is doubtful or missing, as codes. Every sentence is written here and only here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from apical.core.settings import Status

type Severity = Literal["refuse", "review", "note"]
type Subject = Literal["picture", "view", "outline", "values", "fact"]
"""What a finding is about, which decides the corrections that settle it. None settles a fact."""


class Kind(NamedTuple):
    """What a code means."""

    severity: Severity
    subject: Subject
    sentence: str


def _kinds(severity: Severity, subject: Subject, **sentences: str) -> dict[str, Kind]:
    return {code: Kind(severity, subject, sentence) for code, sentence in sentences.items()}


KINDS = {
    **_kinds(
        "refuse",
        "fact",
        unsuitable="{text}",
        rejected="rejected in review{why}",
        no_ventricle="not an apical view: no ventricle was found",
        no_beat="no heartbeat: no contraction was found",
        no_beat_left="every beat is left out",
        beats_lost="the outline was lost in every beat",
        no_smaller="in beat {beats} the ventricle is no smaller at ES than at ED",
        no_clip="no apical clip gave an EF by disks",
        none_left="every clip was {how} in review{why}",
    ),
    **_kinds(
        "refuse",
        "view",
        other_view="not an apical four-, two- or three-chamber view: it looks like {looks}",
        five_chamber="an apical five-chamber view, which is not measured",
        unsure_view="it may not be an apical view: it could be {looks}, and the outline is "
        "uncertain",
    ),
    **_kinds(
        "refuse",
        "picture",
        no_motion="no heartbeat: the picture does not move, apart from noise",
        frozen="no heartbeat: the picture moves only as a whole, as a filmed still does",
        two_pictures="there are two pictures on the screen, and it is unknown which to measure",
        walls_hidden="too much of the wall is hidden (about {share:.0f} %) to measure",
        no_contraction="no heartbeat: the ventricle does not contract",
        out_of_step="the tracing does not follow the heartbeat that the picture shows",
        erratic_annulus="the annulus could not be tracked: it does not rise alike in each beat",
    ),
    **_kinds("refuse", "outline", poor_outline="the picture is too poor to outline the ventricle"),
    **_kinds(
        "review",
        "view",
        view_doubt="check the view: it could be {looks}",
        which_view="check which apical view it is: it could be {looks}",
        mirrored_view="check the view: it is {looks} only if the picture is mirrored; if this "
        "laboratory's are, set `mirrored`",
    ),
    **_kinds(
        "review",
        "outline",
        outline_doubt="check the outline: the network is unsure of it",
        unusual_shape="check the outline: the chambers' shape or order is unusual",
    ),
    **_kinds(
        "review",
        "picture",
        walls_guessed="neighbouring wall segments were guessed, not seen: {segments}",
        wide_interval="EF is uncertain: its interval is {width:.0f} points wide",
        hinge_covered="lettering covers a hinge of the valve, so the base was guessed",
        cut_off="the ventricle is cut off by the edge of the image",
        view_changes="the view changes: only frames {frames} were measured",
        beats_dropped="the outline was lost in {dropped} of {count} beats, which are left out",
        irregular="the rhythm is irregular: the longest beat lasts {ratio:.1f} times the shortest",
        few_frames="too few frames a beat ({frames:.1f}) to catch ED and ES, so EF may read low",
        unconfirmed="the picture's own motion does not confirm the outline's beats",
        no_model="with no model, the view is unchecked and there is no EF by disks",
        earlier_doubt="{text}",
    ),
    **_kinds(
        "review",
        "values",
        cut_short="ED and ES were not both surely seen, so EF may read low",
        off_extreme="in beat {beat}, ED is not the fullest frame or ES not the emptiest",
        beat_left_out="beat {beats} is left out: the ventricle is no smaller at ES than at ED",
        beats_disagree="the beats disagree: EF has an SD of {sd:.0f} points",
        high_ef="EF is implausibly high",
        low_ef="EF is implausibly low",
        not_adult="check the scale: it makes the ventricle {length:.0f} mm long, as no adult's is",
    ),
    **_kinds(
        "review",
        "fact",
        bad_scale="the scale is implausible (a ventricle {length:.0f} mm long), "
        "so there are no volumes",
        corrections_unused="this analysis cannot use the corrected outlines and beats, which are "
        "kept; analyse the clip again as it was when they were made",
        no_plane="only a three-chamber view was measured, which gives no EF; check that it is "
        "not a mirrored four-chamber one",
        clip_doubt="the {view} clip is marked for review",
        clips_disagree="two {view} clips disagree: EF {low:.0f} and {high:.0f}",
        strains_disagree="two A3C clips disagree on how far the ventricle contracts",
        views_disagree="the views disagree: EF {a4c:.0f} in the A4C and {a2c:.0f} in the A2C",
        lengths_differ="the two views' lengths differ by over a fifth, so one is foreshortened",
        one_view_twice="the A4C and the A2C show one recording or one view, so only the {view} "
        "counts",
    ),
    **_kinds(
        "note",
        "fact",
        file_note="{text}",
        trimmed="the file's trim leaves frames {first} to {last}",
        stale_scale="the file's scale is stale: the fan no longer fits its calibrated region",
        no_ef_in_view="no EF or volumes: the method of disks does not use a three-chamber view",
        a3c_doubt="no three-chamber strain: that clip is marked for review",
        three_lengths="no three-view strain: the three ventricles' lengths {why}",
        no_band="no ASE band: the bands are for a heart at rest",
        no_scale="no millilitres or millimetres: the scale is unknown",
        bad_timing="the timing is implausible ({found}), so there is no heart rate; "
        "EF does not need it",
        no_timing="no heart rate: there is no usable timing",
        one_interval="the heart rate rests on one interval between two beats",
        one_beat="no heart rate: it takes two beats in a row",
        annulus_range="no EF from the annulus: its displacement of {moved:.1f} % is outside the "
        "{low} to {high:.0f} % that the formula covers",
        some_beats_dropped="the outline was lost in {dropped} of {count} beats, which are left out",
        no_interval="no interval until the clip is analysed again",
        borrowed_levels="the interval was not calibrated for this model",
        foreshortened="file {file} is left out as foreshortened",
        sent_again="file {file} is left out: it is the same recording as file {first}, which was "
        "ruled out in review",
        no_volumes="no ventricular volumes: a clip's scale is unknown",
        atrium_unsure="no atrial values: the atrium {why}",
        atrium_unsure_at_ed="no atrial emptying or strain: at ED the atrium {why}",
        atrium_left_out="no atrial values: the atrium was left out in review",
        leaflets_withheld="no leaflets in frame {frames}: a person moved the hinges there",
        no_atrium="no atrial volume: no clip that counts has a sound outline of the atrium",
        no_atrial_function="no atrial emptying or strain: no clip that counts has a sound outline "
        "of the atrium at ED",
        mixed_patients="its files belong to several patients, each of whom has a row",
        mixed_dates="its files are from several dates, each of which has a row",
        reference_shared="its reference value is left out: one row of the manifest covers several "
        "patients, dates or stages",
        references_differ="its files' reference values differ",
        file_replaced="another file now lies at this path",
    ),
    # Of a change between visits.
    **_kinds(
        "refuse",
        "fact",
        no_patient="neither the header nor the manifest says whose study this is",
        no_date="the visit has no date, and no name that gives its order",
        bad_date="the visit's date is not a real or a plausible one",
        ambiguous_date="the manifest's date could be day first or month first; write YYYY-MM-DD",
        one_visit="the patient has one visit only",
        no_like_stage="no other visit has this stage of a stress exam",
        no_baseline="the patient's baseline is not among the studies",
        before_baseline="the visit lies before the baseline",
        baseline_day="another study of the same day or visit is the baseline",
        baseline_unmeasured="the baseline has no result",
        visit_unmeasured="this visit has no result",
        no_common_view="the two visits have no view in common",
    ),
    **_kinds(
        "review",
        "fact",
        baseline_doubt="the baseline is marked for review",
        visit_doubt="this visit is marked for review",
        two_baselines="two studies could be the baseline; reject the clips of the wrong one",
        same_day="the patient has another measured study of the same day or visit",
        identity_doubt="check that it is one patient: the names or sexes differ, or there is no ID",
        undated_visit="another of the patient's studies has no usable date, and may be earlier",
    ),
    **_kinds(
        "note",
        "fact",
        fewer_views="a view that only one of the visits has is left out of both",
        no_days="no days from baseline: a date is missing or unusable",
        not_in_both="no change in {names}: no view gives it at both visits",
        id_shared="another person has the same patient ID, and is kept apart",
    ),
}


@dataclass(frozen=True)
class Finding:
    """A code of `KINDS`, with the numbers that its sentence needs."""

    code: str
    numbers: Mapping[str, Any] = field(default_factory=dict)
    overruled: bool = False
    """A person has overruled this refusal, which makes it a doubt."""

    @property
    def severity(self) -> Severity:
        """What it does to the status."""
        return "review" if self.overruled else KINDS[self.code].severity

    @property
    def subject(self) -> Subject:
        """What it is about."""
        return KINDS[self.code].subject

    @property
    def sentence(self) -> str:
        """The finding in words."""
        text = KINDS[self.code].sentence.format(**self.numbers)
        return f"overruled in review: {text}" if self.overruled else text


def found(code: str, **numbers: Any) -> Finding:
    """A finding with its numbers."""
    return Finding(code, numbers)


@dataclass(frozen=True)
class Verdict:
    """Findings, and the status and the words that follow from them."""

    findings: tuple[Finding, ...]

    @property
    def status(self) -> Status:
        """`refused`, `review` or `ok`, by the gravest finding."""
        severities = {finding.severity for finding in self.findings}
        return "refused" if "refuse" in severities else "review" if "review" in severities else "ok"

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why there are no numbers, or else why a person should look."""
        return self._sentences("refuse") or self._sentences("review")

    @property
    def reason(self) -> str:
        """The reasons as one line."""
        return "; ".join(self.reasons)

    @property
    def notes(self) -> tuple[str, ...]:
        """Why a value is missing, and doubts that touch no reported value."""
        return self._sentences("note")

    def cells(self) -> dict[str, str]:
        """The verdict's columns in a table."""
        return {
            "status": self.status,
            "reason": self.reason,
            "notes": "; ".join(self.notes),
            "findings": codes(self.findings),
        }

    def _sentences(self, severity: Severity) -> tuple[str, ...]:
        return tuple(each.sentence for each in self.findings if each.severity == severity)


def codes(findings: Iterable[Finding]) -> str:
    """Each code once, with spaces between."""
    return " ".join(dict.fromkeys(finding.code for finding in findings))
