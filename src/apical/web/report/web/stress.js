// Play every stage's beats on one clock. Without scripts, the page shows each ED and ES.
import { $, $$, set } from "dom";
import { listenToKeys } from "keys";
import { path } from "picture";

const STEP_MS = 45;
const [slider, button, outlined] = ["[type=range]", "[data-do=play]", "[type=checkbox]"].map((each) => $(each));
const steps = +slider.max + 1;
const phases = Object.fromEntries($$("[data-step]").map((each) => [each.dataset.step, each.textContent]));
let timer = null;

const loops = $$(".loop").map((loop) => {
  const figure = $("figure", loop).cloneNode(true);
  figure.classList.add("player");
  loop.prepend(figure);
  return { figure, ...JSON.parse($("script", loop).textContent) };
});

function show(wanted) {
  const step = (slider.value = (wanted + steps) % steps);
  for (const { figure, frames, pictures, outlines, runs } of loops) {
    const [frame, outline] = [frames[step], outlines[frames[step]]];
    set($("image", figure), { href: pictures[frame] ?? "" });
    for (const [name, slices] of Object.entries(runs)) {
      const lines = outline && outlined.checked ? slices.map(([from, to]) => outline.slice(2 * from, 2 * to)) : [];
      set($(`.${name}`, figure), { d: path(lines) });
    }
    $("span", figure).textContent = [`frame ${frame}`, phases[step], !outline && "not measured"].filter(Boolean).join(" · ");
  }
}

function play(playing) {
  clearInterval(timer);
  timer = playing ? setInterval(() => show(slider.valueAsNumber + 1), STEP_MS) : null;
  button.textContent = playing ? "Pause" : "Play";
}

const pauseAt = (step) => (play(false), show(step));
const keys = {
  " ": (button.onclick = () => play(!timer)),
  arrowleft: () => pauseAt(slider.valueAsNumber - 1),
  arrowright: () => pauseAt(slider.valueAsNumber + 1),
};
listenToKeys(() => keys);
slider.oninput = () => pauseAt(slider.valueAsNumber);
outlined.onchange = () => show(slider.valueAsNumber);
for (const each of $$("[data-step]")) each.onclick = () => pauseAt(+each.dataset.step);
$(".controls").hidden = !loops.length;
show(0);
play(!matchMedia("(prefers-reduced-motion)").matches);
document.body.dataset.ready = "";
