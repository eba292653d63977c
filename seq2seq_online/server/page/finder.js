// The search and the filters, which choose the rows that are listed.

import { make } from "./dom.js";
import { keyOf } from "./editor.js";
import { patternOf } from "./words.js";

const STATES = {
  "All segments": () => true,
  Unconfirmed: ({ segment }) => segment.waits || segment.saves.length,
  Drafts: ({ segment }) => segment.waits && (segment.isDraft || segment.held),
  Confirmed: ({ segment }) => segment.target !== null,
  "Translated in the file": ({ segment }) => segment.target === null && segment.existing !== null,
  Repeats: (row) => row.repeats.length,
};
const SIDES = {
  "Source and target": ({ source, text, held, context }) => [source, text, held, context],
  Source: ({ source }) => [source],
  Target: ({ text, held }) => [text, held],
};

const choice = (ariaLabel, table) => make("select", { ariaLabel }, ...Object.keys(table).map((name) => new Option(name)));

export class Finder {
  #query = make("input", { id: "search", type: "search", dir: "auto", placeholder: "Search", ariaLabel: "Search the document" });
  #side = choice("Search in", SIDES);
  #state = choice("Show", STATES);
  #warned = make("input", { type: "checkbox" });
  #count = make("span", { id: "found", role: "status" });
  element = make(
    "div",
    { id: "finder", role: "search", ariaLabel: "Document" },
    ...[this.#query, this.#side, this.#state, make("label", {}, this.#warned, "With warnings"), this.#count],
  );
  pattern = null;

  // `sheet` has relist() and focus().
  constructor(sheet) {
    this.element.oninput = (event) => event.isComposing || sheet.relist();
    this.#query.addEventListener("compositionend", () => sheet.relist());
    this.element.onkeydown = (event) => {
      const key = keyOf(event);
      if (key !== "Escape" && (key !== "Enter" || event.target.matches("select, button"))) return;
      event.preventDefault();
      if (key === "Escape") {
        this.reset();
        sheet.relist();
      }
      sheet.focus();
    };
  }

  get isOn() {
    return Boolean(this.#query.value.trim() || this.#state.selectedIndex || this.#warned.checked);
  }

  focus() {
    this.#query.focus();
    this.#query.select();
  }

  reset() {
    this.#query.value = "";
    this.#state.selectedIndex = 0;
    this.#warned.checked = false;
  }

  // The list stays as it is until the next search, so that no row goes from under the caret.
  choose(rows) {
    const query = this.#query.value.trim();
    this.pattern = query ? patternOf(query) : null;
    const [isInState, textsOf] = [STATES[this.#state.value], SIDES[this.#side.value]];
    const isFound = ({ segment }) => !query || textsOf(segment).some((text) => text && text.normalize().search(this.pattern) >= 0);
    const chosen = rows.filter((row) => isInState(row) && (!this.#warned.checked || row.hasWarning) && isFound(row));
    this.#count.textContent = this.isOn ? `${chosen.length} of ${rows.length}` : "";
    return chosen;
  }
}
