// The report: one clip, from the data inside the page.
import { Cine } from "cine";
import { $ } from "dom";
import { listenToKeys, Panel } from "panel";

const { clip, live } = JSON.parse($("#data").textContent);
const bytes = Uint8Array.from(atob($("#cine").textContent), (each) => each.charCodeAt(0));
try {
  const cine = await Cine.open(new Blob([bytes], { type: "video/mp4" }), clip);
  const panel = new Panel(clip, cine);
  await panel.update(live);
  listenToKeys(() => panel.keys);
  if (!matchMedia("(prefers-reduced-motion)").matches) cine.play();
  document.body.dataset.ready = clip.clip_id;
} catch (error) {
  $("#reasons").textContent = `The report cannot be shown: ${error.message}.`;
}
