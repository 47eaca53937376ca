// One frame with its overlays.
import { html, svg } from "dom";

const closedPath = (polygons) => polygons.map((points) => `M${points.join(" ")}Z`).join("");

export class Picture {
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
    this.canvas.getContext("2d").drawImage(video, 0, 0);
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
