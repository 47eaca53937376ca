"""Train the screen's two networks, and export them for ONNX Runtime."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir
import torch
from numpy.random import Generator
from safetensors.torch import load_file, save_file
from torch.nn import functional

from apical.core.arrays import Array
from apical.training.export import quantised, traced, without_paths
from apical.training.screen.fonts import font_families, text_lines
from apical.training.screen.network import Marker, fan_network, ink_network
from apical.training.screen.patches import ink_example
from apical.training.screen.screens import fan_example
from apical.training.screen.tissue import Tissue, tissue_groups

type Example = tuple[Array, Array, Array]
type Progress = Callable[[str, int, int], None]

_POOL, _LINES = 1024, 8000


@dataclass(frozen=True)
class Lesson:
    """How one network is trained."""

    network: Callable[[], Marker]
    example: Callable[[Tissue, list[Array], Generator], Example]
    batch: int
    fresh: int
    """The new examples in each batch. The rest are used again, since making them is slow."""
    hard: int = 0
    """The most examples in each batch that the network once got wrong."""


LESSONS = {
    "fan": Lesson(fan_network, fan_example, batch=16, fresh=4),
    "ink": Lesson(ink_network, ink_example, batch=32, fresh=16, hard=4),
}


def train_screen(
    dataset: Path,
    fonts: Path,
    out: Path,
    names: Sequence[str],
    *,
    table: Path | None,
    clips: Sequence[Path],
    steps: int,
    seed: int,
    progress: Progress,
) -> None:
    """Train some of `LESSONS` on a data set's training patients, and on any other clips."""
    families = font_families(fonts)
    groups = tissue_groups(dataset, table, clips)
    lines = text_lines(families, min(_LINES, 16 * steps), np.random.default_rng(seed))
    for name in names:
        train_network(name, groups, lines, out, steps=steps, seed=seed, progress=progress)


def train_network(
    name: str,
    groups: Sequence[Sequence[Tissue]],
    lines: list[Array],
    out: Path,
    *,
    steps: int,
    seed: int = 0,
    rate: float = 4e-3,
    progress: Progress = lambda *_: None,
) -> list[float]:
    """Train one of `LESSONS`, from the weights in `out` if it has any, and return each step's loss.

    Each of `groups` is drawn from equally often, so that one large source does not drown the rest.
    """
    lesson, weights = LESSONS[name], out / f"{name}.safetensors"
    torch.manual_seed(seed)
    network = lesson.network()
    if weights.exists():
        network.load_state_dict(load_file(weights))
    network.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.02, fused=True)
    supply, losses = _Supply(lesson, groups, lines, np.random.default_rng(seed)), []
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 50, 1, 2 * (1 - step / steps))
        batch = supply.batch()
        images, labels, counted = (
            torch.from_numpy(np.stack(each)) for each in zip(*batch, strict=True)
        )
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            logits = network(images)
        loss = functional.binary_cross_entropy_with_logits(logits.float(), labels, counted.float())
        if lesson.hard:
            # Tissue that is taken for lettering is rare, and is what most needs teaching.
            mistaken = (logits[:, 0] > 0).flatten(1).any(1) & ~labels[:, 0].flatten(1).any(1)
            supply.hard += compress(batch[: lesson.fresh], mistaken.tolist())
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        losses.append(loss.item())
        progress(f"Training the {name} network", step + 1, steps)
    out.mkdir(parents=True, exist_ok=True)
    save_file({key: each.contiguous() for key, each in network.state_dict().items()}, weights)
    _export(network, [supply.batch() for _ in range(16)], out / f"{name}.onnx")
    return losses


@dataclass
class _Supply:
    """Batches of new examples, of recent ones in a mirror, and of those that were got wrong."""

    lesson: Lesson
    groups: Sequence[Sequence[Tissue]]
    lines: list[Array]
    rng: Generator
    recent: deque[Example] = field(default_factory=lambda: deque(maxlen=_POOL))
    hard: deque[Example] = field(default_factory=lambda: deque(maxlen=_POOL))

    def batch(self) -> list[Example]:
        lesson = self.lesson
        tissues = (self._one_of(self._one_of(self.groups)) for _ in range(lesson.fresh))
        batch = [lesson.example(tissue, self.lines, self.rng) for tissue in tissues]
        self.recent += batch
        for at in range(lesson.batch - lesson.fresh):
            is_hard = at < min(lesson.hard, len(self.hard) // 50)
            image, labels, counted = self._one_of(self.hard if is_hard else self.recent)
            across = -1 if not is_hard or self.rng.random() < 0.5 else 1
            batch.append((image[:, ::across], labels[..., ::across], counted[..., ::across]))
        return batch

    def _one_of[T](self, things: Sequence[T]) -> T:
        return things[int(self.rng.integers(len(things)))]


def _export(network: Marker, batches: list[list[Example]], path: Path) -> None:
    """Write the network with 8-bit arithmetic, which is nearly twice as quick."""
    feeds = [{"images": np.stack([image for image, *_ in batch])} for batch in batches]
    example = {"images": torch.from_numpy(feeds[0]["images"][:2])}
    any_size = dict.fromkeys(range(3), torch.export.Dim.DYNAMIC)
    model = traced(network, example, ["logits"], dynamic_shapes=[any_size])
    onnx.save(without_paths(ir.from_proto(quantised(model, feeds))), path)
