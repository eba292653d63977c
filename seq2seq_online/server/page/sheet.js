// The open document's rows: their suggestions, and the editor that moves among them.
// Only the translator moves the caret. No answer from the server does.

import { call } from "./api.js";
import { $, clear, make, notify, sideButton, warn } from "./dom.js";
import { Editor, wordNodes } from "./editor.js";
import { History } from "./history.js";
import { showEffort } from "./panels.js";
import { compare } from "./words.js";

const BATCH = 6; // small, so that a completion never waits long behind a refresh
const LEAST_MATCH = 0.5;
const SYNC_MS = 2000;
const LOADING_MS = 1500; // a first suggestion that takes longer is waiting for its model
const SENTENCE_END = /[.!?:…。！？؟।][\p{Pe}\p{Pf}\p{Pi}"'\s]*$/u;

const areTwins = (a, b) => a !== b && a.source === b.source && a.context === b.context;
const said = (remark, problems = []) => [remark, ...problems.map(({ message }) => message)].filter(Boolean).join("\n");

export class Sheet {
  #visible = new Set();
  #version = 0; // of the model: suggestions from an earlier one are fetched again
  #fetching = false;
  #loaded = false;
  #closed = false;
  #shownHistory;
  #active;

  constructor(job, languages) {
    this.job = job;
    this.editor = new Editor(this, languages[1]);
    this.history = new History(this);
    this.rows = job.segments.map((segment) => this.#build(segment, languages));
    $("segments").replaceChildren(...this.rows.map((row) => row.element));
    this.observer = new IntersectionObserver((entries) => this.#scrolled(entries), {
      root: $("sheet").scrollHeight > $("sheet").clientHeight ? $("sheet") : null,
      rootMargin: "200px",
    });
    for (const row of this.rows) {
      this.#draw(row);
      this.observer.observe(row.element);
    }
    this.#activate(this.rows.find((row) => !row.segment.confirmed) ?? this.rows[0]);
    job.view = this;
    showEffort(job.segments);
    this.changed([]);
    this.#watch();
  }

  close() {
    this.#closed = true;
    this.job.view = null;
    this.observer.disconnect();
    this.history.close();
    $("segments").replaceChildren();
    clear("connection", "document", "suggestions");
  }

  show(index) {
    this.#activate(this.rows[index] ?? this.#active);
  }

  move(step) {
    this.show(this.#active.segment.index + step);
  }

  // Null if the server gave none.
  async complete(prefix) {
    return (await this.#suggestions([this.#active], prefix))?.[0].text ?? null;
  }

  typed(text) {
    const row = this.#active;
    row.warning = "";
    row.segment.type(text);
    if (row.segment.confirmed) this.job.dismiss(row.segment);
    this.#draw(row);
  }

  confirm() {
    const row = this.#active;
    const { segment } = row;
    const { text, rest } = this.editor;
    const target = (text.trim() || rest).trim().normalize();
    if (!target) return;
    if (this.job.gone) row.warning = this.job.gone;
    else row.warning = row.warning ? "" : this.#stopsShort(row);
    if (row.warning) return this.#draw(row);
    this.job.confirm(segment, target, segment.suggestion ?? row.offer?.text ?? "");
    // At once, or a quick second Ctrl+Enter would confirm the old suggestion over this correction.
    for (const twin of this.rows.filter((other) => areTwins(other.segment, segment))) {
      this.#offer(twin, { text: target, match: 1 });
    }
    const waiting = this.rows.filter((other) => !other.segment.target && !other.segment.saves.length);
    this.#activate(waiting.find((other) => other.segment.index > segment.index) ?? waiting[0] ?? row);
  }

  // The job calls this with the segments that have changed.
  changed(segments) {
    for (const segment of segments) this.#draw(this.rows[segment.index]);
    if (segments.includes(this.#active.segment)) this.#offerInEditor().replace(this.#active.segment.text);
    if (segments.length) showEffort(this.job.segments);
    if (this.job.history !== this.#shownHistory) {
      this.#shownHistory = this.job.history;
      this.#version++;
    }
    this.history.show(this.job.history);
    this.#refresh();
  }

  // After the translator's own undo, or its taking back, what they see is no colleague's news.
  async catchUp() {
    await this.job.sync();
    this.#active.segment.look();
  }

  async #watch() {
    while (!this.#closed && !this.job.gone) {
      await new Promise((resolve) => setTimeout(resolve, SYNC_MS));
      if (!this.#closed && !document.hidden) await this.job.sync();
    }
  }

  #stopsShort({ segment, offer }) {
    const { text, rest, isCompleted } = this.editor;
    if (!text.trim() || text === segment.target || text === segment.forcible) return "";
    if (rest.trim()) return "Enter takes the grey text. Ctrl+Enter again confirms without it.";
    // The grey text has not come yet, so other signs must do.
    const lacksEnd = SENTENCE_END.test(segment.source) && !SENTENCE_END.test(text);
    const isStart = offer?.text.startsWith(text) && offer.text.slice(text.length).trim();
    return !isCompleted && (lacksEnd || isStart) ? "This looks unfinished. Ctrl+Enter again confirms it." : "";
  }

  #build(segment, languages) {
    const notes = [segment.note, segment.draft && `Draft in the file: ${segment.draft}`].filter(Boolean);
    const row = {
      segment,
      cell: make("div", { className: "target", dir: "auto", lang: languages[1] }),
      badge: make("span", {}),
      held: make("div", { className: "held" }),
      remark: make("div", { className: "remark", role: "status" }),
    };
    row.element = make(
      "li",
      { row },
      make("span", { className: "number" }, `${segment.index + 1}`),
      make(
        "div",
        { className: "source", dir: "auto", lang: languages[0] },
        segment.source,
        ...notes.map((note) => make("small", {}, note)),
      ),
      row.cell,
      make("div", { className: "status" }, row.badge),
      row.held,
      row.remark,
    );
    row.element.onclick = () => {
      if (getSelection().isCollapsed) row === this.#active ? this.editor.focus() : this.#activate(row);
    };
    return row;
  }

  #draw(row) {
    const { segment, element, cell, badge, held, remark } = row;
    const { text, target, confirmed, saves } = segment;
    const offer = this.#offered(row);
    const states = { segment: true, active: row === this.#active, typed: text, confirmed, saving: saves.length };
    element.className = Object.keys(states).filter((name) => states[name]).join(" ");
    if (text) cell.textContent = text;
    else cell.replaceChildren(...wordNodes(offer?.text ?? "", offer?.changed));
    const [kind, label, title] = badgeOf(segment, offer);
    Object.assign(badge, { className: `badge ${kind}`, textContent: label, title });
    held.replaceChildren();
    if (target !== null && !confirmed && !saves.length) {
      const keep = sideButton("Keep this, and drop my draft", () => this.#dropDraft(row));
      held.append("Confirmed: ", make("bdi", {}, target), keep);
    }
    const isUndone = segment.undone !== null && segment.typed === null && !this.job.gone;
    remark.textContent =
      row.warning ||
      segment.problem ||
      (confirmed && said(segment.remark, segment.problems)) ||
      (isUndone && "Undone. The text is kept as a draft.") ||
      said(offer?.truncated && "The suggestion was cut at a length limit.", text ? [] : offer?.problems);
  }

  #dropDraft(row) {
    row.warning = "";
    row.segment.type(row.segment.target);
    this.job.dismiss(row.segment);
    this.changed([row.segment]);
  }

  #activate(row) {
    const previous = this.#active;
    const { segment } = (this.#active = row);
    if (previous) this.#draw(Object.assign(previous, { warning: "" }));
    segment.look();
    this.#draw(row);
    row.cell.after(this.editor.element);
    this.editor.open(segment.text, this.#offered(row), `Translation of: ${segment.source}`);
    row.element.scrollIntoView({ block: "nearest" });
    this.#refresh();
  }

  #scrolled(entries) {
    for (const { target, isIntersecting } of entries) this.#visible[isIntersecting ? "add" : "delete"](target.row);
    this.#refresh();
  }

  // Null if there are none for now. The next sync asks again.
  async #suggestions(rows, prefix = "") {
    const [sources, contexts, segments] = ["source", "context", "index"].map((name) => rows.map((row) => row.segment[name]));
    const asked = { memory: this.job.memory, document: this.job.id, segments, sources, contexts, prefix };
    const isLoading = () => this.#closed || notify("suggestions", `Loading the memory ${this.job.memoryName}…`);
    const timer = setTimeout(() => this.#loaded || isLoading(), LOADING_MS);
    try {
      const found = await call("POST", "editor/suggestions", asked, 45);
      this.#loaded = true;
      if (!this.#closed) clear("suggestions");
      return found;
    } catch (error) {
      if (error.type === "LoadingException") isLoading();
      else if (error.type === "NotFoundException") await this.job.sync(); // which says that the document is gone
      else if (error.type && !this.#closed) warn("suggestions", `No suggestions. ${error.message}`);
      return null;
    } finally {
      clearTimeout(timer);
    }
  }

  // Until a twin's save has ended, the server would still suggest what that corrects.
  #awaitsTwin(segment) {
    return this.job.segments.some((other) => other.saves.length && areTwins(other, segment));
  }

  // The active row alone, since somebody is waiting for it; then those in view, from the top.
  #stale() {
    const isStale = ({ segment, version }) =>
      version !== this.#version && !segment.target && !segment.saves.length && !this.#awaitsTwin(segment);
    if (isStale(this.#active)) return [this.#active];
    return [...this.#visible].filter(isStale).sort((a, b) => a.segment.index - b.segment.index).slice(0, BATCH);
  }

  async #refresh() {
    if (this.#fetching || this.job.gone) return;
    this.#fetching = true;
    $("segments").ariaBusy = "true";
    for (let stale; !this.#closed && (stale = this.#stale()).length; ) {
      const version = this.#version;
      const before = stale.map((row) => row.offer);
      const offers = await this.#suggestions(stale);
      if (!offers) break;
      stale.forEach((row, index) => {
        if (row.offer === before[index]) this.#offer(row, offers[index], version); // else a twin's came meanwhile
      });
    }
    this.#fetching = false;
    if (!this.#closed) $("segments").ariaBusy = "false";
  }

  #offer(row, offer, version) {
    row.first ??= offer.text; // so that a word which changes back loses its mark
    if (offer.text !== row.first) offer.changed = compare(row.first, offer.text).changed;
    Object.assign(row, { offer, version });
    this.#draw(row);
    if (row === this.#active) this.#offerInEditor();
  }

  #offered({ segment, offer }) {
    const own = segment.saves.at(-1)?.target ?? segment.target;
    return own ? { text: own, match: 1 } : offer;
  }

  #offerInEditor() {
    this.editor.suggest(this.#offered(this.#active));
    return this.editor;
  }
}

// Its class, its label and its title. Only what the server holds gets a tick.
function badgeOf({ saves, confirmed, target, text }, offer) {
  if (saves.some((save) => save.late)) return ["late", "Not saved", "Not saved yet"];
  if (saves.length) return ["waiting", "Saving", "Saving"];
  if (confirmed) return ["tick", "✓", "Confirmed"];
  if (text || target) return ["waiting", "Draft", "Not confirmed"];
  const match = offer?.match >= LEAST_MATCH ? Math.floor(100 * offer.match + 1e-4) : 0;
  return [match < 100 ? "fuzzy" : "exact", match ? `${match}%` : "", "Match with the memory"];
}
