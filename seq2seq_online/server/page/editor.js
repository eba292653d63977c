// The box that the translator types in, with the rest of the sentence suggested in grey.

import { make } from "./dom.js";
import { words } from "./words.js";

const PAUSE_MS = 60;

// A node for each word, with those in `changed` marked.
export function wordNodes(text, changed = []) {
  return words(text).map((word, index) => {
    const bare = word.trimStart();
    const space = word.slice(0, -bare.length);
    const lead = changed[index] && changed[index - 1] ? ["", word] : [space, bare];
    return make("span", {}, lead[0], changed[index] ? make("mark", {}, lead[1]) : lead[1]);
  });
}

export class Editor {
  #area = make("textarea", { dir: "auto", rows: 1 });
  #typed = make("span", {});
  #ghost = make("span", { id: "ghost" });
  #mirror = make("div", { id: "mirror", dir: "auto", ariaHidden: "true" }, this.#typed, this.#ghost);
  #whole = ""; // the suggestion, which is shown while it starts with what was typed
  #suggestion = { text: "" };
  #turn = 0; // an answer to an earlier turn is stale
  #timer;
  #asking = false;
  #mayLeave = false; // Esc was the last key
  isCompleted = false; // the grey text for this text has come, or was dropped
  element = make("div", { id: "editor" }, this.#area, this.#mirror);

  // `sheet` has complete(prefix), typed(text), confirm() and move(step).
  constructor(sheet, language) {
    this.sheet = sheet;
    this.#area.lang = language;
    this.#area.oninput = (event) => this.#changed(event.inputType?.startsWith("delete"));
    this.#area.onkeydown = (event) => this.#pressed(event);
    this.#ghost.onmousedown = (event) => {
      event.preventDefault();
      this.#take([...this.#ghost.children].findIndex((word) => word.contains(event.target)) + 1);
    };
  }

  get text() {
    return this.#area.value;
  }

  get rest() {
    return this.#whole.startsWith(this.text) ? this.#whole.slice(this.text.length) : "";
  }

  open(text, suggestion, label) {
    this.#turn++;
    this.#area.value = text;
    this.#area.ariaLabel = label;
    this.#whole = "";
    this.isCompleted = this.#mayLeave = false;
    this.suggest(suggestion);
    this.focus();
  }

  focus() {
    this.#area.focus({ preventScroll: true });
  }

  // For a text that the translator did not type. It is selected, so that their next key does not add to it.
  replace(text) {
    if (text === this.text) return;
    this.#turn++;
    this.#area.value = text;
    this.#area.setSelectionRange(0, text.length);
    this.#whole = text ? "" : this.#suggestion.text;
    this.#draw();
  }

  // The translation that is offered while nothing has been typed.
  suggest(suggestion) {
    this.#suggestion = suggestion ?? { text: "" };
    if (!this.text) this.#whole = this.#suggestion.text;
    this.#draw();
  }

  #draw() {
    const { text, changed = [] } = this.#suggestion;
    const ahead = this.#whole === text ? changed.slice(changed.length - words(this.rest).length) : [];
    this.#typed.textContent = this.text;
    this.#ghost.replaceChildren(...wordNodes(this.rest, ahead));
  }

  #changed(deleted) {
    const turn = ++this.#turn;
    if (!this.text) this.#whole = this.#suggestion.text;
    else if (!this.#atEnd()) this.#whole = this.text + this.#ghost.textContent; // a mend leaves the rest in view
    else if (deleted || !this.#whole.startsWith(this.text)) this.#whole = "";
    this.isCompleted = Boolean(this.#whole) && this.#atEnd();
    this.#draw();
    this.sheet.typed(this.text);
    if (this.text && !this.#whole && this.#atEnd()) this.#completeSoon(turn);
  }

  // One request at a time, so that quick typing cannot queue work on the server.
  #completeSoon(turn) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(async () => {
      if (turn !== this.#turn) return;
      if (this.#asking) return this.#completeSoon(turn);
      const prefix = this.text;
      this.#asking = true;
      const rest = await this.sheet.complete(prefix).finally(() => (this.#asking = false));
      if (turn !== this.#turn || rest === null) return;
      this.#whole = prefix + rest;
      this.isCompleted = true;
      this.#draw();
    }, PAUSE_MS);
  }

  #atEnd() {
    return this.#area.selectionStart === this.text.length;
  }

  #take(count) {
    const taken = words(this.rest).slice(0, count).join("");
    this.#area.focus();
    this.#area.selectionStart = this.text.length;
    document.execCommand("insertText", false, taken); // unlike setting `value`, Ctrl+Z undoes it
  }

  #drop() {
    this.#turn++;
    this.#whole = "";
    this.isCompleted = this.#mayLeave = true;
    this.#draw();
  }

  #pressed(event) {
    if (event.isComposing) return;
    const held = [event.ctrlKey || event.metaKey ? "Ctrl+" : "", event.altKey ? "Alt+" : "", event.shiftKey ? "Shift+" : ""];
    const offered = this.rest.trim();
    const mayLeave = this.#mayLeave && !offered;
    if (event.key !== "Shift") this.#mayLeave = false;
    const action = {
      "Ctrl+Enter": () => event.repeat || this.sheet.confirm(),
      "Alt+ArrowUp": () => this.sheet.move(-1),
      "Alt+ArrowDown": () => this.sheet.move(1),
      Enter: () => offered && this.#take(),
      Escape: () => this.#drop(),
      Tab: !mayLeave && (() => offered && this.#take(1)), // one too many must not send typing elsewhere
    }[held.join("") + event.key];
    if (action) {
      event.preventDefault();
      action();
    }
  }
}
