"""Folders of many files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import apical
from benchmarks.bench import Bench
from tests import files
from tests.running import remux


def folder(bench: Bench) -> Iterator[str]:
    """Forty clips on all cores, and twelve on one worker and on two."""
    path = bench.clip("a4c_handheld.mp4")
    baseline = len(apical.read(path).frames) / bench.echonet_fps
    each = bench.analyze(_distinct_copies(path, bench.folder(), 40)).seconds / 40
    yield f"40 clips: {each:.2f} s each, {baseline / each:.1f} times the EchoNet segmenter's speed"
    twelve = _distinct_copies(path, bench.folder(), 12)
    one, two = (bench.analyze(twelve, "--workers", count).seconds for count in (1, 2))
    yield f"two workers: {one / two:.2f} times one single-threaded worker"


def inventory(bench: Bench) -> Iterator[str]:
    """The whole command on DICOM stills, which their headers rule out, 50 to a study."""
    still = np.zeros((1, 64, 64), np.uint8)
    template = files.write_dicom(
        bench.folder() / "a", still, StudyInstanceUID="1.2.7777777", SOPInstanceUID="1.2.8888888"
    ).read_bytes()
    for count in (4_000, 40_000):
        export = bench.folder()
        for index in range(count):
            study, instance = (b"1%06d" % each for each in (index // 50, index))
            (export / study.decode()).mkdir(exist_ok=True)
            content = template.replace(b"7777777", study).replace(b"8888888", instance)
            (export / study.decode() / instance.decode()).write_bytes(content)
        seconds, megabytes = bench.analyze(export, memory=True)
        yield f"{count:,} files: {seconds:.1f} s, {count / seconds:.0f} files/s, {megabytes:.0f} MB"


def _distinct_copies(video: Path, into: Path, count: int) -> Path:
    """Each starts at its own time, since the same recording would be analysed only once."""
    for index in range(count):
        remux(video, into / f"{index}.mp4", late_s=index)
    return into
