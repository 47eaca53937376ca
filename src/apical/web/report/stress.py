"""What the page of a stress exam shows: each stage's values, and its views' beats in step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from apical.core.errors import ApicalError
from apical.core.views import VIEWS, View
from apical.results.groups import Group
from apical.results.results import Results
from apical.web.report.sheet import Sheet
from apical.web.report.stills import still_urls

STEPS = 12
"""The steps from ED to ES, and as many from there to the next ED."""


@dataclass(frozen=True)
class Loop:
    """One beat of a clip, as a still for each step."""

    sheet: Sheet
    file: int
    frames: list[int]
    """The frame at each step."""
    box: list[int]
    """The part of the cine that is shown: x, y, width and height."""

    @property
    def height_mm(self) -> float | None:
        """The box's true height, where the clip has a scale."""
        stage, tracing = self.sheet.clip.result.stage, self.sheet.clip.assessment.tracing
        if not (tracing and tracing.calibrated):
            return None
        return self.box[3] * (stage.box[2] - stage.box[0]) / stage.rows * tracing.pixel[0]

    @property
    def shown(self) -> dict[str, Any]:
        """What the page's script draws: the frames, and each one's picture and outline."""
        live, automatic = self.sheet.live, self.sheet.fixed["outlines"]
        measured = {*self.frames} - {*live["unmeasured"]}
        return {
            "frames": self.frames,
            "pictures": still_urls(self.sheet.cine, {*self.frames}, self.box),
            "outlines": {at: live["outlines"].get(at) or automatic[at] for at in measured},
            "runs": live["runs"],
        }


@dataclass(frozen=True)
class Exam:
    """The stages in order, each as its summary and its loops by view."""

    stages: list[tuple[dict[str, Any], dict[View, Loop]]]
    views: list[View]
    steps: int
    """How many steps every loop has. It stops at ES unless every clip shows the filling too."""


def stress_exam(results: Results, groups: Sequence[Group]) -> Exam:
    """The exam, with the least doubtful clip of each stage and view."""
    stages = []
    for group in groups:
        study, loops = results.summary(group).row, {}
        for view in VIEWS:
            best = study[f"{view.lower()}_clip_id"]
            of_view = [c for c in study["clips"] if c["view"] == view and c["counts"] is not False]
            for clip in sorted(of_view, key=lambda clip: clip["clip_id"] != best)[:1]:
                try:
                    sheet = Sheet(results.clip(clip["clip_id"], group.id), brief=True)
                except ApicalError:
                    continue  # The list of the stage's clips says what is wrong with it.
                loops[view] = Loop(sheet, clip["file"], _frames_in_step(sheet), sheet.live["box"])
        stages.append((study, loops))
    views = [view for view in VIEWS if any(view in loops for _, loops in stages)]
    every = [loop for _, loops in stages for loop in loops.values()]
    steps = min((len(loop.frames) for loop in every), default=STEPS + 1)
    tallest_mm = max((loop.height_mm or 0 for loop in every), default=0)
    for _, loops in stages:
        for view, loop in loops.items():
            box = _enlarged(loop.box, tallest_mm / mm if (mm := loop.height_mm) else 1)
            loops[view] = replace(loop, frames=loop.frames[:steps], box=box)
    return Exam(stages, views, steps)


def _enlarged(box: list[int], factor: float) -> list[int]:
    """A box about the same centre. A scale that is far from the others' is not followed."""
    size = min(factor, 2) * np.array(box[2:])
    return [round(each) for each in (*(np.add(box[:2], np.divide(box[2:], 2)) - size / 2), *size)]


def _frames_in_step(sheet: Sheet) -> list[int]:
    """The typical beat's frames from ED to ES, and on to the next ED if the clip shows that.

    Where ES comes first, the clip is one cycle, and the contraction runs round its end.
    """
    beats, at = sheet.live["beats"], sheet.live["typical"]
    ed, es, count = beats[at]["ed_frame"], beats[at]["es_frame"], len(sheet.live["positions"])
    marks = [ed, es + count, ed + count] if es < ed else [ed, es]
    for after in beats[at + 1 : at + 2] if ed < es else ():
        between = range(es, after["ed_frame"])
        if after["counts"] and between and not {*between} & {*sheet.live["unmeasured"]}:
            marks.append(after["ed_frame"])
    steps = np.arange(2 * STEPS if len(marks) == 3 else STEPS + 1)
    frames = np.interp(steps, STEPS * np.arange(len(marks)), marks)
    return [round(frame) % count for frame in frames.tolist()]
