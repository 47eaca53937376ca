"""The reports and the index in real Chromium: on a screen, on a phone and on paper."""

import re

import pytest
from playwright.sync_api import expect

from tests.browsing import LOW_CONTRAST, SMALLEST_TYPE, visit
from tests.reviewing import clip_id
from tests.running import only_clip

pytest_plugins = ["tests.review_fixtures"]
NO_H264 = "URL.createObjectURL = () => 'blob:null/unplayable'"


@pytest.fixture
def report(demo_results):
    return (only_clip(demo_results) / "report.html").as_uri()


@pytest.fixture(params=["clip", "study", "index"])
def any_page(request, exam_results):
    paths = {
        "clip": exam_results / f"clip-{clip_id(exam_results, 'long.dcm')}" / "report.html",
        "study": min(exam_results.glob("studies/*")),
        "index": exam_results / "index.html",
    }
    return paths[request.param].as_uri()


def test_the_report_plays_steps_and_scrubs(new_page, report, demo_analysis):
    page, values = new_page(reduced_motion="no-preference"), demo_analysis.measurement
    assert visit(page, report) == f"{values.ef_percent:.1f}"
    caption = page.locator(".player figcaption")
    expect(caption).not_to_have_text(caption.inner_text())
    for press, frame in (
        (page.locator(".mark.es_frame circle").click, values.es_frame),
        (lambda: page.keyboard.press("ArrowRight"), values.es_frame + 1),
        (page.get_by_role("button", name="ED", exact=True).click, values.ed_frame),
        (page.get_by_label("Previous frame").click, values.ed_frame - 1),
        (page.get_by_role("button", name="ES", exact=True).click, values.es_frame),
        (lambda: page.locator(".volume .plot > svg").click(position={"x": 1, "y": 90}), 0),
    ):
        press()
        expect(caption).to_contain_text(f"Frame {frame % 30} ")
    page.get_by_text("All results").click()
    expect(page).to_have_title("Apical results")


def test_overlays_and_any_beat_are_reached_by_keyboard(page, exam_results):
    visit(page, (exam_results / f"clip-{clip_id(exam_results, 'long.dcm')}/report.html").as_uri())
    page.get_by_label("Ventricle").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect(page.locator(".player .myocardium")).to_be_hidden()
    expect(page.locator("[data-do=play]")).to_have_text("Play")
    for beat in (2, 1):
        button = page.get_by_label(f"Show ES of beat {beat}")
        button.press("Enter")
        frame = button.inner_text()
        expect(page.locator(".stills figcaption").last).to_have_text(
            f"ES · beat {beat} · frame {frame}"
        )
        expect(page.locator(".player figcaption")).to_contain_text(f"Frame {frame} ")


@pytest.mark.parametrize("lacking", ["scripts", "H.264"])
def test_the_numbers_and_stills_need_no_player(new_page, report, demo_analysis, lacking):
    page = new_page(java_script_enabled=lacking != "scripts")
    if lacking == "H.264":
        page.add_init_script(NO_H264)
        visit(page, report)
    else:
        page.goto(report)
    expect(page.locator(".ef")).to_contain_text(f"{demo_analysis.ef_percent:.1f}")
    expect(page.get_by_text("The cine needs a browser")).to_be_visible()
    expect(page.locator(".screen")).to_be_hidden()
    for still in page.locator(".stills image").all():
        assert still.get_attribute("href").startswith("data:image/jpeg")
        assert still.bounding_box()["height"] > 200
    expect(page.locator(".stills image")).to_have_count(2)


def test_a_phone_shows_ef_first_and_scrolls_over_the_pictures(new_page, report):
    page = new_page(390, 664, is_mobile=True, has_touch=True)
    visit(page, report)
    expect(page.locator(".ef")).to_be_in_viewport(ratio=1)
    touch = page.context.new_cdp_session(page)
    for swiped in (".player", ".stills", ".volume .plot"):
        page.locator(swiped).evaluate("each => each.scrollIntoView({block: 'center'})")
        box, before = page.locator(swiped).bounding_box(), page.evaluate("scrollY")
        x, y = 200, box["y"] + box["height"] / 2
        for kind, up in (("Start", 0), *(("Move", 15 * at) for at in range(1, 9)), ("End", None)):
            points = [] if up is None else [{"x": x, "y": y - up}]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        assert page.evaluate("scrollY") > before + 50, swiped
        page.wait_for_timeout(500)


@pytest.mark.parametrize("width", [390, 700, 1400])
def test_a_page_fits_its_width_and_can_be_read(new_page, any_page, width):
    page = new_page(width)
    page.goto(any_page)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(LOW_CONTRAST) == []


def test_print_has_ed_and_es_and_no_type_under_8_points(new_page, any_page):
    page = new_page(718)  # A4 within its margins. Anything wider would be shrunk to fit.
    page.goto(any_page)
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 718
    assert page.evaluate(SMALLEST_TYPE) * 72 / 96 >= 8
    if "index" not in any_page:
        expect(page.locator(".stills figcaption:visible")).to_contain_text(["ED", "ES"])
        expect(page.get_by_text("a beat that counts")).to_be_visible()
    assert 1 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 2


def test_each_view_of_a_study_has_its_own_player(page, stage_results):
    visit(page, next(stage_results.glob("studies/*")).as_uri())
    four, two = (page.locator(".player").nth(at) for at in (0, 1))
    assert four.bounding_box()["y"] == two.bounding_box()["y"]
    untouched, before = four.inner_text(), two.inner_text()
    two.click()
    page.keyboard.press("ArrowRight")
    expect(two).not_to_have_text(before)
    assert four.inner_text() == untouched
