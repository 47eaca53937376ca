"""Weights and optimiser state on disk, as safetensors: nothing is pickled."""

import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from apical.core.atomic import write_bytes
from apical.core.errors import ApicalError
from apical.observe.ventricle.card import WEIGHTS, read_card
from apical.training.network import OSA, Architecture

CHECKPOINT = "checkpoint.safetensors"


def save_checkpoint(
    folder: Path,
    identity: str,
    step: int,
    parts: Mapping[str, nn.Module],
    optimiser: torch.optim.Optimizer,
) -> None:
    """Save a run, with the recipe and data that `identity` describes."""
    states = {name: part.state_dict() for name, part in parts.items()}
    states |= {str(index): state for index, state in optimiser.state_dict()["state"].items()}
    tensors = {
        f"{name}/{key}": value.cpu().contiguous()
        for name, state in states.items()
        for key, value in state.items()
    }
    write_bytes(folder / CHECKPOINT, save(tensors, {"identity": identity, "step": str(step)}))


def load_checkpoint(
    folder: Path, identity: str, parts: Mapping[str, nn.Module], optimiser: torch.optim.Optimizer
) -> int:
    """Restore a run and return the number of steps that it has done."""
    with safe_open(folder / CHECKPOINT, "pt") as stored:
        metadata = stored.metadata()
    then, now = json.loads(metadata["identity"]), json.loads(identity)
    changed = [key for key in now if then.get(key) != now[key]]
    if changed:
        raise ApicalError(
            f"the output folder holds a run that differs in {', '.join(changed)}; "
            "repeat its command to resume it, or choose another folder"
        )
    states: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for name, tensor in load_file(folder / CHECKPOINT).items():
        owner, key = name.split("/")
        states[owner][key] = tensor
    for name, part in parts.items():
        part.load_state_dict(states.pop(name))
    parameters = [each for group in optimiser.param_groups for each in group["params"]]
    # The fused optimiser needs each moment in its parameter's memory layout.
    moments = {
        int(index): {
            key: torch.empty_like(parameters[int(index)]).copy_(value) if value.ndim else value
            for key, value in state.items()
        }
        for index, state in states.items()
    }
    optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
    return int(metadata["step"])


def load_network(model: str | Path | None = None) -> OSA:
    """A model folder's network in PyTorch, ready to run; by default the bundled one."""
    card = read_card(model)
    network = OSA(Architecture.from_stored(card.architecture), card.preprocessing)
    network.load_state_dict(load_file(card.folder / WEIGHTS))
    return network.eval()
