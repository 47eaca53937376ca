"""What the viewer calls studies and files, and finds them by. None of it goes into a report."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from apical.results.exams import stress_exams
from apical.results.files import File
from apical.results.groups import Group, Grouping, identity_of
from apical.results.summaries import all_of

_SHORTEST_ID = 4


@lru_cache(2)
def study_names(grouping: Grouping) -> dict[Group, str]:
    """Each study by the manifest's name, or else by the parts of its path that tell it apart.

    Studies that would still be alike get their patient and date, and then a file's number.
    """
    exams = stress_exams(grouping)
    firsts = {group: exams.get(group, (group,))[0] for group in grouping if group.clip_ids}
    names = {first: _listed_name(first.files[0]) for first in firsts.values()}
    paths = {first: _path(exams.get(first, (first,))) for first, name in names.items() if not name}
    usual = Counter(part for parts in paths.values() for part in set(parts))
    everywhere = sum(map(bool, paths.values()))
    for first, parts in paths.items():
        own = "/".join(part for part in parts if usual[part] < everywhere)
        names[first] = own or "".join(parts[-1:]) or f"Study {first.id[:8]}"
    for more in (whose, lambda first: f"#{first.files[0].number}"):
        repeats = Counter((name, first.stage) for first, name in names.items())
        for first, name in names.items():
            if repeats[name, first.stage] > 1:
                names[first] = _joined(name, more(first))
    return {group: _joined(names[first], group.stage) for group, first in firsts.items()}


def whose(group: Group) -> str:
    """A study's patient ID, date and accession, as far as they are known."""
    each = [identity_of(file) for file in group.files]
    return _joined(
        all_of(who.patient_id or who.listed_patient for who in each),
        all_of(who.study_date or who.listed_visit for who in each),
        all_of(who.accession for who in each),
    )


def file_name(file: File) -> str:
    """A file's name without its folders; its number where its path is unknown."""
    return "".join(_parts(file.source)[-1:]) or f"File {file.number}"


def search_words(search: str) -> list[str]:
    """The words of a search, spelt as `search_text` is. A pasted path may be in quotes."""
    words = (word.strip("\"'").replace("\\", "/") for word in search.casefold().split())
    return [f"{word} " if word.startswith("#") else word for word in words if word]


def search_text(file: File) -> str:
    """A file's full path, number, patient, date, accession and the manifest's name for it."""
    who = identity_of(file)
    dates = (who.study_date, who.study_date and who.study_date.replace("-", ""), who.listed_visit)
    texts = (file.source, who.patient_id, who.listed_patient, *dates, who.accession)
    named = (_listed_name(file), f"#{file.number} ")
    return " ".join(filter(None, (*texts, *named))).casefold().replace("\\", "/")


def starts_an_id(word: str, ids: Iterable[str]) -> bool:
    """Whether a word is the start of one of these ids."""
    return len(word) >= _SHORTEST_ID and any(each.startswith(word) for each in ids)


def named_clip(group: Group, words: list[str]) -> str | None:
    """The clip that a search picks out from its study's others, if it does."""
    scores = {}
    for file in group.files:
        text, ids = search_text(file), [file.clip_id or ""]
        path = f"/{'/'.join(_parts(file.source))}".casefold()
        ends = (path, path.rpartition(".")[0])
        # IM1 is that file, and not IM10.
        whole = sum(end.endswith(f"/{word.lstrip('/')}") for word in words for end in ends)
        scores[file.number] = sum(w in text or starts_an_id(w, ids) for w in words), whole
    best = max(scores.values())
    chosen = (f for f in group.files if scores[f.number] == best and not f.status)
    return next((f.clip_id for f in chosen), None) if best > min(scores.values()) else None


def _listed_name(file: File) -> str | None:
    return file.said.study if file.said else None


def _path(stages: Iterable[Group]) -> list[str]:
    """The names on the way to a lone file, or to the folder that holds all of an exam's clips."""
    files = [file for group in stages for file in group.files]
    paths = [_parts(file.source) for file in files if file.clip_id and not file.status]
    if len(paths) == 1:
        return paths[0] if len(files) == 1 else paths[0][:-1]
    levels = takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))
    return [names[0] for names in levels]


def _parts(source: str | None) -> list[str]:
    """A path's names, whichever system wrote it."""
    return re.findall(r"[^/\\]+", source or "")


def _joined(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))
