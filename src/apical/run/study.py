"""From the clips of one exam to what a row of `studies.csv` holds."""

import os
from collections.abc import Iterable
from pathlib import Path

from apical.assess.contribution import contribution
from apical.assess.grouping import Identity, split_exam
from apical.assess.study import Study, combine
from apical.cine.facts import FileFacts, file_facts
from apical.cine.kinds import checked_path
from apical.cine.recording import recording_digest
from apical.core.arrays import Spacing
from apical.core.body import Body
from apical.core.clip import Clip, checked_positive, given_spacing
from apical.core.corrections import Corrections
from apical.core.errors import ApicalError
from apical.core.findings import found
from apical.observe.ventricle.model import load_model
from apical.run.analyze import Source, analyze

_SEVERAL = {"mixed_patients": "patients", "mixed_dates": "dates"}


def analyze_study(
    sources: Iterable[Source],
    *,
    spacing_mm: Spacing | float | None = None,
    fps: float | None = None,
    mirrored: bool | None = None,
    sex: str | None = None,
    height_cm: float | None = None,
    weight_kg: float | None = None,
    model: str | Path | None = None,
    device: str = "cpu",
) -> Study:
    """Analyse one exam's paths or clips, of any views, and combine them. Nothing is written.

    `clips_used` gives places in `sources`, counted from 0, as do the notes on files that cannot be
    read. Files of several patients, dates or stress stages raise `ApicalError`. Sex and size
    outrank the headers'; the rest is as for `analyze`.
    """
    if isinstance(sources, str | os.PathLike | Clip) or not isinstance(sources, Iterable):
        raise ApicalError("expected a list of paths or clips; for a folder, list its files")
    given = Body(sex, height_cm, weight_kg)
    listed = [each if isinstance(each, Clip) else checked_path(each) for each in sources]
    if not listed:
        raise ApicalError("expected one path or clip at the least, found none")
    # A wrong call is no file's fault, and must not pass for one.
    spacing_mm = None if spacing_mm is None else given_spacing(spacing_mm)
    fps = None if fps is None else checked_positive(fps, "frame rate")
    if mirrored not in (None, True, False):
        raise ApicalError(f"expected mirrored as True or False, found {type(mirrored).__name__}")
    load_model(model, device)

    facts, faults = dict[int, FileFacts](), dict[int, ApicalError]()
    for place, source in enumerate(listed):
        try:
            known = FileFacts(body=source.body) if isinstance(source, Clip) else file_facts(source)
            facts |= {} if known.refusal else {place: known}
        except ApicalError as error:
            faults[place] = error
    stage = _one_stage(facts.values())
    clips, seen = [], set[str]()
    for place, known in facts.items():
        try:
            source = listed[place]
            keys = {known.instance_uid, isinstance(source, Path) and recording_digest(source)}
            if not keys & seen:
                one = analyze(
                    source,
                    mirrored=mirrored,
                    spacing_mm=spacing_mm,
                    fps=fps,
                    model=model,
                    device=device,
                )
                seen |= {key for key in keys if isinstance(key, str)}
                if one.observation and one.assessment:
                    clips.append(
                        contribution(str(place), one.observation, Corrections(), one.assessment)
                    )
        except ApicalError as error:
            faults[place] = error
        except OSError as error:
            faults[place] = ApicalError(f"cannot open the file: {error.strerror}")
    notes = [found("file_note", text=f"file {at}: {faults[at]}") for at in sorted(faults)]
    body = Body.agreed([given], (each.body for each in facts.values()))
    return combine([clip for clip in clips if clip], body, notes, stage=stage)


def _one_stage(facts: Iterable[FileFacts]) -> str | None:
    """The stage of files that make one study."""
    parts = split_exam([Identity.of(each) for each in facts])
    if len(parts) > 1:
        several = next(map(_SEVERAL.get, parts[0].differences), "stress stages")
        raise ApicalError(f"the files belong to several {several}; give one's files at a time")
    return parts[0].stage if parts else None
