// Put the server's HTML and messages on the page. The server's templates have escaped all text.
import { $, $$ } from "dom";

export function say(text, kind = "") {
  Object.assign($("#message"), { textContent: text, className: kind });
}

/** Tell the reader what to do next, until this is called with no text. */
export function prompt(text = "") {
  $("#prompt").textContent = text;
}

/** Make a change that replaces elements, and leave the keyboard's focus where it was. */
export function keepingFocus(change) {
  const { id } = document.activeElement;
  change();
  if (id) document.getElementById(id)?.focus({ preventScroll: true });
}

/** Replace each element on the page whose `data-part` is `wanted` with its like in `markup`. */
export function replaceParts(markup, wanted) {
  const { content } = Object.assign(document.createElement("template"), { innerHTML: markup });
  keepingFocus(() => {
    for (const part of $$("[data-part]", content).filter((each) => wanted(each.dataset.part))) {
      $(`[data-part=${part.dataset.part}]`)?.replaceWith(part);
    }
  });
}
