// Set the scale from two points and their true distance.
import { $, pointIn, svg } from "dom";

const SNAP = 6;

/** Show the ruler's marks, and wait for two clicks. `onDone` is given the ruler, or null. */
export function askForScale(picture, marks, onDone) {
  const points = [];
  const dialog = $("#distance-dialog");
  const dot = ([cx, cy], kind) => svg("circle", { class: kind, cx, cy, r: 2.5 });
  const finish = (ruler) => {
    picture.drawing.onclick = dialog.onclose = null;
    onDone(ruler);
  };
  picture.extras.replaceChildren(...marks.map((mark) => dot(mark, "ruler-mark")));
  picture.drawing.onclick = (event) => {
    const [x, y] = pointIn(picture.drawing, event);
    points.push(marks.find((mark) => Math.hypot(mark[0] - x, mark[1] - y) < SNAP) ?? [x, y]);
    picture.extras.append(dot(points.at(-1), "ruler-point"));
    if (points.length < 2) return;
    dialog.returnValue = "";
    dialog.showModal();
  };
  dialog.onclose = () =>
    finish(dialog.returnValue ? { points, distance_mm: 10 * $("#distance").valueAsNumber } : null);
  return () => finish(null);
}
