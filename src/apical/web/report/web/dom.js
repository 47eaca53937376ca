// Build elements and follow the pointer. Text always goes in as text, never as markup.

export const $ = (selector, root = document) => root.querySelector(selector);

export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

/** Set an element's attributes and listeners, and append its children. */
export function set(element, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child !== false && child != null));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  set(document.createElement(tag), attributes, ...children);

export const svg = (tag, attributes = {}, ...children) =>
  set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, ...children);

/** Where a pointer event lies in an SVG's own coordinates, as [x, y]. */
export function pointIn(drawing, event) {
  const onScreen = new DOMPoint(event.clientX, event.clientY);
  const { x, y } = onScreen.matrixTransform(drawing.getScreenCTM().inverse());
  return [x, y];
}

/**
 * Follow the pointer from a press. `onEnd` is told whether it was released, and not cancelled.
 * Until then Escape cancels, and no other key acts.
 */
export function drag(press, onMove, onEnd) {
  const stop = new AbortController();
  const until = { signal: stop.signal, capture: true };
  const end = (released) => (stop.abort(), onEnd(released));
  const onKey = (event) => {
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Escape") end(false);
  };
  press.preventDefault();
  document.activeElement.blur();
  addEventListener("pointermove", onMove, until);
  addEventListener("pointerup", () => end(true), until);
  addEventListener("pointercancel", () => end(false), until);
  addEventListener("keydown", onKey, until);
}

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** The item for which `distance` is least. */
export const nearest = (items, distance) =>
  items.reduce((best, each) => (distance(each) < distance(best) ? each : best), items[0]);
