"""A copy of an output folder that names nobody."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from apical.core.atomic import PARTIAL_PREFIX
from apical.core.errors import ApicalError
from apical.results import layout
from apical.results.corrections import read_log, write_log
from apical.results.journal import write_journal
from apical.results.ledger import Ledger
from apical.results.nameless import nameless_files
from apical.results.replacing import corrections_lock
from apical.results.results import Results
from apical.run.inventory import Progress
from apical.web.report.publish import publish


def share(results: Results, copy: Path, progress: Progress = lambda *_: None) -> None:
    """Write the copy. It appears only once it is whole.

    Only Apical's own files of each clip are copied. The tables and pages are made again, from a
    list of files that has no names, and readers are numbered.
    """
    copy = copy.resolve()
    if copy.is_relative_to(results.folder):
        raise ApicalError("the copy would lie inside the results; choose another folder")
    if copy.exists() and (not copy.is_dir() or any(copy.iterdir())):
        raise ApicalError("there is something at the copy's path already; choose a new folder")
    copy.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=copy.parent) as temporary:
        (out := Path(temporary, "copy")).mkdir()
        write_journal(out / layout.LEDGER, nameless_files(results.grouping, new_ids=True))
        if (figures := results.folder / layout.DETECTABLE).exists():
            shutil.copyfile(figures, out / layout.DETECTABLE)
        ledger, clips, readers = Ledger(out), list(results.shown()), dict[str, str]()
        results.ledger.written.follow()
        for done, (clip_id, record) in enumerate(clips):
            progress("Copying the clips", done, len(clips))
            if record.status == "failed":
                raise ApicalError(f"cannot share these results: {record.reason}")
            folder = layout.clip_folder(out, clip_id)
            _copy_clip(layout.clip_folder(results.folder, clip_id), folder, readers)
            if not (folder / layout.CORRECTIONS).exists():  # So that it is not assessed again.
                ledger.records.put(clip_id, results.ledger.records.items.get(clip_id))
                ledger.written.put(folder.name, results.ledger.written.items.get(folder.name))
        publish(Results(ledger, publish), progress)
        if copy.exists():
            copy.rmdir()
        out.rename(copy)


def _copy_clip(source: Path, folder: Path, readers: dict[str, str]) -> None:
    folder.mkdir()
    with corrections_lock(source.parent):
        log = read_log(source)
        for name in layout.AUTOMATIC:
            if (source / name).is_file():
                shutil.copyfile(source / name, folder / name)
    if log.steps:
        write_log(folder, log.nameless(readers))
