// The cine, frame by frame. It is drawn on a canvas, so that picture and overlay never part.
import { clamp } from "dom";

const USUAL_FPS = 30;

async function loaded(url) {
  const video = Object.assign(document.createElement("video"), { muted: true, loop: true });
  await new Promise((resolve, reject) => {
    video.onloadeddata = resolve;
    video.onerror = () => reject(new Error("this browser cannot play H.264 video"));
    Object.assign(video, { playsInline: true, preload: "auto", src: url });
  });
  return video;
}

export class Cine {
  frame = 0;
  onFrame = () => {};
  #seeking = Promise.resolve();
  #grabbing = Promise.resolve();
  #callback = null;

  static async open(blob, clip) {
    const url = URL.createObjectURL(blob);
    return new Cine(clip, ...(await Promise.all([loaded(url), loaded(url)])));
  }

  constructor(clip, video, spare) {
    Object.assign(this, { clip, video, spare, count: clip.outlines.length });
    const times = clip.times_s;
    const fps = times ? (this.count - 1) / times.at(-1) : Math.min(USUAL_FPS, this.count);
    video.playbackRate = clamp(fps / clip.cine_fps, 1 / 16, 16);
  }

  get playing() {
    return !this.video.paused;
  }

  play() {
    const presented = (_, { mediaTime }) => {
      this.frame = clamp(Math.round(mediaTime * this.clip.cine_fps), 0, this.count - 1);
      this.onFrame(this.video);
      this.#callback = this.video.requestVideoFrameCallback(presented);
    };
    this.#callback = this.video.requestVideoFrameCallback(presented);
    this.video.play().catch(() => this.seek(this.frame));
  }

  /** Pause on a frame. Of several quick requests, only the last is shown. */
  seek(frame) {
    const wanted = (this.frame = (frame + this.count) % this.count);
    this.video.cancelVideoFrameCallback(this.#callback);
    this.video.pause();
    this.#seeking = this.#seeking.then(async () => {
      if (wanted !== this.frame || this.playing) return;
      await this.#moved(this.video, wanted);
      if (wanted === this.frame) this.onFrame(this.video);
    });
    return this.#seeking;
  }

  /** Hand any frame to `use`, without disturbing the playback. */
  grab(frame, use) {
    this.#grabbing = this.#grabbing.then(() => this.#moved(this.spare, frame)).then(use);
    return this.#grabbing;
  }

  close() {
    this.onFrame = () => {};
    this.video.pause();
    URL.revokeObjectURL(this.video.src);
  }

  #moved(video, frame) {
    return new Promise((resolve) => {
      video.onseeked = () => resolve(video);
      video.currentTime = (frame + 0.5) / this.clip.cine_fps;
    });
  }
}
