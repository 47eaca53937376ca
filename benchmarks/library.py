"""The library's speed."""

import time
import timeit
from collections.abc import Iterator
from functools import partial

import numpy as np

import apical
from apical.observe.valve.rnmf import objective
from benchmarks.bench import GOOD_CLIPS, Bench, timed
from benchmarks.textbook import sector_matrix, textbook_rnmf


def segment(bench: Bench) -> Iterator[str]:
    """From a clip to labels at its size, against the light U-Net."""
    yield f"light U-Net: {bench.unet_fps:.0f} frames/s"
    for name in GOOD_CLIPS:
        clip = apical.read(bench.clip(name))
        fps = len(clip.frames) / timed(partial(apical.segment, clip, model=bench.model))
        yield f"{name} {clip.frames.shape}: {fps:.0f} frames/s, {fps / bench.unet_fps:.1f} times"


def rnmf(bench: Bench) -> Iterator[str]:
    """Algorithm 1, as the best of three, and the whole valve method, against the textbook loop."""
    clip = apical.read(bench.clip("a4c_sonosite.mp4"))
    X, started = sector_matrix(clip), time.perf_counter()
    factors = textbook_rnmf(X)
    textbook = time.perf_counter() - started
    yield f"textbook: {textbook:.1f} s, objective {objective(X, *factors, 0.2):.0f}"
    single = X.astype(np.float32)
    found = apical.rnmf(single)
    ours = min(timeit.repeat(partial(apical.rnmf, single), number=1, repeat=3))
    reached = objective(X, found.W, found.H, found.S, 0.2)
    yield f"apical.rnmf: {1000 * ours:.0f} ms, {textbook / ours:.0f} times, objective {reached:.0f}"
    for mode, anatomy in (("guided", apical.segment(clip)), ("unsupervised", None)):
        seconds = timed(partial(apical.segment_valve, clip, anatomy))
        yield f"segment_valve, {mode}: {seconds:.2f} s, {textbook / seconds:.0f} times"
