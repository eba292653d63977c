// The history of the open document's memory: undoing a row, and taking that back.

import { call } from "./api.js";
import { $, clear, make, notify, sideButton, warn } from "./dom.js";

export class History {
  #sheet;
  #wanted; // the job's name for the history that is shown, or is being fetched
  #closed = false;

  constructor(sheet) {
    this.#sheet = sheet;
    $("edit-count").textContent = "Loading…";
    $("memory-panels").onkeydown = (event) => this.#pressed(event);
  }

  close() {
    this.#closed = true;
    this.#draw({ edits: [], undone: [] });
    clear("undo");
  }

  async show(wanted) {
    if (wanted === this.#wanted) return;
    this.#wanted = wanted;
    const found = await call("GET", `editor/history?memory=${this.#sheet.job.memory}`, undefined, 20).catch(() => null);
    if (this.#closed || wanted !== this.#wanted) return;
    if (!found) return void (this.#wanted = null); // the next sync asks again
    $("edit-count").textContent = `${found.count} learnt`;
    this.#draw(found);
  }

  #draw({ edits, undone }) {
    const focused = document.activeElement.closest("#memory-panels button")?.value;
    $("history").replaceChildren(...edits.map((edit) => this.#row(edit, "Undo", "undo")));
    $("undone").replaceChildren(...undone.map((edit) => this.#row(edit, "Restore", "restore")));
    $("undone").parentElement.hidden = !undone.length;
    if (focused) (buttons().find((button) => button.value === focused) ?? $("memory-panels")).focus();
  }

  #row({ id, source, target, time, document: place, remark }, label, route) {
    const properties = { ariaLabel: `${label}: ${target}`, value: JSON.stringify([route, id, target]) };
    return make(
      "li",
      { title: time ? new Date(time).toLocaleString() : "" },
      sideButton(label, () => this.#change(route, id, target), properties),
      make("small", { className: "place" }, place ? `${place.name}, segment ${place.segment}` : "No document"),
      make("small", { dir: "auto" }, source),
      make("p", { dir: "auto" }, target),
      make("small", { className: "caution" }, remark),
    );
  }

  async #change(route, id, target) {
    const { job, editor } = this.#sheet;
    editor.focus();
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
    if (!step) return;
    event.preventDefault();
    buttons()[buttons().indexOf(document.activeElement) + step]?.focus();
  }
}

const buttons = () => [...$("memory-panels").querySelectorAll("button")];
