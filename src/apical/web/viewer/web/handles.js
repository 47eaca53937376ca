// Points on the outline that can be dragged. Their neighbours follow, so the wall stays smooth.
import { drag, pointIn, set, svg } from "dom";

const HANDLES = 17;
const REACH = 1.75;

export class Handles {
  #dragging = false;

  /** `onEdit` is given the frame, and its new outline as [x, y] pairs. */
  constructor(panel, onEdit) {
    Object.assign(this, { panel, onEdit });
  }

  /** Show handles if the cine is paused. A drag under way keeps its own, whatever else arrives. */
  show() {
    const { picture, cine } = this.panel;
    if (this.#dragging) return this.#place();
    const outline = !cine.playing && this.panel.outline(cine.shown);
    if (!outline) return picture.extras.replaceChildren();
    this.frame = cine.shown;
    this.points = outline.flatMap((x, at) => (at % 2 ? [] : [[x, outline[at + 1]]]));
    this.gap = Math.max(1, Math.round((this.points.length - 1) / (HANDLES - 1)));
    const r = 4.5 / (picture.drawing.getScreenCTM()?.a || 1);
    const last = this.points.length - 1;
    const held = [...this.points.keys()].filter((index) => index % this.gap === 0 || index === last);
    this.circles = held.map((index) => {
      const hinge = index === 0 || index === last;
      const look = { class: hinge ? "handle hinge" : "handle", r: hinge ? 1.4 * r : r };
      return [index, svg("circle", { ...look, onpointerdown: (press) => this.#pull(press, index) })];
    });
    picture.extras.replaceChildren(...this.circles.map(([, circle]) => circle));
    this.#place();
  }

  #place() {
    const { panel, points, frame } = this;
    if (frame === panel.cine.shown) panel.picture.overlay(frame, points.flat(), panel.live.runs);
    for (const [at, circle] of this.circles) set(circle, { cx: points[at][0], cy: points[at][1] });
  }

  #pull(press, held) {
    if (press.button || this.#dragging) return;
    const { points: start, gap, frame } = this;
    const { drawing } = this.panel.picture;
    const [fromX, fromY] = pointIn(drawing, press);
    const follow = (event) => {
      if (this.points === start && Math.hypot(event.x - press.x, event.y - press.y) < 2) return;
      const [toX, toY] = pointIn(drawing, event);
      this.points = start.map(([x, y], index) => {
        const away = gap > 1 ? Math.abs(index - held) / (REACH * gap) : +(index !== held);
        const share = Math.cos((Math.min(away, 1) * Math.PI) / 2) ** 2;
        return [x + share * (toX - fromX), y + share * (toY - fromY)];
      });
      this.#place();
    };
    this.#dragging = true;
    drag(press, follow, (released) => {
      this.#dragging = false;
      if (released && this.points !== start) this.onEdit(frame, this.points);
      this.panel.redraw();
    });
  }
}
