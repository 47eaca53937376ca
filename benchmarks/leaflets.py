"""The valve's accuracy on the simulated heart, on seeds that no setting was tuned on."""

from collections.abc import Iterator

import numpy as np

import apical
from apical.core.arrays import Array, Box
from apical.metrics.distance import border_distances
from apical.metrics.overlap import precision, recall, window_succeeds
from apical.sector.fan import find_sector
from apical.valve.unsupervised import WINDOW_SHARE, SectorView
from apical.valve.window import all_windows, detect_window
from benchmarks.bench import Bench
from benchmarks.phantom import NOISE_LEVELS, SPACING_MM, make_phantom

SEEDS = range(100, 112)


def accuracy(bench: Bench) -> Iterator[str]:
    """The RNMF paper's Table 2 for both modes, and its Table 1 for each way to find the window."""
    for noise in NOISE_LEVELS:
        masks: dict[str, list[Array]] = {"guided": [], "unsupervised": []}
        windows = dict.fromkeys(("rnmf", "svd", *masks), 0)
        for phantom in (make_phantom(seed, noise) for seed in SEEDS):
            found = _papers_windows(phantom.clip)
            anatomy = apical.segment(phantom.clip, model=bench.model)
            for mode, guide in zip(masks, (anatomy, None), strict=True):
                valve = apical.segment_valve(phantom.clip, guide)
                masks[mode].append(scores(valve.mask, phantom.leaflets))
                found[mode] = valve.window
            for name, window in found.items():
                windows[name] += window_succeeds(window, phantom.valve_box)
        for mode, values in masks.items():
            figures = "precision {:.2f}, recall {:.2f}, distance {:.2f} mm".format(
                *np.mean(values, 0)
            )
            yield f"simulated, {noise} noise, {mode}: {figures}"
        passed = ", ".join(f"{name} {count}" for name, count in windows.items())
        yield f"simulated, {noise} noise, windows that pass, of {len(SEEDS)}: {passed}"


def scores(masks: Array, truth: Array) -> Array:
    """Precision, recall and contour distance, each the mean over the frames."""
    by_frame = [
        (
            precision(*pair),
            recall(*pair),
            border_distances(pair[0], pair[1], (SPACING_MM,) * 2).mean,
        )
        for pair in zip(masks, truth, strict=True)
    ]
    return np.mean(by_frame, axis=0)


def _papers_windows(clip: apical.Clip) -> dict[str, Box]:
    """Algorithm 2 as written, with each of its scores."""
    view = SectorView(clip, find_sector(clip.frames))
    rows, cols = (round(view.rows * share) for share in WINDOW_SHARE)
    frames, candidates = view.frames(), all_windows(view.shape, (rows, cols), 4)
    found = {}
    for method in ("rnmf", "svd"):
        corners = np.reshape(detect_window(frames, candidates, method), (2, 2))
        found[str(method)] = tuple(np.rint(corners * view.step + view.box[:2]).ravel().tolist())
    return found
