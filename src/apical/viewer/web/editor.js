// Turn a person's actions on one clip into edits. The server does all the measuring.
import { $, html } from "dom";
import { showHandles } from "handles";
import { History } from "history";
import { askForScale } from "scale";

export class Editor {
  #cancelScale = null;

  constructor(panel, edits, { say, onSaved, onError }) {
    Object.assign(this, { panel, say });
    const saved = (live) => {
      this.show(live);
      onSaved(live);
    };
    const failed = (error) => {
      this.show(panel.live);
      onError(error);
    };
    this.history = new History(panel.clip.clip_id, edits, saved, failed);
    panel.onFrame = () => this.#showHandles();
    panel.volume.onMarkMoved = (index, phase, frame) => this.#changeBeat(index, { [phase]: frame });
    panel.beatControl = (beat, index) => this.#beatBox(beat, index);
    $("#view").onchange = ({ target }) => this.history.apply(() => ({ view: target.value }));
  }

  show(live) {
    $("#view").value = live.view ?? "";
    $("#undo").disabled = !this.history.canUndo;
    return this.panel.update(live);
  }

  decide(decision) {
    return this.history.apply(() => ({ decision }));
  }

  /** Move the nearest ED or ES to the frame on show. */
  moveHere(phase) {
    const { frame } = this.panel.cine;
    const [nearest] = this.panel.marks
      .filter((mark) => mark.phase === phase)
      .sort((one, other) => Math.abs(one.frame - frame) - Math.abs(other.frame - frame));
    this.panel.cine.seek(frame);
    this.#changeBeat(nearest.index, { [phase]: frame });
  }

  setScale() {
    if (this.#cancelScale) return this.cancel();
    const { picture, clip } = this.panel;
    const where = clip.ruler.length ? "two of the ruler's marks" : "two points a known distance apart";
    this.say(`Click ${where}. Escape cancels.`);
    this.#cancelScale = askForScale(picture, clip.ruler, (ruler) => {
      this.#cancelScale = null;
      this.say("");
      this.#showHandles();
      if (ruler) this.history.apply(() => ({ ruler }));
    });
  }

  cancel() {
    this.#cancelScale?.();
  }

  #showHandles() {
    if (this.#cancelScale) return;
    const { picture, cine } = this.panel;
    const { frame } = cine;
    const outline = this.panel.outline(frame);
    if (cine.playing || !outline) return picture.extras.replaceChildren();
    showHandles(picture, frame, outline, (points) =>
      this.history.apply(({ outlines }) => ({ outlines: { ...outlines, [frame]: points } })),
    );
  }

  #beatBox(beat, index) {
    return html("input", {
      type: "checkbox",
      checked: !beat.excluded,
      "aria-label": `Count beat ${index + 1}`,
      onchange: ({ target }) =>
        this.#changeBeat(index, { excluded: target.checked ? null : "left out in review" }),
    });
  }

  #changeBeat(changed, fields) {
    this.history.apply(() => ({
      beats: this.panel.live.measurement.beats.map(({ ed_frame, es_frame, excluded }, index) => ({
        ed_frame,
        es_frame,
        excluded,
        ...(index === changed && fields),
      })),
    }));
  }
}
