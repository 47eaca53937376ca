"""The report and the viewer in real Chromium."""

import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import apical
from apical.batch.run import Options, analyze_files
from tests import files
from tests.reviewing import Tab
from tests.running import arguments, background, only_clip, table, wait_for

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """A page that must raise no error and ask for nothing from elsewhere."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 768}), []
    own = ("file:", "blob:", "data:", "http://127.0.0.1:")
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def viewer(out):
    with background(arguments("view", out, "--no-browser")) as server:
        yield server.stdout.readline().split()[-1]


def visit(page, address=None):
    page.goto(address) if address else page.reload()
    page.wait_for_selector("body[data-ready]")
    return page.locator("#ef").inner_text()


def drag(page, target, across, down=0):
    box = target.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + across, y + down, steps=4)
    page.mouse.up()


def test_the_report_plays_scrubs_and_prints_on_one_page(page, demo_results, demo_analysis):
    assert (
        visit(page, (only_clip(demo_results) / "report.html").as_uri())
        == f"{demo_analysis.ef_percent:.1f}"
    )
    caption = page.locator("#player figcaption")
    expect(caption).not_to_have_text(caption.inner_text())
    page.locator("#volume .es_frame circle").click()
    expect(caption).to_contain_text(f"Frame {demo_analysis.measurement.es_frame} ")
    page.keyboard.press("ArrowRight")
    expect(caption).to_contain_text(f"Frame {demo_analysis.measurement.es_frame + 1} ")
    page.get_by_label("Myocardium").uncheck()
    expect(page.locator("#player path.myocardium")).to_be_hidden()
    expect(page.locator("#ed line.disk")).to_have_count(20)
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 1


def test_the_picture_is_the_frame_that_the_caption_names(page, demo_results):
    frames = apical.read(only_clip(demo_results) / "cine.mp4").frames[:, 120].astype(int)
    visit(page, (only_clip(demo_results) / "report.html").as_uri())
    page.keyboard.press("ArrowRight")
    expect(page.locator("#play")).to_have_text("Play")
    row = page.locator("#player canvas").evaluate(
        "canvas => [...canvas.getContext('2d').getImageData(0, 120, canvas.width, 1).data]"
    )
    named = int(page.locator("#player figcaption").inner_text().split()[1])
    assert np.abs(frames - row[::4]).mean(1).argmin() == named


def test_a_drag_changes_ef_and_is_kept(page, viewer, out):
    before = visit(page, viewer)
    drag(page, page.locator(".handle").nth(13), 25)
    expect(page.locator("#ef")).not_to_have_text(before)
    after = page.locator("#ef").inner_text()
    assert float(after) > float(before) + 1
    assert visit(page) == after
    wait_for(lambda: table(out / "clips.csv")[0]["corrected"])
    assert float(table(out / "clips.csv")[0]["ef_percent"]) == pytest.approx(float(after), abs=0.06)


def test_each_kind_of_edit_can_be_undone(page, viewer):
    before, ef = visit(page, viewer), page.locator("#ef")
    for edit in (
        lambda: drag(page, page.locator(".hinge").last, 0, 25),
        lambda: drag(page, page.locator("#volume .es_frame circle"), 100),
        lambda: page.get_by_label("Count beat 1").click(),
        lambda: page.keyboard.press("r"),
    ):
        page.locator("#volume .ed_frame circle").click()
        expect(page.locator("#player figcaption")).to_contain_text("ED")
        edit()
        expect(ef).not_to_have_text(before)
        page.keyboard.press("Control+z")
        expect(ef).to_have_text(before)


def test_the_view_and_the_scale_can_be_set(page, viewer):
    visit(page, viewer)
    page.select_option("#view", "A2C")
    expect(page.locator("h1")).to_have_text("Apical two-chamber")
    page.click("#set-scale")
    for depth in (60, 260):
        page.click("#player svg", position={"x": 200, "y": depth})
    page.fill("#distance", "9")
    page.keyboard.press("Enter")
    expect(page.locator("[data-value=edv_ml]")).to_have_text(re.compile(r"\d+"))


def test_the_worklist_starts_with_doubt_and_moves_on_after_a_decision(
    page, viewer, out, demo, tmp_path
):
    doubtful = files.write_dicom(tmp_path / "slow", demo.frames, FrameTime=1000)
    analyze_files([doubtful], out, Options())
    visit(page, viewer)
    expect(page.locator("#rows .status")).to_have_text(["review", "ok"])
    page.keyboard.press("a")
    expect(page.locator("#rows .status")).to_have_text(["accepted", "ok"])
    expect(page.locator("#rows [aria-current=true] .status")).to_have_text("ok")
    page.select_option("#filter", "review")
    expect(page.locator("#rows li")).to_have_count(0)


def test_a_stale_tab_is_told_and_text_stays_text(page, viewer, out):
    visit(page, viewer)
    other = Tab(out)
    beat = {name: other.live["measurement"][name] for name in ("ed_frame", "es_frame")}
    other.save(beats=[beat | {"excluded": "</script><img src=x>"}])
    page.keyboard.press("a")
    expect(page.locator("#message")).to_contain_text("another tab")
    expect(page.locator("#beats")).to_contain_text("</script><img src=x>")
    assert Tab(out).live["decision"] is None
