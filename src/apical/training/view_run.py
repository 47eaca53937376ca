"""Teach a model to recognise views, and validate that on sources that it has not seen."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import batched, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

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
from apical.training.datasets.views import view_class, view_clips
from apical.training.examples import prepare_example
from apical.training.export import export_views, update_card
from apical.training.framing import Framing
from apical.training.run import set_levels
from apical.training.view_examples import ViewExample, apex_up, draw_pictures, view_example
from apical.training.view_network import ViewNetwork

_SHARES = (0.05, 0.025, 0.03, 0.14, 0.1, 0.025)
"""Of all pictures, those from the tables' clips of each class, and then those from long axes turned
apex-up. The rest are labelled hearts."""
_CHUNK, _FEWEST_OTHERS = 64, 20


def train_views(
    dataset: Path,
    tables: Sequence[Path],
    folder: Path,
    *,
    pictures: int,
    progress: Callable[[str, int, int], None] = lambda *_: None,
) -> list[dict[str, Any]]:
    """Add a view network to the model in `folder`; return each source's score when left out."""
    card = read_card(folder)
    if card.folder.resolve() == BUNDLED.resolve():
        raise ApicalError("that is the bundled model; copy its folder, and give the copy")
    model, listed = load_model(folder), [clip for table in tables for clip in view_clips(table)]
    real = [view_example(clip, model) for clip in listed]
    trainable = [each for each, clip in zip(real, listed, strict=True) if clip.trainable]
    cases = [
        case
        for case in open_dataset(dataset, "training")[1]
        if case.view in views.PLANES and case.upright
    ]
    hearts = [
        ViewExample(example, view_class(case.view or "A4C"), "")
        for case, example in zip(cases, list(checked_map(prepare_example, cases)), strict=True)
    ]
    if not hearts:
        raise ApicalError("the data set has no clip of a known view; give CAMUS or EchoNet-Dynamic")

    network = ViewNetwork(load_network(folder))
    drawn = _drawn(hearts, trainable, Framing(card.preprocessing), pictures)
    features = torch.empty(pictures, network.classifier.in_features, dtype=torch.bfloat16)
    classes: list[int] = []
    sources: list[str] = []
    for chunk in batched(drawn, _CHUNK, strict=False):
        images, some_classes, some_sources = zip(*chunk, strict=True)
        some = network.features(torch.from_numpy(np.stack(images)))
        features[len(classes) : len(classes) + len(some)] = some
        classes += some_classes
        sources += some_sources
        progress("Making pictures", len(classes), pictures)
    looks, targets = torch.arange(pictures) % 2, torch.tensor(classes)

    odds: dict[ViewExample, Array] = {}
    names = sorted({each.source for each in real})
    for source in names:
        network.fit(features, looks, targets, np.flatnonzero(np.array(sources) != source))
        odds |= {e: _odds(network, e, card.preprocessing) for e in real if e.source == source}
    network.fit(features, looks, targets, np.arange(pictures))
    levels = replace(
        card.levels, apical=_apical_levels(odds) or card.levels.apical, outflow_floor=0
    )
    scores = [
        {"source": name, **_tally({e: p for e, p in odds.items() if e.source == name}, levels)}
        for name in names
    ]
    record = {
        "preprocessing": asdict(card.preprocessing),
        "encoder_from": card.sha256,
        "pictures": pictures,
        "clips": len(trainable),
        "left_out_by_source": scores,
    }
    typical = _drawn(hearts, trainable, Framing(card.preprocessing), 4 * _CHUNK)
    export_views(network, folder, record, np.stack([image for image, _, _ in typical]))
    update_card(folder, levels=asdict(levels))
    set_levels(dataset, folder, progress)
    return scores


def _drawn(
    hearts: Sequence[ViewExample], real: Sequence[ViewExample], framing: Framing, count: int
) -> Iterator[tuple[Array, int, str]]:
    """Pictures with their class and source: a wide look, then a close one, in turn."""
    rng = np.random.default_rng(0)
    pools = [
        [each for each in real if each.view == view] for view in range(len(views.VIEW_CLASSES))
    ]
    pools.append([apex_up(each) for each in real if each.long_axis])
    shares = [share * bool(pool) for share, pool in zip(_SHARES, pools, strict=True)]

    def endless() -> Iterator[tuple[Array, int, str]]:
        while True:
            pool = [*pools, hearts][rng.choice(len(pools) + 1, p=[*shares, 1 - sum(shares)])]
            example = pool[int(rng.integers(len(pool)))]
            yield from ((*each, example.source) for each in draw_pictures(example, framing, rng))

    return islice(endless(), count)


@torch.no_grad()
def _odds(network: ViewNetwork, source: ViewExample, settings: Preprocessing) -> Array:
    """A clip's probability of each class, from both looks at a few frames."""
    example, answers = source.example, []
    frames = example.frames[spread_indices(len(example.frames), 5)]
    boxes = (settings.wide_box(example.sector, (1, 1)), settings.close_box(example.heart, (1, 1)))
    for look, box in enumerate(boxes):
        images = Look(frames, example.inside > 127, Crop(box), settings).images(frames)
        answers.append(network.classify(network.features(torch.from_numpy(images)))[:, look])
    return torch.cat(answers).mean(0).softmax(0).numpy()


def _apical_levels(odds: Mapping[ViewExample, Array]) -> tuple[float, float, float] | None:
    """`Levels.apical`, from clips whose source was left out; None if there are too few."""
    apical, others = (
        [p[: views.OUTFLOW + 1].sum() for e, p in odds.items() if (e.view > views.OUTFLOW) == other]
        for other in (False, True)
    )
    if len(others) < _FEWEST_OTHERS or not apical:
        return None
    refusal = max(0.5, float(np.percentile(others, 99.5)))
    return min(float(min(apical)), refusal) / 2, refusal, (1 + refusal) / 2


def _tally(odds: Mapping[ViewExample, Array], levels: Levels) -> dict[str, Any]:
    """How many other views pass as apical; and for each apical clip, the log-odds of an outflow."""
    others = [p[: views.OUTFLOW + 1].sum() for e, p in odds.items() if e.view > views.OUTFLOW]
    apical = [
        {
            "view": list(views.VIEW_CLASSES)[example.view],
            "passed": bool(p[: views.OUTFLOW + 1].sum() >= levels.apical[1]),
            "outflow": round(float(np.log(p[views.OUTFLOW] / p[: views.OUTFLOW].sum())), 1),
        }
        for example, p in odds.items()
        if example.view <= views.OUTFLOW
    ]
    passed = sum(bool(each >= levels.apical[1]) for each in others)
    return {"others": len(others), "others_passed": passed, "apical": apical}
