// The studies, most doubtful first. Only the rows in sight exist, so its length does not matter.
import { get } from "api";
import { $, html } from "dom";
import { keepingFocus } from "page";

const ROW_HEIGHT = 48;

const byRank = (one, other) => one.map((each, at) => each - other[at]).find(Boolean) ?? 0;

export class Worklist {
  studies = [];
  current = null;
  #version = null;
  #asked = 0;
  #relisting = false;
  /**
   * An exam that has been opened keeps its place, so that the list does not jump under a reader.
   * A rank's last number is the study's place among its exam's stages.
   */
  #held = new Map();

  constructor() {
    $("#worklist").onscroll = () => this.#draw();
    addEventListener("resize", () => this.#draw());
  }

  /**
   * Follow the server. The open study stays listed when it no longer passes the filter, unless
   * the list is made `afresh`, which only another such call can overtake. Resolves to whether
   * this call's answer was used.
   */
  async refresh(afresh = false) {
    if (this.#relisting && !afresh) return false;
    const asked = ++this.#asked;
    this.#relisting = afresh;
    const answer = await get("studies", {
      filter: $("#filter").value,
      search: $("#search").value,
      keep: !afresh && this.current,
      version: !afresh && this.#version,
    }).finally(() => asked === this.#asked && (this.#relisting = false));
    if (asked !== this.#asked) return false;
    $("#unwritten").textContent = answer.unwritten
      ? `Your corrections are saved, but the tables lag behind: ${answer.unwritten}. Apical keeps trying.`
      : "";
    this.#version = answer.version;
    if (!answer.studies) return true;
    if (afresh) this.#held.clear();
    const rank = ({ exam, rank }) => [...(this.#held.get(exam) ?? rank.slice(0, -1)), rank.at(-1)];
    const wasListed = this.#position >= 0;
    this.studies = answer.studies.sort((one, other) => byRank(rank(one), rank(other)));
    const [decided, total] = [answer.decided, answer.total].map((n) => n.toLocaleString("en"));
    $("#progress").textContent = `${decided} of ${total} decided`;
    Object.assign($("#bar"), { max: answer.total || 1, value: answer.decided });
    $("#rows").style.height = `${this.studies.length * ROW_HEIGHT}px`;
    if (afresh || !wasListed) this.select(this.current);
    else this.#draw();
    return true;
  }

  get hasCurrent() {
    return this.#position >= 0;
  }

  /** The study that lies some rows from the current one. */
  neighbour(rows) {
    return this.studies[this.#position + rows];
  }

  /** The next study that is still to be decided, going round to the top. */
  get nextUndecided() {
    const { studies } = this;
    const others = [...studies.slice(this.#position + 1), ...studies.slice(0, Math.max(0, this.#position))];
    return others.find((study) => study.progress === "undecided");
  }

  select(id) {
    this.current = id;
    if (this.hasCurrent) {
      const { exam, rank } = this.neighbour(0);
      if (!this.#held.has(exam)) this.#held.set(exam, rank.slice(0, -1));
      const [list, top] = [$("#worklist"), this.#position * ROW_HEIGHT];
      list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
    }
    this.#draw();
  }

  get #position() {
    return this.studies.findIndex((study) => study.id === this.current);
  }

  #draw() {
    const first = Math.max(0, Math.floor($("#worklist").scrollTop / ROW_HEIGHT) - 2);
    const inSight = this.studies.slice(first, first + innerHeight / ROW_HEIGHT + 5);
    const rows = inSight.map((study) => this.#row(study));
    $("#rows").style.paddingTop = `${first * ROW_HEIGHT}px`;
    // Replacing a row between a press and its release would swallow the click.
    if ($("#rows").innerHTML === rows.map((row) => row.outerHTML).join("")) return;
    keepingFocus(() => $("#rows").replaceChildren(...rows));
  }

  #row({ id, name, whose, status, progress, text, clip }) {
    const link = html(
      "a",
      {
        id: `study-${id}`,
        href: `#clip=${clip}&study=${id}`,
        title: [name, whose, text].filter(Boolean).join("\n"),
        "data-open": clip,
        "data-study": id,
        "aria-current": id === this.current,
      },
      // A long path is cut short, and what follows it is not.
      html("b", {}, name.split(/(?= · [^·]*$)/).map((part) => html("span", {}, part))),
      html("span", { class: `status ${status}` }, progress === "decided" ? `decided: ${status}` : status),
      html("small", {}, text),
    );
    return html("li", {}, link);
  }
}
