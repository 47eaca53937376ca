// Build elements. Text always goes in as text, never as markup.

export const $ = (selector) => document.querySelector(selector);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child !== false && child != null));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Where a pointer event lies in an SVG's own coordinates, as [x, y]. */
export function pointIn(drawing, event) {
  const onScreen = new DOMPoint(event.clientX, event.clientY);
  const { x, y } = onScreen.matrixTransform(drawing.getScreenCTM().inverse());
  return [x, y];
}

/** Follow the pointer from a press in an SVG to its release. */
export function drag(drawing, press, onMove, onEnd = () => {}) {
  const stop = new AbortController();
  const until = { signal: stop.signal };
  press.preventDefault();
  press.stopPropagation();
  addEventListener("pointermove", (event) => onMove(pointIn(drawing, event)), until);
  for (const name of ["pointerup", "pointercancel"]) {
    addEventListener(name, () => (stop.abort(), onEnd()), until);
  }
}

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

export const shown = (value, decimals = 0) => (value == null ? "–" : value.toFixed(decimals));
