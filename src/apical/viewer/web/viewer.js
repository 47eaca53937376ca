// The review page: a worklist, and the chosen clip with its editor.
import { listClips, loadCine, loadClip } from "api";
import { Cine } from "cine";
import { $ } from "dom";
import { Editor } from "editor";
import { listenToKeys, Panel } from "panel";
import { Worklist } from "worklist";

let editor = null;
let opening = Promise.resolve();

function say(text, kind = "") {
  Object.assign($("#message"), { textContent: text, className: kind });
}

async function show(id) {
  const [{ clip, live, edits }, video] = await Promise.all([loadClip(id), loadCine(id)]);
  const panel = new Panel(clip, await Cine.open(video, clip));
  const opened = new Editor(panel, edits, {
    say,
    onSaved(saved) {
      worklist.update(id, saved);
      say("Saved");
    },
    async onError(error) {
      if (error.stale) await open(id);
      say(error.message, "error");
    },
  });
  await opened.show(live);
  if (id !== worklist.current) return;
  editor = opened;
  worklist.update(id, live);
  document.body.dataset.ready = id;
}

/** While a clip loads there is no editor, so no key can act on the wrong one. */
function open(id) {
  if (!id) return opening;
  const leaving = editor;
  editor = null;
  leaving?.cancel();
  leaving?.panel.cine.close();
  delete document.body.dataset.ready;
  worklist.select(id);
  history.replaceState(null, "", `#${id}`);
  say("");
  opening = opening
    .then(() => leaving?.history.settled)
    .then(() => id === worklist.current && show(id))
    .catch((error) => say(error.message, "error"));
  return opening;
}

async function decide(decision) {
  const deciding = editor;
  if ((await deciding?.decide(decision)) && deciding === editor) open(worklist.neighbour(1));
}

const actions = {
  accept: () => decide("accepted"),
  reject: () => decide("rejected"),
  undo: () => editor?.history.undo(),
  "set-ed": () => editor?.moveHere("ed_frame"),
  "set-es": () => editor?.moveHere("es_frame"),
  "set-scale": () => editor?.setScale(),
};
const next = () => open(worklist.neighbour(1));
const previous = () => open(worklist.neighbour(-1));
const keys = {
  a: actions.accept,
  r: actions.reject,
  d: actions["set-ed"],
  s: actions["set-es"],
  u: actions.undo,
  "ctrl+z": actions.undo,
  escape: () => editor?.cancel(),
  n: next,
  arrowdown: next,
  p: previous,
  arrowup: previous,
};

const worklist = new Worklist(await listClips(), open);
for (const [id, action] of Object.entries(actions)) $(`#${id}`).onclick = action;
listenToKeys(() => ({ ...editor?.panel.keys, ...keys }));
const asked = worklist.clips.find((clip) => `#${clip.clip_id}` === location.hash);
if (worklist.clips.length) open((asked ?? worklist.clips[0]).clip_id);
else say("No clip was measured; clips.csv says why.");
