"""Seeded screens with a name on them, and a measure of how much of the name a picture shows."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

MISHAPS = (
    "noise",
    "grey frame",
    "fade",
    "title slide",
    "cross-fade",
    "caption",
    "passing caption",
    "tilt",
    "shake",
    "flicker",
)


@dataclass
class Screen:
    frames: np.ndarray
    inks: list
    """For each piece of text, where its ink is in each frame, from 0 to 255."""
    heart: np.ndarray
    """Each frame's labels."""
    plain: np.ndarray
    """Which frames are ultrasound and nothing else."""


def ink(shape, rng, centre, size):
    """A made-up name, centred on (x, y)."""
    letters = rng.choice(list("ABCDEFGHIJKLMNOPRSTUVWY0123456789"), (2, 6))
    name = " ".join("".join(word) for word in letters)
    size *= shape[0] / 480
    font, weight = int(rng.choice([0, 2, 3])), max(1, round(size * 2))
    (width, height), _ = cv2.getTextSize(name, font, size, weight)
    corner = (int(centre[0] - width / 2), int(centre[1] + height / 2))
    return cv2.putText(
        np.zeros(shape, np.uint8), name, corner, font, size, 255, weight, cv2.LINE_AA
    )


def typeset(shape, corner, size, degrees=0):
    """A name in Pillow's own font, which no network was trained on, from its corner at (x, y)."""
    sheet = Image.new("L", shape[::-1])
    ImageDraw.Draw(sheet).text(corner, "OKAFOR, LENA 8203571", 255, ImageFont.load_default(size))
    return np.asarray(sheet.rotate(degrees, Image.Resampling.BICUBIC, center=corner))


def written(frames, mark, grey, opacity=1.0):
    share = mark * np.float32(opacity / 255)
    return (frames * (1 - share) + grey * share).astype(np.uint8)


def filmed(frames, inks, shake, blur):
    """A playing screen and its inks, as a swaying hand films them."""
    rows, cols = frames.shape[1:]
    moves = []
    for at in range(len(frames)):
        moves.append(cv2.getRotationMatrix2D((cols / 2, rows / 2), 0.4 * np.sin(at / 5) - 3, 0.9))
        moves[-1][:, 2] += shake * np.cos(at / 3.5), shake * np.sin(at / 4)
    frames, *inks = (
        np.stack(
            [
                cv2.warpAffine(each, move, (cols, rows))
                for each, move in zip(stack, moves, strict=True)
            ]
        )
        for stack in (frames, *inks)
    )
    noise = np.random.default_rng(0).integers(9, 16, frames.shape, np.uint8)
    return np.stack(
        [cv2.GaussianBlur(each, (0, 0), blur) for each in frames // 8 * 7]
    ) + noise, inks


def screen(frames, labels, mishaps, seed):
    """A clip under a banner, after the named mishaps."""
    rng = np.random.default_rng(seed)
    count, rows, cols = frames.shape
    frames, heart, plain = frames.astype(np.float32), np.array(labels), np.ones(count, bool)
    inks = []

    def write(centre, size, grey, when=slice(None)):
        inks.append(np.zeros(frames.shape, np.uint8))
        inks[-1][when] = mark = ink((rows, cols), rng, centre, size)
        frames[when] += (grey - frames[when]) * (mark / np.float32(255))

    top = rng.choice([0.03, 0.97]) * rows
    frames[:, max(0, int(top - rows / 30)) : int(top + rows / 30)] = rng.choice([0, 50, 90])
    write((rng.uniform(0.2, 0.8) * cols, top), rng.uniform(0.4, 0.7), rng.uniform(180, 255))
    beside = np.array([rng.choice([0.25, 0.75]) * cols, rng.uniform(0.1, 0.3) * rows])
    write(beside, rng.uniform(0.4, 0.6), rng.uniform(180, 255))
    middle = np.array([cols, rows]) * rng.uniform(0.4, 0.6, 2)
    if "caption" in mishaps:
        write(middle, rng.uniform(0.4, 1.0), rng.uniform(200, 255))
    if "passing caption" in mishaps:
        start = rng.integers(count)
        when = slice(start, start + rng.integers(1, count // 2))
        write(middle * (1, 1.2), rng.uniform(0.4, 1.0), rng.uniform(220, 255), when)
    if {"title slide", "cross-fade"} & set(mishaps):
        mark = ink((rows, cols), rng, middle * (1, 0.85), rng.uniform(0.6, 1.8))
        paper, grey = [(0, 255), (40, 200), (235, 20)][rng.integers(3)]
        held = rng.integers(1, count * 0.6)
        fading = rng.integers(3, count // 4) if "cross-fade" in mishaps else 0
        share = np.clip((held + fading - np.arange(count)) / (fading + 1), 0, 1)[
            :: rng.choice([-1, 1])
        ]
        slide = paper + (grey - paper) * (mark / np.float32(255))
        frames += share[:, None, None].astype(np.float32) * (slide - frames)
        inks.append(mark * (share > 0)[:, None, None])
        plain &= share == 0
    if "fade" in mishaps:
        share = np.clip(1 - np.arange(count) / rng.integers(3, count // 4), 0, 1)
        frames += share[:, None, None].astype(np.float32) * (rng.choice([0, 128, 255]) - frames)
        plain &= share == 0
    if "grey frame" in mishaps:
        index = rng.choice([0, count // 2, count - 1])
        frames[index], plain[index] = rng.integers(20, 200), False
    if {"tilt", "shake"} & set(mishaps):
        tilt, shake = rng.uniform(-6, 6) * ("tilt" in mishaps), rows / 150 * ("shake" in mishaps)
        for index in range(count):
            move = cv2.getRotationMatrix2D(
                (cols / 2, rows / 2), tilt + rng.normal(0, shake / 8), 0.92
            )
            move[:, 2] += rng.normal(0, shake, 2)
            for each in (frames, *inks):
                each[index] = cv2.warpAffine(each[index], move, (cols, rows))
            heart[index] = cv2.warpAffine(heart[index], move, (cols, rows), flags=cv2.INTER_NEAREST)
        frames = 0.9 * frames + 12
    if "flicker" in mishaps:
        frames *= rng.uniform(0.9, 1.05, (count, 1, 1)).astype(np.float32)
    if "noise" in mishaps:
        frames += rng.uniform(0, 6) + rng.uniform(1, 6) * rng.standard_normal(
            frames.shape, np.float32
        )
    return Screen(frames.clip(0, 255).round().astype(np.uint8), inks, heart, plain)


def legibility(picture, mark):
    """The contrast, in greys, with which the plainest third of a piece of text is in a picture."""
    x, y, width, height = cv2.boundingRect(mark)
    if not width:
        return 0.0
    part = slice(max(0, y - 2), y + height + 2), slice(x, x + width)
    picture, mark = (
        each - cv2.blur(each, (7, 1))
        for each in (picture[part].astype(np.float32), mark[part] / np.float32(255))
    )
    thirds = zip(np.array_split(picture, 3, 1), np.array_split(mark, 3, 1), strict=True)
    return max(abs((seen * text).sum()) / max((text**2).sum(), 5) for seen, text in thirds)
