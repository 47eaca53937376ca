// Turn a person's gestures on one clip into actions. The server checks and measures them all.
import { $, nearest } from "dom";
import { Handles } from "handles";
import { prompt, say } from "page";
import { askForScale } from "scale";

export class Editor {
  #cancelScale = null;
  /** While a beat is being added, the frames that have been chosen for it. */
  #newBeat = null;

  /** `act` is given an action's name and its fields, and resolves once that has been answered. */
  constructor(panel, act) {
    Object.assign(this, { panel, act });
    const handles = new Handles(panel, (...edit) => this.#redraw(...edit));
    panel.onFrame = () => {
      if (!this.#cancelScale) handles.show();
      $("[data-action=reset_outline]").disabled = !panel.live.redrawn.includes(panel.cine.shown);
      $("[data-action=reset_atrium]").disabled = !panel.live.redrawn_atria.includes(panel.cine.shown);
    };
    panel.onMarkMoved = (beat, phase, frame) => act("move_beat", { beat, phase, frame });
    panel.sheet.addEventListener("change", ({ target }) => {
      const row = target.closest("tr[data-beat]");
      if (row) act("count_beat", { beat: +row.dataset.beat, counts: target.checked });
      if (target.id === "count-atrium") act("count_atrium", { counts: target.checked });
    });
  }

  actions = {
    ed_here: () => this.#markHere("ed_frame"),
    es_here: () => this.#markHere("es_frame"),
    add_beat: () => this.#startBeat({}),
    set_scale: () => this.#setScale(),
    reset_outline: () => this.act("reset_outline", { frame: this.panel.cine.shown }),
    reset_atrium: () => this.act("reset_outline", { frame: this.panel.cine.shown, chamber: "atrium" }),
    remove_beat: (button) => this.act("remove_beat", { beat: +button.closest("tr").dataset.beat }),
  };

  /** Stop setting the scale or adding a beat. */
  cancel() {
    this.#cancelScale?.();
    this.#newBeat = null;
    prompt();
  }

  /** The outline stays as drawn until it is answered, so that a further drag builds on it. */
  async #redraw(frame, chamber, points) {
    const { drafts } = this.panel;
    const draft = { ventricle: points.ventricle.flat(), atrium: points.atrium?.flat() };
    drafts.set(frame, draft);
    await this.act("redraw", { frame, chamber, points: points[chamber] });
    if (drafts.get(frame) === draft) drafts.delete(frame);
    this.panel.redraw();
  }

  /** Make the frame on show the new beat's ED or ES, or else move the nearest one to it. */
  #markHere(phase) {
    const { cine, marks } = this.panel;
    const { frame } = cine;
    if (cine.playing) {
      cine.seek(frame);
      return say("Paused. Go to the right frame, and press that again.");
    }
    if (this.#newBeat || !marks.length) return this.#startBeat({ ...this.#newBeat, [phase]: frame });
    const alike = marks.filter((mark) => mark.phase === phase);
    // Where two are as near, the beat that counts is meant.
    const { beat } = nearest(alike, (mark) => Math.abs(mark.frame - frame) - mark.beat.counts / 2);
    this.act("move_beat", { beat: beat.id, phase, frame });
  }

  #startBeat(frames) {
    this.cancel();
    if ("ed_frame" in frames && "es_frame" in frames) return this.act("add_beat", frames);
    this.#newBeat = frames;
    const [name, key] = "ed_frame" in frames ? ["ES", "S"] : ["ED", "D"];
    prompt(`Go to the new beat's ${name}, and press ${key} or “${name} here”. Escape cancels.`);
  }

  #setScale() {
    const wasSetting = this.#cancelScale;
    this.cancel();
    if (wasSetting) return;
    this.#cancelScale = askForScale(this.panel, (scale) => {
      this.#cancelScale = null;
      prompt();
      this.panel.redraw();
      if (scale) this.act("set_scale", scale);
    });
  }
}
