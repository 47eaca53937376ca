"""What the browser tests share."""

import base64
import json
import time

CLIP_EF = ".sheet .ef [data-value]"
_TEXTS = """[...document.body.querySelectorAll('*')].filter(each => each.checkVisibility()
    && [...each.childNodes].some(node => node.nodeType === 3 && node.data.trim()))"""
SMALLEST_TYPE = f"Math.min(...{_TEXTS}.map(each => parseFloat(getComputedStyle(each).fontSize)))"
LOW_CONTRAST = f"""{_TEXTS}.filter(each => {{
    if (each.closest(':disabled, [aria-disabled=true]')) return false;
    const parts = colour => colour.match(/[\\d.]+/g).map(Number);
    const light = colour => parts(colour).slice(0, 3).map(c => c / 255)
        .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
        .reduce((sum, c, at) => sum + c * [0.2126, 0.7152, 0.0722][at], 0.05);
    let behind = each;
    while (parts(getComputedStyle(behind).backgroundColor)[3] === 0) behind = behind.parentElement;
    const ink = light(getComputedStyle(each)[each instanceof SVGElement ? 'fill' : 'color']);
    const paper = light(getComputedStyle(behind).backgroundColor);
    return Math.max(ink / paper, paper / ink) < 4.5;
}}).map(each => each.textContent)"""
"""The texts whose contrast is below WCAG's level AA."""


def visit(page, address=None):
    """Open an address, or reload; return the first clip's EF as it is shown."""
    page.goto(address) if address else page.reload()
    page.wait_for_selector("body[data-ready]")
    return page.locator(CLIP_EF).first.inner_text()


def drag(page, target, across, down=0):
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + across, y + down, steps=4)
    page.mouse.up()


class Hands:
    """A reader's gestures, alike in each browser. Subclasses send the browser's real events."""

    def each(self, selector, expression="each.textContent.trim().replace(/\\s+/g, ' ')"):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.value(f"{found}.map(each => {expression})")

    def text(self, selector):
        return next(iter(self.each(selector)), None)

    def wait(self, selector, containing=""):
        """An element's text, once it holds some words."""
        deadline = time.monotonic() + 30
        while (text := self.text(selector)) is None or containing not in text:
            assert time.monotonic() < deadline, (selector, text, self.text("#message"))
            time.sleep(0.05)
        return text

    def visit(self, address):
        for each in ("about:blank", address):
            self.go(each)
        self.wait("body[data-ready]")

    def settle(self):
        """Wait until all is saved, and the open clip may be decided."""
        self.wait("body[data-ready]:not([data-saving]) [aria-disabled=false]")

    def point_at(self, selector):
        self.each(selector, "each.scrollIntoView({block: 'center'})")
        box = self.each(selector, "each.getBoundingClientRect().toJSON()")[0]
        x, y = round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)
        self.move(x, y)
        return x, y

    def click(self, selector):
        self.point_at(selector)
        self.button(down=True)
        self.button(down=False)

    def drag(self, selector, across, down=0, pressing=()):
        x, y = self.point_at(selector)
        self.button(down=True)
        self.move(x + across, y + down)
        self.press(*pressing)
        self.button(down=False)


class Chromium(Hands):
    """Driven by Playwright."""

    def __init__(self, page):
        self.page, self.go, self.value = page, page.goto, page.evaluate
        self.move, self.back = page.mouse.move, page.go_back

    def button(self, *, down):
        (self.page.mouse.down if down else self.page.mouse.up)()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def choose(self, selector, value):
        self.page.focus(selector)
        self.page.select_option(selector, value)

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": 900})

    def pdf(self):
        return self.page.pdf(format="A4")


class Firefox(Hands):
    """Driven through its own protocol, Marionette."""

    def __init__(self, client):
        self.client, self.go, self.back = client, client.navigate, client.go_back

    def value(self, expression):
        return self.client.execute_script(f"return {expression}", sandbox=None)

    def move(self, x, y):
        self._mouse().pointer_move(x, y).perform()

    def button(self, *, down):
        (self._mouse().pointer_down() if down else self._mouse().pointer_up()).perform()

    def press(self, *keys):
        named = {"Enter": "\ue007", "Escape": "\ue00c", "Shift": "\ue008"}
        named |= {"ArrowLeft": "\ue012", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}
        for key in keys:
            held = [named.get(part, part) for part in key.split("+")]
            actions = self.client.actions.sequence("key", "keys")
            for each in held:
                actions.key_down(each)
            for each in reversed(held):
                actions.key_up(each)
            actions.perform()

    def choose(self, selector, value):
        for option in self.client.find_elements("css selector", f"{selector} option"):
            if option.get_property("value") == value:
                option.click()

    def resize(self, width):
        self.client.set_window_rect(width=width, height=1000)

    def pdf(self):
        return base64.b64decode(self.client._send_message("WebDriver:Print", {}, key="value"))

    def _mouse(self):
        return self.client.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
