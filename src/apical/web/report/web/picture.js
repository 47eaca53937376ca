// One frame of the cine with its overlays.
import { html, svg } from "dom";

const LAYERS = ["myocardium", "atrium", "valve", "leaflets"];
export const path = (lines, end = "") => lines.map((points) => `M${points.join(" ")}${end}`).join("");

export class Picture {
  constructor(figure, clip) {
    const { width, height } = (this.clip = clip);
    const paths = (names) => names.map((name) => [name, svg("path", { class: name })]);
    this.walls = Object.fromEntries(paths(["annulus", "seen", "guessed"]));
    this.layers = Object.fromEntries(paths(LAYERS));
    this.layers.cavity = svg("g", { class: "cavity" }, Object.values(this.walls));
    this.extras = svg("g");
    this.canvas = html("canvas", { width, height });
    const viewBox = `-0.5 -0.5 ${width} ${height}`;
    this.drawing = svg("svg", { viewBox }, Object.values(this.layers), this.extras);
    this.caption = html("figcaption");
    figure.replaceChildren(this.canvas, this.drawing, this.caption);
  }

  paint(video) {
    this.canvas.getContext("2d").drawImage(video, 0, 0);
  }

  shows(layer) {
    return !this.layers[layer].classList.contains("off");
  }

  /** Outlines are x, y, x, y... With no `atrium`, that is drawn from the clip's overlays. */
  overlay(frame, { runs, overlays, unmeasured, unmeasured_atria }, outline, atrium) {
    for (const name of LAYERS) {
      const stored = this.clip.overlays[name];
      const shapes = (stored && (overlays[name]?.[frame] ?? stored[frame])) ?? [];
      const drawn = name === "atrium" && atrium ? [atrium] : shapes;
      this.layers[name].setAttribute("d", path(drawn, name === "leaflets" ? "" : "Z"));
    }
    this.drawing.classList.toggle("unmeasured", unmeasured.includes(frame));
    this.layers.atrium.classList.toggle("unmeasured", unmeasured_atria.includes(frame));
    for (const [name, wall] of Object.entries(this.walls)) {
      const lines = outline
        ? runs[name]?.map(([from, to]) => outline.slice(2 * from, 2 * to))
        : [];
      wall.setAttribute("d", path(lines ?? [[...outline.slice(-2), ...outline.slice(0, 2)]]));
    }
  }
}
