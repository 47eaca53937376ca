// A report is whole without scripts. This adds a player to each of its sheets.
import { Cine } from "cine";
import { $, $$ } from "dom";
import { listenToKeys } from "keys";
import { Panel } from "panel";

let active = null;

async function start(sheet) {
  const { clip, live } = JSON.parse($("[type='application/json']", sheet).textContent);
  const text = atob($("[type='text/plain']", sheet).textContent);
  const blob = new Blob([Uint8Array.from(text, (each) => each.charCodeAt(0))], { type: "video/mp4" });
  const cine = await Cine.open(blob, clip, live.times_s);
  const panel = new Panel(sheet, clip, live, cine);
  await panel.start();
  for (const name of ["pointerdown", "focusin"]) sheet.addEventListener(name, () => (active = panel));
  if (!matchMedia("(prefers-reduced-motion)").matches) cine.play();
  return panel;
}

// A sheet whose cine cannot be played keeps its stills, and says so.
const started = await Promise.allSettled($$(".sheet").map(start));
active ??= started.find((each) => each.value)?.value;
listenToKeys(() => active?.keys ?? {});
document.body.dataset.ready = "";
