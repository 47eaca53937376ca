"""The two small networks that read the screen, in ONNX Runtime.

They belong to Apical and not to a model folder, so any model's pictures are equally safe.
"""

from functools import cache
from pathlib import Path
from typing import Literal

import cv2
import onnxruntime

from apical.core.arrays import Array
from apical.core.errors import ApicalError

WEIGHTS = Path(__file__).parent / "weights"


def marked(network: Literal["fan", "ink"], images: Array) -> Array:
    """(image, 2, row, column): a network's logits for uint8 (image, row, column, channel)."""
    (logits,) = _session(WEIGHTS / f"{network}.onnx", cv2.getNumThreads()).run(
        None, {"images": images}
    )
    return logits


@cache
def _session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    if not path.is_file():
        raise ApicalError(f"{path.name} is missing from Apical's own files; install Apical again")
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
