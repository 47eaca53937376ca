// One frame with its overlays.
import { html, svg } from "dom";

const closedPath = (polygons) => polygons.map((points) => `M${points.join(" ")}Z`).join("");

export class Picture {
  #corner = [0, 0];

  constructor(figure, clip, layers) {
    const { width, height } = clip;
    this.clip = clip;
    this.canvas = html("canvas", { width, height });
    this.paths = Object.fromEntries(layers.map((name) => [name, svg("path", { class: name })]));
    this.extras = svg("g");
    const viewBox = `-0.5 -0.5 ${width} ${height}`;
    this.drawing = svg("svg", { viewBox }, Object.values(this.paths), this.extras);
    this.caption = html("figcaption");
    figure.replaceChildren(this.canvas, this.drawing, this.caption);
  }

  paint(video) {
    this.canvas.getContext("2d").drawImage(video, -this.#corner[0], -this.#corner[1]);
  }

  /** Show only the surroundings of some outlines. */
  zoomTo(outlines) {
    const [[left, width], [top, height]] = [0, 1].map((axis) => {
      const values = outlines.flat().filter((_, index) => index % 2 === axis);
      const [low, high] = [Math.min(...values), Math.max(...values)];
      const margin = (axis ? 0.16 : 0.55) * (high - low) + 8;
      return [Math.round(low - margin), Math.round(high - low + 2 * margin)];
    });
    this.#corner = [left, top];
    Object.assign(this.canvas, { width, height });
    this.drawing.setAttribute("viewBox", `${left - 0.5} ${top - 0.5} ${width} ${height}`);
  }

  overlay(frame, outline) {
    for (const [name, path] of Object.entries(this.paths)) {
      const polygons = name === "cavity" ? outline && [outline] : this.clip.overlays[name]?.[frame];
      path.setAttribute("d", closedPath(polygons ?? []));
    }
  }

  /** The long axis, and then the disks. */
  showDisks(lines = []) {
    const drawn = lines.map(([x1, y1, x2, y2], index) =>
      svg("line", { class: index ? "disk" : "axis", x1, y1, x2, y2 }),
    );
    this.extras.replaceChildren(...drawn);
  }
}
