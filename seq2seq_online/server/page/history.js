// The history of the open document's memory: undoing a row, and taking that back.

import { call } from "./api.js";
import { clear, make, notify, sideButton, warn } from "./dom.js";

// Where a translation was confirmed, and by whom.
export const placeOf = (place, by) =>
  [place ? `${place.name}, segment ${place.segment}` : "No document", by].filter(Boolean).join(" · ");

export class History {
  #sheet;
  #wanted; // the job's name for the history that is shown, or is being fetched
  #closed = false;
  #count = make("span", { id: "edit-count" }, "Loading…");
  #edits = make("ol", { id: "history", className: "edits" });
  #undone = make("ol", { id: "undone", className: "edits" });
  element = make(
    "div",
    { id: "memory-panels", tabIndex: 0, role: "group", ariaLabel: "History. The arrow keys lead to its buttons." },
    make("section", {}, make("h2", {}, "History", this.#count), this.#edits),
    make("section", { hidden: true }, make("h2", {}, "Undone"), this.#undone),
  );

  constructor(sheet) {
    this.#sheet = sheet;
    this.element.onkeydown = (event) => this.#pressed(event);
  }

  close() {
    this.#closed = true;
    clear("undo");
  }

  async show(wanted) {
    if (wanted === this.#wanted) return;
    this.#wanted = wanted;
    const found = await call("GET", `editor/history?memory=${this.#sheet.job.memory}`, undefined, 20).catch(() => null);
    if (this.#closed || wanted !== this.#wanted) return;
    if (!found) return void (this.#wanted = null); // the next sync asks again
    this.#count.textContent = `${found.count} learnt`;
    this.#draw(found);
  }

  #draw({ edits, undone }) {
    const focused = document.activeElement.closest("#memory-panels button")?.value;
    this.#edits.replaceChildren(...edits.map((edit) => this.#row(edit, "Undo", "undo")));
    this.#undone.replaceChildren(...undone.map((edit) => this.#row(edit, "Restore", "restore")));
    this.#undone.parentElement.hidden = !undone.length;
    if (focused) (this.#buttons.find((button) => button.value === focused) ?? this.element).focus();
  }

  #row({ id, source, target, time, by, document: place, remark }, label, route) {
    const properties = { ariaLabel: `${label}: ${target}`, value: JSON.stringify([route, id, target]) };
    return make(
      "li",
      { title: time ? new Date(time).toLocaleString() : "" },
      sideButton(label, () => this.#change(route, id, target), properties),
      make("small", { className: "place" }, placeOf(place, by)),
      make("small", { dir: "auto" }, source),
      make("p", { dir: "auto" }, target),
      make("small", { className: "caution" }, remark),
    );
  }

  async #change(route, id, target) {
    const { job } = this.#sheet;
    this.#sheet.focus();
    notify("undo", route === "undo" ? "Undoing…" : "Restoring…");
    try {
      await job.saved(); // an undo must not overtake the confirmations before it
      await call("POST", `editor/${route}`, { memory: job.memory, id, target });
      clear("undo");
    } catch (error) {
      warn("undo", error.message, error.passing ? " The history will show whether that was done." : "");
    }
    if (!this.#closed) await this.#sheet.catchUp();
  }

  // The panel is one stop for Tab, and only the arrow keys lead on to its buttons.
  #pressed(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    this.#buttons[this.#buttons.indexOf(document.activeElement) + step]?.focus();
  }

  get #buttons() {
    return [...this.element.querySelectorAll("button")];
  }
}
