"""A folder's files, grouped into studies."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from apical.assess.dates import DATE_COLUMNS
from apical.assess.grouping import Identity, split_exam
from apical.assess.visits import Known, Visit, link
from apical.core.body import Body
from apical.core.table import Row, plain_name
from apical.results.files import File, Reference, merged
from apical.results.layout import opaque_id

_STAGE_WORDS = re.compile(
    r"rest(ing)?|base(line)?|basal|repos|ruhe|riposo|pre|post|low|mid|high|dose|peak|recovery|"
    r"stress|exercise|dobutamine|stage|state|immediate|intermediate",
    re.I,
)


@dataclass(frozen=True, eq=False)
class Group:
    """The files of one study, in the order of their numbers: one patient, date and stage."""

    id: str
    files: Sequence[File]
    stage: str | None
    """As the header or the manifest calls it."""
    shown_stage: str | None
    """The same in words that can name nobody, for the pages."""
    differences: tuple[str, ...]
    """The codes of the findings for what else its exam holds."""

    @cached_property
    def body(self) -> Body:
        """The patient's sex and size: the manifest's, or else the headers', where files agree."""
        said = (file.said for file in self.files if file.said)
        return Body.agreed(said, {file.body for file in self.files})

    @cached_property
    def clip_ids(self) -> list[str]:
        """The clips that its files hold, and that may have a folder."""
        return list(dict.fromkeys(f.clip_id for f in self.files if f.clip_id and not f.status))

    @cached_property
    def known(self) -> Known:
        """What links it to its patient's other studies. The pseudonym is made from no name."""
        who = merged(*dict.fromkeys(identity_of(file) for file in self.files))
        pseudonym = f"P{opaque_id('patient', self.files[0].number, self.clip_ids[:1])[:12]}"
        cells = (each for file in self.files if file.said for each in file.said.columns.items())
        dates = Row("", {k: text for k, text in cells if text and plain_name(k) in DATE_COLUMNS})
        date = next(filter(None, (dates.optional(name, str) for name in sorted(dates.cells))), None)
        return Known(who, pseudonym, self.stage, date, self.body.sex)

    @cached_property
    def references(self) -> dict[str, set[Reference]]:
        """For each quantity, all that a manifest gave its files to compare with."""
        found = defaultdict(set)
        for file in self.files:
            for name, reference in file.said.references.items() if file.said else ():
                found[name].add(reference)
        return found


class Grouping:
    """Every file's study. It never changes; new files get a new one, which reuses what it can."""

    def __init__(self, files: Iterable[File], earlier: Grouping | None = None) -> None:
        self.files = sorted(files, key=lambda file: file.number)
        exams: dict[str, list[File]] = defaultdict(list)
        for file in self.files:
            if key := file.exam or file.clip_id:
                exams[key].append(file)
        known = earlier._exams if earlier else {}
        self._exams: dict[str, tuple[list[File], list[Group]]] = {
            key: known[key] if key in known and known[key][0] == each else (each, _studies(each))
            for key, each in exams.items()
        }
        self.by_id: dict[str, Group] = {}
        every = (group for _, groups in self._exams.values() for group in groups)
        for group in sorted(every, key=lambda group: group.files[0].number):
            if group.id in self.by_id:  # Both start with a copy of one file.
                group = replace(group, id=opaque_id(group.id, group.files[0].number))
            self.by_id[group.id] = group
        self.of_clip: dict[str, list[Group]] = defaultdict(list)
        for group in self:
            for clip_id in group.clip_ids:
                self.of_clip[clip_id].append(group)

    def __iter__(self) -> Iterator[Group]:
        """The studies, in the order of their first files."""
        return iter(self.by_id.values())

    @cached_property
    def of_file(self) -> dict[int, Group]:
        """The study of each file that has one, by the file's number."""
        return {file.number: group for group in self for file in group.files}

    @cached_property
    def visits(self) -> dict[Group, Visit]:
        """Each study's patient, and its place among that patient's studies."""
        linked = zip(self, link([group.known for group in self]), strict=True)
        return {group: group.files[0].visit or visit for group, visit in linked}

    @cached_property
    def shared_rows(self) -> set[str]:
        """The manifest's rows whose references cover several studies, and so are of none.

        A video that is a study only because nothing groups it does not count as one.
        """
        covered: Counter[str] = Counter()
        for group in self:
            if group.clip_ids and (group.files[0].exam or group.stage):
                covered.update({r.row for each in group.references.values() for r in each})
        return {row for row, studies in covered.items() if studies > 1}


def identity_of(file: File) -> Identity:
    """Whose a file is and when it was taken, by its header and its manifest."""
    if not (said := file.said):
        return file.identity
    listed = {"listed_patient": said.patient, "listed_visit": said.visit}
    return structs.replace(file.identity, **listed, listed_stage=said.stage)


def _studies(files: list[File]) -> list[Group]:
    parts, groups = split_exam([identity_of(file) for file in files]), []
    for place, part in enumerate(parts, 1):
        members = [files[at] for at in part.members]
        shown = part.stage and _shown_stage(part.stage, place)
        study_id = _study_id(members, part.stage, alone=not part.differences)
        groups.append(Group(study_id, members, part.stage, shown, part.differences))
    return groups


def _study_id(files: list[File], stage: str | None, *, alone: bool) -> str:
    """An id that stays as files are added, moved or renamed, and is made from no name."""
    first = next((file for file in files if file.instance or file.clip_id), files[0])
    if alone and first.exam == first.study and not first.identity.apart:
        whole = first.study or opaque_id(first.clip_id)
        return opaque_id(whole, False, stage.casefold()) if stage else whole
    kept = next((file.study_id for file in files if file.study_id), None)
    return kept or opaque_id("study", first.instance or first.clip_id or first.number)


def _shown_stage(text: str, place: int) -> str:
    """A stage's name if it has only a stress protocol's words; else those, and its place."""
    words = re.findall(r"[^\W_]+", text)
    usual = [word for word in words if _STAGE_WORDS.fullmatch(word)]
    if all(word in usual or re.fullmatch(r"\d\d?", word) for word in words):
        return text
    return f"{' '.join(usual) or 'Stage'} {place}"
