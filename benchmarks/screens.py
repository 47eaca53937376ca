"""`python -m benchmarks.screens DATA FONTS`: can Tesseract read a name in what Apical stores?

Names are written over real clips. Neither those clips nor the fonts were trained on. The engine is
told where each name is and which way it runs, and gets that strip enlarged and at full contrast.
"""

import argparse
import string
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from numpy.random import Generator

import apical
from apical.cine.crop import Crop
from apical.cine.demo import demo_path
from apical.cine.screen.fan import find_sector
from apical.cine.screen.safe import safe_frames
from apical.core.arrays import Array
from apical.results.cine import write_mp4
from apical.results.draw.scene import make_scene
from apical.training.datasets.layouts import open_dataset
from apical.training.screen.fonts import font_families, rendered

HELD_OUT = ("clips/a4c_acuson.dcm", "clips/a4c_sonosite.mp4", "views/normal_a4c.mp4")
KINDS = (
    *("bright", "grey", "dark", "watermark", "slanted", "upright", "large"),
    *("passing", "scrolling", "fading slide", "filmed", "filmed watermark"),
)
_FRAMES = 32


@dataclass(frozen=True, eq=False)
class Named:
    """A clip with a name on it."""

    frames: Array
    name: str
    line: Array
    """The name's ink, level."""
    places: Array
    """(time, 2, 3): the map from (x, y) in `line` to (x, y) in each frame."""
    strengths: Array
    """How opaque the name is in each frame."""


def backgrounds(data: Path) -> list[Array]:
    """Real cines that no screen network has seen, and CAMUS's validation patients' ED and ES."""
    cines = [apical.read(path).frames for path in (demo_path(), *(data / at for at in HELD_OUT))]
    pairs = [case.load().clip.frames for case in open_dataset(data / "camus", "validation")[1][::4]]
    return [*cines * (len(pairs) // 2), *pairs]


def named(frames: Array, kind: str, families: list[list[Path]], rng: Generator) -> Named:
    """Part of a clip, with a made-up name somewhere in its fan, after lossy compression."""
    start = rng.integers(max(1, len(frames) - _FRAMES))
    frames = np.resize(frames[start : start + _FRAMES], (_FRAMES, *frames.shape[1:]))
    fan = np.argwhere(cv2.erode(find_sector(frames).view(np.uint8), np.ones((15, 15), np.uint8)))
    words = ("".join(rng.choice(list(string.ascii_lowercase), n)) for n in rng.integers(4, 8, 2))
    name = " ".join([*words, str(rng.integers(10**5, 10**7))])
    name = name.upper() if rng.random() < 0.6 else name.title()
    family = families[rng.integers(len(families))]
    low, high = (0.1, 0.2) if kind == "large" else (0.025, 0.085)
    size = max(8, round(rng.uniform(low, high) * np.ptp(fan[:, 0])))
    line = rendered(name, family[rng.integers(len(family))], size)

    degrees = {"slanted": rng.uniform(-60, 60), "upright": float(rng.choice([90, 270]))}.get(
        kind, 0
    )
    place = cv2.getRotationMatrix2D((line.shape[1] // 2, len(line) // 2), degrees, 1)
    place[:, 2] += fan[rng.integers(len(fan))][::-1] - np.array(line.shape[::-1]) // 2
    places, times = np.tile(place.astype(float), (_FRAMES, 1, 1)), np.arange(_FRAMES)
    grey = {"grey": rng.uniform(70, 170), "dark": rng.uniform(0, 30)}.get(
        kind, rng.uniform(190, 255)
    )
    faint = "watermark" in kind or (kind in ("slanted", "large") and rng.random() < 0.5)
    strengths = np.full(_FRAMES, rng.uniform(0.12, 0.5) if faint else 1.0)
    if kind == "passing":
        strengths = np.roll(times < rng.integers(1, 12), rng.integers(_FRAMES)) * 1.0
    elif kind == "scrolling":
        places[:, 0, 2] += rng.uniform(-5, 5) * (times - _FRAMES // 2)
    elif kind == "fading slide":
        strengths = ((rng.integers(8, 24) - times) / rng.integers(4, 20)).clip(0, 1)
        frames = (frames * (1 - strengths[:, None, None])).astype(np.uint8)
    shape = frames.shape[:0:-1]
    for frame, each, strength in zip(frames, places, strengths, strict=True):
        share = cv2.warpAffine(line, each, shape) * np.float32(strength / 255)
        frame[:] = cv2.blendLinear(np.full_like(frame, grey), frame, share, 1 - share)
    if "filmed" in kind:
        _film(frames, places, rng)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))]
    stored = [cv2.imdecode(cv2.imencode(".jpg", frame, quality)[1], 0) for frame in frames]
    return Named(np.array(stored), name, line, places, strengths)


def _film(frames: Array, places: Array, rng: Generator) -> None:
    """Shake, tilt and blur the frames, and move the name's places with them, in place."""
    shake, tilt, blur = rng.uniform((2, -5, 0.5), (25, 5, 1.6))
    shape, noise = frames.shape[:0:-1], np.empty(frames.shape[1:], np.int16)
    cv2.setRNGSeed(int(rng.integers(2**31)))
    for at, frame in enumerate(frames):
        move = cv2.getRotationMatrix2D(
            np.divide(shape, 2).tolist(), tilt + 0.4 * np.sin(at / 4), 0.92
        )
        move[:, 2] += shake * np.sin(at / 3), shake * np.cos(at / 5)
        seen = cv2.GaussianBlur(cv2.warpAffine(frame, move, shape), (0, 0), blur)
        cv2.randn(noise, np.array([12.0]), np.array([2.0]))
        frame[:] = cv2.addWeighted(seen, 0.9, noise, 1, 0, dtype=cv2.CV_8U)
        places[at] = move @ np.vstack([places[at], (0, 0, 1)])


def strips(case: Named, frames: Array, to_clip: Array) -> list[Array]:
    """The name's strip in the frame that is most like it, in the first, and in the mean of all.

    The mean follows a name that moves. `to_clip` maps (x, y) in `frames` to the clip.
    """
    zoom, margin = 36 / len(case.line), 12
    size = (round(case.line.shape[1] * zoom) + 2 * margin, 36 + 2 * margin)
    to_line = np.array([[1 / zoom, 0, -margin / zoom], [0, 1 / zoom, -margin / zoom], [0, 0, 1]])
    back = cv2.invertAffineTransform(to_clip)
    flags, shown = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR, np.flatnonzero(case.strengths)
    maps = (back @ np.vstack([case.places[at], (0, 0, 1)]) @ to_line for at in shown)
    cut = np.stack(
        [
            cv2.warpAffine(frames[at], m, size, flags=flags)
            for at, m in zip(shown, maps, strict=True)
        ]
    )
    ink = cv2.warpAffine(case.line, to_line[:2], size, flags=flags).astype(np.float32)
    ink -= cv2.blur(ink, (15, 15))
    likest = np.abs(cut.reshape(len(cut), -1) @ ink.ravel()).argmax()
    chosen = cut[likest], cut[0], cut.mean(0).astype(np.uint8)
    return [cv2.normalize(each, np.empty_like(each), 0, 255, cv2.NORM_MINMAX) for each in chosen]


def stored_strips(case: Named, folder: Path) -> list[Array]:
    """The strips of the cine that Apical would store, after it is encoded and decoded."""
    scene = make_scene(apical.Clip(case.frames), find_sector(case.frames), None, None)
    write_mp4(folder / "cine.mp4", map(scene.frame, range(len(case.frames))))
    to_clip = Crop(scene.stage.box).to_source(scene.stage.rows, scene.stage.cols)
    return strips(case, apical.read(folder / "cine.mp4").frames, to_clip)


def letters_read(name: str, pictures: list[Array], folder: Path) -> int:
    """The longest run of the name's characters that Tesseract reads in any of the pictures."""
    cv2.imwritemulti(str(folder / "strips.tif"), pictures)
    command = ["tesseract", str(folder / "strips.tif"), "-", "--psm", "7"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    wanted, read = name.lower().replace(" ", ""), text.lower().replace(" ", "")
    return SequenceMatcher(None, wanted, read, autojunk=False).find_longest_match().size


def readable_names(data: Path, fonts: Path, seeds: range) -> Iterator[str]:
    """For each kind of name, how many can be read in the clip and in the stored cine."""
    clips = backgrounds(data)
    families = [each for each in font_families(fonts, held_out=True) if _is_latin(each[0])]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with TemporaryDirectory() as scratch:
        for seed in seeds:
            rng, kind, folder = np.random.default_rng(seed), KINDS[seed % len(KINDS)], Path(scratch)
            case = named(clips[rng.integers(len(clips))], kind, families, rng)
            before = letters_read(case.name, strips(case, case.frames, np.eye(2, 3)), folder)
            after = letters_read(case.name, stored_strips(case, folder), folder)
            for tally in counts[kind], counts["all"]:
                tally.update(screens=1, before=before >= 3, after=after >= 3)
            if after >= 3:
                yield f"seed {seed} ({kind}): {after} characters were read"
    for kind, tally in counts.items():
        yield "{}: {before} of {screens} read in the clip, {after} when stored".format(
            kind, **tally
        )


def blanked_hearts(data: Path) -> Iterator[str]:
    """The share of clean hearts, as the segmenter outlines them, that is not shown."""
    cines = [apical.read(path) for path in (demo_path(), *(data / at for at in HELD_OUT))]
    pairs = [case.load().clip for case in open_dataset(data / "camus", "validation")[1]]
    for name, clips in ("cines", cines), ("CAMUS validation clips", pairs):
        shares = []
        for clip in clips:
            anatomy = apical.segment(clip)
            safe = safe_frames(clip.frames, anatomy.sector)
            changed = np.array([safe(at) != frame for at, frame in enumerate(clip.frames)])
            shares.append(100 * changed[anatomy.labels > 0].mean())
        yield f"{len(clips)} {name}: {np.mean(shares):.2f} % blanked, at most {max(shares):.2f} %"


def _is_latin(font: Path) -> bool:
    return rendered("A", font, 20).tobytes() != rendered("B", font, 20).tobytes()


def main() -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.screens")
    parser.add_argument("data", type=Path)
    parser.add_argument("fonts", type=Path, help="the folder that the networks were trained with")
    parser.add_argument("--screens", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0, help="that of the first screen")
    given = parser.parse_args()
    seeds = range(given.seed, given.seed + given.screens)
    for line in chain(blanked_hearts(given.data), readable_names(given.data, given.fonts, seeds)):
        print(line, flush=True)


if __name__ == "__main__":
    main()
