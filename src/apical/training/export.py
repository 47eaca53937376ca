"""Write a trained network as a model folder, with its recurrence inside one ONNX graph."""

import hashlib
import json
import logging
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir
import torch
from onnxruntime import quantization
from safetensors.torch import save
from torch import Tensor, nn

from apical.cine.scores import SCORE_STEPS
from apical.core.arrays import Array
from apical.core.atomic import write_bytes, write_json
from apical.core.labels import CAVITY
from apical.observe.ventricle.card import CARD, FORMAT_VERSION, GRAPH, VIEW_GRAPH, WEIGHTS
from apical.training.network import OSA
from apical.training.view_network import ViewNetwork

_OPSET = 18
_QUANTISED = ("network.encoder", "network.merges", "network.deepest", "network.head")
"""The heavy convolutions. The state and what feeds it stay in floating point."""


class _Frames(nn.Module):
    """The network with its recurrence cut out: states come in, and updates go out."""

    def __init__(self, network: OSA) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor, states: Tensor) -> tuple[Tensor, ...]:
        encoded = self.network.encode(images)
        logits, hidden = self.network.decode(
            encoded.skips, encoded.features, encoded.queries, states
        )
        shifted = logits - logits.amax(1, keepdim=True)
        odds = shifted.exp()
        cavity = odds[:, CAVITY] / odds.sum(1)
        chosen = (cavity > 0.5).float()
        confidence = 2 * (cavity * chosen).sum((1, 2)) / ((cavity + chosen).sum((1, 2)) + 1)
        scores = (shifted * SCORE_STEPS + 255.5).clamp(min=0).to(torch.uint8)
        pose = torch.cat([encoded.pose[:, :3].log_softmax(1), encoded.pose[:, 3:]], 1)
        maps = () if hidden is None else (hidden.sigmoid(),)
        return scores, confidence, pose, encoded.keep, encoded.write, *maps


class _Step(nn.Module):
    def __init__(self, network: OSA) -> None:
        super().__init__()
        self.step = network.step

    def forward(self, state: Tensor, keep: Tensor, write: Tensor) -> tuple[Tensor, Tensor]:
        updated = self.step(state, keep, write)
        return updated, updated.clone()


class _Views(nn.Module):
    """Holds the view network as `network`, the name by which layers are chosen for int8."""

    def __init__(self, network: ViewNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        return self.network.classify(self.network.features(images))


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Iterable[dict[str, Array]]) -> None:
        self._inputs = iter(inputs)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._inputs, None)


@torch.no_grad()
def _with_states(network: OSA, images: Array) -> dict[str, Array]:
    """Images, each with a state that has seen it a few times."""
    encoded = network.encode(torch.from_numpy(images))
    states = network.initial_state.expand(len(images), -1, -1)
    for _ in range(4):
        states = network.step(states, encoded.keep, encoded.write)
    return {"images": images, "states": states.numpy()}


def export_model(
    network: OSA,
    folder: Path,
    training: Mapping[str, Any],
    calibration: Iterable[Array] | None = None,
) -> None:
    """Write the graph, the weights and the card. Batches of `calibration` images make it int8."""
    stored = {
        key: (value.half() if value.ndim == 4 else value).cpu().contiguous()
        for key, value in network.state_dict().items()
    }
    # The graph is made from the stored weights, so that the two files hold one model.
    network = deepcopy(network).cpu().eval()
    network.load_state_dict(stored)
    graph = _graph(network, calibration).SerializeToString()
    folder.mkdir(parents=True, exist_ok=True)
    write_bytes(folder / WEIGHTS, save(stored))
    write_bytes(folder / GRAPH, graph)
    card = {
        "format_version": FORMAT_VERSION,
        "sha256": hashlib.sha256(graph).hexdigest(),
        "precision": "float32" if calibration is None else "int8",
        "parameters": sum(each.numel() for each in network.parameters()),
        "preprocessing": asdict(network.preprocessing),
        "architecture": asdict(network.architecture),
        "training": training,
    }
    write_json(folder / CARD, card)


def export_views(
    network: ViewNetwork, folder: Path, record: Mapping[str, Any], calibration: Array
) -> None:
    """Add a view network to a model folder, in int8 as the `calibration` images set it."""
    images = {"images": torch.from_numpy(calibration[:3].copy())}
    graph = traced(
        _Views(network), images, ["views"], dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}]
    )
    batches = np.array_split(calibration, max(1, len(calibration) // 16))
    model = ir.from_proto(quantised(graph, ({"images": batch} for batch in batches)))
    content = without_paths(model).SerializeToString()
    write_bytes(folder / VIEW_GRAPH, content)
    update_card(folder, views={"sha256": hashlib.sha256(content).hexdigest(), **record})


def update_card(folder: Path, **parts: Any) -> None:
    """Replace some parts of a model's card."""
    stored = json.loads((folder / CARD).read_bytes())
    write_json(folder / CARD, stored | parts | {"format_version": FORMAT_VERSION})


def without_paths(model: ir.Model) -> onnx.ModelProto:
    """The model without the exporter's notes, whose stack traces hold this computer's paths."""
    ir.passes.common.ClearMetadataAndDocStringPass()(model)
    return ir.to_proto(model)


def _graph(network: OSA, calibration: Iterable[Array] | None) -> onnx.ModelProto:
    size = (network.preprocessing.rows, network.preprocessing.cols)
    state = network.initial_state
    frames = traced(
        _Frames(network),
        {"images": torch.zeros(3, *size, dtype=torch.uint8), "states": state.repeat(3, 1, 1)},
        [
            "scores",
            "confidence",
            "pose",
            "keep",
            "write",
            *["hidden"] * (network.hidden is not None),
        ],
        dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}] * 2,
    )
    if calibration is not None:
        frames = quantised(frames, (_with_states(network, images) for images in calibration))
    inputs = {"state": state, "keep": torch.eye(state.shape[1]), "write": state.clone()}
    step = traced(_Step(network), inputs, ["next", "seen"])
    body = ir.from_proto(onnx.compose.add_prefix(step, "step_")).graph
    model = ir.from_proto(frames)
    _close_loop(model.graph, body, state.numpy())
    return without_paths(model)


def _close_loop(graph: ir.Graph, step: ir.Graph, initial_state: Array) -> None:
    """Feed the updates, in the order asked for, through a Scan and back in as the states."""
    tape = ir.tape.Tape(graph)
    order = ir.val("order", ir.DataType.INT64, ["steps"])
    state = ir.val("state", ir.DataType.FLOAT, initial_state.shape)
    state.const_value = ir.tensor(initial_state, name="state")
    graph.register_initializer(state)
    updates = [tape.op("Gather", [graph.outputs.pop(3), order]) for _ in range(2)]
    scan: dict[str, Any] = {"body": step, "num_scan_inputs": 2}
    last, history = tape.op_multi_out("Scan", [state, *updates], scan, num_outputs=2)
    count = tape.op("Shape", [graph.inputs[0]], {"end": 1})
    steps = tape.op("Shape", [order])
    own = tape.op("Slice", [history, tape.op("Sub", [steps, count]), steps])
    states = graph.inputs.pop()
    for user, index in list(states.uses()):
        # The exporter may count the frames on the states, which now depend on that count.
        user.replace_input_with(index, graph.inputs[0] if user.op_type == "Shape" else own)
    graph.inputs.extend([order, state])
    last.name, last.type, last.shape = "last_state", state.type, state.shape
    graph.outputs.append(last)
    graph.sort()


def traced(
    module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], **options: Any
) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            opset_version=_OPSET,
            verbose=False,
            **options,
        )
    assert program is not None
    return program.model_proto


def quantised(model: onnx.ModelProto, inputs: Iterable[dict[str, Array]]) -> onnx.ModelProto:
    heavy = [
        node.name
        for node in model.graph.node
        for note in node.metadata_props
        if note.key == "namespace" and any(scope in note.value for scope in _QUANTISED)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "float.onnx"), Path(scratch, "int8.onnx")
        onnx.save(model, source)
        logging.disable(logging.WARNING)
        try:
            # Seven-bit weights cannot overflow on processors without VNNI.
            quantization.quantize_static(
                source,
                target,
                _Calibration(inputs),
                per_channel=True,
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_quantize=heavy,
                extra_options={"CalibMovingAverage": True},
            )
        finally:
            logging.disable(logging.NOTSET)
        return onnx.load(target)
