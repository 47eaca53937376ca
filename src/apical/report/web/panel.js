// One clip on the page: the player, the curves, the stills and the numbers, kept in step.
import { Chart, PHASES } from "chart";
import { $, shown } from "dom";
import { showBeats, showNumbers } from "numbers";
import { Picture } from "picture";

const LAYERS = ["myocardium", "atrium", "valve", "cavity"];
const MOST_ROWS_PRINTED = 16;

export class Panel {
  /** Hooks for an editor. */
  onFrame = () => {};
  beatControl = null;

  constructor(clip, cine) {
    Object.assign(this, { clip, cine });
    this.picture = new Picture($("#player"), clip, LAYERS);
    this.stills = {
      ed_frame: new Picture($("#ed"), clip, ["cavity"]),
      es_frame: new Picture($("#es"), clip, ["cavity"]),
    };
    const scrub = (frame) => cine.seek(frame);
    this.volume = new Chart($("#volume"), clip, scrub);
    this.excursion = new Chart($("#excursion"), clip, scrub);
    cine.onFrame = (video) => {
      this.picture.paint(video);
      this.#showFrame();
    };
    $("#play").onclick = () => this.togglePlay();
    for (const box of document.querySelectorAll("[data-layer]")) {
      const { layer } = box.dataset;
      box.parentElement.hidden = layer !== "cavity" && !clip.overlays[layer];
      box.onchange = () => this.picture.paths[layer].classList.toggle("off", !box.checked);
      box.onchange();
    }
    window.onresize = () => this.live && this.#drawCurves();
  }

  /** Show the first measurements, or new ones. */
  async update(live) {
    const first = !this.live;
    const { beats, ed_frame } = (this.live = live).measurement;
    showNumbers(live, this.clip);
    showBeats(beats, (beat) => this.cine.seek(beat.ed_frame), this.beatControl);
    document.documentElement.style.setProperty("--rows", Math.max(1, beats.length / MOST_ROWS_PRINTED));
    this.#drawCurves();
    const typical = beats.find((beat) => beat.ed_frame === ed_frame) ?? beats[0];
    if (first) await this.cine.seek(typical.ed_frame);
    else this.#showFrame();
    await this.#showStills(this.markAt(this.cine.frame)?.beat ?? typical);
  }

  outline(frame) {
    return this.live.redrawn[frame] ?? this.clip.outlines[frame];
  }

  /** Every ED and ES, in order of time. */
  get marks() {
    return this.live.measurement.beats
      .flatMap((beat, index) =>
        Object.keys(PHASES).map((phase) => ({ beat, index, phase, frame: beat[phase] })),
      )
      .sort((one, other) => one.frame - other.frame);
  }

  markAt(frame) {
    return this.marks.find((mark) => mark.frame === frame);
  }

  togglePlay() {
    if (this.cine.playing) this.cine.seek(this.cine.frame);
    else this.cine.play();
  }

  /** What the keys do in the report and the viewer alike. */
  get keys() {
    const { cine, marks } = this;
    const go = (mark) => cine.seek(mark.frame);
    return {
      " ": () => this.togglePlay(),
      arrowleft: () => cine.seek(cine.frame - 1),
      arrowright: () => cine.seek(cine.frame + 1),
      ",": () => go(marks.findLast((mark) => mark.frame < cine.frame) ?? marks.at(-1)),
      ".": () => go(marks.find((mark) => mark.frame > cine.frame) ?? marks[0]),
    };
  }

  #showFrame() {
    const { frame, playing } = this.cine;
    const time = this.clip.times_s ? ` · ${shown(this.clip.times_s[frame], 2)} s` : "";
    const mark = !playing && this.markAt(frame);
    this.picture.overlay(frame, this.outline(frame));
    this.picture.caption.textContent = `Frame ${frame}${time}${mark ? ` · ${PHASES[mark.phase]}` : ""}`;
    $("#play").textContent = playing ? "Pause" : "Play";
    this.volume.point(frame);
    this.excursion.point(frame);
    this.onFrame();
  }

  #drawCurves() {
    const { volume, excursion, measurement } = this.live;
    this.volume.draw(volume, measurement.beats, ["volume"]);
    this.excursion.draw(excursion, measurement.beats, ["septal", "lateral"]);
  }

  async #showStills(beat) {
    const outlines = [this.outline(beat.ed_frame), this.outline(beat.es_frame)].filter(Boolean);
    for (const [phase, still] of Object.entries(this.stills)) {
      const frame = beat[phase];
      await this.cine.grab(frame, (video) => {
        if (outlines.length) still.zoomTo(outlines);
        still.paint(video);
      });
      still.overlay(frame, this.outline(frame));
      still.showDisks(this.live.disks[frame]);
      still.caption.textContent = `${PHASES[phase]} · frame ${frame}`;
    }
  }
}

/** Send key presses to the actions that `current` gives, unless someone is typing. */
export function listenToKeys(current) {
  addEventListener("keydown", (event) => {
    const modifier = event.ctrlKey || event.metaKey ? "ctrl+" : "";
    const action = current()[modifier + event.key.toLowerCase()];
    if (!action || event.altKey || event.target.closest("dialog[open]")) return;
    event.preventDefault();
    document.activeElement.blur();
    action();
  });
}
