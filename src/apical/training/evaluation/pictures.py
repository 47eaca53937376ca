"""The model's outlines over the labels', for the sheet of worst cases."""

from collections.abc import Sequence

import cv2
import numpy as np

from apical.core.arrays import Array
from apical.core.labels import CAVITY
from apical.core.segmentation import Segmentation
from apical.results.draw.paint import COLOURS, line, png, write
from apical.results.draw.scene import make_scene
from apical.training.datasets.cases import LabelledClip

_TILE, _ACROSS = (480, 240), 3


def comparison(loaded: LabelledClip, anatomy: Segmentation) -> bytes:
    """ED and ES side by side, as a small JPEG."""
    assert anatomy.sector is not None
    scene = make_scene(loaded.clip, anatomy.sector, anatomy, None)
    stills = []
    for frame in loaded.ed_es or (min(loaded.annotations), max(loaded.annotations)):
        image = cv2.cvtColor(scene.frame(frame), cv2.COLOR_GRAY2RGB)
        sides = {"myocardium": loaded.annotations[frame].labels, "cavity": anatomy.labels[frame]}
        for colour, labels in sides.items():
            mask = (labels == CAVITY).astype(np.uint8)
            for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
                points = scene.stage.place(contour[:, 0, ::-1])
                line(image, points, COLOURS[colour], closed=True, width=2)
        stills.append(image)
    small = cv2.resize(np.hstack(stills), _TILE, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small)[1].tobytes()


def contact_sheet(captioned: Sequence[tuple[str, bytes]]) -> bytes:
    """Comparisons in a grid, as a PNG."""
    width, height = _TILE[0], _TILE[1] + 26
    sheet: Array = np.zeros(
        (30 + -(-len(captioned) // _ACROSS) * height, _ACROSS * width, 3), np.uint8
    )
    write(sheet, "The cavity at ED and ES: the labels in blue, the model in orange", 20, 8)
    for index, (caption, picture) in enumerate(captioned):
        top, left = 30 + index // _ACROSS * height, index % _ACROSS * width
        tile = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR)
        sheet[top + 26 : top + height, left : left + width] = tile
        write(sheet, caption, top + 19, left + 8)
    return png(sheet)
