// A segment as the sheet shows it. It has elements only while it is near the window.

import { make, sideButton } from "./dom.js";
import { as, chips, marked } from "./marks.js";
import { missingFrom, objectsIn, objectsOf, patternOf, rangesOf, words } from "./words.js";

const LEAST_MATCH = 0.5;

export const percent = (share) => `${Math.floor(100 * share + 1e-4)}%`;

export class Row {
  element = null;
  offer; // the model's suggestion, or what was confirmed for a repeat
  checked; // a text that was shown in the box, with its problems and terms
  checking; // what the last check was asked about, after the pause that `checkTimer` waits for
  checkTimer;
  first; // the text of the first offer
  version; // of the model that made the offer
  warnedOfBreak = false;
  warning = ""; // why the last Ctrl+Enter did not confirm
  picked = null; // the phrase that is selected in the source: {text, start, end}
  repeats = []; // the rows with the same source and context, with this one
  #sheet;
  #parts;
  #drawn; // for each part, what it was last drawn from

  constructor(segment, sheet) {
    this.segment = segment;
    this.#sheet = sheet;
  }

  get isActive() {
    return this.#sheet.active === this;
  }

  get objects() {
    return objectsOf(this.segment);
  }

  // What an empty box shows in grey.
  get offered() {
    const own = this.segment.saves.at(-1)?.target ?? this.segment.held;
    return own ? { text: own, match: 1 } : this.offer;
  }

  get terms() {
    return this.checked?.terms ?? this.offer?.terms ?? [];
  }

  // Of the text that the row shows. In the box, the last check stands until the next, so that nothing flickers.
  get problems() {
    const { segment, checked, offer } = this;
    if (checked && (checked.text === segment.text || (this.isActive && segment.typed))) return checked.problems;
    if (segment.done) return segment.problems;
    return (!segment.text && offer?.problems) || [];
  }

  get hasWarning() {
    return Boolean(this.problems.length || this.segment.problem || (this.segment.confirmed && this.segment.remark));
  }

  build() {
    const { segment, repeats } = this;
    const [sourceWriting, targetWriting] = this.#sheet.writings;
    const parts = (this.#parts = {
      source: make("div", { className: "source", ...sourceWriting, onkeydown: (event) => this.#pickByKey(event) }),
      target: make("div", { className: "target", ...targetWriting }),
      status: make("div", { className: "status" }),
      held: make("div", { className: "held" }),
      remark: make("div", { className: "remark", role: "status" }),
    });
    const number = make("div", { className: "number" }, `${segment.index + 1}`);
    if (repeats.length) number.append(make("small", { title: `This source occurs ${repeats.length} times` }, `×${repeats.length}`));
    const left = make("div", { className: "left" }, parts.source, ...notesOf(segment));
    const right = make("div", { className: "right" }, parts.target, parts.held, parts.remark);
    this.element = make("div", { role: "listitem", row: this }, number, left, right, parts.status);
    this.#drawn = {};
    this.draw();
    return this.element;
  }

  discard() {
    this.element = this.#parts = null;
  }

  // Puts the box, and its buttons, in the place of the translation.
  host(...elements) {
    this.#parts.target.after(...elements);
  }

  draw() {
    if (!this.element) return;
    const { segment, isActive, offer, objects, picked } = this;
    const { text, held, done, confirmed, saves } = segment;
    const { pattern } = this.#sheet.finder;
    const found = (within) => as("mark", "found", pattern ? rangesOf(pattern, within) : []);
    const states = { segment: true, active: isActive, typed: text, confirmed, saving: saves.length };
    this.element.className = Object.keys(states).filter((name) => states[name]).join(" ");

    const terms = isActive ? this.terms.map(({ source }) => source) : [];
    this.#put("source", [terms, isActive && picked?.isShown && picked], () => {
      const places = terms.flatMap((term) => rangesOf(patternOf(term), segment.source)).sort((a, b) => a.start - b.start);
      const shown = isActive && picked?.isShown ? [picked] : [];
      return marked(segment.source, chips(objects), as("span", "picked", shown), found(segment.source), as("span", "term", places));
    });
    if (isActive) this.#parts.source.tabIndex = 0;
    else this.#parts.source.removeAttribute("tabindex");
    const missing = isActive && text ? missingFrom(text, objects).map(({ start }) => start) : [];
    for (const chip of this.#parts.source.querySelectorAll(".chip")) {
      chip.classList.toggle("missing", missing.includes(chip.object.start));
    }

    const shown = text || (this.offered?.text ?? "");
    const changed = text ? [] : (this.offered?.changed ?? []);
    this.#put("target", [shown, changed], () =>
      marked(shown, chips(objectsIn(shown, objects)), found(text), as("mark", "", changed)),
    );

    const [kind, label, title] = badgeOf(segment, offer);
    const by = confirmed ? segment.by : "";
    this.#put("status", [label, title, by], () => [
      make("span", { className: `badge ${kind}`, title }, label),
      make("small", { className: "by", dir: "auto", title: by }, by),
    ]);

    const hidesHeld = held !== null && !done && !saves.length;
    const hidesMatch = held === null && text && !saves.length && offer?.match === 1 && !offer.text.startsWith(text);
    this.#put("held", [hidesHeld && [held, segment.by], hidesMatch && offer.text], () => {
      if (hidesHeld) return this.#otherText(heldLabel(segment), held, "Keep this, and drop my draft");
      return hidesMatch ? this.#otherText("100% match", offer.text, "Use this") : [];
    });

    const remarks = this.#remarks();
    this.#put("remark", remarks, () => remarks.map(({ message, breaks }) => make("p", { className: breaks ? "breaks" : "" }, message)));
  }

  // Drawing would end the browser's own selection, so a phrase from the mouse is shown only once that has gone.
  pick(text, start = this.segment.source.indexOf(text), isShown = false) {
    this.picked = text ? { text, start, end: start < 0 ? start : start + text.length, isShown } : null;
  }

  // Drawing only what has changed keeps a selection, and spares a screen reader from repeating itself.
  #put(name, from, nodes) {
    const signature = JSON.stringify(from);
    if (this.#drawn[name] !== signature) this.#parts[name].replaceChildren(...nodes());
    this.#drawn[name] = signature;
  }

  #otherText(label, text, action) {
    const button = sideButton(action, () => this.#sheet.use(text, this));
    return [`${label}: `, make("bdi", this.#sheet.writings[1], text), button];
  }

  #remarks() {
    const { segment, offer } = this;
    const isUndone = segment.undone !== null && segment.held === null && segment.typed === null && !this.#sheet.job.gone;
    const said = [
      this.warning,
      segment.problem,
      segment.confirmed && segment.remark,
      isUndone && "Undone. The text is kept as a draft.",
      !segment.text && offer?.truncated && "The suggestion was cut at a length limit.",
    ];
    const problems = this.problems.filter(({ message }) => !segment.problem.includes(message));
    return [...problems, ...said.filter(Boolean).map((message) => ({ message }))];
  }

  // In the source, the arrow keys select a word, and with Shift more of them.
  #pickByKey(event) {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key] * (this.#parts.source.matches(":dir(rtl)") ? -1 : 1);
    if (!step || event.altKey) return;
    event.preventDefault();
    const { source } = this.segment;
    const { start = source.length, end = 0 } = this.picked ?? {};
    const word = step > 0 ? words(source).find((each) => each.start >= end) : words(source).findLast((each) => each.end <= start);
    if (!word) return;
    const [from, to] = event.shiftKey ? [Math.min(start, word.start), Math.max(end, word.end)] : [word.start, word.end];
    this.pick(source.slice(from, to), from, true);
    this.draw();
  }
}

function notesOf({ context, note, comment, draft, max_length: most }) {
  const notes = [
    ["Context", !note.includes(context) && context],
    ["Note", note],
    ["Comment", comment],
    ["Draft in the file", draft],
    ["Most characters", most],
  ];
  return notes.filter(([, text]) => text).map(([name, text]) => make("small", { className: "note" }, make("i", {}, `${name}: `), make("bdi", {}, text)));
}

function heldLabel({ target, by }) {
  if (target === null) return "In the file";
  return by ? `Confirmed by ${by}` : "Confirmed";
}

// Its class, its label and its title. Only what the server holds gets a tick.
function badgeOf({ saves, locked, confirmed, done, held, text, time }, offer) {
  if (saves.some((save) => save.late)) return ["late", "Not saved", "Not saved yet"];
  if (saves.length) return ["waiting", "Saving", "Saving"];
  if (locked) return ["waiting", "Locked", "The file does not let it be changed"];
  if (confirmed) return ["tick", "✓", time ? `Confirmed ${new Date(time).toLocaleString()}` : "Confirmed"];
  if (done) return ["waiting", "In file", "The file came with this translation"];
  if (text || held) return ["draft", "Draft", "Not confirmed"];
  const label = offer?.match >= LEAST_MATCH ? percent(offer.match) : "";
  return [label === "100%" ? "exact" : "fuzzy", label, "Match with the memory"];
}
