"""Image encoders. Each gives features at strides 4, 8, 16 and 32."""

import torch.nn.functional as F
from torch import Tensor, nn

from apical.core.errors import ApicalError

PRETRAINED = {
    "resnet-slim": "timm/resnet18.a1_in1k",
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
}
_RESNETS = {
    "resnet-slim": ((64, 128, 256, 192), (1, 1, 1, 1)),
    "resnet18": ((64, 128, 256, 512), (2, 2, 2, 2)),
    "resnet50": ((256, 512, 1024, 2048), (3, 4, 6, 3)),
}
"""Each stage's width and number of blocks."""


def conv_bn(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Convolution and batch normalisation."""
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def conv_bn_relu(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Convolution, batch normalisation and ReLU."""
    return conv_bn(inputs, outputs, kernel, stride).append(nn.ReLU(inplace=True))


class Residual(nn.Module):
    """A ResNet block: two 3x3 convolutions, or the 1-3-1 bottleneck."""

    def __init__(
        self, inputs: int, outputs: int, stride: int = 1, *, bottleneck: bool = False
    ) -> None:
        super().__init__()
        inner = outputs // 4
        layers = (
            [conv_bn_relu(inputs, inner, 1), conv_bn_relu(inner, inner, 3, stride)]
            if bottleneck
            else [conv_bn_relu(inputs, outputs, 3, stride)]
        )
        last = conv_bn(inner, outputs, 1) if bottleneck else conv_bn(outputs, outputs)
        self.body = nn.Sequential(*layers, last)
        same = inputs == outputs and stride == 1
        self.downsample = nn.Identity() if same else conv_bn(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.body(x) + self.downsample(x))


class Encoder(nn.Module):
    """`compact`, sized for a CPU, or `resnet18` or `resnet50`."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        if name == "compact":
            self.widths = [32, 64, 128, 192]
            self.stem = conv_bn_relu(1, 16, 5, 2)
            stages = [
                nn.Sequential(conv_bn_relu(inputs, width, 3, 2), Residual(width, width))
                for inputs, width in zip([16, *self.widths], self.widths, strict=False)
            ]
        elif name not in _RESNETS:
            raise ApicalError(
                f"expected the encoder compact, {', '.join(_RESNETS)}; found {name!r}"
            )
        else:
            deep = name == "resnet50"
            widths, depths = _RESNETS[name]
            self.widths = list(widths)
            self.stem = conv_bn_relu(1, 64, 7, 2).append(nn.MaxPool2d(3, 2, 1))
            stages = [
                nn.Sequential(
                    Residual(inputs, width, stride, bottleneck=deep),
                    *(Residual(width, width, bottleneck=deep) for _ in range(depth - 1)),
                )
                for inputs, width, stride, depth in zip(
                    [64, *self.widths], self.widths, (1, 2, 2, 2), depths, strict=False
                )
            ]
        self.stages = nn.ModuleList(stages)

    def forward(self, images: Tensor) -> list[Tensor]:
        features = [self.stem(images)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return features[1:]

    def load_imagenet(self, weights: dict[str, Tensor]) -> None:
        """Take a ResNet's weights under their usual names; colour filters are summed to grey."""
        renamed = {}
        for key, value in weights.items():
            *path, layer, field = key.split(".")
            if layer == "fc":
                continue
            place = "0" if layer.startswith("conv") else "1"
            if not path:
                grey = value.sum(1, keepdim=True) if value.ndim == 4 else value
                renamed[f"stem.{place}.{field}"] = grey
                continue
            block = f"stages.{int(path[0][-1]) - 1}.{path[1]}"
            part = f"downsample.{layer}" if path[2:] else f"body.{int(layer[-1]) - 1}.{place}"
            renamed[f"{block}.{part}.{field}"] = value
        own = self.state_dict()
        stages = [
            f"stages.{level}" for level, width in enumerate(self.widths) if width.bit_count() == 1
        ]
        self.load_state_dict(
            own | {key: renamed[key] for key in own if key.startswith(("stem", *stages))}
        )
