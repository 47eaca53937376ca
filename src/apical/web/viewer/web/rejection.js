// Ask why a clip is rejected.
import { $, $$ } from "dom";

/** Resolves to the reason's code and the reader's own words, or to null if that is cancelled. */
export function askForRejection(name) {
  const [dialog, words] = [$("#reject-dialog"), $("#reject-words")];
  const reasons = $$(".reasons button", dialog);
  $("#reject-name").textContent = name;
  dialog.returnValue = words.value = "";
  dialog.onkeydown = (event) => {
    const typing = event.target === words;
    if (typing && event.key === "Enter") {
      event.preventDefault();
      if (words.value.trim()) dialog.close("other");
    } else if (!typing && !event.repeat && reasons[event.key - 1]) {
      event.preventDefault();
      reasons[event.key - 1].click();
    }
  };
  dialog.showModal();
  // Neither Enter nor Space may pick a reason that the reader did not go to.
  $("#reject-title").focus();
  return new Promise((resolve) => {
    dialog.onclose = () =>
      resolve(dialog.returnValue ? { reason: dialog.returnValue, words: words.value } : null);
  });
}
