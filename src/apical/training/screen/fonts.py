"""Made-up names, numbers and dates, in many fonts and scripts."""

import string
import zlib
from pathlib import Path

import numpy as np
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

from apical.core.arrays import Array
from apical.core.errors import ApicalError

_SCRIPTS = {
    "Greek": (0x3B1, 0x3C9),
    "Cyrillic": (0x410, 0x44F),
    "Hebrew": (0x5D0, 0x5EA),
    "Arabic": (0x627, 0x63A),
    "Devanagari": (0x915, 0x939),
    "Thai": (0xE01, 0xE2E),
    "Kana": (0x3042, 0x30F3),
    "Han": (0x4E00, 0x9FA5),
    "Hangul": (0xAC00, 0xD7A3),
}
_LATIN = (string.ascii_uppercase, string.ascii_lowercase, string.digits, "0111147/.-:")


def font_families(folder: Path, *, held_out: bool = False) -> list[list[Path]]:
    """The font files under a folder, by family. One family in five is held out for scoring."""
    families: dict[str, list[Path]] = {}
    for path in sorted(
        each for each in folder.rglob("*") if each.suffix.lower() in (".ttf", ".otf", ".ttc")
    ):
        try:
            name = ImageFont.truetype(path, 12).getname()[0] or path.stem
        except OSError:
            continue
        family = name.split()[0].lower()
        if (zlib.crc32(family.encode()) % 5 == 0) == held_out:
            families.setdefault(family, []).append(path)
    if not families:
        raise ApicalError(
            f"expected several families of .ttf or .otf fonts in {folder}; found too few"
        )
    return list(families.values())


def text_lines(families: list[list[Path]], count: int, rng: np.random.Generator) -> list[Array]:
    """Pictures of lines of text, white on black and cut close, from the lowest to the tallest."""
    alphabets = {path: _alphabets(path) for family in families for path in family}
    lines = []
    for _ in range(count):
        family = families[rng.integers(len(families))]
        path = family[rng.integers(len(family))]
        latin, others = alphabets[path]
        if not (latin or others):
            continue
        if others and (not latin or rng.random() < 0.25):
            letters = [others[rng.integers(len(others))]]
        else:
            letters = list(_LATIN)
        size = round(np.exp(rng.triangular(np.log(7), np.log(13), np.log(90))))
        line = rendered(_words(letters, rng), path, size, smooth=rng.random() < 0.8)
        lines += [line] if min(line.shape) > 3 else []
    return sorted(lines, key=len)


def rendered(text: str, font: Path, size: int, *, smooth: bool = True) -> Array:
    """uint8: a line of text, white on black, with no margin."""
    face = ImageFont.truetype(font, size, layout_engine=ImageFont.Layout.BASIC)
    sheet = Image.new("L", (round(face.getlength(text)) + 2 * size, 3 * size))
    pen = ImageDraw.Draw(sheet)
    pen.fontmode = "L" if smooth else "1"
    pen.text((size, size), text, 255, face)
    return np.asarray(sheet.crop(sheet.getbbox()))


def _alphabets(font: Path) -> tuple[bool, list[str]]:
    """Whether a font has Latin letters, and the letters of each other script that it has."""
    known = FT2Font(str(font)).get_charmap()
    scripts = (
        "".join(chr(code) for code in range(first, last + 1) if code in known)
        for first, last in _SCRIPTS.values()
    )
    return ord("A") in known, [letters for letters in scripts if len(letters) > 15]


def _words(alphabets: list[str], rng: np.random.Generator) -> str:
    words = []
    for _ in range(rng.integers(1, 4)):
        letters = alphabets[rng.integers(len(alphabets)) * (rng.random() < 0.8)]
        word = "".join(letters[at] for at in rng.integers(len(letters), size=rng.integers(2, 9)))
        words.append(word.capitalize() if rng.random() < 0.4 else word)
    return str(rng.choice([" ", " ", ", ", "^"])).join(words)
