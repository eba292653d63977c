// Why this suggestion: the terms, the memory's nearest segments and the alternatives, with a search of the memory.

import { call } from "./api.js";
import { clear, counted, make, notify, sideButton, warn } from "./dom.js";
import { keyOf } from "./editor.js";
import { placeOf } from "./history.js";
import { as, marked } from "./marks.js";
import { percent } from "./row.js";
import { differences } from "./words.js";

// Each kind of text has its own digits, so that an answer which comes late never changes what a key takes.
const DIGITS = { suggestion: [1], matches: [2, 3, 4, 5], alternatives: [6, 7, 8], draft: [9] };

const field = (ariaLabel, more) => make("input", { dir: "auto", ariaLabel, placeholder: ariaLabel, ...more });
const section = (id, title, items, none) =>
  make("section", { id }, make("h2", {}, title), items.length ? make("ul", {}, ...items) : make("small", {}, none));

export class Reference {
  #sheet;
  #texts = new Map(); // by digit
  #drawn;
  #matches = {}; // {row, version, found}
  #fetching = false;
  #turn = 0; // of the search: an answer to an earlier one is stale
  #phrase = field("Search the memory", { type: "search" });
  #results = make("div", { id: "concordance", role: "status" });
  #pair = [field("Term", { required: true }), field("Its translation", { required: true })];
  #termForm = make("form", { id: "new-term", hidden: true }, ...this.#pair, make("button", { className: "primary" }, "Add term"));
  #why = make("div", {});
  element = make("div", { id: "reference" }, this.#phrase, this.#termForm, this.#results, this.#why);

  constructor(sheet) {
    this.#sheet = sheet;
    this.#phrase.oninput = () => this.#phrase.value || this.search("");
    this.#termForm.onsubmit = (event) => {
      event.preventDefault();
      this.#addTerm();
    };
    this.element.onkeydown = (event) => {
      const key = keyOf(event);
      if (key === "Enter" && event.target === this.#phrase) this.search(this.#phrase.value);
      if (key !== "Escape") return;
      event.preventDefault();
      this.#termForm.hidden = true;
      this.search("");
      sheet.focus();
    };
  }

  // The text that Ctrl and this digit take.
  textOf(digit) {
    return this.#texts.get(digit);
  }

  focus() {
    this.#phrase.focus();
    this.#phrase.select();
  }

  draw() {
    const row = this.#sheet.active;
    const matches = this.#matches.row === row ? this.#matches.found : null;
    const signature = JSON.stringify([row.segment.index, row.offer, row.terms, matches]);
    this.#fetchMatches();
    if (signature === this.#drawn) return;
    this.#drawn = signature;
    this.#texts.clear();
    const { offer, segment } = row;
    const terms = section("terms-used", "Terms", row.terms.map((term) => this.#term(term)), "None in this segment.");
    terms.firstChild.append(sideButton("Add a term", () => this.#sheet.proposeTerm()));
    const near = this.#choices("matches", matches ?? [], (match) => [match.target, ...this.#origin(match, segment.source)]);
    const others = [
      ...this.#choices("suggestion", offer?.text ? [offer.text] : [], (text) => [text]),
      ...this.#choices("alternatives", offer?.alternatives ?? [], (text) => [text], offer?.text),
      ...this.#choices("draft", segment.draft ? [segment.draft] : [], (text) => [text, make("small", {}, "Draft in the file")]),
    ];
    this.#why.replaceChildren(
      terms,
      section("matches", "In the memory", near, matches ? "Nothing like this segment." : "…"),
      section("alternatives", "Suggestions", others, segment.locked ? "None for a locked segment." : "…"),
    );
  }

  async search(phrase) {
    const turn = ++this.#turn;
    this.#phrase.value = phrase;
    this.#results.replaceChildren();
    if (!phrase.trim()) return;
    this.element.scrollIntoView({ block: "start" });
    this.#results.append(make("small", {}, "Searching…"));
    const asked = { memory: this.#sheet.job.memory, q: phrase.trim() };
    const { found, matches, message } = await call("POST", "editor/concordance", asked, 45).catch((error) => error);
    if (turn !== this.#turn) return;
    if (!matches) return this.#results.replaceChildren(make("small", { className: "caution" }, `${message} Search again.`));
    const [sourceWriting, targetWriting] = this.#sheet.writings;
    const hits = (text, ranges) => marked(text, as("mark", "found", ranges.map(([start, end]) => ({ start, end }))));
    const items = matches.map((match) =>
      make(
        "li",
        {},
        make("p", { className: "was", ...sourceWriting }, ...hits(match.source, match.in_source)),
        make("p", targetWriting, ...hits(match.target, match.in_target)),
        make("small", {}, placeOf(match.document, match.by)),
      ),
    );
    const title = found > items.length ? `Newest ${items.length} of ${found}` : counted(found, "segment");
    const results = section("", title, items, "The memory does not have this phrase.");
    results.firstChild.append(sideButton("Close", () => this.search("")));
    this.#results.replaceChildren(results);
  }

  // Enter then adds it.
  proposeTerm(...pair) {
    this.#termForm.hidden = false;
    this.#pair.forEach((input, side) => (input.value = pair[side].replace(/\s*\n\s*/g, " ")));
    (this.#pair.find((input) => !input.value) ?? this.#pair[1]).focus();
  }

  async #addTerm() {
    const [source, target] = this.#pair.map((input) => input.value.trim());
    this.#termForm.hidden = true;
    this.#sheet.focus();
    clear("term", "term-refused");
    try {
      await call("POST", "editor/terms", { memory: this.#sheet.job.memory, source, target });
      if (this.#sheet.closed) return;
      notify("term", `“${source}” is now translated as “${target}”.`);
      this.#sheet.relearnt();
    } catch (error) {
      warn("term-refused", `The term “${source}” → “${target}” ${error.passing ? "may not have been" : "was not"} added. ${error.message}`);
    }
  }

  // One request at a time, for the row that is active by then. After a failure the next sync asks again.
  async #fetchMatches() {
    const { active: row, offers, job, closed } = this.#sheet;
    const { version } = offers;
    if (this.#fetching || closed || job.gone || (this.#matches.row === row && this.#matches.version === version)) return;
    this.#fetching = true;
    const reply = await call("POST", "editor/matches", { memory: job.memory, source: row.segment.source }, 45).catch(() => null);
    this.#fetching = false;
    if (!reply) return;
    this.#matches = { row, version, found: reply.matches };
    this.draw();
  }

  // `partsOf` gives an item's text, and then what is shown above it. Words that `usual` lacks are marked.
  #choices(kind, items, partsOf, usual) {
    return items.slice(0, DIGITS[kind].length).map((item, place) => {
      const [digit, [text, ...above]] = [DIGITS[kind][place], partsOf(item)];
      this.#texts.set(digit, text);
      const changed = usual ? differences(usual, text).added : [];
      const use = sideButton(`Ctrl ${digit}`, () => this.#sheet.use(text), { ariaLabel: `Ctrl ${digit}: use ${text}` });
      return make("li", {}, use, ...above, make("p", this.#sheet.writings[1], ...marked(text, as("span", "other", changed))));
    });
  }

  // The match's source, corrected into this segment's.
  #origin({ source, score, context, document: place, by }, ours) {
    const { removed, added } = differences(source, ours);
    const corrected = make("p", { className: "was", ...this.#sheet.writings[0] });
    const append = (start, end) => {
      const shifted = added.map((range) => ({ start: range.start - start, end: range.end - start }));
      corrected.append(...marked(ours.slice(start, end), as("ins", "", shifted)));
    };
    let done = 0;
    for (const { start, end, at } of removed) {
      append(done, (done = at));
      corrected.append(make("del", {}, source.slice(start, end)));
    }
    append(done, ours.length);
    const badge = make("span", { className: `badge ${score < 1 ? "fuzzy" : "exact"}` }, percent(score));
    return [make("small", { className: "origin" }, badge, [placeOf(place, by), context].filter(Boolean).join(" · ")), corrected];
  }

  #term({ source, target, kind, honoured }) {
    const isForbidden = kind === "forbid";
    const verdict = isForbidden ? (honoured ? "forbidden" : "forbidden, but used") : honoured ? "used" : "not used";
    const insert = () => this.#sheet.editor.insert(target);
    return make(
      "li",
      {},
      make("bdi", {}, source),
      " → ",
      isForbidden ? make("s", { dir: "auto" }, target) : sideButton(target, insert, { dir: "auto", title: "Insert it" }),
      make("small", { className: honoured ? "" : "caution" }, verdict),
    );
  }
}
