// The cine, frame by frame. It is drawn on a canvas, so that picture and overlay never part.
import { clamp } from "dom";

const USUAL_FPS = 30;

async function loaded(url) {
  const video = Object.assign(document.createElement("video"), { muted: true, loop: true });
  await new Promise((resolve, reject) => {
    video.onloadeddata = resolve;
    video.onerror = () => reject(new Error("the cine is damaged, or this browser cannot play H.264"));
    Object.assign(video, { playsInline: true, preload: "auto", src: url });
  });
  return video;
}

export class Cine {
  /** The frame that was last asked for, and the one that was last handed to `onFrame`. */
  frame = 0;
  shown = 0;
  onFrame = () => {};
  #seeking = Promise.resolve();
  #grabbing = Promise.resolve();
  #callback = null;

  static async open(blob, clip, times_s) {
    const url = URL.createObjectURL(blob);
    const cine = new Cine(clip, ...(await Promise.all([loaded(url), loaded(url)])));
    cine.setTimes(times_s);
    return cine;
  }

  constructor(clip, video, spare) {
    Object.assign(this, { clip, video, spare, count: clip.outlines.length });
  }

  get playing() {
    return !this.video.paused;
  }

  /** Play at the recording's own speed, where that is known. */
  setTimes(times_s) {
    const fps = times_s ? (this.count - 1) / times_s.at(-1) : Math.min(USUAL_FPS, this.count);
    this.video.playbackRate = clamp(fps / this.clip.cine_fps || 1, 1 / 16, 16);
  }

  play() {
    const presented = (_, { mediaTime }) => {
      const frame = Math.round(mediaTime * this.clip.cine_fps);
      this.shown = this.frame = clamp(frame, 0, this.count - 1);
      this.onFrame(this.video);
      this.#callback = this.video.requestVideoFrameCallback(presented);
    };
    this.#callback = this.video.requestVideoFrameCallback(presented);
    this.video.play().catch(() => this.playing || this.seek(this.frame));
  }

  /** Pause on a frame. Of several quick requests, only the last is shown. */
  seek(frame) {
    const wanted = (this.frame = (frame + this.count) % this.count);
    this.#pause();
    this.#seeking = this.#seeking.then(async () => {
      if (wanted !== this.frame || this.playing) return;
      await this.#moved(this.video, wanted);
      if (wanted !== this.frame) return;
      this.shown = wanted;
      this.onFrame(this.video);
    });
    return this.#seeking;
  }

  /** Hand any frame to `use`, without disturbing the playback. */
  grab(frame, use) {
    this.#grabbing = this.#grabbing.then(() => this.#moved(this.spare, frame)).then(use);
    return this.#grabbing;
  }

  /** Stop, and free the decoders, of which a browser allows only so many. */
  close() {
    this.onFrame = () => {};
    this.#pause();
    URL.revokeObjectURL(this.video.src);
    for (const video of [this.video, this.spare]) {
      video.removeAttribute("src");
      video.load();
    }
  }

  #pause() {
    this.video.cancelVideoFrameCallback(this.#callback ?? 0);
    this.video.pause();
  }

  /** Resolves once the video is at a frame, or can no longer get there. */
  #moved(video, frame) {
    return new Promise((resolve) => {
      if (!video.src || video.error) return resolve(video);
      video.onseeked = video.onemptied = video.onerror = () => resolve(video);
      video.currentTime = (frame + 0.5) / this.clip.cine_fps;
    });
  }
}
