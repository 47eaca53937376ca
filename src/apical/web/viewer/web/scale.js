// Set the scale from two points and their true distance. The server says what it would give.
import { post } from "api";
import { $, html, nearest, pointIn, svg } from "dom";
import { prompt } from "page";

const SNAP = 7;

/** Wait for two clicks and a distance. `onDone` is given both, or null. Returns a way to cancel. */
export function askForScale({ picture, clip }, onDone) {
  const marks = clip.ruler.map(([x, y]) => [x, y]);
  const points = [];
  const [dialog, distance] = [$("#scale-dialog"), $("#distance")];
  const dot = ([cx, cy], kind) => svg("circle", { class: kind, cx, cy, r: 2.5 });
  const asked = () => ({ points, distance_cm: distance.valueAsNumber });
  const finish = (scale) => {
    picture.drawing.onclick = dialog.onclose = null;
    dialog.close();
    onDone(scale);
  };
  const ruler = marks.length ? "The ruler's marks are drawn at the right." : "No ruler was found.";
  prompt(`${ruler} Click two points whose distance you know. Escape cancels.`);
  picture.extras.replaceChildren(...marks.map((mark, at) => dot(mark, `ruler-mark${clip.ruler[at][2] ? " long" : ""}`)));
  picture.drawing.onclick = (event) => {
    const [x, y] = pointIn(picture.drawing, event);
    const away = (mark) => Math.hypot(mark[0] - x, mark[1] - y);
    const mark = nearest(marks, away);
    points.push(mark && away(mark) < SNAP ? mark : [x, y]);
    picture.extras.append(dot(points.at(-1), "ruler-point"));
    if (points.length < 2) return;
    const [first, second] = points.map((point) => marks.indexOf(point));
    $("#scale-span").textContent =
      first < 0 || second < 0
        ? "Give the distance as the original picture shows it."
        : `Gaps between these two marks: ${Math.abs(second - first)}. Rulers differ, ` +
          "so read the distance from the numbers on the original picture.";
    dialog.returnValue = distance.value = "";
    showOutcome({});
    dialog.showModal();
  };
  distance.oninput = async () => {
    const typed = distance.value;
    showOutcome({});
    if (!distance.validity.valid) return;
    const outcome = await post(`clips/${clip.clip_id}/scale`, asked()).catch((error) => ({
      doubts: [error.message],
    }));
    if (typed === distance.value) showOutcome(outcome);
  };
  dialog.onclose = () => finish(dialog.returnValue ? asked() : null);
  return () => finish(null);
}

/** A scale can be saved only once its outcome is on show. */
function showOutcome({ values = [], doubts = [] }) {
  const line = ([label, value]) => html("div", {}, html("dt", {}, label), html("dd", {}, value));
  $("#scale-values").replaceChildren(...values.map(line));
  $("#scale-doubts").replaceChildren(...doubts.map((text) => html("li", { class: "reason" }, text)));
  $("#save-scale").disabled = !values.length;
  $("#save-scale").textContent = values.length && doubts.length ? "Save anyway" : "Save";
}
