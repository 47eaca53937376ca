// Curves over the frames, with the beats marked and a cursor that scrubs the cine.
import { clamp, drag, pointIn, svg } from "dom";

const [LEFT, RIGHT, BOTTOM, LABEL_ROOM] = [34, 12, 17, 17];
export const PHASES = { ed_frame: "ED", es_frame: "ES" };

function ticks(low, high, count) {
  const rough = (high - low || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((each) => each * power >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => +((first + index) * step).toPrecision(6));
}

export class Chart {
  /** Set by an editor, to make the marks draggable: (beat, phase, frame). */
  onMarkMoved = null;
  #frame = 0;

  constructor(figure, clip, onScrub) {
    Object.assign(this, { figure, onScrub, drawing: figure.querySelector("svg") });
    this.clock = clip.times_s ?? clip.outlines.map((_, frame) => frame);
    this.label = clip.times_s ? (time) => `${time} s` : (frame) => frame || "frame 0";
    this.drawing.onpointerdown = (press) => {
      const scrub = ([x]) => onScrub(this.#frameAt(x));
      scrub(pointIn(this.drawing, press));
      drag(this.drawing, press, scrub);
    };
  }

  draw(curve, beats, names) {
    const { clientWidth: width, clientHeight: height } = this.drawing;
    const values = curve.series.flat().filter((value) => value != null);
    const low = values.reduce((a, b) => Math.min(a, b), Infinity);
    const high = values.reduce((a, b) => Math.max(a, b), -Infinity);
    const floor = height - BOTTOM;
    const along = (time) => LEFT + (time / this.clock.at(-1)) * (width - LEFT - RIGHT);
    const marked = names.length === 1;
    const room = marked ? LABEL_ROOM : 5;
    const y = (value) => floor - room - ((value - low) / (high - low || 1)) * (floor - 2 * room);
    const x = (this.x = (frame) => along(this.clock[frame]));
    const path = (series) =>
      series
        .map((v, at) => (v == null ? "" : `${series[at - 1] == null ? "M" : "L"}${x(at)} ${y(v)}`))
        .join("");
    const band = ({ ed_frame, es_frame, excluded }) => {
      const [from, to] = [x(ed_frame), x(es_frame)].sort((a, b) => a - b);
      const kind = excluded ? "band left-out" : "band";
      return svg("rect", { class: kind, x: from, width: to - from, y: 0, height: floor });
    };
    const labelled = width / beats.length > 30;
    const mark = (beat, index, phase) => {
      const [frame, above] = [beat[phase], phase === "ed_frame"];
      const cy = y(curve.series[0][frame] ?? low);
      const group = svg(
        "g",
        { class: `mark ${phase} ${beat.excluded ? "left-out" : ""}` },
        svg("circle", { r: 4.5, cy }),
        labelled && svg("text", { y: cy + (above ? -7 : 15) }, PHASES[phase]),
      );
      group.setAttribute("transform", `translate(${x(frame)})`);
      group.onpointerdown = (press) => this.#dragMark(press, group, index, phase, frame);
      return group;
    };
    this.cursor = svg("line", { class: "cursor", y2: floor });
    this.figure.querySelector(".title").textContent = curve.title;
    this.drawing.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.drawing.replaceChildren(
      ...beats.map(band),
      ...ticks(low, high, 4).flatMap((value) => [
        svg("line", { class: "grid", x1: LEFT, x2: width - RIGHT, y1: y(value), y2: y(value) }),
        svg("text", { class: "value", x: LEFT - 6, y: y(value) + 4 }, value),
      ]),
      ...ticks(0, this.clock.at(-1), 8).map((time) =>
        svg("text", { x: along(time), y: height - 4 }, this.label(time)),
      ),
      ...curve.series.map((each, index) => svg("path", { class: names[index], d: path(each) })),
      this.cursor,
      ...(marked ? beats : []).flatMap((beat, index) =>
        Object.keys(PHASES).map((phase) => mark(beat, index, phase)),
      ),
    );
    this.point(this.#frame);
  }

  point(frame) {
    this.#frame = frame;
    this.cursor?.setAttribute("transform", `translate(${this.x(frame)})`);
  }

  #dragMark(press, group, beat, phase, from) {
    let frame = from;
    this.onScrub(frame);
    const follow = ([x]) => {
      this.onScrub((frame = this.#frameAt(x)));
      if (this.onMarkMoved) group.setAttribute("transform", `translate(${this.x(frame)})`);
    };
    drag(this.drawing, press, follow, () => frame !== from && this.onMarkMoved?.(beat, phase, frame));
  }

  #frameAt(x) {
    const after = this.clock.findIndex((_, frame) => this.x(frame) >= x);
    if (after < 0) return this.clock.length - 1;
    const before = clamp(after - 1, 0, after);
    return x - this.x(before) < this.x(after) - x ? before : after;
  }
}
