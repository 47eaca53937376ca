"""A model's networks in ONNX Runtime."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import onnxruntime

from apical.core.arrays import Array
from apical.core.errors import ApicalError
from apical.observe.ventricle.card import Card, Graph, read_card

WARM_UP_FRAMES = 8
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


class Output(NamedTuple):
    """The graph's outputs for one chunk of frames."""

    scores: Array
    confidence: Array
    pose: Array
    """Log-probabilities of four-chamber, two-chamber and neither; then a logit for mirrored."""
    state: Array
    hidden: Array | None
    """How far a wall would be hidden, on a coarse grid, if the model can tell."""


class Model:
    """A checked model, ready to run."""

    def __init__(self, card: Card, device: str, threads: int) -> None:
        self.card = card
        self._segmenter = _session(card.segmenter, device, threads)
        self._views = _session(card.views, device, threads)

    def run(self, images: Array, state: Array | None = None) -> Output:
        """Segment a chunk of prepared images, going on from the last chunk's state.

        With no state, the first frames are played backwards into a fresh one, so that they have a
        past like all later frames.
        """
        order = np.arange(len(images))
        feed = {"images": images, "order": order, "state": state}
        if state is None:
            feed = {"images": images, "order": np.r_[order[:WARM_UP_FRAMES][::-1], order]}
        names = [output.name for output in self._segmenter.get_outputs()]
        out = dict(zip(names, self._segmenter.run(None, feed), strict=True))
        parts = (out[name] for name in ("scores", "confidence", "pose", "last_state"))
        return Output._make([*parts, out.get("hidden")])

    def name_views(self, wide: Array, close: Array) -> Array:
        """(frame, class): log-probabilities of `VIEW_CLASSES`, averaged over the two looks."""
        (both,) = self._views.run(None, {"images": np.concatenate([wide, close])})
        return np.asarray((both[: len(wide), 0] + both[len(wide) :, 1]) / 2)


def load_model(model: str | Path | None = None, device: str = "cpu") -> Model:
    """A model folder, or the bundled model, on as many threads as OpenCV is allowed."""
    card = read_card(model)
    return _cached_model(card.folder, card.identity, device, cv2.getNumThreads())


def execution_provider(device: str) -> str:
    """ONNX Runtime's name for `cpu` or `cuda`, if it is installed."""
    if device not in _PROVIDERS:
        raise ApicalError(f"expected the device cpu or cuda, found {device!r}")
    if _PROVIDERS[device] not in onnxruntime.get_available_providers():
        raise ApicalError(
            "this ONNX Runtime has no CUDA provider; replace the onnxruntime package with "
            "onnxruntime-gpu, or use the device cpu"
        )
    return _PROVIDERS[device]


def _session(graph: Graph, device: str, threads: int) -> onnxruntime.InferenceSession:
    content = graph.path.read_bytes() if graph.path.exists() else b""
    if hashlib.sha256(content).hexdigest() != graph.sha256:
        raise ApicalError(
            f"{graph.path.name} does not match its checksum; copy or install the model again"
        )
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Between chunks the cores are needed for resampling.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    provider = execution_provider(device)
    session = onnxruntime.InferenceSession(content, options, providers=[provider])
    if provider not in session.get_providers():
        raise ApicalError("ONNX Runtime could not start CUDA; check the driver and cuDNN")
    return session


@lru_cache(maxsize=2)
def _cached_model(folder: Path, _identity: str, device: str, threads: int) -> Model:
    return Model(read_card(folder), device, threads)
