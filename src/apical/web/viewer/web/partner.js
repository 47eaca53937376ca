// The study's other view, which plays beside the open clip.
import { get, getCine } from "api";
import { Cine } from "cine";
import { $, html } from "dom";
import { Picture } from "picture";

export class Partner {
  #wanted = null;
  #close = () => {};

  constructor(sheet) {
    this.sheet = sheet;
  }

  /** Show a clip, or with null, none. One that cannot be loaded is left out. */
  async show(partner) {
    const wanted = partner && `${partner.clip_id} ${partner.stamp}`;
    if (wanted === this.#wanted) return;
    this.#wanted = wanted;
    this.#close();
    if (!partner) return;
    const { clip_id: id, view, name } = partner;
    // Its room is taken at once, so that the open clip does not move under the pointer later.
    const figure = html("figure", { class: `picture partner ${view}`, "data-open": id });
    $(".views", this.sheet).append(figure);
    this.#close = () => figure.remove();
    try {
      const [{ clip, live }, video] = await Promise.all([get(`clips/${id}/outlines`), getCine(id)]);
      const cine = await Cine.open(video, clip, live.times_s);
      if (!figure.isConnected) return cine.close();
      this.#close = () => (figure.remove(), cine.close());
      const picture = new Picture(figure, clip);
      picture.caption.textContent = `${view} · ${name} · click to open`;
      cine.onFrame = (source) => {
        picture.paint(source);
        picture.overlay(cine.shown, live, live.outlines[cine.shown] ?? clip.outlines[cine.shown]);
      };
      await cine.seek(live.beats[live.typical]?.ed_frame ?? 0);
      if (!matchMedia("(prefers-reduced-motion)").matches) cine.play();
    } catch {
      figure.remove();
    }
  }
}
