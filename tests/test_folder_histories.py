"""Whatever befalls an export and its output folder, no correction, name or result is lost.

Set APICAL_HISTORIES to try more histories than the usual few.
"""

import os
import shutil
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

import apical
from apical.cine.demo import demo_path
from apical.cine.recording import recording_digest
from apical.results.journal import Journal
from apical.run.analyze import observe_source
from tests import files
from tests.running import inline, table

RECORDINGS = {
    "one/a": {"PatientID": "1", "StudyInstanceUID": "1.1", "StudyDate": "20000101"},
    "one/b": {"PatientID": "1", "StudyInstanceUID": "1.2", "StudyDate": "20000601"},
    "two/c.mp4": None,
}
MANIFEST = "file,study,spacing,arm\n{0}/one,First,,x\n{0}/two/c.mp4,Second,0.9,y\n"
ACTIONS = [("accept", {}), ("reject", {}), ("set_view", {"view": "A2C"}), ("reset", {})]
_observed = {}


class Killed(BaseException):
    """Stands for `kill -9`."""


@cache
def frames_of(name):
    return np.roll(apical.read(demo_path()).frames, list(RECORDINGS).index(name), 2)


@cache
def video_of(name):
    return files.video_bytes(frames_of(name), "libx264", "mp4")


def observed_once(source, settings, *more, **options):
    key = recording_digest(source), settings
    if key not in _observed:
        _observed[key] = observe_source(source, settings, *more, **options)
    return _observed[key]


@contextmanager
def killed_at(step):
    """Stop at that change to the disk. Nothing is tidied after it, and a line is left half done."""
    steps = count()

    def mortal(function):
        def call(*words, **options):
            if (taken := next(steps)) < step:
                return function(*words, **options)
            if taken == step and isinstance(words[0], Journal) and words[0].path.exists():
                with words[0].path.open("ab") as file:
                    file.write(b'[1,{"numb')
            raise Killed

        return call

    changes = [(Path, name) for name in ("replace", "rename", "unlink")]
    with ExitStack() as stack, suppress(Killed):
        for owner, name in (*changes, (shutil, "rmtree"), (Journal, "save")):
            stack.enter_context(patch.object(owner, name, mortal(getattr(owner, name))))
        yield


class Folder(RuleBasedStateMachine):
    @initialize()
    def first_run(self):
        self.root, self.names = Path(mkdtemp()), count()
        self.export, self.out = self.root / "export", self.root / "out"
        self.actions, self.copies = [], []
        for name in RECORDINGS:
            self.write(name, name)
        self.analyse(self.out, with_manifest=True)
        rows = apical.open_results(self.out).clips()
        self.clips = {name: row["clip_id"] for name, row in zip(RECORDINGS, rows, strict=True)}

    def write(self, name, to, **more):
        if tags := RECORDINGS[name]:
            uid = f"{tags['StudyInstanceUID']}.1"
            files.write_dicom(self.export / to, frames_of(name), SOPInstanceUID=uid, **tags | more)
        else:
            (self.export / to).parent.mkdir(exist_ok=True)
            (self.export / to).write_bytes(video_of(name))

    def analyse(self, out, *options, with_manifest=False):
        if with_manifest:
            (self.root / "list.csv").write_text(MANIFEST.format(self.export))
            options += ("--manifest", self.root / "list.csv")
        with patch("apical.run.analyze.observe_source", observed_once):
            return inline("analyze", self.export, "-o", out, *options, status=None)

    @rule(with_manifest=st.booleans())
    def rerun(self, with_manifest):
        self.analyse(self.out, with_manifest=with_manifest)

    @rule(step=st.integers(0, 60), fps=st.sampled_from([25, 30]))
    def kill_a_run_that_analyses_again(self, step, fps):
        with killed_at(step):
            self.analyse(
                self.out, "--fps", fps
            )  # The files have their own, so it changes no value.
        rows = apical.open_results(self.out).clips()[: len(RECORDINGS)]
        assert all(row["ef_percent"] or row["decision"] == "rejected" for row in rows)

    @rule()
    def move_the_export(self):
        self.export = self.export.rename(self.root / f"export {next(self.names)}")

    @rule(with_cache=st.booleans())
    def copy_the_results(self, with_cache):
        left_out = (
            shutil.ignore_patterns() if with_cache else shutil.ignore_patterns(".cache", "*.csv")
        )
        self.out = shutil.copytree(self.out, self.root / f"out {next(self.names)}", ignore=left_out)

    @rule(name=st.sampled_from(list(RECORDINGS)), beside=st.booleans())
    def send_again(self, name, beside):
        number = next(self.names)
        self.copies += [f"{name} again {number}"] * beside
        self.write(name, self.copies[-1] if beside else name, ImageComments=str(number))

    @rule(name=st.sampled_from(list(RECORDINGS)), action=st.sampled_from(ACTIONS))
    def correct(self, name, action):
        self.actions.append((self.clips[name], *action))
        apical.open_results(self.out).correct(self.clips[name], action[0], write=False, **action[1])

    def teardown(self):
        if not hasattr(self, "clips"):
            return
        self.analyse(self.out)
        self.analyse(clean := self.root / "clean", with_manifest=True)
        results = apical.open_results(clean)
        for clip_id, action, fields in self.actions:
            results.correct(clip_id, action, write=False, **fields)
        results.write()
        for name in ("clips.csv", "beats.csv", "studies.csv"):
            assert unnumbered(self.out / name) == unnumbered(clean / name)
        sources = [
            os.path.relpath(row["source"], self.export) for row in table(self.out / "clips.csv")
        ]
        assert sources[: len(RECORDINGS)] == list(RECORDINGS)
        assert [row["study"] for row in table(self.out / "studies.csv")] == [
            "First",
            "First",
            "Second",
        ]
        assert not [*self.out.rglob(".partial*"), *self.out.glob(".whole*")]
        shutil.rmtree(self.root)


def unnumbered(path):
    """A table's rows without the files' numbers, which follow the order of their arrival."""
    numbers = ("file", "files_used")
    return sorted(
        [cell for name, cell in row.items() if name not in numbers] for row in table(path)
    )


TestFolder = Folder.TestCase
TestFolder.settings = settings(
    max_examples=int(os.getenv("APICAL_HISTORIES", "6")), stateful_step_count=10
)
