"""The baseline networks, with random weights, in ONNX Runtime at float32 and batch 4."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

BATCH = 4


class Network:
    """A graph under construction. Batch normalisation is left out, as a runtime folds it away."""

    def __init__(self, channels: int, side: int) -> None:
        self.input_shape, self.parameters = (BATCH, channels, side, side), 0
        self.widths = {"x": channels}
        self._nodes: list[Any] = []
        self._weights: list[Any] = []

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        """Add a node, and return its output."""
        name = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        self.widths[name] = sum(self.widths[x] for x in inputs[: None if kind == "Concat" else 1])
        return name

    def conv(
        self,
        x: str,
        width: int,
        kernel: int = 3,
        *,
        stride: int = 1,
        gap: int = 1,
        relu: bool = True,
    ) -> str:
        """A convolution whose taps lie `gap` apart."""
        shape = (width, self.widths[x], kernel, kernel)
        weights = np.random.default_rng(0).standard_normal(shape) / np.prod(shape[1:]) ** 0.5
        self.parameters += weights.size + width
        layout = {
            "strides": [stride] * 2,
            "dilations": [gap] * 2,
            "pads": [gap * (kernel // 2)] * 4,
        }
        y = self.op("Conv", x, self._constant(weights), self._constant(np.zeros(width)), **layout)
        self.widths[y] = width
        return self.op("Relu", y) if relu else y

    def enlarged(self, x: str, factor: int, mode: str = "nearest") -> str:
        """Upsampling."""
        return self.op("Resize", x, "", self._constant([1, 1, factor, factor]), mode=mode)

    def runner(self, threads: int) -> Callable[[], object]:
        """A function that runs one batch."""
        source = helper.make_tensor_value_info("x", TensorProto.FLOAT, self.input_shape)
        result = helper.make_tensor_value_info(self._nodes[-1].output[0], TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "baseline", [source], [result], self._weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        images = np.random.default_rng(0).random(self.input_shape, np.float32)
        return lambda: session.run(None, {"x": images})

    def _constant(self, values: Any) -> str:
        name = f"constant{len(self._weights)}"
        self._weights.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name


def light_unet() -> Network:
    """CAMUS's "U-Net 1": 1.98 M parameters at 256x256."""
    net, x, skips = Network(1, 256), "x", list[str]()
    for width in (32, 32, 64, 128, 128, 128):
        x = net.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]) if skips else x
        skips.append(x := net.conv(net.conv(x, width), width))
    for width, skip in zip((128, 128, 64, 32, 16), skips[-2::-1], strict=True):
        x = net.conv(net.conv(net.op("Concat", net.enlarged(x, 2), skip, axis=1), width), width)
    net.conv(x, 4, 1, relu=False)
    return net


def echonet_segmenter() -> Network:
    """DeepLabV3 on ResNet-50 at output stride 8: 39.6 M parameters at 112x112."""
    net = Network(3, 112)
    x = net.conv("x", 64, 7, stride=2)
    x = net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width, blocks, stride, gap in (
        (64, 3, 1, 1),
        (128, 4, 2, 1),
        (256, 6, 1, 2),
        (512, 3, 1, 4),
    ):
        for block in range(blocks):
            step, spread = (1, gap) if block else (stride, max(1, gap // 2))
            y = net.conv(net.conv(x, width, 1), width, stride=step, gap=spread)
            x = x if block else net.conv(x, 4 * width, 1, stride=step, relu=False)
            x = net.op("Relu", net.op("Add", net.conv(y, 4 * width, 1, relu=False), x))
    pooled = net.enlarged(net.conv(net.op("GlobalAveragePool", x), 256, 1), 14)
    branches = [net.conv(x, 256, 1), *(net.conv(x, 256, gap=gap) for gap in (12, 24, 36)), pooled]
    x = net.conv(net.conv(net.op("Concat", *branches, axis=1), 256, 1), 256)
    net.enlarged(net.conv(x, 1, 1, relu=False), 8, "linear")
    return net
