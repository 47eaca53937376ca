"""Masks and feature maps as training goes on (the OSA supplement's Figure A.2)."""

from pathlib import Path

import cv2
import numpy as np
import torch

from apical.training.network import OSA
from apical.training.sampling import Sampler

_TINTS_BGR = np.array([(0, 0, 0), (0, 159, 230), (233, 180, 86), (167, 121, 204)])
_FRAMES = 8


@torch.no_grad()
def save_snapshot(network: OSA, sampler: Sampler, path: Path) -> None:
    """The same frames each time: masks above, the strength of the features below."""
    batch, warm_up = sampler[0]
    clips = torch.from_numpy(batch.images).to(network.initial_state.device)
    prediction = network(clips, torch.from_numpy(warm_up))
    images = np.concatenate(list(batch.images))[:_FRAMES]
    size = images.shape[:0:-1]
    masks = prediction.logits.argmax(1).byte().cpu().numpy()
    strengths = prediction.features.norm(dim=1).cpu().numpy()
    columns = []
    for image, mask, strength in zip(images, masks, strengths, strict=False):
        tint = _TINTS_BGR[cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST)]
        scaled = cv2.convertScaleAbs(
            cv2.resize(strength, size), alpha=255 / (strength.max() + 1e-6)
        )
        heat = cv2.applyColorMap(scaled, cv2.COLORMAP_VIRIDIS)
        columns.append(np.vstack([0.7 * image[..., None] + 0.3 * tint, heat]))
    path.write_bytes(cv2.imencode(".png", np.hstack(columns).astype(np.uint8))[1].tobytes())
