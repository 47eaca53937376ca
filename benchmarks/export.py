"""A hospital's export, in which most files are no apical cine."""

import time
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import apical
from apical.core.arrays import Array
from apical.core.settings import Settings
from apical.observe.ventricle.card import read_card
from apical.run.job import Job, run_job
from benchmarks.bench import Bench
from tests import files

_STUDIES, _SIZE, _FRAMES = 6, (800, 600), 60
_OTHER_VIEWS = (
    "clips/plax_toshiba.dcm",
    "views/takotsubo_psax-1.mp4",
    "views/cardiac-tamponade_subcostal.mp4",
)
_APICAL_VIEWS = ("clips/a4c_sonosite.mp4", "views/normal_a4c.mp4")
_KINDS = {"still": 24, "doppler": 16, "other": 16, "apical": 4}
"""How many files of each kind a study has."""


def studies(bench: Bench) -> Iterator[str]:
    """The whole command on studies of 60 JPEG DICOM files, from a folder and from a zip archive."""
    export, flow = (
        bench.folder(),
        [files.region((0, 0, 600, 800)), files.region((9, 9, 99, 99), data_type=2)],
    )
    others, apicals = (
        [_loop(bench, name) for name in names] for names in (_OTHER_VIEWS, _APICAL_VIEWS)
    )
    exam = {"StudyInstanceUID": "1.2.7777777", "SOPInstanceUID": "1.2.8888888"}
    write = partial(files.write_dicom, bench.folder() / "a", codec="jpeg", **exam)
    templates = {
        "still": [write(others[0][:1]).read_bytes()],
        "doppler": [write(others[0], SequenceOfUltrasoundRegions=flow).read_bytes()],
        "other": [write(frames).read_bytes() for frames in others],
        "apical": [
            write(frames, PixelSpacing=[0.4, 0.4], SequenceOfUltrasoundRegions=None).read_bytes()
            for frames in apicals
        ],
    }
    contents = [
        templates[kind][n % len(templates[kind])]
        for kind, count in _KINDS.items()
        for n in range(count)
    ]
    archive = bench.folder() / "export.zip"
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for index in range(_STUDIES * len(contents)):
            study, instance = (b"1%06d" % each for each in (index // len(contents), index))
            content = contents[index % len(contents)].replace(b"7777777", study, 1)
            # Its own frame time makes it a recording of its own, which must be analysed.
            content = content.replace(b"33.333333", b"33.%06d" % index, 1)
            (path := export / instance.decode()).write_bytes(content.replace(b"8888888", instance))
            zipped.write(path, path.name)
    for name, source in (("a folder", export), ("a zip archive", archive)):
        seconds = bench.analyze(source).seconds / _STUDIES
        yield f"{name}: {seconds:.1f} s a study, {3600 / seconds:.0f} studies an hour"


def other_view(bench: Bench) -> Iterator[str]:
    """A worker's time for a clip of another view, over that for an apical one of the same size."""
    for form, write in (
        ("JPEG DICOM", partial(files.write_dicom, codec="jpeg")),
        ("H.264", files.write_video),
    ):
        seconds = [
            np.mean(
                [
                    _job_seconds(bench, write(bench.folder() / "a", _loop(bench, name)))
                    for name in names
                ]
            )
            for names in (_OTHER_VIEWS, _APICAL_VIEWS)
        ]
        other, apical_s = seconds
        yield f"{form}: {other:.2f} s against {apical_s:.2f} s, {other / apical_s:.2f}"


def _loop(bench: Bench, name: str) -> Array:
    frames = apical.read(bench.data / name).frames
    return np.stack([cv2.resize(frames[index % len(frames)], _SIZE) for index in range(_FRAMES)])


def _job_seconds(bench: Bench, source: Path) -> float:
    times = []
    for _ in range(4):
        job = Job(source, bench.folder(), "0" * 16, Settings(), None, read_card().identity, "cpu")
        started = time.perf_counter()
        run_job(job)
        times.append(time.perf_counter() - started)
    return float(np.median(times[1:]))
