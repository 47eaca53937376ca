"""Teach a model to recognise views, and validate that on sources that it has not seen."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from apical.cine.crop import Crop, Preprocessing
from apical.core import views
from apical.core.arrays import Array, spread_indices
from apical.core.errors import ApicalError
from apical.core.levels import Levels
from apical.observe.ventricle.card import BUNDLED, read_card
from apical.observe.ventricle.looks import Look
from apical.observe.ventricle.model import load_model
from apical.training.checkpoint import load_network
from apical.training.datasets.check import checked_map
from apical.training.datasets.layouts import open_dataset
from apical.training.datasets.views import view_clips
from apical.training.examples import prepare_example
from apical.training.export import export_views
from apical.training.framing import Framing
from apical.training.view_examples import ViewExample, draw_picture, view_example
from apical.training.view_network import ViewNetwork

_SHARES = (0.04, 0.03, 0.025, 0.15, 0.14)
"""Of all pictures, those from the table's clips of each class. The rest are labelled hearts."""
_CHUNK = 64


def train_views(
    dataset: Path,
    table: Path,
    folder: Path,
    *,
    pictures: int,
    progress: Callable[[str, int, int], None] = lambda *_: None,
) -> list[dict[str, Any]]:
    """Add a view network to the model in `folder`; return each source's score when left out."""
    card = read_card(folder)
    if card.folder.resolve() == BUNDLED.resolve():
        raise ApicalError("that is the bundled model; copy its folder, and give the copy")
    model, listed = load_model(folder), view_clips(table)
    real = [view_example(clip, model) for clip in listed]
    trainable = [each for each, clip in zip(real, listed, strict=True) if clip.trainable]
    cases = [case for case in open_dataset(dataset, "training")[1] if case.view and case.upright]
    hearts = [
        ViewExample(example, list(views.VIEW_CLASSES).index(str(case.view)), "")
        for case, example in zip(cases, list(checked_map(prepare_example, cases)), strict=True)
    ]
    if not hearts:
        raise ApicalError("the data set has no clip of a known view; give CAMUS or EchoNet-Dynamic")

    network = ViewNetwork(load_network(folder))
    drawn = _drawn(hearts, trainable, Framing(card.preprocessing), pictures)
    features = torch.empty(pictures, network.classifier.in_features, dtype=torch.bfloat16)
    classes: list[int] = []
    sources: list[str] = []
    for start in range(0, pictures, _CHUNK):
        images, some_classes, some_sources = zip(*islice(drawn, _CHUNK), strict=True)
        features[start : start + _CHUNK] = network.features(torch.from_numpy(np.stack(images)))
        classes += some_classes
        sources += some_sources
        progress("Making pictures", len(classes), pictures)
    looks, targets = torch.arange(pictures) % 2, torch.tensor(classes)

    scores = []
    for source in sorted({each.source for each in real}):
        kept = torch.from_numpy(np.array(sources) != source)
        network.fit(features[kept], looks[kept], targets[kept])
        left_out = [each for each in real if each.source == source]
        odds = [_odds(network, each, card.preprocessing) for each in left_out]
        scores.append({"source": source, **_tally(left_out, odds, card.levels)})
    network.fit(features, looks, targets)
    record = {
        "preprocessing": asdict(card.preprocessing),
        "encoder_from": card.sha256,
        "pictures": pictures,
        "clips": len(trainable),
        "left_out_by_source": scores,
    }
    typical = _drawn(hearts, trainable, Framing(card.preprocessing), 4 * _CHUNK)
    export_views(network, folder, record, np.stack([image for image, _, _ in typical]))
    return scores


def _drawn(
    hearts: Sequence[ViewExample], real: Sequence[ViewExample], framing: Framing, count: int
) -> Iterator[tuple[Array, int, str]]:
    """Pictures with their class and source: a wide look, then a close one, in turn."""
    rng = np.random.default_rng(0)
    pools = [[each for each in real if each.view == view] for view in range(len(_SHARES))]
    shares = [share * bool(pool) for share, pool in zip(_SHARES, pools, strict=True)]
    for index in range(count):
        pool = [*pools, hearts][rng.choice(len(pools) + 1, p=[*shares, 1 - sum(shares)])]
        example = pool[int(rng.integers(len(pool)))]
        yield *draw_picture(example, framing, index % 2 == 0, rng), example.source


@torch.no_grad()
def _odds(network: ViewNetwork, source: ViewExample, settings: Preprocessing) -> Tensor:
    """A clip's probability of each class, from both looks at a few frames."""
    example, answers = source.example, []
    frames = example.frames[spread_indices(len(example.frames), 5)]
    boxes = (settings.wide_box(example.sector, (1, 1)), settings.close_box(example.heart, (1, 1)))
    for look, box in enumerate(boxes):
        images = Look(frames, example.inside > 127, Crop(box), settings).images(frames)
        answers.append(network.classify(network.features(torch.from_numpy(images)))[:, look])
    return torch.cat(answers).mean(0).softmax(0)


def _tally(clips: Sequence[ViewExample], odds: Sequence[Tensor], levels: Levels) -> dict[str, int]:
    """How many clips of each kind there are, and how many the view network alone lets through."""
    counts: Counter[str] = Counter()
    for clip, each in zip(clips, odds, strict=True):
        apical = float(each[: views.OUTFLOW + 1].sum())
        passed = apical >= levels.apical[1] and float(each[views.OUTFLOW]) <= 0.6 * apical
        kind = (
            "apical"
            if clip.view < views.OUTFLOW
            else "outflow"
            if clip.view == views.OUTFLOW
            else "other"
        )
        counts[kind] += 1
        counts[f"{kind}_passed"] += passed
    return dict(counts)
