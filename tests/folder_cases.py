"""A case for each finding that comes from a file, or from the way a folder's files are grouped."""

import shutil
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import apical
from apical.assess.grouping import Identity
from apical.cine.demo import demo_path
from apical.core.findings import KINDS, Verdict, found
from apical.results.files import File, Reference, Said
from apical.results.ledger import Ledger
from tests import files
from tests.running import inline


def noted(table, *changes):
    """The notes of a table's first row, in a folder that lists one exam's files."""
    with TemporaryDirectory() as folder:
        ledger = Ledger(Path(folder))
        for number, more in enumerate(changes, 1):
            ledger.put_files([File(number, clip_id=f"{number:016}", study="e" * 16, **more)])
        ledger.files.save()
        codes = getattr(apical.open_results(folder), table)()[0]["findings"].split()
    return Verdict(tuple(found(code) for code in codes if KINDS[code].severity == "note"))


def referring(value, row, date=None):
    said = Said(references={"ef_percent": Reference(value, row)})
    return {"said": said, "identity": Identity(study_date=date)}


@contextmanager
def first_release():
    with TemporaryDirectory() as folder:
        yield shutil.copytree(Path(__file__).parent / "stored" / "format-1", Path(folder, "out"))


def doubted_by_the_first_release():
    with first_release() as out:
        (result,) = out.glob("*/result.json")
        result.write_text(result.read_text().replace('"reasons": []', '"reasons": ["a doubt"]'))
        result.with_name("corrections.json").unlink()
        results = apical.open_results(out, say=print)
        return results.clip(results.clips()[0]["clip_id"]).assessment


def all_rejected():
    with first_release() as out:
        results = apical.open_results(out, say=print)
        results.correct(results.clips()[0]["clip_id"], "reject", reason="rhythm", write=False)
        return results.study(*results.grouping)


def rejected_and_sent_again():
    with TemporaryDirectory() as folder:
        out, frames = Path(folder, "out"), apical.read(demo_path()).frames
        for name, pixels in (("first", frames), ("again", frames | 1)):
            source = files.write_dicom(Path(folder, name), pixels, StudyInstanceUID="1.2")
            inline("analyze", source, "-o", out)
            results = apical.open_results(out)
            results.correct(results.clips()[0]["clip_id"], "reject", write=False)
        study = results.study(*results.grouping)
    return Verdict(tuple(each for each in study.findings if each.severity == "note"))


def calibrated_for_another_region():
    clip = apical.read(demo_path())
    return apical.analyze(replace(clip, spacing_mm=(0.9, 0.9), region=(0, 0, 90, 120)))


DAYS = ("2000-01-01", "2001-01-01")
CASES = {
    "mixed_patients": lambda: noted("studies", *({"identity": Identity(id)} for id in "12")),
    "mixed_dates": lambda: noted("studies", *(referring(50, day, day) for day in DAYS)),
    "references_differ": lambda: noted("studies", referring(50, "a"), referring(60, "b")),
    "reference_shared": lambda: noted("studies", *(referring(50, "a", day) for day in DAYS)),
    "file_replaced": lambda: noted("clips", {"current": False}),
    "earlier_doubt": doubted_by_the_first_release,
    "none_left": all_rejected,
    "sent_again": rejected_and_sent_again,
    "file_note": lambda: apical.analyze(demo_path()),
    "unsuitable": lambda: apical.analyze(apical.Clip(np.zeros((1, 64, 64), np.uint8))),
    "no_model": lambda: apical.analyze(demo_path(), unsupervised=True),
    "stale_scale": calibrated_for_another_region,
}
