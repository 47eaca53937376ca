// The review page: the worklist, the open clip's study, and the clip with its editor.
import { get, post, Queue } from "api";
import { $, $$ } from "dom";
import { listenToKeys } from "keys";
import { listenToList } from "lists";
import { keepingFocus, say } from "page";
import { askForRejection } from "rejection";
import { Session } from "session";
import { Worklist } from "worklist";

const [POLL_MS, TYPING_MS] = [1500, 200];
/** A clip must have been on show this long before it can be decided. */
const LOOK_MS = 1000;

const [worklist, saves] = [new Worklist(), new Queue()];
/** The clip that is open or being opened. Until it is on show, there is no session to act on. */
let place = {};
let session = null;
let context = null;

// Opening a clip.

/** `how` is the history's method that records the new address; null if it is there already. */
async function open(clip, study, how = "pushState") {
  const same = clip === place.clip && (!study || study === place.study);
  const wanted = (place = { clip, study });
  session?.close();
  session = null;
  delete document.body.dataset.ready;
  if (how) writeAddress(same ? "replaceState" : how);
  if (study) worklist.select(study);
  if (!clip) return showNothing(worklist.studies.length ? "" : whyEmpty(), null);
  await saves.settled;
  if (wanted !== place) return;
  const [around, loaded] = await Promise.allSettled([askContext(), Session.load(clip, study)]);
  if (wanted !== place) return loaded.value?.close();
  if (loaded.reason) return showNothing(loaded.reason.message, around.value);
  const opened = loaded.value;
  $("#tools").hidden = false;
  $("#empty").textContent = "";
  showContext(around.value);
  const act = (action, fields) => save(() => opened, action, fields);
  await opened.show(act, context?.study?.partner ?? null);
  if (wanted !== place) return opened.close();
  session = Object.assign(opened, { act });
  allowDecisions(false);
  setTimeout(() => opened === session && allowDecisions(true), LOOK_MS);
  if (!same) scrollTo(0, 0);
  document.body.dataset.ready = clip;
}

/** Go somewhere at the reader's own wish, where the last message no longer applies. */
function go(clip, study = place.study) {
  if (!clip) return;
  say("");
  open(clip, study);
}

const openStudy = (study, how) => study && open(study.clip, study.id, how);

const askContext = () => get(`clips/${place.clip}/context`, { study: place.study });

function showNothing(why, around) {
  $("#tools").hidden = true;
  $("[data-part=clip]").replaceChildren();
  $("#empty").textContent = why;
  showContext(around);
  document.body.dataset.ready = "";
}

function whyEmpty() {
  const narrowed = $("#search").value || $("#filter").value !== "all";
  return narrowed ? "No study matches." : "There is no heart clip here yet; index.html says why.";
}

/** With no clip open there is no study, and Undo still reaches the reader's last action. */
function showContext(around, always = false) {
  around ??= { undo: context?.undo };
  const { study, undo } = around;
  if (always || study?.html !== context?.study?.html) {
    keepingFocus(() => ($("#study").innerHTML = study?.html ?? ""));
  }
  context = around;
  $("#study").hidden = !study;
  $("#clip-name").textContent = study?.clip_name ?? "";
  $("#undo").disabled = !undo;
  $("#undo span").textContent = undo ? `${undo.action} (${undo.name})` : "";
  session?.partner?.show(study?.partner ?? null);
  place.study = study?.id;
  if (worklist.current !== (place.study ?? null)) worklist.select(place.study ?? null);
}

// The address holds the clip and the filter. A search may hold a name, so only this tab keeps it.

function writeAddress(how) {
  const parts = Object.entries({ ...place, filter: $("#filter").value });
  history[how](null, "", `#${new URLSearchParams(parts.filter(([, value]) => value))}`);
}

async function followAddress() {
  const { clip, study, filter } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const known = [...$("#filter").options].some((option) => option.value === filter);
  if (known) $("#filter").value = filter;
  if (!clip) return relist("replaceState");
  await Promise.all([open(clip, study, null), worklist.refresh()]);
}

/** List afresh. What is open must be listed, so the first study takes the place of any other. */
async function relist(how = "pushState") {
  sessionStorage.search = $("#search").value;
  say("");
  if (!(await worklist.refresh(true))) return;
  const current = worklist.hasCurrent && place.clip && worklist.neighbour(0);
  const elsewhere = current?.searched && current.clip !== place.clip;
  if (current && !elsewhere) return writeAddress("replaceState");
  await (openStudy(current || worklist.studies[0], how) ?? open(undefined, undefined, how));
}

// Saving.

/** Save an action on the clip that `target` gives when its turn comes. Resolves to whether it was. */
function save(target, action, fields = {}) {
  const { study } = place;
  say("Saving…");
  const saving = saves.add(async () => {
    const clip = target();
    if (!clip) throw new Error("there is nothing to undo");
    const body = { ...fields, action, study, stamp: clip.stamp };
    const answer = await post(`clips/${clip.id}/actions`, body);
    clip.stamp = answer.stamp;
    if (context) context.undo = answer.context.undo;
    if (clip === session) {
      await session.update(answer);
      if (clip === session) showContext(answer.context, true);
    }
    say(answer.said);
    return clip;
  });
  return saving.then(
    (clip) => (follow(), clip),
    async (error) => {
      if (error.stale) await open(place.clip, place.study, null);
      else await session?.update();
      showContext(context, true);
      say(error.message, "error");
    },
  );
}

/** The session speaks for the open clip, since only its stamp is that of what is on show. */
const clipAt = (id, stamp) => (id === session?.id ? session : { id, stamp });

function allowDecisions(allowed) {
  session.seen = allowed;
  for (const button of $$(".decisions button")) button.setAttribute("aria-disabled", !allowed);
}

async function decide(action) {
  const deciding = session;
  if (!deciding?.seen || deciding.deciding) return;
  if (saves.pending) return say("Nothing was decided: the last change is still being saved.", "error");
  deciding.editor?.cancel();
  deciding.deciding = true;
  const fields = action === "reject" ? await askForRejection($("#clip-name").textContent) : {};
  if (fields && deciding !== session) say("Nothing was decided: the clip has changed.", "error");
  const saved = fields && deciding === session && (await deciding.act(action, fields));
  deciding.deciding = false;
  if (!saved || deciding !== session) return;
  allowDecisions(false);
  setTimeout(() => deciding === session && allowDecisions(true), LOOK_MS);
  if (action === "overrule") return;
  const [next] = context.study?.undecided ?? [];
  if (next) open(next, place.study);
  else openStudy(worklist.nextUndecided);
}

/** Undo this reader's latest action, and show the clip in which it was. */
async function undo() {
  const latest = () => context?.undo && clipAt(context.undo.clip_id, context.undo.stamp);
  const clip = await save(latest, "undo");
  if (clip && clip !== session) open(clip.id, context?.study?.clips.includes(clip.id) && place.study);
}

function count(control, counts) {
  const { member, stamp } = control.closest("[data-member]").dataset;
  save(() => clipAt(member, stamp), "count", { counts });
}

async function outlineInFull(button) {
  const { id } = session;
  button.disabled = true;
  say("Outlining the clip. This can take a minute.");
  try {
    await post(`clips/${id}/outline`);
    if (place.clip === id) await open(id, place.study, null);
    say("The clip has been outlined in full.");
  } catch (error) {
    button.disabled = false;
    say(error.message, "error");
  }
}

// Following other tabs and a running analysis.

async function follow() {
  const [asked, epoch] = [place, saves.epoch];
  try {
    const [, around] = await Promise.all([worklist.refresh(), place.clip && askContext()]);
    if (asked !== place || epoch !== saves.epoch || saves.pending) return;
    if (!place.clip) return await openStudy(worklist.studies[0], "replaceState");
    if (!("ready" in document.body.dataset)) return;
    const changed = around.stamp !== (session ?? context)?.stamp;
    if (!changed) return showContext(around);
    if (session) say("This clip was changed in another tab or analysed again, and is shown anew.");
    await open(place.clip, place.study, null);
  } catch (error) {
    if (session) say(error.message, "error");
  }
}

// Controls.

function stepClip(by) {
  const clips = context?.study?.clips ?? [];
  go(clips[clips.indexOf(place.clip) + by]);
}

function stepStudy(by) {
  const study = worklist.neighbour(by);
  go(study?.clip, study?.id);
}

const actions = {
  accept: () => decide("accept"),
  reject: () => decide("reject"),
  overrule: () => decide("overrule"),
  undo,
  undo_here: () => session?.act("undo"),
  redo: () => session?.act("redo"),
  reset: () => session?.act("reset"),
  reset_scale: () => session?.act("reset_scale"),
  count_as_usual: (button) => count(button, null),
  outline: outlineInFull,
};
const run = (name, control) => (actions[name] ?? session?.editor?.actions[name])?.(control);
const [next, previous] = [1, -1].map((by) => () => stepStudy(by));
const keys = {
  a: actions.accept,
  r: actions.reject,
  d: () => run("ed_here"),
  s: () => run("es_here"),
  u: undo,
  "ctrl+z": undo,
  "shift+u": actions.redo,
  "ctrl+shift+z": actions.redo,
  escape: () => (session?.editor?.cancel(), ($("#resets").open = false)),
  n: next,
  arrowdown: next,
  p: previous,
  arrowup: previous,
  "]": () => stepClip(1),
  "[": () => stepClip(-1),
  "/": () => $("#search").select(),
};
const reporting = (task) => (...given) => task(...given).catch((error) => say(error.message, "error"));

listenToKeys(() => ({ ...session?.panel?.keys, ...keys }));
addEventListener("click", (event) => {
  const { target } = event;
  const [button, link] = [target.closest("[data-action]"), target.closest("[data-open]")];
  if (!target.closest("#resets summary")) $("#resets").open = false;
  if (button) run(button.dataset.action, button);
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  go(link.dataset.open, link.dataset.study);
});
addEventListener("popstate", reporting(followAddress));
addEventListener("resize", () => session?.panel?.redraw());
addEventListener("beforeunload", (event) => saves.pending && event.preventDefault());
$("#study").onchange = ({ target }) => count(target, target.checked);
listenToList($("#view"), (view) => session?.act("set_view", { view }));
listenToList($("#filter"), reporting(() => relist()));
let typing = null;
$("#search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(reporting(() => relist("replaceState")), TYPING_MS);
};
$("#search").value = sessionStorage.search ?? "";
// Enter and Escape hand the keyboard back to the shortcuts.
$("#search").onkeyup = ({ key, target }) => ["Enter", "Escape"].includes(key) && target.blur();

await reporting(followAddress)();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  if (!document.hidden) await follow();
}
