// Bring a sheet to life: keep its player, its curves' cursors and its stills in step.
import { $, $$, drag, html, nearest, set } from "dom";
import { Picture } from "picture";

const PHASES = { ed_frame: "ED", es_frame: "ES" };

export class Panel {
  /** Hooks for an editor. `onMarkMoved` is given (beat's id, phase, frame). */
  onFrame = () => {};
  onMarkMoved = null;
  /** Outlines that a person has drawn and the server has not yet answered for, by frame. */
  drafts = new Map();
  #beatId = null;

  constructor(sheet, clip, live, cine) {
    Object.assign(this, { sheet, clip, live, cine });
    this.picture = new Picture($(".player", sheet), clip);
    this.slider = $("[type=range]", sheet);
    this.slider.oninput = () => cine.seek(this.slider.valueAsNumber);
    cine.onFrame = (video) => {
      this.picture.paint(video);
      this.redraw();
    };
    for (const button of $$("[data-do]", sheet)) button.onclick = this.#actions[button.dataset.do];
    for (const box of $$("[data-layer]", sheet)) {
      const { layer } = box.dataset;
      const stored = clip.overlays[layer] ?? (layer === "atrium" && clip.atria?.length);
      box.parentElement.hidden = layer !== "cavity" && !stored;
      const follow = () => this.picture.layers[layer].classList.toggle("off", !box.checked);
      box.onchange = () => (follow(), this.redraw());
      follow();
    }
    sheet.addEventListener("pointerdown", (press) => this.#scrub(press));
    sheet.addEventListener("click", ({ target }) => {
      const row = !target.matches("input, [data-action]") && target.closest("tr[data-beat]");
      if (row) this.#goTo(this.#beat(+row.dataset.beat), target.dataset.phase ?? "ed_frame");
    });
    sheet.classList.remove("no-player");
  }

  /** Show the typical beat's ED. */
  async start() {
    await this.cine.seek(this.chosen?.ed_frame ?? 0);
    await this.#showStills();
  }

  /** Show new beats and outlines. */
  update(live) {
    this.live = live;
    this.cine.setTimes(live.times_s);
    this.redraw();
    return this.#showStills();
  }

  outline(frame) {
    return this.drafts.get(frame)?.ventricle ?? this.live.outlines[frame] ?? this.clip.outlines[frame];
  }

  /** The atrium as points that can be dragged. Only the viewer has them for every frame. */
  atrium(frame) {
    const corrected = this.live.overlays.atrium?.[frame];
    return this.drafts.get(frame)?.atrium ?? (corrected ? corrected[0] : this.clip.atria?.[frame]);
  }

  /** The beat whose ED and ES are the stills. */
  get chosen() {
    return this.#beat(this.#beatId) ?? this.live.beats[this.live.typical];
  }

  /** Every ED and ES, in order of time. */
  get marks() {
    return this.live.beats
      .flatMap((beat) => Object.keys(PHASES).map((phase) => ({ beat, phase, frame: beat[phase] })))
      .sort((one, other) => one.frame - other.frame);
  }

  /** What the keys do in the report and the viewer alike. */
  get keys() {
    const { cine, marks } = this;
    const go = (mark) => mark && this.#goTo(mark.beat, mark.phase);
    return {
      " ": this.#actions.play,
      arrowleft: this.#actions.back,
      arrowright: this.#actions.forward,
      ",": () => go(marks.findLast((mark) => mark.frame < cine.frame) ?? marks.at(-1)),
      ".": () => go(marks.find((mark) => mark.frame > cine.frame) ?? marks[0]),
    };
  }

  /** Draw all that belongs to the frame on show, apart from its pixels. */
  redraw() {
    const { shown: frame, playing } = this.cine;
    const { times_s, positions, redrawn, redrawn_atria, unmeasured } = this.live;
    const mark = !playing && this.marks.find((each) => each.frame === frame);
    const atrium = this.clip.atria && this.atrium(frame);
    this.picture.overlay(frame, this.live, this.outline(frame), atrium);
    this.picture.caption.textContent = [
      `Frame ${frame}`,
      times_s && `${times_s[frame].toFixed(2)} s`,
      mark && PHASES[mark.phase],
      redrawn.includes(frame) && "redrawn",
      redrawn_atria.includes(frame) && "atrium redrawn",
      unmeasured.includes(frame) && "not measured",
    ].filter(Boolean).join(" · ");
    $("[data-do=play]", this.sheet).textContent = playing ? "Pause" : "Play";
    this.slider.value = this.cine.frame;
    const x = `${positions[frame]}%`;
    for (const cursor of $$(".cursor", this.sheet)) set(cursor, { x1: x, x2: x });
    this.onFrame();
  }

  #actions = {
    play: () => (this.cine.playing ? this.cine.seek(this.cine.frame) : this.cine.play()),
    back: () => this.cine.seek(this.cine.frame - 1),
    forward: () => this.cine.seek(this.cine.frame + 1),
    ed_frame: () => this.#goTo(this.chosen, "ed_frame"),
    es_frame: () => this.#goTo(this.chosen, "es_frame"),
  };

  #beat(id) {
    return this.live.beats.find((beat) => beat.id === id);
  }

  #goTo(beat, phase) {
    if (!beat) return;
    this.#beatId = beat.id;
    this.cine.seek(beat[phase]);
    this.#showStills();
  }

  /** A press on a chart scrubs the cine. In an editor, a press on a mark drags that along. */
  #scrub(press) {
    const plot = !press.button && press.target.closest(".plot > svg");
    if (!plot) return;
    const { left, width } = plot.getBoundingClientRect();
    const { positions } = this.live;
    const mark = press.target.closest(".mark");
    const beat = mark && this.#beat(+mark.dataset.beat);
    const from = beat?.[mark.dataset.phase];
    let frame = from;
    const follow = ({ clientX }) => {
      if (mark && frame === from && Math.abs(clientX - press.clientX) < 4) return;
      const across = (100 * (clientX - left)) / width;
      frame = nearest([...positions.keys()], (each) => Math.abs(positions[each] - across));
      this.cine.seek(frame);
      if (mark && this.onMarkMoved) set(mark, { x: `${positions[frame]}%` });
    };
    if (mark) this.#goTo(beat, mark.dataset.phase);
    else follow(press);
    drag(press, follow, (released) => {
      if (!mark || frame === from) return;
      if (released) this.onMarkMoved?.(beat.id, mark.dataset.phase, frame);
      else {
        set(mark, { x: `${positions[from]}%` });
        this.cine.seek(from);
      }
    });
  }

  async #showStills() {
    const { chosen: beat, live, sheet } = this;
    const { width, height } = this.clip;
    $(".stills", sheet).hidden = !beat;
    for (const row of $$("tr[data-beat]", sheet)) {
      row.classList.toggle("chosen", +row.dataset.beat === beat.id);
    }
    const shown = (beat ? $$(".stills figure", sheet) : []).map((figure) => {
      const { phase } = figure.dataset;
      const frame = beat[phase];
      return this.cine.grab(frame, (video) => {
        const canvas = html("canvas", { width, height });
        canvas.getContext("2d").drawImage(video, 0, 0);
        const href = canvas.toDataURL("image/jpeg", 0.92);
        set($("image", figure), { href, x: -0.5, y: -0.5, width, height });
        set($("svg", figure), { viewBox: live.box.join(" "), class: beat.counts ? "" : "unmeasured" });
        for (const path of $$("path", figure)) {
          set(path, { d: live.stills[frame]?.[path.classList[1]] ?? "" });
        }
        $("figcaption", figure).textContent =
          `${PHASES[phase]} · beat ${live.beats.indexOf(beat) + 1} · frame ${frame}` +
          (live.redrawn.includes(frame) ? " ▲" : "") +
          (beat.counts ? "" : " · not measured");
      });
    });
    await Promise.all(shown);
  }
}
