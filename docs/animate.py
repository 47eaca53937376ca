"""Make the README's animation from the demo clip's report: `python docs/animate.py`."""

import shutil
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from apical.batch.run import Options, analyze_files
from apical.io.demo import demo_path

FRAMES = 30


def screenshots(report: Path) -> list[Image.Image]:
    """The page at each of the clip's frames."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 620}, reduced_motion="reduce")
        page.goto(report.as_uri())
        page.wait_for_selector("body[data-ready]")
        pictures = []
        for _ in range(FRAMES):
            pictures.append(Image.open(BytesIO(page.screenshot())).convert("RGB"))
            page.keyboard.press("ArrowRight")
            page.wait_for_timeout(200)
    return pictures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as out:
        analyze_files([demo_path()], Path(out), Options())
        shots = screenshots(next(Path(out).glob("*/report.html")))
    palette = shots[10].quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=3)
    first, *rest = (shot.quantize(palette=palette, dither=Image.Dither.NONE) for shot in shots)
    first.save(Path(__file__).with_name("demo.gif"), append_images=rest, duration=50, loop=0)
