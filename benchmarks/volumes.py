"""How well the pixels alone tell slices through a 3-D scan from a cine."""

from collections.abc import Iterator

import numpy as np

import apical
from apical.cine.sweep import sweeps_through_space
from apical.core.arrays import spread_indices
from benchmarks.bench import Bench
from tests.volumes import disturbed, pyramid_slices

_CLIPS = ("clips/*.dcm", "*/*.mp4", "stress_exam/*", "camus/**/*half_sequence.nii.gz")
_COPIES = 6


def volumes(bench: Bench) -> Iterator[str]:
    """Real cines, disturbed copies of them, and simulated pyramids, each taken for a volume."""
    rng, real, copies, pyramids = np.random.default_rng(7), [], [], []
    for path in sorted(path for pattern in _CLIPS for path in bench.data.glob(pattern)):
        frames = apical.read(path).frames
        if len(frames) < 8:
            continue
        real.append(sweeps_through_space(frames))
        step = -(-max(frames.shape[1:]) // 400)
        small = frames[spread_indices(len(frames), 24), ::step, ::step]
        copies += [sweeps_through_space(disturbed(rng, small)) for _ in range(_COPIES)]
        if "lung" not in path.name:
            pyramids.append(sweeps_through_space(pyramid_slices(rng, small[0])))
    for name, found in ("real cines", real), ("disturbed copies", copies), ("pyramids", pyramids):
        yield f"{name} taken for a volume: {sum(found)} of {len(found):,}"
