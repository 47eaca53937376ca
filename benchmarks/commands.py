"""The whole command on one clip, from start-up to report."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

import apical
from benchmarks.bench import Bench, run, timed
from tests import files

_SIZES = ((30, 112, 112), (180, 480, 640), (240, 450, 800), (2400, 450, 800))


def one_clip(bench: Bench) -> Iterator[str]:
    """Against the time that the EchoNet segmenter's network needs for the same frames."""
    yield f"apical --help: {timed(partial(run, '--help')):.2f} s"
    path = bench.clip("a4c_handheld.mp4")
    baseline = len(apical.read(path).frames) / bench.echonet_fps
    yield f"EchoNet segmenter: {bench.echonet_fps:.1f} frames/s, {baseline:.1f} s for {path.name}"
    seconds = timed(partial(bench.analyze, path))
    yield f"apical analyze: {seconds:.2f} s, {baseline / seconds:.1f} times as fast"


def sizes(bench: Bench) -> Iterator[str]:
    """One real clip, resized and looped, as JPEG DICOM and as H.264 video."""
    frames = apical.read(bench.clip("a4c_sonosite.mp4")).frames[14:177]
    for count, rows, cols in _SIZES:
        resized = np.stack(
            [cv2.resize(f, (cols, rows), interpolation=cv2.INTER_AREA) for f in frames]
        )
        clip, folder = resized[np.arange(count) % len(resized)], bench.folder()
        for path in (
            files.write_dicom(folder / "a.dcm", clip, "jpeg", SequenceOfUltrasoundRegions=None),
            files.write_video(folder / "a.mp4", clip),
        ):
            seconds, megabytes = (
                bench.analyze(path).seconds,
                bench.analyze(path, memory=True).megabytes,
            )
            times = count / bench.echonet_fps / seconds
            yield (
                f"{cols}x{rows}x{count} {path.suffix}: {seconds:.1f} s, {times:.1f} times "
                f"the EchoNet segmenter's speed, {megabytes:.0f} MB"
            )


def first_run(bench: Bench) -> Iterator[str]:
    """With empty caches for Python's bytecode and for Numba, and then with full ones."""
    for mode in ((), ("--unsupervised",)):
        caches = {name: str(bench.folder()) for name in ("NUMBA_CACHE_DIR", "PYTHONPYCACHEPREFIX")}
        caches["PYTHONDONTWRITEBYTECODE"] = ""
        words = ("analyze", bench.clip("a4c_handheld.mp4"), *mode, "-o")
        first, later = (run(*words, bench.folder(), environment=caches).seconds for _ in range(2))
        yield f"{' '.join(['apical analyze', *mode])}: {first - later:.1f} s more than later runs"
