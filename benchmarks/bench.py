"""What the sections share: the clips, the clock and the baselines' rates."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from tempfile import mkdtemp
from typing import NamedTuple

import psutil

from apical.run.workers import available_cores
from benchmarks import networks

GOOD_CLIPS = ("a4c_acuson.dcm", "a4c_sonosite.mp4", "a4c_handheld.mp4")


class Usage(NamedTuple):
    """What a command took."""

    seconds: float
    megabytes: float
    """The peak resident memory of its largest process, where that was asked for."""


@dataclass
class Bench:
    """One run of the benchmark."""

    data: Path
    scratch: Path
    model: Path | None

    def clip(self, name: str) -> Path:
        """One of the real clips."""
        return self.data / "clips" / name

    def folder(self) -> Path:
        """A new, empty folder."""
        return Path(mkdtemp(dir=self.scratch))

    @cached_property
    def unet_fps(self) -> float:
        """The light U-Net's frame rate."""
        return _rate(networks.light_unet())

    @cached_property
    def echonet_fps(self) -> float:
        """The EchoNet segmenter's frame rate."""
        return _rate(networks.echonet_segmenter())

    def analyze(self, *words: object, memory: bool = False) -> Usage:
        """Run `apical analyze` into a new folder."""
        return run("analyze", *words, "-o", self.folder(), memory=memory)


def run(*words: object, memory: bool = False, environment: dict[str, str] | None = None) -> Usage:
    """Run the command. Watching its memory costs time, so it is optional."""
    arguments = [sys.executable, "-m", "apical", *map(str, words)]
    started, peak = time.perf_counter(), 0
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, env=os.environ | (environment or {}), text=True
    ) as process:
        while memory and process.poll() is None:
            with suppress(psutil.Error):
                family = [parent := psutil.Process(process.pid), *parent.children()]
                peak = max(peak, *(each.memory_info().rss for each in family))
            time.sleep(0.02)
        said = process.communicate()[0]
    if process.returncode not in (0, 1) or " failed" in said:
        raise RuntimeError(f"the command did not do its work: {said}")
    return Usage(time.perf_counter() - started, peak / 1e6)


def timed(work: Callable[[], object], repeats: int = 5) -> float:
    """The median time of some calls, after one to warm up."""
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times[1:])


def _rate(network: networks.Network) -> float:
    return networks.BATCH / timed(network.runner(available_cores()), repeats=11)
