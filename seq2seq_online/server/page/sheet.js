// The open document: its rows, the box that moves among them, and the keys.
// Only the translator moves the caret. No answer from the server does.

import { call, pause } from "./api.js";
import { $, clear, make, notify, sideButton } from "./dom.js";
import { Editor, keyOf } from "./editor.js";
import { Finder } from "./finder.js";
import { History } from "./history.js";
import { writtenIn } from "./marks.js";
import { Offers } from "./offers.js";
import { Reference } from "./reference.js";
import { showProgress } from "./result.js";
import { Row } from "./row.js";
import { Scroller } from "./scroller.js";

const SYNC_MS = 2000;
const CHECK_MS = 500; // a check runs the model, so it waits for a pause in the typing
const BREAKS = "This would break a program. Ctrl+Enter again confirms it anyway, if the file can hold it.";
const SENTENCE_END = /[.!?:…。！？؟।][\p{Pe}\p{Pf}\p{Pi}"'\s]*$/u;

export const SHORTCUTS = [
  ["Ctrl+Enter", "Confirm, learn and move on. With nothing typed, confirm the suggestion"],
  ["Tab / Enter", "Take the next grey word, or all of them"],
  ["Shift+Enter", "Add a line break"],
  ["Esc", "Drop the grey text. Tab then leaves the box"],
  ["Alt+↑ / Alt+↓", "Go to the previous or next segment"],
  ["Ctrl+U", "Go to the next unconfirmed segment"],
  ["F8 / Ctrl+,", "Insert the next missing tag or placeholder"],
  ["Ctrl+1…9", "Use that suggestion or match from the side panel"],
  ["Ctrl+I", "Copy the source into the box"],
  ["Ctrl+D", "Drop your draft, and keep what is confirmed"],
  ["Ctrl+F", "Search and filter. Enter goes to the segment, and Esc shows all again"],
  ["Shift+Tab", "Go to the source, where ← and → select a word, and with Shift more"],
  ["Ctrl+K", "Search the memory for the selected phrase"],
  ["Ctrl+G", "Make a term of the phrases selected in source and target. Enter adds it"],
];

export class Sheet {
  #rows;
  #shownHistory;
  #listening = new AbortController();
  #buttons = make(
    "div",
    { className: "buttons" },
    sideButton("Take the grey text", () => this.editor.takeRest(), { title: "Enter" }),
    sideButton("Copy the source", () => this.use(this.active.segment.source), { title: "Ctrl+I" }),
    sideButton("Confirm", () => this.#confirm(), { className: "primary", title: "Ctrl+Enter" }),
  );
  active;
  closed = false;

  constructor(job, languages) {
    this.job = job;
    this.writings = languages.map(writtenIn);
    this.editor = new Editor(this, this.writings[1]);
    this.finder = new Finder(this);
    this.offers = new Offers(this);
    this.reference = new Reference(this);
    this.history = new History(this);
    this.scroller = new Scroller(() => this.offers.refresh());
    this.#rows = job.segments.map((segment) => new Row(segment, this));
    for (const row of this.#rows.filter(({ segment }) => segment.repeat !== null)) {
      row.repeats = this.#rows[row.segment.repeat].repeats;
      row.repeats.push(row);
    }
    this.finder.element.append(sideButton("Next unconfirmed", () => this.#goToWaiting(), { title: "Ctrl+U" }));
    const aside = make("aside", { ariaLabel: "Reference and history" }, this.reference.element, this.history.element);
    $("work").replaceChildren(this.finder.element, this.scroller.element, aside);
    if (!job.whole) notify("document", "The file has too many finished translations to list. They stay in the download.");
    this.#listen();
    this.#shownHistory = job.history;
    this.scroller.list(this.#rows);
    this.#activate(this.#rows.find((row) => row.segment.waits) ?? this.#rows[0], "center");
    this.focus();
    job.view = this;
    showProgress(job);
    this.history.show(job.history);
    this.#watch();
  }

  close() {
    this.editor.settle();
    this.closed = true;
    this.job.view = null;
    this.#listening.abort();
    this.scroller.close();
    this.history.close();
    $("work").replaceChildren();
    clear("connection", "document", "suggestions", "term", "waiting");
  }

  show(index) {
    const row = this.#rows[index] ?? this.active;
    if (!this.#isListed(row)) {
      this.finder.reset();
      this.relist();
    }
    this.#goTo(row);
  }

  focus() {
    (this.#isListed(this.active) ? this.editor : this.finder).focus();
  }

  // Lists what the search and the filters choose now. The focus stays in them.
  relist() {
    const rows = this.finder.choose(this.#rows);
    this.scroller.list(rows);
    if (rows.length) this.#activate(this.#isListed(this.active) ? this.active : rows[0], "center");
  }

  // Puts another text in the box, in a way that Ctrl+Z undoes.
  use(text, row = this.active) {
    if (typeof text !== "string" || !this.#isListed(row)) return;
    if (row !== this.active) this.#goTo(row);
    this.editor.fill(text);
  }

  proposeTerm() {
    this.reference.proposeTerm(this.active.picked?.text ?? "", this.editor.selected);
  }

  draw(row) {
    row.draw();
    if (row !== this.active) return;
    this.editor.suggest(row.offered);
    this.reference.draw();
  }

  // The editor calls these three.
  complete(prefix) {
    return this.closed || this.job.gone ? Promise.resolve(null) : this.offers.complete(this.active, prefix);
  }

  typed(text) {
    const row = this.active;
    row.warning = "";
    row.segment.type(text);
    if (row.segment.done) this.job.dismiss(row.segment);
    row.draw();
    row.element?.scrollIntoView({ block: "nearest" });
    this.#checkSoon();
  }

  completed() {
    this.#checkSoon();
  }

  // The job calls this with the segments that have changed, and after each sync. So whatever has failed is asked again.
  changed(segments) {
    for (const segment of segments) this.draw(this.#rows[segment.index]);
    if (segments.includes(this.active.segment)) this.editor.replace(this.active.segment.text);
    if (segments.length) showProgress(this.job);
    if (this.job.history !== this.#shownHistory) {
      this.#shownHistory = this.job.history;
      this.offers.version++;
    }
    this.history.show(this.job.history);
    this.editor.complete();
    this.#askForActive();
  }

  // The model has changed in a way that the history does not show.
  relearnt() {
    this.offers.version++;
    this.#askForActive();
  }

  // After the translator's own undo, or its taking back, what they see is no colleague's news.
  async catchUp() {
    await this.job.sync();
    this.active.segment.look();
  }

  async #watch() {
    while (!this.closed && !this.job.gone) {
      await pause(SYNC_MS);
      if (!this.closed && !document.hidden) await this.job.sync();
    }
  }

  #askForActive() {
    this.offers.refresh();
    this.reference.draw();
    this.#checkSoon();
  }

  #isListed(row) {
    return this.scroller.placeOf(row) !== undefined;
  }

  #goTo(row) {
    if (row) this.#activate(row, row.element && this.scroller.visible.has(row) ? "nearest" : "center");
    this.focus();
  }

  #activate(row, block) {
    this.editor.settle();
    const previous = this.active;
    this.active = row;
    if (previous) Object.assign(previous, { warning: "", picked: null }).draw();
    row.segment.look();
    this.scroller.keep(row);
    row.host(this.editor.element, this.#buttons);
    this.#buttons.hidden = row.segment.locked;
    this.editor.open(row.segment, row.objects, row.offered);
    row.draw();
    row.element.scrollIntoView({ block });
    clear("waiting", "term");
    this.#askForActive();
  }

  #neighbour(step) {
    return this.scroller.rows[this.scroller.placeOf(this.active) + step];
  }

  #nextWaiting() {
    const waiting = this.scroller.rows.filter((row) => row.segment.waits && row !== this.active);
    return waiting.find((row) => row.segment.index > this.active.segment.index) ?? waiting[0];
  }

  #goToWaiting() {
    const row = this.#nextWaiting();
    this.#goTo(row);
    if (!row) notify("waiting", `No other segment ${this.finder.isOn ? "in this list " : ""}is unconfirmed.`);
  }

  #confirm() {
    this.editor.settle();
    const row = this.active;
    const { segment } = row;
    const { text, rest } = this.editor;
    const target = (text.trim() || rest).trim().normalize();
    if (!this.#isListed(row)) return;
    if (segment.locked) return this.#goTo(this.#neighbour(1));
    if (!target) return this.focus();
    const breaks = this.#breaks(row, target);
    if (this.job.gone) row.warning = this.job.gone;
    else if (row.warning) row.warning = "";
    else row.warning = this.#stopsShort(row) || (breaks ? BREAKS : "");
    if (row.warning) {
      row.warnedOfBreak = breaks;
      row.draw();
      return this.focus();
    }
    if (breaks && row.warnedOfBreak) segment.forcible = target;
    // The file's own translation was not made from a suggestion, so revising it measures no editing.
    const suggestion = segment.existing === null ? row.offer?.text : "";
    this.job.confirm(segment, target, segment.suggestion ?? suggestion ?? "");
    this.offers.passOn(row, target);
    this.#goTo((!this.finder.isOn && this.#nextWaiting()) || this.#neighbour(1) || row);
  }

  // As far as is known yet. The server refuses what is not.
  #breaks({ segment, checked, offer }, target) {
    const known = [checked, offer].find((each) => each?.text.trim().normalize() === target);
    return target !== segment.forcible && target !== segment.target && Boolean(known?.problems?.some((problem) => problem.breaks));
  }

  #stopsShort({ segment, offer }) {
    const { text, rest, isCompleted } = this.editor;
    if (!text.trim() || text === segment.held || text === segment.forcible) return "";
    if (rest.trim()) return "Enter takes the grey text. Ctrl+Enter again confirms without it.";
    // The grey text has not come yet, so other signs must do.
    const lacksEnd = SENTENCE_END.test(segment.source) && !SENTENCE_END.test(text);
    const isStart = offer?.text.startsWith(text) && offer.text.slice(text.length).trim();
    return !isCompleted && (lacksEnd || isStart) ? "This looks unfinished. Ctrl+Enter again confirms it." : "";
  }

  // The grey text is checked with the typed, or half a sentence would be warned of all that is still to come.
  #checkSoon() {
    if (this.editor.isComposing) return;
    const row = this.active;
    const { version } = this.offers;
    const text = this.editor.text && this.editor.text + this.editor.rest;
    const wanted = `${version}:${text}`;
    if (wanted === row.checking) return;
    row.checking = wanted;
    clearTimeout(row.checkTimer);
    if (!text.trim()) {
      row.checked = undefined;
      return this.draw(row);
    }
    row.checkTimer = setTimeout(async () => {
      const isLeft = row !== this.active && !row.segment.waits; // the server has checked what it holds
      const path = `${this.job.path}/segments/${row.segment.index}/check`;
      const found = isLeft || this.closed ? null : await call("POST", path, { target: text }, 45).catch((error) => error);
      if (wanted !== row.checking || this.closed) return;
      if (!found || found.passing) row.checking = null;
      else if (found.problems) this.draw(Object.assign(row, { checked: { ...found, text } }));
    }, CHECK_MS);
  }

  #listen() {
    const on = (target, type, listener) => target.addEventListener(type, listener, { signal: this.#listening.signal });
    on(document, "keydown", (event) => this.#pressed(event));
    on(document, "paste", (event) => event.target.closest("input, textarea, dialog") || this.focus());
    on(document, "selectionchange", () => (this.editor.hasFocus ? this.editor.caretMoved() : this.#notePicked()));
    on(document, "visibilitychange", () => document.hidden || this.job.sync());
    on(window, "online", () => this.job.sync());
    on(this.scroller.element, "click", (event) => this.#clicked(event));
    on(this.editor.element, "focusin", () => {
      if (this.active.picked) this.active.picked.isShown = true;
      this.active.draw();
    });
  }

  #clicked({ target, detail }) {
    const row = target.closest(".segment")?.row;
    if (!row || this.editor.element.contains(target)) return;
    const source = target.closest(".source");
    if (!getSelection().isCollapsed && !this.editor.hasFocus) {
      // A phrase was selected. Its row opens, and the selection stays, to be copied.
      if (source && row !== this.active) this.#activateKeeping(row, getSelection().toString().trim());
      return;
    }
    const object = source && target.closest(".chip")?.object;
    if (row !== this.active) return this.#goTo(row);
    if (object && detail < 2) return this.editor.insert(object.text);
    if (source) row.pick("");
    this.focus();
  }

  #activateKeeping(row, phrase) {
    this.#activate(row, "nearest");
    row.pick(phrase);
  }

  #notePicked() {
    const selection = getSelection();
    const source = this.active.element?.querySelector(".source");
    if (!selection.isCollapsed && source?.contains(selection.anchorNode)) this.active.pick(selection.toString().trim());
  }

  #searchMemory() {
    const inBox = this.editor.hasFocus ? this.editor.selected : getSelection().toString().trim();
    const phrase = inBox || this.active.picked?.text;
    if (phrase) this.reference.search(phrase);
    else this.reference.focus();
  }

  #pressed(event) {
    const { target } = event;
    const isInField = target.matches("input, select, textarea") && !this.editor.hasFocus;
    if (event.defaultPrevented || target.closest("dialog") || (isInField && !$("work").contains(target))) return;
    const key = keyOf(event);
    const anywhere = {
      "Alt+ArrowUp": () => this.#goTo(this.#neighbour(-1)),
      "Alt+ArrowDown": () => this.#goTo(this.#neighbour(1)),
      "Ctrl+U": () => this.#goToWaiting(),
      "Ctrl+F": () => this.finder.focus(),
      "Ctrl+K": () => this.#searchMemory(),
      "Ctrl+G": () => this.proposeTerm(),
    };
    const onText = {
      "Ctrl+Enter": () => event.repeat || this.#confirm(),
      "Ctrl+I": () => this.use(this.active.segment.source),
      "Ctrl+D": () => this.use(this.active.segment.held),
      "Ctrl+,": () => this.editor.insertNextObject(),
      F8: () => this.editor.insertNextObject(),
    };
    if (/^Ctrl\+[1-9]$/.test(key)) onText[key] = () => this.use(this.reference.textOf(Number(key.at(-1))));
    const opensList = target.matches("select") && event.altKey;
    const action = (!opensList && anywhere[key]) || (!isInField && onText[key]);
    if (action) {
      event.preventDefault();
      action();
    } else if (!isInField && !this.editor.hasFocus) {
      this.#passToBox(event);
    }
  }

  // The open row looks ready for typing, so it is, wherever a click has left the focus.
  #passToBox(event) {
    const isOnControl = event.target.matches("a, button, summary, #memory-panels");
    const isCommand = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    const isCharacter = /^(\S|Dead|Process)$/u.test(event.key);
    const isEditing = !isOnControl && [" ", "Enter", "Backspace", "Delete"].includes(event.key);
    if (isCommand || !(isCharacter || isEditing || event.key === "Escape")) return;
    this.focus();
    if (event.key === "Enter") this.editor.pressed(event);
  }
}
