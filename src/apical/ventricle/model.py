"""The OSA graph in an ONNX Runtime session."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import onnxruntime

from apical.core.arrays import Array
from apical.core.errors import ApicalError
from apical.ventricle.card import GRAPH, Card, read_card

WARM_UP_FRAMES = 8
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


class Output(NamedTuple):
    """The graph's outputs for one chunk of frames."""

    scores: Array
    confidence: Array
    pose: Array
    """Log-probabilities of four-chamber, two-chamber and neither; then a logit for mirrored."""
    state: Array


class Model:
    """A checked model, ready to run."""

    def __init__(self, card: Card, device: str, threads: int) -> None:
        self.card = card
        graph = (card.folder / GRAPH).read_bytes() if (card.folder / GRAPH).exists() else b""
        if hashlib.sha256(graph).hexdigest() != card.sha256:
            raise ApicalError(
                f"{GRAPH} does not match its checksum; copy or install the model again"
            )
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Between chunks the cores are needed for resampling.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        provider = execution_provider(device)
        self._session = onnxruntime.InferenceSession(graph, options, providers=[provider])
        if provider not in self._session.get_providers():
            raise ApicalError("ONNX Runtime could not start CUDA; check the driver and cuDNN")

    def run(self, images: Array, state: Array | None = None) -> Output:
        """Segment a chunk of prepared images, going on from the last chunk's state.

        With no state, the first frames are played backwards into a fresh one, so that they have a
        past like all later frames.
        """
        order = np.arange(len(images))
        feed = {"images": images, "order": order, "state": state}
        if state is None:
            feed = {"images": images, "order": np.r_[order[:WARM_UP_FRAMES][::-1], order]}
        return Output(*self._session.run(None, feed))


def load_model(model: str | Path | None = None, device: str = "cpu") -> Model:
    """A model folder, or the bundled model, on as many threads as OpenCV is allowed."""
    card = read_card(model)
    return _cached_model(card.folder, card.sha256, device, cv2.getNumThreads())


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


@lru_cache(maxsize=2)
def _cached_model(folder: Path, _sha256: str, device: str, threads: int) -> Model:
    return Model(read_card(folder), device, threads)
