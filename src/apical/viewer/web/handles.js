// Points on the outline that can be dragged. Their neighbours follow, so the wall stays smooth.
import { drag, pointIn, svg } from "dom";

const HANDLES = 17;
const REACH = 1.75;

/** Show handles on a paused frame; `onEdit` is given the new outline as [x, y] pairs. */
export function showHandles(picture, frame, outline, onEdit) {
  const points = outline.flatMap((x, at) => (at % 2 ? [] : [[x, outline[at + 1]]]));
  const gap = Math.max(1, (points.length - 1) / (HANDLES - 1));
  const r = 4.5 / picture.drawing.getScreenCTM().a;
  const circles = new Map();

  function place(moved) {
    picture.overlay(frame, moved.flat());
    for (const [index, circle] of circles) {
      circle.setAttribute("cx", moved[index][0]);
      circle.setAttribute("cy", moved[index][1]);
    }
  }

  function pull(press, held) {
    const [fromX, fromY] = pointIn(picture.drawing, press);
    let moved = null;
    const follow = ([toX, toY]) => {
      moved = points.map(([x, y], index) => {
        const away = gap > 1 ? Math.abs(index - held) / (REACH * gap) : +(index !== held);
        const share = Math.cos((Math.min(away, 1) * Math.PI) / 2) ** 2;
        return [x + share * (toX - fromX), y + share * (toY - fromY)];
      });
      place(moved);
    };
    drag(picture.drawing, press, follow, () => moved && onEdit(moved));
  }

  for (let index = 0; index < points.length; index += gap) {
    const hinge = index === 0 || index === points.length - 1;
    const attributes = { class: hinge ? "handle hinge" : "handle", r: hinge ? 1.4 * r : r };
    circles.set(index, svg("circle", { ...attributes, onpointerdown: (press) => pull(press, index) }));
  }
  picture.extras.replaceChildren(...circles.values());
  place(points);
}
