"""The training loop: seeded, resumable, on a CPU, a GPU or several of either."""

import json
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader

from apical.core.errors import ApicalError
from apical.training.checkpoint import CHECKPOINT, load_checkpoint, load_network, save_checkpoint
from apical.training.encoders import PRETRAINED
from apical.training.examples import Example
from apical.training.losses import fold_unknown, total_loss
from apical.training.network import OSA
from apical.training.recipe import Recipe
from apical.training.sampling import Batch, Sampler
from apical.training.sharing import shared
from apical.training.snapshots import save_snapshot

_CHECKPOINT_EVERY_S = 60


class Trainer:
    """One process's share of a run."""

    def __init__(self, recipe: Recipe, folder: Path, data_id: str, device: torch.device) -> None:
        self.recipe, self.folder, self.device = recipe, folder, device
        self.rank = distributed.get_rank() if distributed.is_initialized() else 0
        self.network_share = 0.0
        """The share of the last `fit` that went to the network, and not to making batches."""
        # Blending comes after the last step, so a finished run can be blended anew.
        self._identity = json.dumps(
            {**asdict(replace(recipe, blend_with=None, blend=0)), "data": data_id}
        )
        torch.manual_seed(recipe.seed)
        self.network = self._placed(_starting_network(recipe))
        self.average = self._placed(OSA(recipe.architecture, recipe.preprocessing)).eval()
        self.average.load_state_dict(self.network.state_dict())
        self._teacher = self._placed(load_network(recipe.teacher)) if recipe.teacher else None
        parameters = list(self.network.parameters())
        groups: list[dict[str, Any]] = [
            {"params": [each for each in parameters if each.ndim in (2, 4)]},
            {"params": [each for each in parameters if each.ndim not in (2, 4)], "weight_decay": 0},
        ]
        self.optimiser = torch.optim.AdamW(
            groups, betas=(0.9, 0.98), weight_decay=recipe.weight_decay, fused=True
        )
        self._parts = {"network": self.network, "average": self.average}
        self.step = 0
        if (folder / CHECKPOINT).exists():
            self.step = load_checkpoint(folder, self._identity, self._parts, self.optimiser)

    def fit(
        self,
        examples: Sequence[Example],
        *,
        workers: int = 0,
        snapshots: bool = False,
        progress: Callable[[int, float], None] | None = None,
    ) -> None:
        """Train to the recipe's last step, telling `progress` each step's number and loss."""
        recipe = self.recipe
        seed = (recipe.seed, self.rank)
        sampler = Sampler(
            examples,
            recipe.preprocessing,
            recipe.frames_per_batch,
            seed,
            recipe.degraded_share,
            recipe.degraded_extent,
        )
        steps = range(self.step, recipe.steps)
        batches = _batches(sampler, steps, workers, self.folder)
        model: nn.Module = self.network.train()
        if distributed.is_initialized():
            model = nn.parallel.DistributedDataParallel(model)
        if recipe.start_from:
            _freeze_normalisation(self.network)
        started = saved = time.perf_counter()
        in_network = 0.0
        for batch, warm_up in batches:
            before = time.perf_counter()
            loss = self._learn(model, Batch(*(part.to(self.device) for part in batch)), warm_up)
            in_network += time.perf_counter() - before
            self.network_share = in_network / (time.perf_counter() - started)
            if self.rank:
                continue
            last = self.step == recipe.steps
            if last or time.perf_counter() - saved > _CHECKPOINT_EVERY_S:
                self.save()
                saved = time.perf_counter()
            if snapshots and (last or self.step.bit_count() == 1):
                save_snapshot(self.average, sampler, self.folder / f"step-{self.step:06d}.png")
            if progress:
                progress(self.step, loss)

    def save(self) -> None:
        """Write the checkpoint that a later run resumes from."""
        save_checkpoint(self.folder, self._identity, self.step, self._parts, self.optimiser)

    def _learn(self, model: nn.Module, batch: Batch[Tensor], warm_up: Tensor) -> float:
        recipe = self.recipe
        for group in self.optimiser.param_groups:
            group["lr"] = recipe.learning_rate * _schedule(self.step, recipe.steps)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=_has_bfloat16(self.device)):
            prediction = model(batch.images, warm_up)
            batch = self._taught(batch, warm_up)
        loss = total_loss(prediction, batch, recipe.loss)
        if not torch.isfinite(loss):
            raise ApicalError(
                f"the loss is not finite at step {self.step}; lower the learning rate"
            )
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, foreach=True)
        self.optimiser.step()
        self.step += 1
        self._update_average()
        return loss.item()

    @torch.no_grad()
    def _taught(self, batch: Batch[Tensor], warm_up: Tensor) -> Batch[Tensor]:
        if self._teacher is None:
            return batch
        taught = self._teacher(batch.images, warm_up).logits.float().softmax(1)
        taught = fold_unknown(taught, batch.known.flatten(0, 1))
        return batch._replace(targets=(batch.targets + taught.reshape(batch.targets.shape)) / 2)

    @torch.no_grad()
    def _update_average(self) -> None:
        share = 1 / max(1.0, self.recipe.averaging * self.step)
        for name in ("parameters", "buffers"):
            pairs = zip(getattr(self.average, name)(), getattr(self.network, name)(), strict=True)
            for mean, current in pairs:
                if mean.is_floating_point():
                    mean.lerp_(current, share)

    def _placed(self, network: OSA) -> OSA:
        return network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]


@contextmanager
def training_device(name: str) -> Iterator[torch.device]:
    """The device for `auto`, `cpu` or `cuda`; under torchrun, also this process's group."""
    if name == "cuda" and not torch.cuda.is_available():
        raise ApicalError(
            "PyTorch finds no CUDA device; install its CUDA build or use --device cpu"
        )
    cuda = name != "cpu" and torch.cuda.is_available()
    device = (
        torch.device("cuda", int(os.getenv("LOCAL_RANK", "0"))) if cuda else torch.device("cpu")
    )
    if cuda:
        torch.cuda.set_device(device)
    if distributed.is_torchelastic_launched():
        distributed.init_process_group("nccl" if cuda else "gloo")
    try:
        yield device
    finally:
        if distributed.is_initialized():
            distributed.destroy_process_group()


def _batches(sampler: Any, steps: range, workers: int, folder: Path) -> Iterator[Any]:
    """Each step's batch. Workers are fresh interpreters, which share one copy of the examples."""
    with shared(sampler, folder) if workers else nullcontext(sampler) as source:
        yield from DataLoader(
            source,
            batch_size=None,
            sampler=steps,
            num_workers=workers,
            multiprocessing_context="spawn" if workers else None,
        )


def _starting_network(recipe: Recipe) -> OSA:
    network = OSA(recipe.architecture, recipe.preprocessing)
    if recipe.start_from:
        start = load_network(recipe.start_from)
        # Only these switches leave the other weights' shapes as they are.
        switches = {name: getattr(recipe.architecture, name) for name in ("visibility", "state")}
        if (replace(start.architecture, **switches, osu=recipe.architecture.osu)) != (
            recipe.architecture
        ):
            raise ApicalError("a fine-tuned model keeps its shape; leave its architecture alone")
        network.load_state_dict(start.state_dict(), strict=False)
        return network
    if recipe.pretrained:
        from huggingface_hub import hf_hub_download

        if recipe.architecture.encoder not in PRETRAINED:
            raise ApicalError(f"pretrained weights exist for {' and '.join(PRETRAINED)} only")
        weights = hf_hub_download(PRETRAINED[recipe.architecture.encoder], "model.safetensors")
        network.encoder.load_imagenet(load_file(weights))
    return network


def _freeze_normalisation(network: OSA) -> None:
    """Stop the batch normalisation layers from updating their statistics.

    A few clips would overwrite what was learned from hundreds of patients.
    """
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.eval()


def _schedule(step: int, steps: int) -> float:
    """A short linear warm-up, then cosine decay."""
    return min(1.0, (step + 1) / min(200, steps / 10)) * (1 + math.cos(math.pi * step / steps)) / 2


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
