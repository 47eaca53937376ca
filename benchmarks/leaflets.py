"""The valve's accuracy: the RNMF paper's method beside Apical's two modes.

The phantom's seeds are not those that any setting was chosen on. The real frames are those of
`leaflets.json` in the data folder.
"""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import apical
from apical.cine.demo import demo_path
from apical.core.arrays import Array, Box
from apical.measure.metrics.distance import border_distances
from apical.measure.metrics.overlap import precision, recall, window_succeeds
from apical.measure.opening import valve_events
from benchmarks.bench import Bench
from benchmarks.phantom import NOISE_LEVELS, SPACING_MM, make_phantom

SEEDS = range(100, 112)
_MORE_BOXES: dict[str, Box] = {
    "examples_ybr_color.dcm": (105, 153, 148, 205),
    "normal_a4c.mp4": (222, 294, 307, 391),
    "rv-dilation_a4c-mcconnell.mp4": (236, 406, 331, 531),
    "cardiac-tamponade_a4c.mp4": (259, 358, 360, 473),
    "pericardial-effusion_a4c.mp4": (295, 340, 380, 435),
}
"""Where the leaflets move, model-labelled, in the clips that `expected.csv` does not list."""


def accuracy(bench: Bench) -> Iterator[str]:
    """The table in docs/valve.md, a line for each method in each of its rows."""
    for noise in NOISE_LEVELS:
        yield from _simulated(noise, bench.model)
    yield from _real(bench.data, bench.model)


def scores(masks: Array, truth: Array) -> Array:
    """The paper's Table 2: precision, recall and contour distance, each the mean over frames."""
    by_frame = [
        (
            precision(*pair),
            recall(*pair),
            border_distances(pair[0], pair[1], (SPACING_MM,) * 2).mean,
        )
        for pair in zip(masks, truth, strict=True)
    ]
    return np.asarray(np.mean(by_frame, axis=0))


def centreline_scores(mask: Array, label: dict[str, Any]) -> tuple[float, float]:
    """Precision and recall of one frame's mask against one of `leaflets.json`'s frames.

    Precision is the share of the mask within 0.1 of the annulus's width from a centreline, and
    recall is the share of the centrelines within 0.06 of it from the mask.
    """
    width = np.hypot(*np.subtract(*label["hinges"]))
    lines = np.zeros(mask.shape, np.uint8)
    points = [np.rint(np.array(each)[:, ::-1] * 16).astype(np.int32) for each in label["leaflets"]]
    cv2.polylines(lines, points, False, 1, shift=4)

    def near(pixels: Array, share: float) -> Array:
        away = cv2.distanceTransform((pixels == 0).view(np.uint8), cv2.DIST_L2, 0)
        return np.asarray(away <= share * width)

    return precision(mask, near(lines, 0.1)), recall(near(mask, 0.06), lines > 0)


def real_clips(data: Path) -> dict[Path, Box]:
    """Each real four-chamber clip that has a box round its valve."""
    boxes = dict(_MORE_BOXES)
    with (data / "clips" / "expected.csv").open() as table:
        for row in filter(lambda row: row["valve_row0"], csv.DictReader(table)):
            row0, col0, row1, col1 = (int(row[key]) for key in row if key.startswith("valve_"))
            boxes[row["file"]] = row0, col0, row1, col1
    paths = [demo_path(), *data.glob("clips/*"), *data.glob("views/*")]
    return {path: boxes[path.name] for path in paths if path.name in boxes}


def _valves(clip: apical.Clip, model: Path | None) -> dict[str, apical.Valve]:
    return {
        "paper": apical.paper_method(clip).valve,
        "paper with SVD": apical.paper_method(clip, window_score="svd").valve,
        "unsupervised": apical.segment_valve(clip),
        "guided": apical.segment_valve(clip, apical.segment(clip, model=model)),
    }


def _simulated(noise: str, model: Path | None) -> Iterator[str]:
    figures, passes = defaultdict(list), defaultdict[str, int](int)
    for phantom in (make_phantom(seed, noise) for seed in SEEDS):
        for method, valve in _valves(phantom.clip, model).items():
            figures[method].append(scores(valve.mask, phantom.leaflets))
            passes[method] += window_succeeds(valve.window, phantom.valve_box)
    for method, values in figures.items():
        means = "precision {:.2f}, recall {:.2f}, distance {:.2f} mm".format(*np.mean(values, 0))
        windows = f"{passes[method]} of {len(SEEDS)} windows pass"
        yield f"simulated, {noise} noise, {method}: {means}; {windows}"


def _real(data: Path, model: Path | None) -> Iterator[str]:
    labels, clips = json.loads((data / "leaflets.json").read_text()), real_clips(data)
    figures, passes = defaultdict(list), defaultdict[str, int](int)
    for path, box in clips.items():
        clip = apical.read(path)
        valves = _valves(clip, model)
        for method, valve in valves.items():
            passes[method] += window_succeeds(valve.window, box)
            for label in filter(lambda label: label["file"] == path.name, labels["frames"]):
                found = centreline_scores(valve.mask[label["frame"]], label)
                figures[label["state"], method].append(found)
        leaflets = valves["guided"].leaflets
        if leaflets is not None and (labelled := labels["closure"].get(path.name)):
            shuts = valve_events(leaflets, clip.pixel_size)[1]
            yield f"{path.name} shuts at {list(shuts)}; the first are labelled {labelled}"
    for (state, method), values in sorted(figures.items()):
        means = "precision {:.2f}, recall {:.2f}".format(*np.mean(values, 0))
        yield f"real, {len(values)} {state} frames, {method}: {means}"
    for method, count in passes.items():
        yield f"real, {method}: {count} of {len(clips)} windows pass"
