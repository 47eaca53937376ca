"""What the status makes of real clips: other views, and one-beat loops cut from apical ones."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

import apical
from apical.core import views
from apical.training.datasets.views import view_clips
from benchmarks.beats import Whole
from benchmarks.bench import Bench

_BEATING = (
    "clips/a4c_sonosite.mp4",
    "clips/a4c_handheld.mp4",
    "views/normal_a4c.mp4",
    "views/rv-dilation_a4c-mcconnell.mp4",
)
_STARTS = (0, 0.12, 0.4, 0.75)


def other_views(bench: Bench) -> Iterator[str]:
    """The statuses of the clips of each class. The bundled model was trained on most of them."""
    counts: dict[int, Counter[str]] = {view: Counter() for view in range(len(views.VIEW_CLASSES))}
    for listed in view_clips(bench.data / "views" / "views.csv"):
        counts[listed.view][apical.analyze(listed.path, model=bench.model).status] += 1
    for name, statuses in zip(views.VIEW_CLASSES.values(), counts.values(), strict=True):
        yield f"{name}: {dict(statuses)}"


def loops(bench: Bench) -> Iterator[str]:
    """Each beat as a loop of its own that ends a little early, with no timing and no ECG."""
    for name in _BEATING:
        whole = Whole.of(apical.analyze(bench.data / name, model=bench.model))
        statuses, efs = Counter[str](), []
        for loop in whole.loops():
            frames = whole.clip.frames[loop]
            rolled = (np.roll(frames, -int(start * len(frames)), 0) for start in _STARTS)
            found = [apical.analyze(apical.Clip(each), model=bench.model) for each in rolled]
            statuses[found[0].status] += 1
            efs.append([each.ef_percent or np.nan for each in found])
        moves = np.nanmax(efs, 1) - np.nanmin(efs, 1)
        spread = np.nanstd(np.array(efs)[:, 0], ddof=1)
        yield (
            f"{name}: {dict(statuses)}; SD between loops {spread:.1f}; "
            f"the start moves EF by {np.median(moves):.1f} (median), {moves.max():.1f} at most"
        )
