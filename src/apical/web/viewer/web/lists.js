// A drop-down list that hands the keyboard back to the shortcuts once a choice is made.

const SETTLE_MS = 800;
const isOpen = (list) => CSS.supports("selector(:open)") && list.matches(":open");

/**
 * Call `onChoice` with each value that is chosen. Typing or an arrow changes a closed list at each
 * key, so that is a choice only after Enter, a pause or leaving the list; Escape takes it back.
 */
export function listenToList(list, onChoice) {
  let [pointed, typing, timer, before] = [false, false, null, null];
  const choose = () => {
    clearTimeout(timer);
    const changed = list.value !== before;
    [typing, timer, before] = [false, null, null];
    list.blur();
    if (changed) onChoice(list.value);
  };
  list.onpointerdown = () => (pointed = true);
  list.onchange = () => typing || choose();
  list.onblur = () => {
    pointed = false;
    if (typing) choose();
  };
  list.onkeydown = (event) => {
    const { key, altKey, ctrlKey, metaKey } = event;
    if (isOpen(list)) return;
    // Whoever opened it with the pointer, and left it as it was, has done with it.
    if (pointed) return key === "Tab" || list.blur();
    if (key === "Escape" || (key === "Enter" && typing)) {
      event.preventDefault();
      if (key === "Escape" && typing) list.value = before;
      return typing ? choose() : list.blur();
    }
    if (altKey || ctrlKey || metaKey || !/^(\S|Arrow.*|Home|End|Page.*)$/.test(key)) return;
    if (!typing) [typing, before] = [true, list.value];
    clearTimeout(timer);
    timer = setTimeout(choose, SETTLE_MS);
  };
}
