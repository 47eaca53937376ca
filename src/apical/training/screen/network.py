"""A small U-Net, of which one marks the fan and another marks ink."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Marker(nn.Module):
    """From uint8 (image, row, column, channel) to logits (image, 2, row, column).

    The output has `detail` points for every four pixels of a side. Each of `widths` is the number
    of channels at half the resolution of the one before.
    """

    def __init__(self, channels: int, widths: tuple[int, ...], detail: int) -> None:
        super().__init__()
        self.stem = _layer(channels, widths[0], 4, 2)
        self.down = nn.ModuleList(
            nn.Sequential(_layer(fine, coarse, 4, 2), _layer(coarse, coarse))
            for fine, coarse in pairwise(widths)
        )
        pairs = list(pairwise(widths[1:]))[::-1]
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairs)
        self.up = nn.ModuleList(_layer(fine, fine) for fine, _ in pairs)
        self.head = nn.Sequential(nn.Conv2d(widths[1], 2 * detail**2, 1), nn.PixelShuffle(detail))

    def forward(self, images: Tensor) -> Tensor:
        features = self.stem(images.permute(0, 3, 1, 2).to(torch.float32) / 64 - 2)
        levels = []
        for stage in self.down:
            levels.append(features := stage(features))
        for narrow, up, skipped in zip(self.narrow, self.up, levels[-2::-1], strict=True):
            features = up(skipped + functional.interpolate(narrow(features), scale_factor=2.0))
        return self.head(features)


def fan_network() -> Marker:
    """Sees a whole screen. Marks the fans, and their middles, by which they are counted."""
    return Marker(4, (16, 16, 32, 48, 64), detail=2)


def ink_network() -> Marker:
    """Sees about a hundred pixels. Marks lettering, and other marks."""
    return Marker(6, (16, 32, 48, 64), detail=1)
