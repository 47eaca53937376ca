"""From the clips of one exam to what a row of `studies.csv` holds."""

import os
from collections.abc import Iterable
from pathlib import Path

from apical.assess.contribution import contribution
from apical.assess.grouping import Identity, split_group
from apical.assess.study import Study, combine
from apical.cine.facts import FileFacts, file_facts
from apical.core.arrays import Spacing
from apical.core.body import Body
from apical.core.clip import Clip
from apical.core.corrections import Corrections
from apical.core.errors import ApicalError
from apical.core.table import folded
from apical.run.analyze import Source, analyze


def analyze_study(
    sources: Iterable[Source],
    *,
    spacing_mm: Spacing | None = None,
    fps: float | None = None,
    sex: str | None = None,
    height_cm: float | None = None,
    weight_kg: float | None = None,
    model: str | Path | None = None,
    device: str = "cpu",
) -> Study:
    """Analyse one exam's paths or clips, of any views, and combine them. Nothing is written.

    `clips_used` gives places in `sources`, counted from 0. Files of several patients or stress
    stages raise `ApicalError`. Sex and size outrank the headers'; the rest is as for `analyze`.
    """
    if isinstance(sources, str | os.PathLike | Clip) or not isinstance(sources, Iterable):
        raise ApicalError("expected a list of paths or clips; for a folder, list its files")
    given, sources = Body(sex, height_cm, weight_kg), list(sources)
    if not sources:
        raise ApicalError("expected one path or clip at the least, found none")
    facts = [FileFacts(body=s.body) if isinstance(s, Clip) else file_facts(s) for s in sources]
    _check_one_exam([each for each in facts if not each.refusal])
    clips, instances = [], set()
    for place, (source, known) in enumerate(zip(sources, facts, strict=True)):
        if known.refusal or (known.instance_uid and known.instance_uid in instances):
            continue
        instances.add(known.instance_uid)
        found = analyze(source, spacing_mm=spacing_mm, fps=fps, model=model, device=device)
        if found.observation and found.assessment:
            clips.append(
                contribution(str(place), found.observation, Corrections(), found.assessment)
            )
    body = {}
    for name, value in vars(given).items():
        stated = {getattr(each.body, name) for each in facts} - {None}
        body[name] = value or (stated.pop() if len(stated) == 1 else None)
    return combine([clip for clip in clips if clip], Body.plausible(**body))


def _check_one_exam(facts: list[FileFacts]) -> None:
    identities = [
        Identity(
            tuple(each and folded(each) for each in (f.patient_id, f.patient_name, f.birth_date)),
            f.stage,
        )
        for f in facts
    ]
    studies = set(split_group(identities))
    if len(studies) > 1:
        several = "patients" if len({each.patient for each in studies}) > 1 else "stress stages"
        raise ApicalError(f"the files belong to several {several}; give one's files at a time")
