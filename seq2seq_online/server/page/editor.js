// The box that the translator types in, with the rest of the sentence suggested in grey.

import { make } from "./dom.js";
import { as, marked } from "./marks.js";
import { missingFrom, objectsIn, words } from "./words.js";

const PAUSE_MS = 60;
const IME_KEY = 229; // Safari sends the key that ends a composition after its end, with this code

// To the model a no-break space is no space, so it would write the last word again.
const plainSpaces = (text) => text.replace(/[\u00a0\u202f]/g, " ");
const continues = (whole, text) => plainSpaces(whole).startsWith(plainSpaces(text));

// Such as "Ctrl+Shift+K". A digit, or a letter of another alphabet, is named by its place on the keyboard.
export function keyOf(event) {
  if (event.isComposing || event.keyCode === IME_KEY) return "";
  const isByPlace = /^Digit/.test(event.code) || (/^Key/.test(event.code) && /^[^ -~]$/.test(event.key));
  const key = isByPlace ? event.code.at(-1) : (event.key ?? "");
  const held = [(event.ctrlKey || event.metaKey) && "Ctrl", event.altKey && "Alt", event.shiftKey && "Shift"];
  return [...held.filter(Boolean), key.length === 1 ? key.toUpperCase() : key].join("+");
}

export class Editor {
  #area = make("textarea", { rows: 1 });
  #typed = make("span", {});
  #ghost = make("span", { id: "ghost" });
  // The break lets the typed half of a word stay on the line where the text area has it.
  #mirror = make("div", { id: "mirror", ariaHidden: "true" }, this.#typed, make("wbr", {}), this.#ghost);
  #sheet;
  #objects = []; // the source's tags and placeholders
  #whole = ""; // the suggestion, which is shown while it starts with what was typed
  #suggestion = { text: "" };
  #turn = 0; // an answer to an earlier turn is stale
  #timer;
  #asking = false;
  #composing = false;
  #mayLeave = false; // Esc was the last key
  #steppedFrom = null; // the caret's place before an arrow key
  isCompleted = false; // the grey text for this text has come, or was dropped
  element = make("div", { id: "editor" }, this.#mirror, this.#area);

  // `sheet` has complete(prefix), typed(text) and completed().
  constructor(sheet, writing) {
    this.#sheet = sheet;
    for (const layer of [this.#area, this.#mirror]) Object.assign(layer, writing);
    this.#area.oninput = (event) => {
      if (this.#composing) this.#drawTyped();
      else this.#changed(event.inputType?.startsWith("delete"));
    };
    this.#area.onkeydown = (event) => this.pressed(event);
    this.#area.onkeyup = this.#area.onclick = () => this.caretMoved();
    this.#area.addEventListener("compositionstart", () => (this.#composing = true));
    this.#area.addEventListener("compositionend", () => {
      this.#composing = false;
      this.#changed(false);
    });
  }

  get text() {
    return this.#area.value;
  }

  get rest() {
    return continues(this.#whole, this.text) ? this.#whole.slice(this.text.length) : "";
  }

  get selected() {
    return this.text.slice(this.#area.selectionStart, this.#area.selectionEnd).trim();
  }

  get isComposing() {
    return this.#composing;
  }

  get hasFocus() {
    return document.activeElement === this.#area;
  }

  open({ text, source, done, locked }, objects, suggestion) {
    this.#turn++;
    Object.assign(this.#area, { value: text, ariaLabel: `Translation of: ${source}`, readOnly: locked });
    this.#area.selectionStart = text.length;
    this.#objects = objects;
    this.#whole = "";
    this.#mayLeave = this.#composing = false;
    this.isCompleted = done;
    this.suggest(suggestion);
    this.complete();
  }

  focus() {
    this.#area.focus({ preventScroll: true });
  }

  // Ends a composition, as leaving the box would, so that its text is the segment's.
  settle() {
    if (!this.#composing) return;
    this.#area.blur();
    this.focus();
  }

  // For a text that the translator did not type. It is selected, so that their next key does not add to it.
  replace(text) {
    if (text === this.text || this.#composing) return;
    this.#turn++;
    this.#area.value = text;
    this.#area.setSelectionRange(0, text.length);
    this.#whole = text ? "" : this.#suggestion.text;
    this.isCompleted = true;
    this.#draw();
  }

  // The translation that is offered while nothing has been typed.
  suggest(suggestion) {
    this.#suggestion = suggestion ?? { text: "" };
    if (this.#composing) return;
    if (!this.text && !this.#mayLeave) this.#whole = this.#suggestion.text;
    this.#draw();
  }

  // Writes over the selection, or over the given range.
  insert(text, start = this.#area.selectionStart, end = this.#area.selectionEnd) {
    if (this.#area.readOnly) return;
    this.settle();
    this.focus();
    this.#area.setSelectionRange(start, end);
    if (this.hasFocus) document.execCommand("insertText", false, text); // unlike setting `value`, Ctrl+Z undoes it
  }

  fill(text) {
    this.insert(text, 0, this.text.length);
  }

  insertNextObject() {
    const [next] = missingFrom(this.text, this.#objects);
    if (next) this.insert(next.text);
  }

  takeRest() {
    if (this.rest.trim()) this.insert(this.rest, this.text.length, this.text.length);
  }

  // Asks for the grey text, if it is due. One request at a time, so that quick typing cannot queue work on the server.
  complete() {
    clearTimeout(this.#timer);
    const isDue = () => this.text && !this.isCompleted && !this.#composing && this.#atEnd();
    if (!isDue()) return;
    this.#timer = setTimeout(async () => {
      if (!isDue()) return;
      if (this.#asking) return this.complete();
      const [turn, prefix] = [this.#turn, this.text];
      this.#asking = true;
      const rest = await this.#sheet.complete(plainSpaces(prefix)).finally(() => (this.#asking = false));
      if (turn !== this.#turn || rest === null || this.#composing) return;
      this.#whole = prefix + rest;
      this.isCompleted = true;
      this.#draw();
      this.#sheet.completed();
    }, PAUSE_MS);
  }

  // An arrow key steps over a tag or a placeholder, in whichever direction the text runs.
  caretMoved() {
    const [from, to] = [this.#steppedFrom, this.#area.selectionStart];
    if (from !== null && from !== to) {
      const object = objectsIn(this.text, this.#objects).find(({ start, end }) => start < to && to < end);
      const beyond = object && { [object.start]: object.end, [object.end]: object.start }[from];
      if (beyond !== undefined) this.#area.setSelectionRange(beyond, beyond);
      this.#steppedFrom = null;
    }
    this.complete();
  }

  pressed(event) {
    this.caretMoved(); // the browser may not have told of the last key's move yet
    const key = keyOf(event);
    if (!key && event.key === "Tab") event.preventDefault(); // after a dead key, it would leave the box
    const mayLeave = this.#mayLeave && !this.rest.trim();
    if (event.key !== "Shift") this.#mayLeave = false;
    this.#steppedFrom = key === "ArrowLeft" || key === "ArrowRight" ? this.#area.selectionStart : null;
    if (key === "Backspace" || key === "Delete") this.#selectObject(key === "Delete" ? "start" : "end");
    const action = {
      Enter: () => this.takeRest(),
      Escape: () => this.#drop(),
      Tab: !mayLeave && (() => this.#takeWord()), // one too many must not send typing elsewhere
    }[key];
    if (action) {
      event.preventDefault();
      action();
    }
  }

  #drawTyped() {
    this.#typed.replaceChildren(...marked(this.text, as("span", "object", objectsIn(this.text, this.#objects))));
  }

  #draw() {
    const { text, changed = [] } = this.#suggestion;
    const shift = this.text.length;
    const ahead = this.#whole === text ? changed.map(({ start, end }) => ({ start: start - shift, end: end - shift })) : [];
    this.#drawTyped();
    this.#ghost.replaceChildren(...marked(this.rest, as("mark", "", ahead)));
  }

  #changed(deleted) {
    this.#turn++;
    this.#steppedFrom = null;
    const isMend = !this.#atEnd();
    if (!this.text) this.#whole = this.#suggestion.text;
    else if (isMend) this.#whole = this.text + this.#ghost.textContent; // a mend leaves the rest in view
    else if (deleted || !continues(this.#whole, this.text)) this.#whole = "";
    this.isCompleted = Boolean(this.#whole) && !isMend;
    this.#draw();
    this.#sheet.typed(this.text);
    this.complete();
  }

  #atEnd() {
    return this.#area.selectionStart === this.text.length;
  }

  // A tag or a placeholder is one word.
  #takeWord() {
    const [word] = words(this.rest);
    if (!word) return;
    const [whole, start] = [this.text + this.rest, this.text.length];
    const end = start + word.end;
    const object = objectsIn(whole, this.#objects).find((each) => each.start < end && end < each.end);
    this.insert(whole.slice(start, object?.end ?? end), start, start);
  }

  // Selects the tag or placeholder that has this side at the caret, so that the key deletes all of it.
  #selectObject(side) {
    const { selectionStart, selectionEnd } = this.#area;
    const object = objectsIn(this.text, this.#objects).find((each) => each[side] === selectionStart);
    if (object && selectionStart === selectionEnd) this.#area.setSelectionRange(object.start, object.end);
  }

  #drop() {
    this.#turn++;
    this.#whole = "";
    this.isCompleted = this.#mayLeave = true;
    this.#draw();
    this.#sheet.completed();
  }
}
