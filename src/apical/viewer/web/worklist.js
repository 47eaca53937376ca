// The clips, most doubtful first. Only the rows in sight exist, so its length does not matter.
import { $, html, shown } from "dom";

const ROW_HEIGHT = 46;

export class Worklist {
  current = null;

  constructor(clips, onChoose) {
    Object.assign(this, { clips, onChoose });
    $("#worklist").onscroll = () => this.#draw();
    addEventListener("resize", () => this.#draw());
    $("#filter").onchange = () => {
      this.#filter();
      if (this.listed.length) onChoose(this.listed[0].clip_id);
    };
    this.#filter();
  }

  /** The id of the clip that lies some rows from the current one. */
  neighbour(rows) {
    return this.listed[this.#position + rows]?.clip_id;
  }

  select(id) {
    this.current = id;
    const [list, top] = [$("#worklist"), Math.max(0, this.#position) * ROW_HEIGHT];
    list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
    this.#draw();
  }

  /** A row keeps its place when it changes, so that the list does not jump during a review. */
  update(id, { status, view, decision, reasons, measurement }) {
    const fields = { status, view, decision, reason: reasons.join("; ") };
    const clip = this.clips.find((each) => each.clip_id === id);
    Object.assign(clip ?? {}, fields, { ef_percent: measurement.ef_percent });
    this.#draw();
  }

  get #position() {
    return this.listed.findIndex((clip) => clip.clip_id === this.current);
  }

  #filter() {
    const wanted = $("#filter").value;
    this.listed = this.clips.filter(({ status, decision }) =>
      ["all", status, decision ?? "undecided"].includes(wanted),
    );
    $("#count").textContent = this.listed.length.toLocaleString("en");
    $("#rows").style.height = `${this.listed.length * ROW_HEIGHT}px`;
    this.#draw();
  }

  #draw() {
    const first = Math.floor($("#worklist").scrollTop / ROW_HEIGHT);
    const inSight = this.listed.slice(first, first + innerHeight / ROW_HEIGHT + 2);
    $("#rows").style.paddingTop = `${first * ROW_HEIGHT}px`;
    $("#rows").replaceChildren(...inSight.map((clip) => this.#row(clip)));
  }

  #row({ clip_id, status, reason, view, ef_percent, decision }) {
    return html(
      "li",
      { "aria-current": clip_id === this.current, title: reason, onclick: () => this.onChoose(clip_id) },
      html("b", {}, `${view ?? "Clip"} · EF ${shown(ef_percent)}`),
      html("span", { class: `status ${status}` }, decision ?? status),
      html("small", {}, `${clip_id.slice(0, 6)} ${reason}`),
    );
  }
}
