// Plays each visit's cine at its true speed under its outline. Only those in sight play.
const button = document.querySelector("#play");
const inSight = new Set();
let playing = !matchMedia("(prefers-reduced-motion)").matches;

function follow() {
  button.textContent = playing ? "Pause the cines" : "Play the cines";
  for (const video of document.querySelectorAll("video")) {
    if (playing && inSight.has(video)) video.play().catch(() => {});
    else video.pause();
  }
}

const watcher = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    if (isIntersecting) inSight.add(target);
    else inSight.delete(target);
  }
  follow();
});

for (const box of document.querySelectorAll(".cine")) {
  const [video, outline] = [box.querySelector("video"), box.querySelector("polyline")];
  const { outlines, first, cine_fps, speed } = JSON.parse(box.querySelector("script").textContent);
  const presented = (_, { mediaTime }) => {
    outline.setAttribute("points", outlines[Math.round(mediaTime * cine_fps)] ?? "");
    video.requestVideoFrameCallback(presented);
  };
  video.requestVideoFrameCallback(presented);
  video.onerror = () => box.replaceChildren("The cine cannot be played. This page needs the rest of its folder.");
  video.defaultPlaybackRate = Math.min(16, Math.max(1 / 16, speed));
  video.preload = "auto";
  video.load();
  video.currentTime = (first + 0.5) / cine_fps;
  watcher.observe(video);
  button.hidden = false;
}
button.onclick = () => ((playing = !playing), follow());
