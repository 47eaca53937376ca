"""Make the README's animation and the viewer's picture from the demo clip.

Run it as `python docs/animate.py`.
"""

import shutil
import subprocess
import sys
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, sync_playwright

from apical.cine.demo import demo_path

FRAMES = 30
HERE = Path(__file__).parent
APICAL = (sys.executable, "-m", "apical")


def animate_report(browser: Browser, report: Path) -> None:
    """Write `demo.gif`: the top of the report at each of the clip's frames."""
    page = browser.new_page(viewport={"width": 1100, "height": 720}, reduced_motion="reduce")
    page.goto(report.as_uri())
    page.wait_for_selector("body[data-ready]")
    curves = page.locator(".charts").bounding_box()
    top = {"x": 0, "y": 0, "width": 1100, "height": curves["y"] + curves["height"] + 8}
    shots = []
    for _ in range(FRAMES):
        shots.append(Image.open(BytesIO(page.screenshot(clip=top, full_page=True))).convert("RGB"))
        page.keyboard.press("ArrowRight")
        page.wait_for_timeout(200)
    palette = shots[10].quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=3)
    first, *rest = (shot.quantize(palette=palette, dither=Image.Dither.NONE) for shot in shots)
    first.save(HERE / "demo.gif", append_images=rest, duration=50, loop=0)


def picture_viewer(browser: Browser, out: Path) -> None:
    """Write `viewer.png`: the viewer just after one point of the outline was dragged."""
    words = [*APICAL, "view", out, "--no-browser"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            page = browser.new_page(viewport={"width": 1360, "height": 880})
            page.goto(server.stdout.readline().split()[-1])
            page.wait_for_selector("body[data-ready] [aria-disabled=false]:visible")
            handle = page.locator(".handle").nth(13)
            handle.hover()
            page.mouse.down()
            box = handle.bounding_box()
            page.mouse.move(box["x"] + box["width"], box["y"] + box["height"] / 2)
            page.mouse.up()
            page.wait_for_selector("#message:has-text('Saved')")
            page.wait_for_timeout(500)
            page.screenshot(path=HERE / "viewer.png")
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        source, results = shutil.copy(demo_path(), Path(folder, "demo.dcm")), Path(folder, "out")
        subprocess.run([*APICAL, "analyze", source, "-o", results], check=True)
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        animate_report(chromium, next(results.glob("*/report.html")))
        picture_viewer(chromium, results)
