"""What the browser tests share."""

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
