// Points on both chambers' outlines that can be dragged. Their neighbours follow, so a wall stays
// smooth. The hinges are the ventricle's handles, and carry the atrium along.
import { drag, pointIn, set, svg } from "dom";

const HANDLES = { ventricle: 17, atrium: 9 };
const REACH = 1.75;

const pairs = (flat) => flat.flatMap((x, at) => (at % 2 ? [] : [[x, flat[at + 1]]]));

/** The atrium once its hinges have made two moves. This is a preview of what the server does. */
const carried = (points, moves) =>
  points.map((point, index) => {
    const along = (2 * index) / (points.length - 1) - 1;
    return point.map((value, axis) => value + Math.abs(along) * moves[+(along > 0)][axis]);
  });

export class Handles {
  #dragging = false;

  /** `onEdit` is given the frame, the chamber that was dragged, and both outlines as [x, y] pairs. */
  constructor(panel, onEdit) {
    Object.assign(this, { panel, onEdit });
  }

  /** Show handles if the cine is paused. A drag under way keeps its own, whatever else arrives. */
  show() {
    const { panel } = this;
    const { picture, cine } = panel;
    if (this.#dragging) return this.#place();
    const outline = !cine.playing && panel.outline(cine.shown);
    if (!outline) return picture.extras.replaceChildren();
    this.frame = cine.shown;
    const atrium = panel.live.can.includes("atrium") && panel.atrium(this.frame);
    this.points = { ventricle: pairs(outline), ...(atrium && { atrium: pairs(atrium) }) };
    const r = 4.5 / (picture.drawing.getScreenCTM()?.a || 1);
    const shown = { ventricle: picture.shows("cavity"), atrium: picture.shows("atrium") };
    this.circles = Object.entries(this.points).flatMap(([chamber, points]) => {
      const last = points.length - 1;
      const gap = Math.max(1, Math.round(last / (HANDLES[chamber] - 1)));
      return [...points.keys()].flatMap((index) => {
        const hinge = index === 0 || index === last;
        const wanted = hinge
          ? chamber === "ventricle" && (shown.ventricle || (atrium && shown.atrium))
          : shown[chamber] && index % gap === 0;
        const look = { class: `handle ${hinge ? "hinge" : `of-${chamber}`}`, r: hinge ? 1.4 * r : r };
        const onpointerdown = (press) => this.#pull(press, chamber, index, gap);
        return wanted ? [[chamber, index, svg("circle", { ...look, onpointerdown })]] : [];
      });
    });
    picture.extras.replaceChildren(...this.circles.map(([, , circle]) => circle));
    this.#place();
  }

  #place() {
    const { panel, points, frame } = this;
    if (this.#dragging && frame === panel.cine.shown) {
      panel.picture.overlay(frame, panel.live, points.ventricle.flat(), points.atrium?.flat());
    }
    for (const [chamber, at, circle] of this.circles) {
      const [cx, cy] = points[chamber][at];
      set(circle, { cx, cy });
    }
  }

  #pull(press, chamber, held, gap) {
    if (press.button || this.#dragging) return;
    const { points: start, frame } = this;
    const { drawing } = this.panel.picture;
    const [fromX, fromY] = pointIn(drawing, press);
    const last = start[chamber].length - 1;
    // Only a hinge's own handle moves the hinge, so a drag beside one fades out before it.
    const reach = (index) => Math.min(REACH * gap, (index < held ? held : last - held) || gap);
    const follow = (event) => {
      if (this.points === start && Math.hypot(event.x - press.x, event.y - press.y) < 2) return;
      const [toX, toY] = pointIn(drawing, event);
      const points = start[chamber].map(([x, y], index) => {
        const away = gap > 1 ? Math.abs(index - held) / reach(index) : +(index !== held);
        const share = Math.cos((Math.min(away, 1) * Math.PI) / 2) ** 2;
        return [x + share * (toX - fromX), y + share * (toY - fromY)];
      });
      this.points = { ...start, [chamber]: points };
      if (chamber === "ventricle" && start.atrium) {
        const moves = [0, last].map((end) => points[end].map((to, axis) => to - start.ventricle[end][axis]));
        this.points.atrium = carried(start.atrium, moves);
      }
      this.#place();
    };
    this.#dragging = true;
    drag(press, follow, (released) => {
      this.#dragging = false;
      if (released && this.points !== start) this.onEdit(frame, chamber, this.points);
      this.panel.redraw();
    });
  }
}
