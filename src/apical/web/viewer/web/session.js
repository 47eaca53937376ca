// The open clip: what is on show of it, and the stamp that every change to it must quote.
import { get, getCine } from "api";
import { Cine } from "cine";
import { $, $$ } from "dom";
import { Editor } from "editor";
import { replaceParts } from "page";
import { Panel } from "panel";
import { Partner } from "partner";

export class Session {
  /** Fetch a clip. Its cine comes second, so that it is never older than the stamp. */
  static async load(id, study) {
    const answer = await get(`clips/${id}`, { study });
    const { clip, live } = answer;
    const cine = clip.outlines.length ? await Cine.open(await getCine(id), clip, live.times_s) : null;
    return Object.assign(new Session(), { id, answer, cine, stamp: answer.stamp });
  }

  /** Put it on the page. `act` saves an action on this clip. */
  async show(act, partner) {
    const { clip, live, html } = this.answer;
    replaceParts(html, (part) => ["clip", "verdict"].includes(part));
    this.#showControls();
    if (!this.cine) return $(".glanced img").decode().catch(() => {});
    this.panel = new Panel($(".sheet"), clip, live, this.cine);
    this.editor = new Editor(this.panel, act);
    this.partner = new Partner(this.panel.sheet);
    this.partner.show(partner);
    await this.panel.start();
  }

  /** Show the answer to an action; with none, put the controls back as they were. */
  update(answer = this.answer) {
    this.answer = answer;
    replaceParts(answer.html, (part) => part !== "clip");
    this.#showControls();
    return this.panel?.update(answer.live);
  }

  can(action) {
    return this.answer.live.can.includes(action);
  }

  close() {
    this.editor?.cancel();
    this.partner?.show(null);
    if (this.panel) this.panel.onFrame = () => {};
    this.cine?.close();
  }

  #showControls() {
    for (const control of $$("[data-needs]")) control.hidden = !this.can(control.dataset.needs);
    // Accept keeps its place, or Reject would slide under a pointer that was aimed at it.
    $("[data-action=accept]").disabled = !this.can("accept");
    $("#view").value = this.answer.live.view ?? "";
  }
}
