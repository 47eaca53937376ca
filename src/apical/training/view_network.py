"""The network that names a picture's view."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from apical.core.arrays import Array
from apical.core.views import VIEW_CLASSES
from apical.training.network import OSA, STATE_STRIDE

_STEPS, _BATCH, _RATE = 700, 192, 1e-3


class ViewNetwork(nn.Module):
    """A segmenter's frozen encoder, with a linear classifier on its two deepest levels.

    The encoder knows anatomy from hundreds of patients; trained further on the few real examples
    of other views, it does no better. It is stored apart from the segmenter, so that fine-tuning
    that one cannot undo it.
    """

    def __init__(self, segmenter: OSA) -> None:
        super().__init__()
        self.encoder = segmenter.encoder.eval().requires_grad_(False)
        size = segmenter.preprocessing
        self._grid = (size.rows // STATE_STRIDE // 2, size.cols // STATE_STRIDE // 2)
        count = self._grid[0] * self._grid[1] * sum(self.encoder.widths[2:])
        self.classifier = nn.Linear(count, 2 * len(VIEW_CLASSES))

    def features(self, images: Tensor) -> Tensor:
        """(image, feature) for uint8 images."""
        *_, finer, deepest = self.encoder((images[:, None].float() - 96) / 64)
        # Averaging neighbours lets a heart lie a little off where the examples had it.
        both = torch.cat([F.avg_pool2d(finer.float(), 2), deepest.float()], 1)
        return F.avg_pool2d(both, 3, 1, 1).add(both).flatten(1)

    def classify(self, features: Tensor) -> Tensor:
        """Log-probabilities (image, look, class), as a wide look and as a close one."""
        return torch.as_tensor(self.classifier(features)).unflatten(1, (2, -1)).log_softmax(2)

    def fit(self, features: Tensor, looks: Tensor, classes: Tensor, among: Array) -> None:
        """Train the classifier afresh on the features, looks and classes of some pictures."""
        torch.manual_seed(0)
        spread, mean = torch.std_mean(features[among[::7]].float(), 0)
        spread += 0.2 * spread.mean()
        for parameter in self.classifier.parameters():
            nn.init.zeros_(parameter)
        optimiser = torch.optim.AdamW(self.classifier.parameters(), weight_decay=2.0, fused=True)
        for step in range(_STEPS):
            optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 50, 1 - step / _STEPS) / 2
            batch = torch.from_numpy(among)[torch.randint(len(among), (_BATCH,))]
            answers = self.classify((features[batch].float() - mean) / spread)
            optimiser.zero_grad()
            chosen = answers[torch.arange(_BATCH), looks[batch]]
            F.cross_entropy(chosen, classes[batch], label_smoothing=0.01).backward()
            optimiser.step()
        with torch.no_grad():
            self.classifier.weight.div_(spread)
            self.classifier.bias.sub_(self.classifier.weight @ mean)
