"""The viewer in real Chromium, used as a reader would, and with the wrong keys."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests import files
from tests.browsing import CLIP_EF, LOW_CONTRAST, drag, visit
from tests.reviewing import Tab, clip_id, hosting
from tests.running import inline, table, wait_for

pytest_plugins = ["tests.review_fixtures"]


@pytest.fixture
def viewer(out):
    with hosting(out) as address:
        yield address


@pytest.fixture
def exam_viewer(exams):
    with hosting(exams, "A. Reader") as address:
        yield address


def settled(page):
    """Wait until all is saved, and the open clip may be decided."""
    page.wait_for_selector("body[data-ready]:not([data-saving]) [aria-disabled=false]:visible")


def decisions(out):
    return len(list(out.glob("*/corrections.json")))


def held_back(page):
    """Hold every save, as a slow connection does. The list gets a way to let each through."""
    held = []
    page.route("**/actions", lambda route: held.append(route))
    return held


def release(page, held):
    wait_for(lambda: page.wait_for_timeout(20) or held)
    held.pop(0).continue_()


def test_a_drag_changes_the_clip_and_its_study_and_is_kept(page, viewer, out):
    before = visit(page, viewer)
    drag(page, page.locator(".handle").nth(13), 25)
    expect(page.locator(CLIP_EF)).not_to_have_text(before)
    after = page.locator(CLIP_EF).inner_text()
    assert float(after) > float(before) + 1
    expect(page.locator("#study .ef")).to_contain_text(after)
    expect(page.locator("#message")).to_contain_text(f"→ EF {after}")
    assert visit(page) == after
    expect(page.locator(".player figcaption")).to_contain_text("redrawn")
    expect(page.locator(".plot .redrawn")).to_have_count(1)
    wait_for(lambda: table(out / "clips.csv")[0]["corrected"])
    assert float(table(out / "clips.csv")[0]["ef_percent"]) == pytest.approx(float(after), abs=0.06)
    page.get_by_text("Reset", exact=True).click()
    page.get_by_text("This frame's outline").click()
    expect(page.locator(CLIP_EF)).to_have_text(before)


def test_each_kind_of_edit_can_be_undone(page, viewer):
    visit(page, viewer)
    numbers = page.locator(".numbers")
    before = numbers.text_content()
    for edit in (
        lambda: drag(page, page.locator(".hinge").last, 0, 25),
        lambda: drag(page, page.locator(".mark.es_frame circle"), 50),
        lambda: [page.keyboard.press(key) for key in ("ArrowLeft", "ArrowLeft", "d")],
        lambda: page.get_by_label("Count beat 1").click(),
        lambda: page.keyboard.type("r3"),
    ):
        page.get_by_role("button", name="ED", exact=True).click()
        expect(page.locator(".player figcaption")).to_contain_text("ED")
        settled(page)
        edit()
        expect(numbers).not_to_have_text(before)
        page.keyboard.press("Control+z")
        expect(numbers).to_have_text(before)
    expect(page.locator("#undo")).to_be_disabled()
    page.keyboard.press("Shift+U")
    expect(numbers).to_contain_text("rejected in review")


def test_an_impossible_drag_is_explained_and_taken_back(page, viewer, out):
    visit(page, viewer)
    wall = page.locator(".player .seen")
    before = wall.get_attribute("d")
    drag(page, page.locator(".handle").nth(4), 200)
    expect(page.locator("#message.error")).to_contain_text("crosses itself")
    expect(wall).to_have_attribute("d", before)
    assert not decisions(out)


def test_a_scale_shows_what_it_gives_before_it_is_saved(page, viewer, out):
    visit(page, viewer)
    page.get_by_role("button", name="Set scale").click()
    for depth in (60, 260):
        page.click(".player > svg", position={"x": 200, "y": depth})
    expect(page.locator("#save-scale")).to_be_disabled()
    page.fill("#distance", "4")
    expect(page.locator("#scale-doubts")).to_contain_text("no adult's")
    page.fill("#distance", "9")
    expect(page.locator("#scale-values")).to_contain_text("Depth of the picture")
    volume = page.locator("#scale-values dd").last.inner_text()
    assert not decisions(out) and not page.locator("#scale-doubts li").count()
    page.keyboard.press("Enter")
    expect(page.locator(".sheet .key-values dd").first).to_have_text(volume)


def test_a_beat_is_added_from_two_frames(page, exam_viewer, exams):
    tab = Tab(exams, "long.dcm")
    beats = tab.live["beats"]
    tab.act("count_beat", beat=beats[0]["id"], counts=False)
    visit(page, f"{exam_viewer}#clip={tab.clip_id}")
    page.get_by_role("button", name="Add beat").click()
    for phase, key in (("ED", "d"), ("ES", "s")):
        expect(page.locator("#prompt")).to_contain_text(f"new beat's {phase}")
        page.get_by_label(f"Show {phase} of beat 1").click()
        page.keyboard.press(key)
    expect(page.locator(".beats tbody tr")).to_have_count(len(beats) + 1)


def test_a_day_goes_study_by_study_and_undo_outlasts_a_restart(page, exams):
    with hosting(exams, "A. Reader") as address:
        visit(page, address)
        expect(page.locator("#progress")).to_have_text("0 of 3 decided")
        names, order = [], page.locator("#rows b").all_inner_texts()
        for _ in range(4):
            settled(page)
            names.append(page.inner_text("#clip-name"))
            page.keyboard.press("a")
            expect(page.locator("#message")).to_contain_text(f"accept ({names[-1]})")
        assert sorted(names) == ["first.dcm", "long.dcm", "second.dcm", "small.dcm"]
        expect(page.locator("#progress")).to_have_text("3 of 3 decided")
        assert page.locator("#rows b").all_inner_texts() == order
    with hosting(exams, "A. Reader") as address:
        visit(page, address)
        for name in names[::-1]:
            expect(page.locator("#undo")).to_contain_text(f"accept ({name})")
            page.keyboard.press("u")
            expect(page.locator("#message")).to_contain_text(f"Undone: accept ({name})")
            expect(page.locator("#clip-name")).to_have_text(name)
        expect(page.locator("#progress")).to_have_text("0 of 3 decided")
        expect(page.locator(".history li").first).to_contain_text("A. Reader")


def test_the_address_keeps_the_place_and_back_works(page, exam_viewer, exams):
    visit(page, exam_viewer)
    page.select_option("#filter", "undecided")
    page.fill("#search", "twin")
    expect(page.locator("#rows b")).to_have_text(["Visit 007"])
    expect(page.locator("#clip-name")).to_have_text("first.dcm")
    page.get_by_role("link", name="second.dcm").click()
    expect(page).to_have_url(re.compile(f"clip={clip_id(exams, 'second.dcm')}"))
    visit(page)
    expect(page.locator("#clip-name")).to_have_text("second.dcm")
    expect(page.locator("#filter")).to_have_value("undecided")
    expect(page.locator("#rows [aria-current] b")).to_have_text(["Visit 007"])
    assert "twin" not in page.url and page.input_value("#search") == "twin"
    page.go_back()
    expect(page.locator("#clip-name")).to_have_text("first.dcm")


def test_the_list_follows_another_tab_and_a_new_analysis(page, exam_viewer, exams, demo, tmp_path):
    visit(page, f"{exam_viewer}#clip={clip_id(exams, 'first.dcm')}")
    Tab(exams, "small.dcm").act("reject")
    expect(page.locator("#progress")).to_have_text("1 of 3 decided")
    Tab(exams, "first.dcm").act("set_view", view="A2C")
    expect(page.locator("#view")).to_have_value("A2C")
    inline("analyze", files.write_dicom(tmp_path / "late.dcm", demo.frames[:, 4:]), "-o", exams)
    expect(page.locator("#rows")).to_contain_text("late.dcm")


def test_a_held_key_and_a_slow_double_click_decide_one_clip_each(page, exam_viewer, exams):
    visit(page, exam_viewer)
    settled(page)
    for _ in range(50):
        page.keyboard.down("a")
        page.wait_for_timeout(50)
    page.keyboard.up("a")
    assert decisions(exams) == 1
    settled(page)
    page.locator("[data-action=accept]").hover()
    for _ in range(2):
        page.mouse.down()
        page.mouse.up()
        page.wait_for_timeout(600)
    settled(page)
    page.keyboard.press("Space")
    expect(page.locator("[data-do=play]")).to_have_text("Pause")
    assert decisions(exams) == 2


def test_controls_keep_their_keys_and_an_empty_list_decides_nothing(page, exam_viewer, exams):
    visit(page, f"{exam_viewer}#clip={clip_id(exams, 'first.dcm')}")
    settled(page)
    page.focus("#view")
    page.keyboard.type("A2C")
    expect(page.locator("#message")).to_contain_text("name the view A2C")
    page.focus("#search")
    page.keyboard.type("rasud\n")
    expect(page.locator("#empty")).to_have_text("No study matches.")
    page.wait_for_timeout(1200)
    page.keyboard.type("rad")
    page.wait_for_timeout(300)
    live = Tab(exams, "first.dcm").live
    assert (live["view"], live["decision"], decisions(exams)) == ("A2C", None, 1)


def test_a_stale_tab_decides_nothing_and_text_stays_text(page, viewer, out):
    visit(page, viewer)
    settled(page)
    page.route("**/studies?*", lambda route: None)  # So that the tab cannot learn of it in time.
    page.wait_for_timeout(1700)
    other = Tab(out, reader="</script><img src=x>")
    other.redraw(other.beat["ed_frame"], 1.1)
    page.keyboard.press("a")
    expect(page.locator("#message.error")).to_contain_text("another tab")
    expect(page.locator(".history")).to_contain_text("</script><img src=x>")
    assert Tab(out).live["decision"] is None
    page.unroute_all(behavior="ignoreErrors")


def test_on_a_slow_connection_no_drag_is_lost_and_nothing_is_accepted_unseen(page, viewer, out):
    visit(page, viewer)
    settled(page)
    held, handles, tab = held_back(page), page.locator(".handle"), Tab(out)
    drag(page, handles.nth(13), 20)
    drag(page, handles.nth(3), -20)
    page.keyboard.press("a")
    expect(page.locator("#message.error")).to_contain_text("still being saved")
    # The first answer arrives in the middle of a third drag.
    handles.nth(8).hover()
    page.mouse.down()
    release(page, held)
    expect(page.locator(".history li")).to_have_count(1)
    box = handles.nth(8).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] - 15, steps=3)
    page.mouse.up()
    for _ in range(2):
        release(page, held)
    expect(page.locator(".history li")).to_have_count(3)
    frame = tab.beat["ed_frame"]
    tab.reload()
    moved = np.subtract(tab.live["outlines"][str(frame)], tab.clip["outlines"][frame]).reshape(
        -1, 2
    )
    assert moved[:, 0].max() > 5 and moved[:, 0].min() < -5 and moved[:, 1].min() < -5
    assert tab.live["decision"] is None


def test_an_unwritten_table_is_reported_until_it_has_caught_up(page, out):
    (out / "beats.csv").unlink()
    (out / "beats.csv").mkdir()
    with hosting(out) as address:
        visit(page, address)
        expect(page.locator("#unwritten")).to_contain_text("beats.csv")
        (out / "beats.csv").rmdir()
        expect(page.locator("#unwritten")).to_be_hidden()
    assert len(table(out / "beats.csv")) == 1


def test_a4c_plays_beside_a2c_and_the_reader_chooses_what_counts(page, stage):
    with hosting(stage) as address:
        visit(page, address)
        expect(page.locator("#study .interval")).to_contain_text("Biplane")
        player, partner = page.locator(".player"), page.locator(".partner")
        expect(partner).to_contain_text("A2C")
        assert player.bounding_box()["x"] < partner.bounding_box()["x"]
        partner.click()
        expect(partner).to_contain_text("A4C")
        assert partner.bounding_box()["x"] < player.bounding_box()["x"]
        page.get_by_label("Count IM02").click()
        expect(page.locator("#study .interval")).to_contain_text("Single-plane A2C")
        page.get_by_role("link", name="IM00").click()
        page.get_by_role("button", name="Outline in full").click()
        expect(page.locator(".player")).to_be_visible(timeout=120_000)


@pytest.mark.parametrize("width", [700, 1400])
def test_the_viewer_fits_its_width_and_can_be_read(new_page, exam_viewer, width):
    page = new_page(width)
    visit(page, exam_viewer)
    drag(page, page.locator(".handle").nth(13), 10)
    expect(page.locator(".history")).to_be_attached()
    settled(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for needed in ("#rows li", "#study .ef", ".player", "[data-action=accept]", "#undo"):
        expect(page.locator(needed).first).to_be_in_viewport(ratio=0.95)
    assert page.evaluate(LOW_CONTRAST) == []
