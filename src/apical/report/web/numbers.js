// The measurements, the reasons and the table of beats.
import { $, html, shown } from "dom";

const STATUS = { ok: "✓ Measured", review: "! For review", refused: "✕ Not measured" };
const VIEWS = { A4C: "Apical four-chamber", A2C: "Apical two-chamber" };
const COLUMNS = [
  ["ed_frame", "ED", 0],
  ["es_frame", "ES", 0],
  ["heart_rate_bpm", "bpm", 0],
  ["ef_percent", "EF %", 1],
  ["ef_area_percent", "Area %", 1],
  ["edv_ml", "EDV", 0],
  ["esv_ml", "ESV", 0],
  ["mapse_mm", "Annulus mm", 1],
  ["mapse_percent", "Annulus %", 1],
];

export function showNumbers(live, clip) {
  const { measurement } = live;
  for (const output of document.querySelectorAll("[data-value]")) {
    const { value: name, decimals = 0 } = output.dataset;
    output.textContent = shown(measurement[name], +decimals);
    output.classList.toggle("corrected", live.corrected.includes(name));
  }
  const kept = measurement.beats.filter((beat) => !beat.excluded).length;
  const spread = measurement.ef_sd_percent;
  $("#spread").textContent =
    `${kept} ${kept === 1 ? "beat" : "beats"}` + (spread == null ? "" : `, SD ${shown(spread, 1)}`);
  $("#view-name").textContent = VIEWS[live.view] ?? "Apical cine";
  $("#status").className = `status ${live.status}`;
  $("#status").textContent =
    live.decision === "accepted" && live.status === "ok" ? "✓ Accepted" : STATUS[live.status];
  $("#reasons").replaceChildren(
    ...live.reasons.map((text) => html("li", { class: "reason" }, text)),
    ...live.notes.map((text) => html("li", {}, text)),
    live.corrected.length ? html("li", {}, "Values marked * follow a person's corrections") : "",
  );
  const model = clip.model_sha256 ? `model ${clip.model_sha256.slice(0, 12)}` : "no trained model";
  const reviewed = live.saved_at ? ` · reviewed ${live.saved_at.slice(0, 10)}` : "";
  $("#provenance").textContent =
    `Clip ${clip.clip_id} · Apical ${clip.apical_version}, ${model}${reviewed}`;
}

/** `control` may add a first cell to each beat's row. */
export function showBeats(beats, onChoose, control) {
  const columns = COLUMNS.filter(([name]) => beats.some((beat) => beat[name] != null));
  const row = (beat, index) => {
    const cells = (beat.excluded ? columns.slice(0, 2) : columns).map(([name, , decimals]) =>
      html("td", {}, shown(beat[name], decimals)),
    );
    const why = beat.excluded && html("td", { colspan: COLUMNS.length }, beat.excluded);
    const attributes = { class: beat.excluded && "left-out", onclick: () => onChoose(beat) };
    return html("tr", attributes, html("td", {}, control?.(beat, index), index + 1), cells, why || null);
  };
  const headings = ["Beat", ...columns.map(([, heading]) => heading)];
  $("#beats").replaceChildren(
    html("thead", {}, html("tr", {}, headings.map((heading) => html("th", {}, heading)))),
    html("tbody", {}, beats.map(row)),
  );
}
