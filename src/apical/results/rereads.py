"""Blinded second reads. Each is a results folder of its own, which the viewer opens like any other.

That folder holds a sample's automatic results in a drawn order, and nothing more. So no earlier
correction, name or date can show, and nothing done there can change the study's result.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from apical.assess.grouping import Identity
from apical.assess.noise import FOLLOWED
from apical.core.atomic import PARTIAL_PREFIX, locked
from apical.core.errors import ApicalError
from apical.core.settings import MEASURED
from apical.results import layout
from apical.results.files import File
from apical.results.groups import Group
from apical.results.journal import write_journal
from apical.results.ledger import Ledger, Summary
from apical.results.replacing import corrections_lock
from apical.results.results import Results

type Values = dict[str, float | None]
_FOLLOW_CORRECTIONS = (layout.REPORT, layout.FRAMES, layout.VIDEO, layout.DECOMPOSITION)


class Drawn(Struct, frozen=True):
    """One study of a sample."""

    blinded_id: str
    study_id: str
    automatic: Values
    """The values that the reader starts from."""


class Reread(Struct, frozen=True):
    """The key to a second read. It lies beside that read's folder, and not in it."""

    number: int
    reader: str | None
    sample: int
    seed: int
    studies: list[Drawn]

    @property
    def name(self) -> str:
        """Its folder's, and its own in the tables."""
        return f"read-{self.number}"


def rereads(results: Results) -> list[Reread]:
    """A folder's second reads, the first first."""
    keys = (results.folder / layout.READS).glob("read-*.json")
    found = (results.ledger.read(f"{layout.READS}/{key.name}", Reread) for key in keys)
    whole = (each for each in found if each and _folder(results, each.name).is_dir())
    return sorted(whole, key=lambda each: each.number)


def opened(results: Results, reread: Reread) -> Results:
    """A second read's own results."""
    return results.other(Ledger(_folder(results, reread.name)))


def draw(results: Results, sample: int, seed: int, reader: str | None) -> Reread:
    """The read with this size, seed and reader; a new one, if there is none yet."""
    if type(sample) is not int or type(seed) is not int or sample < 1:
        raise ApicalError("expected the sample's size and the seed as whole numbers")
    if results.blinded:
        raise ApicalError("this folder is a second read; give the folder that it was drawn from")
    (reads := results.folder / layout.READS).mkdir(exist_ok=True)
    with locked(reads / ".lock", "another second read is being drawn"):
        for each in rereads(results):
            if (each.sample, each.seed, each.reader) == (sample, seed, reader):
                return each
        groups, number = _sampled(results, sample, seed), 1
        while _folder(results, f"read-{number}").exists():
            number += 1
        with TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=reads) as temporary:
            (out := Path(temporary, "read")).mkdir()
            ids = [layout.opaque_id("read", number, seed, group.id) for group in groups]
            _copy(results, zip(ids, groups, strict=True), out)
            (blinded := results.other(Ledger(out))).write()
            studies = [
                Drawn(new, group.id, values_in(blinded.summary(blinded.grouping.by_id[new])))
                for new, group in zip(ids, groups, strict=True)
            ]
            reread = Reread(number, reader, sample, seed, studies)
            results.ledger.write(f"{layout.READS}/{reread.name}.json", reread)
            out.rename(_folder(results, reread.name))
    return reread


def values_in(summary: Summary) -> Values:
    """A study's values that reads are compared on."""
    return {each.name: summary.row.get(each.name) for each in FOLLOWED}


def _folder(results: Results, name: str) -> Path:
    return results.folder / layout.READS / name


def _sampled(results: Results, sample: int, seed: int) -> list[Group]:
    """Studies in the order of a seeded hash, which a few more or fewer studies hardly disturb."""
    results.refresh()
    groups = [each for each in results.grouping if results.summary(each).row["status"] in MEASURED]
    if sample > len(groups):
        raise ApicalError(f"only {len(groups):,} studies have a result; ask for no more than that")
    return sorted(groups, key=lambda group: layout.opaque_id(seed, group.id))[:sample]


def _copy(results: Results, studies: Iterable[tuple[str, Group]], out: Path) -> None:
    """Copy every heart clip of some studies, since which of them count is the reader's to say."""
    files: dict[int, File] = {}
    for study_id, group in studies:
        for clip_id in (clip["clip_id"] for clip in results.summary(group).row["clips"]):
            number, stage = len(files) + 1, Identity(stage=group.shown_stage)
            files[number] = File(
                number,
                clip_id=clip_id,
                folder=study_id,
                study_id=study_id,
                identity=stage,
                body=group.body,
            )
            source, copy = (layout.clip_folder(each, clip_id) for each in (results.folder, out))
            copy.mkdir(exist_ok=True)
            with corrections_lock(results.folder):
                for name in layout.AUTOMATIC:
                    if name not in _FOLLOW_CORRECTIONS and (source / name).is_file():
                        shutil.copyfile(source / name, copy / name)
    (out / layout.BLINDED).touch()
    write_journal(out / layout.LEDGER, files.items())
