"""The report and the viewer in Firefox, driven through its own protocol, Marionette."""

import shutil
import socket

import numpy as np
import pytest

import apical
from tests.browsing import CLIP_EF
from tests.reviewing import Tab, serving
from tests.running import only_clip, wait_for

pytest_plugins = ["tests.review_fixtures"]
marionette = pytest.importorskip("marionette_driver.marionette")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="needs Firefox")
RIGHT = "\ue014"


class Firefox:
    def __init__(self, client):
        self.client = client

    def run(self, script, *values):
        return self.client.execute_script(script, values, sandbox=None)

    def text(self, selector):
        return self.run("return document.querySelector(arguments[0])?.textContent", selector)

    def wait(self, selector, containing=""):
        wait_for(lambda: (text := self.text(selector)) is not None and containing in text, 30)

    def visit(self, address):
        self.client.navigate(address)
        self.wait("body[data-ready] .sheet:not(.no-player)")

    def press(self, keys):
        self.client.actions.sequence("key", "keys").send_keys(keys).perform()

    def drag(self, selector, across):
        mouse = self.client.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(0, 0, origin=self.client.find_element("css selector", selector))
        mouse.pointer_down().pointer_move(across, 0, 100, "pointer").pointer_up().perform()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = tmp_path_factory.mktemp("firefox")
    client = marionette.Marionette(
        bin=FIREFOX, port=port, headless=True, workspace=str(folder), gecko_log=str(folder / "log")
    )
    try:
        client.start_session()
        client.set_window_rect(width=1400, height=1000)
        yield Firefox(client)
    finally:
        client.cleanup()


def test_the_report_plays_and_shows_the_frame_that_it_names(firefox, demo_results):
    frames = apical.read(only_clip(demo_results) / "cine.mp4").frames[:, 120].astype(int)
    firefox.visit((only_clip(demo_results) / "report.html").as_uri())
    captions = set()
    wait_for(lambda: captions.add(firefox.text(".player figcaption")) or len(captions) > 3, 30)
    firefox.client.find_element("css selector", "[data-do=es_frame]").click()
    firefox.wait(".player figcaption", "ES")
    named = int(firefox.text(".player figcaption").split()[1]) + 1
    firefox.press(RIGHT)
    firefox.wait(".player figcaption", f"Frame {named} ")
    row = firefox.run(
        "const canvas = document.querySelector('.player canvas');"
        "return [...canvas.getContext('2d').getImageData(0, 120, canvas.width, 1).data]"
    )
    assert np.abs(frames - row[::4]).mean(1).argmin() == named


def test_a_reader_redraws_decides_and_undoes(firefox, exams):
    tab = Tab(exams, "first.dcm")
    with serving(exams) as address:
        firefox.visit(f"{address}#clip={tab.clip_id}")
        before = firefox.text(CLIP_EF)
        firefox.drag(".handle:nth-child(14)", 25)
        firefox.wait("#message", "Saved: redraw")
        assert float(firefox.text(CLIP_EF)) > float(before) + 1
        firefox.drag(".mark.es_frame circle", 40)
        firefox.wait("#message", "Saved: move ES")
        firefox.wait("body:not([data-saving]) [aria-disabled=false]")
        firefox.press("r")
        firefox.wait("#clip-name", "second.dcm")
        firefox.client.go_back()
        firefox.wait("body[data-ready] #tools .status", "rejected")
        for action in ("reject", "move ES", "redraw"):
            firefox.press("u")
            firefox.wait("#message", f"Undone: {action}")
        assert firefox.text(CLIP_EF) == before
        firefox.client.find_element("id", "view").send_keys("A2C")
        firefox.wait("#message", "name the view A2C")
    tab.reload()
    assert (tab.live["view"], tab.live["decision"]) == ("A2C", None)
