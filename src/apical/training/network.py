"""The OSA network: encoder, key and value paths with APFE, state read-out and decoder."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from apical.cine.crop import Preprocessing
from apical.training.encoders import Encoder, conv_bn_relu
from apical.training.state import delta_rule, pool_positions, update_state

CLASSES = 4
STATE_STRIDE = 16
OUTPUT_STRIDE = 2
VISIBILITY_STRIDE = 8


@dataclass(frozen=True)
class Architecture:
    """The choices that fix a network's shape."""

    encoder: str = "compact"
    decoder_widths: tuple[int, ...] = (32, 64, 128, 192)
    key_channels: int = 32
    value_channels: int = 48
    apfe_kernel: int = 5
    apfe: bool = True
    osu: bool = True
    state: bool = True
    """Without it nothing is ever written to the state, so each frame is segmented alone."""
    visibility: bool = True
    """Whether the network also maps where the wall is hidden."""

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Architecture:
        """The shape that a model's card gives. Cards of format 1 know nothing of visibility."""
        stored = {"visibility": False} | stored
        return replace(cls(**stored), decoder_widths=tuple(stored["decoder_widths"]))


class Encoded(NamedTuple):
    """What the network takes from each frame alone. The first axis is the frame."""

    skips: list[Tensor]
    features: Tensor
    draft: Tensor
    queries: Tensor
    keep: Tensor
    write: Tensor
    pose: Tensor
    gates: Tensor


class Prediction(NamedTuple):
    """The network's output. The first axis is clips times frames."""

    logits: Tensor
    hidden: Tensor | None
    """Logits for the wall being hidden, on a coarse grid."""
    draft: Tensor
    """The coarse mask that went into the values."""
    pose: Tensor
    """Logits for four-chamber, two-chamber and neither; then one for being mirrored."""
    features: Tensor
    gates: Tensor
    """The logits of alpha and beta."""


class APFE(nn.Module):
    """Anatomical prior-aware feature enhancement.

    What is brighter than its surroundings (walls) and what is darker (blood) are filtered apart,
    and a gate mixes the two.
    """

    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__()
        self.local_mean = nn.AvgPool2d(kernel, 1, kernel // 2, count_include_pad=False)
        self.above = conv_bn_relu(channels, channels)
        self.below = conv_bn_relu(channels, channels)
        self.gate = nn.Conv2d(2 * channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        contrast = x - self.local_mean(x)
        above, below = self.above(F.relu(contrast)), self.below(F.relu(-contrast))
        gate = torch.sigmoid(self.gate(torch.cat([above, below], 1)))
        return below + gate * (above - below)


class Merge(nn.Module):
    """One decoder level: coarse features, doubled in size, join the encoder's."""

    def __init__(self, coarse: int, skip: int, outputs: int) -> None:
        super().__init__()
        self.narrow = conv_bn_relu(coarse, outputs, 1)
        self.lateral = conv_bn_relu(skip, outputs, 1)
        self.mix = conv_bn_relu(outputs, outputs)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        doubled = F.interpolate(self.narrow(coarse), scale_factor=2.0)
        return self.mix(doubled + self.lateral(skip))


class OSA(nn.Module):
    """Segments cavity, myocardium and atrium in a clip, with one matrix state as its memory."""

    initial_state: Tensor

    def __init__(self, architecture: Architecture, preprocessing: Preprocessing) -> None:
        super().__init__()
        self.architecture, self.preprocessing = architecture, preprocessing
        keys, values = architecture.key_channels, architecture.value_channels
        self.encoder = Encoder(architecture.encoder)
        skips, widths = self.encoder.widths, architecture.decoder_widths
        self.deepest = conv_bn_relu(skips[3], widths[3], 1)
        self.merges = nn.ModuleList(Merge(widths[i + 1], skips[i], widths[i]) for i in range(3))
        self.pose = nn.Linear(widths[3], 4)

        def path(inputs: int, channels: int) -> nn.Sequential:
            enhance = APFE(channels, architecture.apfe_kernel) if architecture.apfe else nn.ReLU()
            return nn.Sequential(nn.Conv2d(inputs, channels, 1), enhance)

        self.draft = nn.Conv2d(widths[2], CLASSES, 1)
        self.key_encoder = path(widths[2], keys).append(nn.Conv2d(keys, 2 * keys, 1))
        self.value_encoder = path(widths[2], values).append(nn.Conv2d(values, values, 1))
        self.mask_encoder = nn.Conv2d(CLASSES, widths[2], 1)
        self.places = nn.Parameter(_place_codes(keys, preprocessing).repeat(2, 1, 1))
        self.gates = nn.Linear(widths[3], 2)
        self.register_buffer("initial_state", nn.init.orthogonal_(torch.empty(values, keys)))
        self.read_out = conv_bn_relu(values, widths[2], 1)
        self.head = nn.Conv2d(widths[0], CLASSES * 4, 3, padding=1)
        self.hidden = None
        if architecture.visibility:
            self.hidden = nn.Sequential(
                nn.Conv2d(widths[1], 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 1, 3, padding=1)
            )

    def encode(self, images: Tensor) -> Encoded:
        """Everything that needs no state, for uint8 images of shape (frame, row, column)."""
        *skips, level2, level3 = self.encoder((images[:, None].float() - 96) / 64)
        deepest = self.deepest(level3)
        summary = deepest.mean((2, 3))
        features = self.merges[2](deepest, level2)
        draft = self.draft(features)
        addresses = self.key_encoder(features)
        values = self.value_encoder(features + self.mask_encoder(draft.softmax(1)))
        gates = self.gates(summary)
        with torch.autocast(images.device.type, enabled=False):
            keys, queries = (addresses.float() + self.places).flatten(2).chunk(2, 1)
            pooled = pool_positions(keys.softmax(1), F.normalize(values.float().flatten(2), dim=1))
            # With alpha over and beta under one half, an update keeps full rank, which the
            # projection could not restore.
            alpha, beta = (torch.sigmoid(gates.float()) / 2)[:, :, None, None].unbind(1)
            if not self.architecture.state:
                alpha, beta = 0 * alpha + 0.5, 0 * beta
            keep, write = delta_rule(*pooled, alpha + 0.5, beta)
        pose = self.pose(summary)
        return Encoded(skips, features, draft, queries.softmax(1), keep, write, pose, gates)

    def step(self, state: Tensor, keep: Tensor, write: Tensor) -> Tensor:
        """The state after one more frame."""
        with torch.autocast(state.device.type, enabled=False):
            return update_state(state, keep, write, osu=self.architecture.osu)

    def decode(
        self, skips: list[Tensor], features: Tensor, queries: Tensor, states: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """Class logits at half the input's size, and the logits of the wall being hidden."""
        memory = (states @ queries).unflatten(2, features.shape[2:])
        x = features + self.read_out(memory)
        x = self.merges[1](x, skips[1])
        hidden = None if self.hidden is None else self.hidden(x)[:, 0]
        return F.pixel_shuffle(self.head(self.merges[0](x, skips[0])), 2), hidden

    def forward(self, clips: Tensor, warm_up: Tensor) -> Prediction:
        """Segment uint8 clips of shape (clip, frame, row, column).

        The frames that `warm_up` indexes are written to the state first, so that the first frame
        has a past like any other.
        """
        encoded = self.encode(clips.flatten(0, 1))
        keep, write = (x.unflatten(0, clips.shape[:2]) for x in (encoded.keep, encoded.write))
        state = self.initial_state.expand(len(clips), -1, -1)
        with torch.no_grad():
            for frame in warm_up.tolist():
                state = self.step(state, keep[:, frame], write[:, frame])
        states = []
        for frame in range(clips.shape[1]):
            state = self.step(state, keep[:, frame], write[:, frame])
            states.append(state)
        history = torch.stack(states, 1).flatten(0, 1)
        logits, hidden = self.decode(encoded.skips, encoded.features, encoded.queries, history)
        return Prediction(
            logits, hidden, encoded.draft, encoded.pose, encoded.features, encoded.gates
        )


def _place_codes(channels: int, preprocessing: Preprocessing) -> Tensor:
    """Key biases that start each channel off as the memory of one neighbourhood."""
    rows, cols = preprocessing.rows // STATE_STRIDE, preprocessing.cols // STATE_STRIDE
    axes = [(torch.arange(size) + 0.5) / size for size in (rows, cols)]
    grid = torch.stack(torch.meshgrid(*axes, indexing="ij"), -1)
    centres = 0.1 + 0.8 * torch.quasirandom.SobolEngine(2).draw(channels)
    distances = (grid - centres[:, None, None]).square().sum(-1)
    return torch.as_tensor(-distances * 2 * channels).clamp(min=-8)
