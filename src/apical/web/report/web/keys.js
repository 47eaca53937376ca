// Keyboard shortcuts that leave a focused control its own keys.

const TYPED_IN = "select, textarea, dialog, input:not([type=checkbox], [type=range])";
const PRESSED = "a, button, summary, [type=checkbox]";
const MAY_REPEAT = ["arrowleft", "arrowright", "arrowup", "arrowdown"];

/** Send key presses to the actions that `current` gives. Only the arrows repeat when held. */
export function listenToKeys(current) {
  addEventListener("keydown", (event) => {
    // A control may have given up the focus during this very press.
    const [target, { repeat }] = [document.activeElement, event];
    const key = event.key.toLowerCase();
    if (event.altKey || event.defaultPrevented || target.closest(TYPED_IN)) return;
    if (target.matches("[type=range]") && key.startsWith("arrow")) return;
    if (target.closest(PRESSED) && [" ", "enter"].includes(key)) {
      if (repeat) event.preventDefault();
      return;
    }
    const control = event.ctrlKey || event.metaKey ? "ctrl+" : "";
    const shift = event.shiftKey && /^[a-z]/.test(key) ? "shift+" : "";
    const action = current()[control + shift + key];
    if (!action) return;
    event.preventDefault();
    if (!repeat || MAY_REPEAT.includes(key)) action();
  });
  // A control that was clicked gives up the focus, or Space would press it again.
  addEventListener("click", ({ target, detail }) => detail && target.closest(PRESSED)?.blur(), true);
}
