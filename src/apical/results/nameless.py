"""The list of files without anything that names anyone, yet still grouped into the same studies."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from apical.assess.grouping import Identity
from apical.results.exams import stress_exams
from apical.results.files import File, Reference, Said, merged
from apical.results.groups import Group, Grouping
from apical.results.layout import opaque_id


def nameless_files(grouping: Grouping, *, new_ids: bool) -> Iterator[tuple[int, File]]:
    """Each file by its number. With `new_ids`, no study keeps an id that was made from a UID.

    A file is built from the parts that are known to be safe, so a new part stays private.
    """
    studies = {group: _study_parts(group, new_ids=new_ids) for group in grouping}
    for stage, stages in stress_exams(grouping).items():
        identity = Identity(stage=stage.shown_stage, stage_number=stages.index(stage) + 1)
        studies[stage] |= {"folder": studies[stages[0]]["study_id"], "identity": identity}
    copies = Counter(file.instance for file in grouping.files)
    first_copies: dict[str | None, int] = {}
    for file in grouping.files:
        group, said = grouping.of_file.get(file.number), file.said
        references = {
            name: Reference(each.value, f"study of file {group.files[0].number}")
            for name, each in (said.references if said else {}).items()
            if group and each.row not in grouping.shared_rows
        }
        repeated = file.instance and copies[file.instance] > 1
        yield (
            file.number,
            File(
                file.number,
                current=file.current,
                status=file.status,
                reason=file.reason,
                findings=file.findings,
                frames=file.frames,
                clip_id=file.clip_id,
                made_from=file.made_from,
                instance=f"as {first_copies.setdefault(file.instance, file.number)}"
                if repeated
                else None,
                given=merged(file.given, said.given) if said else file.given,
                said=Said(references=references) if references else None,
                visit=grouping.visits[group] if group and file is group.files[0] else None,
                **(studies[group] if group else {}),
            ),
        )


def _study_parts(group: Group, *, new_ids: bool) -> dict[str, Any]:
    first = group.files[0]
    if group.id == opaque_id(first.clip_id):
        return {"body": group.body}  # A lone video.
    study_id = opaque_id("shared", first.number, group.clip_ids) if new_ids else group.id
    parts = {"identity": Identity(stage=group.shown_stage), "body": group.body}
    return parts | {"folder": study_id, "study_id": study_id}
